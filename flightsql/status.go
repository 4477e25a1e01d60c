package flightsql

import (
	"context"
	"errors"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"freshet/internal/sqlerr"
)

// SQLStateTrailer is the trailer that holds a failed call's SQLSTATE.
const SQLStateTrailer = "sqlstate"

// maxStatusBytes keeps an escaped message under the 8 KiB of trailers past which gRPC's C++ client
// reports an error of its own instead.
const maxStatusBytes = 2000

// statusCodes is looked up by SQLSTATE and then by its class. The rest are the caller's mistakes.
// That includes what is not supported, because ADBC hides Unimplemented and tries another way.
// The server never answers Canceled, which pyarrow turns into a KeyboardInterrupt.
var statusCodes = map[sqlerr.Code]codes.Code{
	sqlerr.UndefinedTable:     codes.NotFound,
	sqlerr.UndefinedSchema:    codes.NotFound,
	sqlerr.UndefinedStatement: codes.NotFound,
	sqlerr.DuplicateTable:     codes.AlreadyExists,
	sqlerr.DuplicateObject:    codes.AlreadyExists,
	sqlerr.UniqueViolation:    codes.AlreadyExists,
	sqlerr.ConcurrentChange:   codes.Aborted,
	sqlerr.Canceled:           codes.Aborted,
	sqlerr.Shutdown:           codes.Unavailable,
	sqlerr.ConnectionFailure:  codes.Unavailable,
	sqlerr.Corrupt:            codes.DataLoss,
	sqlerr.PermissionDenied:   codes.PermissionDenied,
	"28":                      codes.Unauthenticated,
	"53":                      codes.ResourceExhausted,
	"55":                      codes.FailedPrecondition,
	"58":                      codes.Internal,
	"XX":                      codes.Internal,
}

// translate turns *err into a gRPC status, unless gRPC itself raised it.
func translate(ctx context.Context, err *error) {
	_, ours := errors.AsType[*sqlerr.Error](*err)
	if _, isStatus := status.FromError(*err); isStatus && !ours {
		return
	}
	state := sqlerr.CodeOf(*err)
	code, ok := statusCodes[state]
	if !ok {
		if code, ok = statusCodes[sqlerr.Code(state.Class())]; !ok {
			code = codes.InvalidArgument
		}
	}
	message := (*err).Error()
	if len(message) > maxStatusBytes {
		message = message[:maxStatusBytes/2] + " ... " + message[len(message)-maxStatusBytes/2:]
	}
	// Setting a trailer fails only when the client is gone.
	_ = grpc.SetTrailer(ctx, metadata.Pairs(SQLStateTrailer, string(state)))
	*err = status.Error(code, strings.ToValidUTF8(message, "\uFFFD"))
}

// endCall fails a call from beside its handler, and so frees one that waits in Send. The client
// gets the error after the messages that are on their way. gRPC's transport stream has this method
// for a Recv that fails beside a Send; the only other way is a goroutine for each message.
func endCall(ctx context.Context, cause error) {
	translate(ctx, &cause)
	transport := grpc.ServerTransportStreamFromContext(ctx).(interface{ WriteStatus(*status.Status) error })
	// It fails only when the client is gone.
	_ = transport.WriteStatus(status.Convert(cause))
}

func badRequest(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.ProtocolViolation, format, args...)
}
