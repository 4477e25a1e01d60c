package pgwire

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"net"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"freshet/internal/sqlerr"
)

const (
	// bufferBytes is how much is read ahead, and how much may wait to be sent.
	bufferBytes = 64 << 10
	// watchAfter spares a short query the cost of watching its client.
	watchAfter = 50 * time.Millisecond
	// partingTime is how long a connection that must end waits for its client to take the reason.
	partingTime = time.Second
)

// socket buffers a connection in both directions. Its first failure ends life, with that cause.
type socket struct {
	net.Conn
	life context.Context
	end  context.CancelCauseFunc

	in      *bufio.Reader
	decoder *pgproto3.Backend
	// out is whole messages. None may leave before settle has succeeded.
	out    []byte
	settle func() error
	// isAwaited says that out has answers that the client has asked to be sent.
	isAwaited bool
	// isTorn says that part of a message may have left, so that no other can follow.
	isTorn bool
	// patience, unless nil, is the statement whose rows are being sent. When it ends, flush stops
	// waiting for a client that does not read, and leaves the write's outcome to come on leaving.
	patience context.Context
	leaving  chan error

	watcher *time.Timer
	watched chan struct{}
}

var errGone = sqlerr.New(sqlerr.ConnectionFailure, "the client has gone")

// startReading must follow the startup packets, of which nothing may be read ahead: it would
// pass for something sent under TLS.
func (s *socket) startReading() {
	s.in = bufio.NewReaderSize(s.Conn, bufferBytes)
	s.decoder = pgproto3.NewBackend(s, nil)
}

// Read feeds the decoder. Before it waits for the client, it sends all that the client may be waiting for.
func (s *socket) Read(p []byte) (int, error) {
	if s.in.Buffered() == 0 {
		if err := s.flush(); err != nil {
			return 0, err
		}
	}
	n, err := s.in.Read(p)
	if err != nil {
		s.end(errGone)
	}
	return n, err
}

// receive returns a message that is valid until the next call.
func (s *socket) receive() (pgproto3.FrontendMessage, error) {
	message, err := s.decoder.Receive()
	if long, ok := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); ok {
		s.end(violation("a message of %d bytes passes the limit of %d", long.ActualBodyLen, long.MaxExpectedBodyLen))
	} else if err != nil {
		s.end(violation("a message is malformed: %v", err))
	}
	return message, context.Cause(s.life)
}

func violation(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.ProtocolViolation, format, args...)
}

func (s *socket) send(message pgproto3.BackendMessage) {
	if out, err := message.Encode(s.out); err != nil {
		s.end(err)
	} else {
		s.out = out
	}
}

// sendBuilt sends a message whose body build appends in place, which spares each row a copy.
func (s *socket) sendBuilt(kind byte, build func(dst []byte) ([]byte, error)) error {
	out, err := build(append(s.out, kind, 0, 0, 0, 0))
	if err != nil {
		return err
	}
	length := out[len(s.out)+1:]
	if len(length) > maxRowBytes {
		return sqlerr.New(sqlerr.LimitExceeded, "a row passes the protocol's limit of 1 GiB")
	}
	binary.BigEndian.PutUint32(length, uint32(len(length)))
	s.out = out
	return s.flushIfFull()
}

const maxRowBytes = 1 << 30

func (s *socket) flushIfFull() error {
	if len(s.out) < bufferBytes {
		return nil
	}
	return s.flush()
}

// flush returns why the connection has ended, or its patience, if it has.
func (s *socket) flush() error {
	if err := s.awaitWrite(); err != nil {
		return err
	}
	out := s.out
	if s.out, s.isAwaited = s.out[:0], false; cap(out) > 4*bufferBytes {
		s.out = nil
	}
	if err := s.settle(); err != nil {
		// What was to be sent says that writes are done which may not be.
		s.end(err)
	} else if len(out) > 0 && !s.isTorn {
		if err := s.write(out); err != nil {
			// The write still reads the buffer.
			s.out = nil
			return err
		}
	}
	return context.Cause(s.life)
}

// write fails only if patience has ended. A deadline would not do for that, since TLS cannot go on after one.
func (s *socket) write(out []byte) error {
	if s.patience == nil {
		_, err := s.Write(out)
		s.noteWritten(err)
		return nil
	}
	leaving := make(chan error, 1)
	go func() {
		_, err := s.Write(out)
		leaving <- err
	}()
	s.leaving = leaving
	return s.awaitWrite()
}

func (s *socket) awaitWrite() error {
	if s.leaving == nil {
		return nil
	}
	patience := cmp.Or(s.patience, context.Background())
	select {
	case err := <-s.leaving:
		s.noteWritten(err)
		return nil
	case <-patience.Done():
		return context.Cause(patience)
	}
}

func (s *socket) noteWritten(err error) {
	if s.leaving = nil; err != nil {
		s.isTorn = true
		s.end(errGone)
	}
}

// interrupt wakes the connection's goroutine once life has ended. It is called on another.
func interrupt(raw net.Conn) {
	// These fail only on a connection that is closed.
	_ = cmp.Or(raw.SetReadDeadline(time.Now()), raw.SetWriteDeadline(time.Now().Add(partingTime)))
}

// watching does some work that reads nothing from the client, and ends life if the client goes meanwhile.
func (s *socket) watching(work func() error) error {
	if s.watcher == nil {
		s.watched = make(chan struct{})
		s.watcher = time.AfterFunc(watchAfter, s.watch)
	} else {
		s.watcher.Reset(watchAfter)
	}
	defer func() {
		if !s.watcher.Stop() {
			_ = s.SetReadDeadline(time.Now()) // If these fail, so does the watcher's read.
			<-s.watched
			// If that undoes an interrupt, flush still finds that life has ended.
			_ = s.SetReadDeadline(time.Time{})
		}
	}()
	return work()
}

// watch reads ahead, up to a full buffer, without taking anything.
func (s *socket) watch() {
	var err error
	for err == nil {
		_, err = s.in.Peek(s.in.Buffered() + 1)
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, bufio.ErrBufferFull) {
		s.end(errGone)
	}
	s.watched <- struct{}{}
}
