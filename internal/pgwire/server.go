// Package pgwire is the door for PostgreSQL's protocol, versions 3.0 and 3.2.
//
// Each connection has one goroutine and one warehouse session. The warehouse plans and runs every
// statement but those that act on the connection itself: cursors, named statements and COPY. Their
// state is here, as prepared statements and portals, whether SQL or a message made them.
//
// Answers gather in a buffer that leaves only after the session's writes are durable. So writes
// that a client sends ahead run in order, and share their syncs.
package pgwire

import (
	"context"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"freshet/internal/sqlerr"
	"freshet/warehouse"
)

// acceptPause lets files be closed when a connection could not be taken for want of one.
const acceptPause = 100 * time.Millisecond

// Server is safe for concurrent use.
type Server struct {
	warehouse *warehouse.Warehouse
	// tls is nil if the port speaks no TLS.
	tls *tls.Config

	mu sync.Mutex
	// byNumber has the connections that have logged in, by the number of their session.
	byNumber map[uint32]*conn
}

// NewServer returns a door that insists on TLS, unless config is nil.
func NewServer(w *warehouse.Warehouse, config *tls.Config) *Server {
	if config != nil {
		config = config.Clone()
		config.NextProtos = []string{"postgresql"}
	}
	return &Server{warehouse: w, tls: config, byNumber: map[uint32]*conn{}}
}

var errShutdown = sqlerr.New(sqlerr.Shutdown, "the server is shutting down")

// Serve takes connections until ctx ends. It then closes the listener, ends each connection with
// an error, and waits for them.
func (s *Server) Serve(ctx context.Context, listener net.Listener) {
	var connections sync.WaitGroup
	life, end := context.WithCancelCause(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	for {
		switch socket, err := listener.Accept(); {
		case errors.Is(err, net.ErrClosed):
			end(errShutdown)
			connections.Wait()
			return
		case err != nil:
			slog.Warn("a PostgreSQL connection could not be taken", "cause", err)
			time.Sleep(acceptPause)
		default:
			connections.Go(func() { s.serve(life, socket) })
		}
	}
}

// enlist makes a connection's statements cancellable, until the function that it returns is called.
func (s *Server) enlist(c *conn) (remove func()) {
	number := uint32(c.session.Number())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byNumber[number] = c
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.byNumber, number)
	}
}

// cancel gives no sign of whether the key was right.
func (s *Server) cancel(request *pgproto3.CancelRequest) {
	s.mu.Lock()
	c := s.byNumber[request.ProcessID]
	s.mu.Unlock()
	if c != nil && subtle.ConstantTimeCompare(c.cancelKey, request.SecretKey) == 1 {
		c.cancelStatement()
	}
}
