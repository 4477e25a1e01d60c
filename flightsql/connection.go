package flightsql

import (
	"context"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"google.golang.org/grpc/stats"

	"freshet/warehouse"
)

const (
	// maxPrepared is the statements that a client remembers. JDBC leaves old ones open.
	maxPrepared = 256
	// maxClients is the logins that one connection remembers. It has several behind a proxy.
	maxClients = 1024
)

// client is what one login keeps between the calls of one connection.
type client struct {
	session  *warehouse.Session
	prepared *lru.Cache[uint64, boundStatement]
}

func newClient(session *warehouse.Session) *client {
	return &client{session: session, prepared: newCache[uint64, boundStatement](maxPrepared)}
}

type clientKey struct{}

func clientOf(ctx context.Context) *client { return ctx.Value(clientKey{}).(*client) }

// connection holds a transport's clients by their authorization header, and frees them when it
// closes. Most clients send no cookie, and many share a token, so nothing else tells them apart.
type connection struct {
	// loggingIn keeps calls that arrive together from opening a session each.
	loggingIn sync.Mutex
	clients   *lru.Cache[string, *client]
}

type connectionKey struct{}

func connectionOf(ctx context.Context) *connection { return ctx.Value(connectionKey{}).(*connection) }

// connections is the hook by which gRPC attaches a value to every call of one transport.
type connections struct{}

func (connections) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context {
	return context.WithValue(ctx, connectionKey{}, &connection{clients: newCache[string, *client](maxClients)})
}

func (connections) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context { return ctx }
func (connections) HandleConn(context.Context, stats.ConnStats)                     {}
func (connections) HandleRPC(context.Context, stats.RPCStats)                       {}

func newCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](size) // It fails only for a size below 1.
	return cache
}
