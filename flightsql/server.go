// Package flightsql is the Arrow Flight door: Flight SQL for stock drivers, and two plain Flight
// calls for speed, the one-trip DoGet and the endless DoPut.
//
// It implements the Flight service itself rather than through arrow-go's Flight SQL server, which
// copies each batch twice, trusts what it receives and hands results over a channel.
package flightsql

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"runtime"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	lru "github.com/hashicorp/golang-lru/v2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/keepalive"

	"freshet/internal/arrowconv"
	"freshet/warehouse"
)

// Transport settings.
const (
	// Fixed windows spare small calls the pings by which gRPC would size them.
	streamWindow     = 8 << 20
	connectionWindow = 2 * streamWindow
	socketBuffer     = 256 << 10
	maxHeaderBytes   = 16 << 10
	pingInterval     = 30 * time.Second
	// waitingWriters is the workers beyond those that keep the cores busy, for calls that wait for a sync.
	waitingWriters = 128
	// handshakeTime bounds a connection that says nothing, and so is not yet counted.
	handshakeTime = 20 * time.Second
	// shutdownGrace is how long calls have to deliver their last status.
	shutdownGrace = time.Second
)

// Server answers Flight calls from one warehouse.
type Server struct {
	grpc    *grpc.Server
	results *waitingResults
}

// service is the Flight calls. They return the warehouse's errors, which intercept translates.
type service struct {
	flight.BaseFlightServer
	warehouse *warehouse.Warehouse
	version   string
	results   *waitingResults
	// sessions has the sessions that handshakes have opened, by token.
	sessions *lru.Cache[string, *warehouse.Session]
}

// NewServer returns a server that reports the given version of Freshet to clients. It speaks TLS
// unless secure is nil.
func NewServer(w *warehouse.Warehouse, version string, secure *tls.Config) *Server {
	transport, readBuffer := insecure.NewCredentials(), socketBuffer
	if secure != nil {
		// TLS buffers a record by itself, and gRPC could not take a second buffer back from an idle connection.
		transport, readBuffer = credentials.NewTLS(secure), 0
	}
	calls := &service{warehouse: w, version: version, results: newWaitingResults(), sessions: newCache[string, *warehouse.Session](maxNamedSessions)}
	s := &Server{results: calls.results, grpc: grpc.NewServer(
		grpc.Creds(withSockets{transport}),
		grpc.ConnectionTimeout(handshakeTime),
		grpc.ForceServerCodecV2(newCodec()),
		experimental.BufferPool(buffers),
		grpc.MaxRecvMsgSize(arrowconv.MaxBatchBytes),
		grpc.MaxHeaderListSize(maxHeaderBytes),
		grpc.StaticStreamWindowSize(streamWindow),
		grpc.StaticConnWindowSize(connectionWindow),
		grpc.ReadBufferSize(readBuffer),
		grpc.WriteBufferSize(socketBuffer),
		// A worker's stack has already grown to what planning needs.
		grpc.NumStreamWorkers(uint32(4*runtime.GOMAXPROCS(0)+waitingWriters)),
		grpc.WaitForHandlers(true),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingInterval}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
		grpc.StatsHandler(connections{w.Quotas().Flight}),
		grpc.StreamInterceptor(calls.intercept),
	)}
	s.grpc.RegisterService(allAsStreams(), calls)
	return s
}

// Serve accepts connections until Close, and then returns nil.
func (s *Server) Serve(listener net.Listener) error {
	if err := s.grpc.Serve(listener); !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

// Close gives running calls a moment to end, and then cuts them off. Closing the warehouse at the
// same time lets subscribers learn why.
func (s *Server) Close() {
	grace, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	go func() {
		s.grpc.GracefulStop()
		cancel()
	}()
	<-grace.Done()
	s.grpc.Stop()
	s.results.closeAll()
}
