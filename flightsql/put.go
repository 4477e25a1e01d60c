package flightsql

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"

	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/warehouse"
)

// DoPut takes an endless stream for a path. To a Flight SQL command it sends exactly one reply,
// after the commit: clients take the first reply for success without waiting for the status.
func (s *service) DoPut(stream flight.FlightService_DoPutServer) error {
	u, err := openUpload(stream)
	if err != nil {
		return err
	}
	descriptor := u.message.FlightDescriptor
	if descriptor.Type == flight.DescriptorPATH {
		return writeEndlessly(descriptor.Path, u, stream)
	}
	command, err := unpack(descriptor.Cmd)
	if err != nil {
		return err
	}
	reply, err := put(stream.Context(), command, u)
	if err != nil {
		return err
	}
	encoded, err := proto.Marshal(reply)
	if err != nil {
		return err
	}
	return stream.Send(&flight.PutResult{AppMetadata: encoded})
}

func put(ctx context.Context, command proto.Message, u *upload) (reply proto.Message, err error) {
	c := clientOf(ctx)
	var result *warehouse.Result
	switch command := command.(type) {
	case *pb.CommandStatementIngest:
		rows, err := ingest(ctx, c.session, command, u)
		return &pb.DoPutUpdateResult{RecordCount: rows}, err
	case *pb.CommandPreparedStatementQuery:
		// Some clients switch to the handle in the reply and others keep theirs, so it stays the same.
		handle := command.PreparedStatementHandle
		return &pb.DoPutPreparedStatementResult{PreparedStatementHandle: handle}, c.bind(ctx, handle, u)
	case *pb.CommandStatementUpdate:
		result, err = c.session.ExecuteScript(ctx, command.Query)
	case *pb.CommandStatementSubstraitPlan:
		result, err = c.executeSubstrait(ctx, command.Plan)
	case *pb.CommandPreparedStatementUpdate:
		result, err = c.executeWith(ctx, command.PreparedStatementHandle, u)
	default:
		err = unsupported(command)
	}
	if err != nil {
		return nil, err
	}
	return &pb.DoPutUpdateResult{RecordCount: result.Affected}, discard(ctx, result)
}

// discard runs a query that was sent as an update, for its errors.
func discard(ctx context.Context, result *warehouse.Result) error {
	defer result.Close()
	if result.Endless {
		return sqlerr.Unsupported("EMIT CHANGES as an update").WithHint("run it as a query, and read its rows")
	}
	return result.Stream(ctx, func(*vector.Batch) error { return nil })
}
