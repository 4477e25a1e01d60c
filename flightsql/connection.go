package flightsql

import (
	"context"

	lru "github.com/hashicorp/golang-lru/v2"
	"google.golang.org/grpc/stats"

	"freshet/warehouse"
)

// maxPrepared is the statements that a connection remembers. JDBC leaves old ones open.
const maxPrepared = 256

// connection is what a client keeps between calls. Most clients send neither a cookie nor a token
// of their own, so the transport is the one thing that tells them apart; it also frees all this
// when they vanish.
type connection struct {
	session  *warehouse.Session
	prepared *lru.Cache[uint64, boundStatement]
}

type connectionKey struct{}

func connectionOf(ctx context.Context) *connection { return ctx.Value(connectionKey{}).(*connection) }

// connections is the hook by which gRPC attaches a value to every call of one transport.
type connections struct{ warehouse *warehouse.Warehouse }

func (c connections) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context {
	prepared, _ := lru.New[uint64, boundStatement](maxPrepared) // It fails only for a size below 1.
	return context.WithValue(ctx, connectionKey{}, &connection{session: c.warehouse.NewSession(), prepared: prepared})
}

func (connections) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context { return ctx }
func (connections) HandleConn(context.Context, stats.ConnStats)                     {}
func (connections) HandleRPC(context.Context, stats.RPCStats)                       {}
