package pgwire

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"freshet/internal/quota"
	"freshet/internal/sqlerr"
	"freshet/warehouse"
)

// conn is one client. Only cancelStatement may be called on another goroutine.
type conn struct {
	socket
	server    *Server
	session   *warehouse.Session
	cancelKey []byte
	// refusal, unless nil, says that the connection is past its quota. It may still ask for a cancel.
	refusal error

	// running is the context of one statement after another, until a cancel request spends it.
	running context.Context
	cancel  atomic.Pointer[context.CancelCauseFunc]

	// The unnamed statement and portal have the name "".
	statements map[string]*prepared
	portals    map[string]*portal

	// skipping says that a message of the extended protocol has failed, which voids all up to a Sync.
	skipping bool
	told     told
}

func (s *Server) serve(ctx context.Context, raw net.Conn) {
	c := &conn{server: s, statements: map[string]*prepared{}, portals: map[string]*portal{}}
	c.Conn, c.settle = raw, func() error { return nil }
	c.life, c.end = context.WithCancelCause(ctx)
	places := s.warehouse.Quotas().Postgres
	if c.refusal = places.Take(); c.refusal == nil {
		defer places.Release()
	} else {
		defer time.AfterFunc(quota.Grace, func() { c.end(c.refusal) }).Stop()
	}
	interrupted := make(chan struct{})
	context.AfterFunc(c.life, func() {
		interrupt(raw)
		close(interrupted)
	})
	c.end(c.converse())
	<-interrupted
	c.closeAllPortals()
	c.part(raw, context.Cause(c.life))
}

// part sends what is left, and why the connection ends.
func (c *conn) part(raw net.Conn, cause error) {
	defer c.Close()
	_ = raw.SetDeadline(time.Now().Add(partingTime)) // If this fails, so does all that follows.
	// The cause is already known, and is all that flush could return.
	if _ = c.flush(); errors.Is(cause, errGone) {
		return
	}
	c.settle = func() error { return nil }
	c.send(response("FATAL", cause))
	_ = c.flush()
	// Closing with bytes unread would reset the connection, and the client might lose the reason.
	if tcp, ok := raw.(*net.TCPConn); ok && sqlerr.CodeOf(cause) == sqlerr.ProtocolViolation && tcp.CloseWrite() == nil {
		_, _ = io.Copy(io.Discard, raw)
	}
}

// converse returns why the connection ends.
func (c *conn) converse() (err error) {
	defer sqlerr.Recover(&err)
	if err := c.open(); err != nil {
		return err
	} else if c.session == nil {
		return errGone
	}
	c.renewContext()
	defer c.server.enlist(c)()
	for {
		message, err := c.receive()
		if err != nil {
			return err
		}
		// A cancel request that found nothing running has no effect.
		if c.running.Err() != nil {
			c.renewContext()
		}
		c.handle(message)
		if err := cmp.Or(c.flushIfFull(), context.Cause(c.life)); err != nil {
			return err
		}
	}
}

func (c *conn) renewContext() {
	running, cancel := context.WithCancelCause(c.life)
	c.running = running
	c.cancel.Store(&cancel)
}

var errCancelRequest = sqlerr.New(sqlerr.Canceled, "the statement was cancelled by its client")

func (c *conn) cancelStatement() { (*c.cancel.Load())(errCancelRequest) }

func (c *conn) handle(message pgproto3.FrontendMessage) {
	switch message.(type) {
	case *pgproto3.Terminate:
		c.end(errGone)
	case *pgproto3.Sync:
		c.skipping = false
		c.ready()
	case *pgproto3.CopyData, *pgproto3.CopyDone, *pgproto3.CopyFail:
		// These are the rest of a COPY that has failed.
	default:
		if !c.skipping {
			c.answer(message)
		}
	}
}

func (c *conn) answer(message pgproto3.FrontendMessage) {
	var err error
	switch m := message.(type) {
	case *pgproto3.Query:
		c.report(c.query(m.String))
		c.ready()
	case *pgproto3.FunctionCall:
		c.report(sqlerr.Unsupported("calling a function by its OID"))
		c.ready()
	case *pgproto3.Parse:
		err = c.parse(m)
	case *pgproto3.Bind:
		err = c.bind(m)
	case *pgproto3.Describe:
		err = c.describe(m)
	case *pgproto3.Execute:
		err = c.execute(m)
	case *pgproto3.Close:
		err = c.closeNamed(m)
	case *pgproto3.Flush:
		c.isAwaited = true
	default:
		c.end(violation("a password came after the login"))
	}
	c.skipping = err != nil
	c.report(err)
}
