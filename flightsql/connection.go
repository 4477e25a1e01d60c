package flightsql

import (
	"context"
	"net"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/stats"

	"freshet/internal/quota"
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
	// refusal, unless nil, is the answer to every call, for the connection is past its quota.
	refusal error
}

type connectionKey struct{}

func connectionOf(ctx context.Context) *connection { return ctx.Value(connectionKey{}).(*connection) }

// connections is the hook by which gRPC attaches a value to every call of one transport, and
// tells of its end.
type connections struct{ quota *quota.Quota }

func (c connections) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context {
	conn := &connection{clients: newCache[string, *client](maxClients), refusal: c.quota.Take()}
	if conn.refusal != nil {
		from, _ := peer.FromContext(ctx)
		time.AfterFunc(quota.Grace, func() { from.AuthInfo.(handshaken).socket.Close() })
	}
	return context.WithValue(ctx, connectionKey{}, conn)
}

func (c connections) HandleConn(ctx context.Context, event stats.ConnStats) {
	if _, ended := event.(*stats.ConnEnd); ended && connectionOf(ctx).refusal == nil {
		c.quota.Release()
	}
}

func (connections) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context { return ctx }
func (connections) HandleRPC(context.Context, stats.RPCStats)                       {}

// withSockets lets a connection be closed from within. A listener that wrapped its sockets could do
// that too, but gRPC takes back the buffers of an idle socket only if it is a bare one.
type withSockets struct {
	credentials.TransportCredentials
}

type handshaken struct {
	credentials.AuthInfo
	socket net.Conn
}

func (w withSockets) ServerHandshake(socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := w.TransportCredentials.ServerHandshake(socket)
	return conn, handshaken{info, socket}, err
}

func newCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](size) // It fails only for a size below 1.
	return cache
}
