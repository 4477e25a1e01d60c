package flightsql

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/warehouse"
)

const (
	authorizationHeader = "authorization"
	// maxNamedSessions is the sessions whose settings are kept for a client that reconnects.
	maxNamedSessions = 1 << 14
)

// allAsStreams is the Flight service with its unary calls served as streams, which is the same on the
// wire. gRPC would read a unary call's whole message before asking who sent it.
func allAsStreams() *grpc.ServiceDesc {
	described := pb.FlightService_ServiceDesc
	described.Methods, described.Streams = nil, slices.Clone(described.Streams)
	for _, method := range pb.FlightService_ServiceDesc.Methods {
		handler := func(server any, stream grpc.ServerStream) error {
			reply, err := method.Handler(server, stream.Context(), stream.RecvMsg, nil)
			if err != nil {
				return err
			}
			return stream.SendMsg(reply)
		}
		// With neither side streaming, gRPC would pass by the interceptor of streams.
		described.Streams = append(described.Streams, grpc.StreamDesc{StreamName: method.MethodName, Handler: handler, ServerStreams: true})
	}
	return &described
}

// intercept stands before every call, so none runs without a login.
func (s *service) intercept(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) (err error) {
	defer translate(stream.Context(), &err)
	defer sqlerr.Recover(&err)
	growStack(0)
	admitted, err := s.admit(stream.Context())
	if err != nil {
		return err
	}
	return handler(server, admittedStream{stream, admitted})
}

// growStack gives a new goroutine, in one step and while there is little to copy, the stack that a
// statement needs. Writers wait for the disk, so there are often more of them than workers.
// Given 0, it does not touch the frame, which would push a third of the nearest cache out.
//
//go:noinline
func growStack(at int) byte {
	if at == 0 {
		return 0
	}
	var frame [16 << 10]byte
	return frame[at]
}

type admittedStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s admittedStream) Context() context.Context { return s.ctx }

func header(ctx context.Context, name string) string {
	if values := metadata.ValueFromIncomingContext(ctx, name); len(values) > 0 {
		return values[0]
	}
	return ""
}

// admit finds the client of a call. Credentials are checked once for a connection, and again when
// the login that they opened has ended.
func (s *service) admit(ctx context.Context) (context.Context, error) {
	conn, authorization := connectionOf(ctx), header(ctx, authorizationHeader)
	if conn.refusal != nil {
		return nil, conn.refusal
	}
	c := conn.standing(authorization)
	if c == nil {
		session, err := s.logIn(ctx, access.ParseAuthorization(authorization))
		if err != nil {
			return nil, err
		}
		if wanted := header(ctx, resultTypesHeader); wanted != "" {
			if err := session.Set("result_types", &wanted); err != nil {
				return nil, err
			}
		}
		c = conn.adopt(authorization, session)
	}
	return context.WithValue(ctx, clientKey{}, c), nil
}

func (conn *connection) standing(authorization string) *client {
	if c, ok := conn.clients.Get(authorization); ok && c.session.Verify() == nil {
		return c
	}
	return nil
}

func (conn *connection) adopt(authorization string, session *warehouse.Session) *client {
	conn.loggingIn.Lock()
	defer conn.loggingIn.Unlock()
	c := conn.standing(authorization)
	if c == nil {
		c = newClient(session)
		conn.clients.Add(authorization, c)
	}
	return c
}

// logIn gives the bearer of a handshake's token the session that it had on an earlier connection.
func (s *service) logIn(ctx context.Context, credentials access.Credentials) (*warehouse.Session, error) {
	from, _ := peer.FromContext(ctx)
	session, err := s.warehouse.LogIn(ctx, credentials, from.Addr.String())
	if err != nil || !credentials.NamesSession() {
		return session, err
	}
	if earlier, ok := s.sessions.Get(credentials.Token); ok && earlier.Verify() == nil {
		return earlier, nil
	}
	s.sessions.Add(credentials.Token, session)
	return session, nil
}

// Handshake answers a login with a token for a new session. Clients fail without one even where
// the server has no users, and Java finds it only among the headers.
func (s *service) Handshake(stream flight.FlightService_HandshakeServer) error {
	token := clientOf(stream.Context()).session.NewToken()
	return stream.SendHeader(metadata.Pairs(authorizationHeader, "Bearer "+token))
}
