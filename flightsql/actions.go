package flightsql

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/flight"
	flightsqlspec "github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"freshet/internal/sqlerr"
	"freshet/proto/ticketpb"
)

type action struct {
	name, description string
	run               func(ctx context.Context, body []byte, send sender) error
}

// sender sends the body of one result.
type sender func(body []byte) error

// replying makes an action of a call that has one result.
func replying(call func(ctx context.Context, body []byte) (proto.Message, error)) func(context.Context, []byte, sender) error {
	return func(ctx context.Context, body []byte, send sender) error {
		reply, err := call(ctx, body)
		if err != nil {
			return err
		}
		if body, err = proto.Marshal(reply); err != nil {
			return err
		}
		return send(body)
	}
}

var actions = []action{
	{flightsqlspec.CreatePreparedStatementActionType, "Plans a statement and returns its handle.", replying(createPrepared)},
	{flightsqlspec.CreatePreparedSubstraitPlanActionType, "Reads a Substrait plan and returns its handle.", replying(createPreparedSubstrait)},
	{flightsqlspec.ClosePreparedStatementActionType, "Frees the values bound to a statement.", replying(closePrepared)},
	{flight.GetSessionOptionsActionType, "Returns the catalog, the current schema and the settings.", replying(getSessionOptions)},
	{flight.SetSessionOptionsActionType, "Sets the current schema, or a setting.", replying(setSessionOptions)},
	{flight.CloseSessionActionType, "Frees the session's prepared statements.", replying(closeSession)},
	{BackupAction, "Sends an admin a copy of all the data, for `freshet backup`.", sendBackup},
}

// ListActions lists what DoAction takes.
func (s *service) ListActions(_ *flight.Empty, stream flight.FlightService_ListActionsServer) error {
	for _, a := range actions {
		if err := stream.Send(&flight.ActionType{Type: a.name, Description: a.description}); err != nil {
			return err
		}
	}
	return nil
}

// DoAction runs one of actions.
func (s *service) DoAction(request *flight.Action, stream flight.FlightService_DoActionServer) error {
	for _, a := range actions {
		if a.name == request.Type {
			return a.run(stream.Context(), request.Body, func(body []byte) error { return stream.Send(&flight.Result{Body: body}) })
		}
	}
	return sqlerr.Unsupported("the action %q", request.Type)
}

func unpackAs[Request proto.Message](body []byte) (request Request, err error) {
	message, err := unpack(body)
	if err != nil {
		return request, err
	}
	request, ok := message.(Request)
	if !ok {
		return request, unsupported(message)
	}
	return request, nil
}

func createPrepared(ctx context.Context, body []byte) (proto.Message, error) {
	request, err := unpackAs[*pb.ActionCreatePreparedStatementRequest](body)
	if err != nil {
		return nil, err
	}
	return prepareAction(ctx, &ticketpb.Handle{Source: &ticketpb.Handle_Sql{Sql: request.Query}})
}

func createPreparedSubstrait(ctx context.Context, body []byte) (proto.Message, error) {
	request, err := unpackAs[*pb.ActionCreatePreparedSubstraitPlanRequest](body)
	if err != nil {
		return nil, err
	}
	return prepareAction(ctx, &ticketpb.Handle{Source: &ticketpb.Handle_Substrait{Substrait: request.Plan.GetPlan()}})
}

func prepareAction(ctx context.Context, handle *ticketpb.Handle) (proto.Message, error) {
	reply, err := clientOf(ctx).prepare(ctx, handle)
	if err != nil {
		return nil, err
	}
	return anypb.New(reply)
}

func closePrepared(ctx context.Context, body []byte) (proto.Message, error) {
	request, err := unpackAs[*pb.ActionClosePreparedStatementRequest](body)
	if err == nil {
		clientOf(ctx).forget(request.PreparedStatementHandle)
	}
	return nil, err
}

func closeSession(ctx context.Context, _ []byte) (proto.Message, error) {
	clientOf(ctx).prepared.Purge()
	return &pb.CloseSessionResult{Status: pb.CloseSessionResult_CLOSED}, nil
}
