package flightsql

import (
	"context"
	"math/rand/v2"

	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"

	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/proto/ticketpb"
	"freshet/warehouse"
)

// boundStatement is a prepared statement and the values last bound to it, if any.
type boundStatement struct {
	id       uint64
	prepared *warehouse.Prepared
	params   *vector.Batch
	// wasForgotten says that any values bound before it was prepared again are gone.
	wasForgotten bool
}

// prepare takes a handle that lacks its id.
func (c *client) prepare(ctx context.Context, handle *ticketpb.Handle) (*pb.ActionCreatePreparedStatementResult, error) {
	handle.Id = rand.Uint64()
	statement, err := c.remember(ctx, handle, false)
	if err != nil {
		return nil, err
	}
	prepared := statement.prepared
	fields := prepared.Fields()
	reply := &pb.ActionCreatePreparedStatementResult{
		ParameterSchema: serialize(parameterSchema(prepared.Params())),
		IsUpdate:        new(fields == nil),
	}
	if fields != nil {
		// JDBC takes a statement with no dataset schema for an update.
		reply.DatasetSchema = promisedSchema(c.session, fields)
	}
	reply.PreparedStatementHandle, err = proto.Marshal(handle)
	return reply, err
}

// statement prepares what the handle carries again if this client does not remember it.
func (c *client) statement(ctx context.Context, packedHandle []byte) (boundStatement, error) {
	var handle ticketpb.Handle
	if proto.Unmarshal(packedHandle, &handle) != nil || handle.Id == 0 {
		return boundStatement{}, badRequest("the handle does not name a prepared statement")
	}
	if statement, ok := c.prepared.Get(handle.Id); ok {
		return statement, nil
	}
	return c.remember(ctx, &handle, true)
}

func (c *client) remember(ctx context.Context, handle *ticketpb.Handle, wasForgotten bool) (statement boundStatement, err error) {
	if plan, ok := handle.Source.(*ticketpb.Handle_Substrait); ok {
		statement.prepared, err = c.session.PrepareSubstrait(ctx, plan.Substrait)
	} else {
		statement.prepared, err = c.session.Prepare(ctx, handle.GetSql())
	}
	if statement.id, statement.wasForgotten = handle.Id, wasForgotten; err == nil {
		c.prepared.Add(handle.Id, statement)
	}
	return statement, err
}

func (c *client) executeSubstrait(ctx context.Context, plan *pb.SubstraitPlan) (*warehouse.Result, error) {
	prepared, err := c.session.PrepareSubstrait(ctx, plan.GetPlan())
	if err != nil {
		return nil, err
	}
	return c.session.Execute(ctx, prepared, nil)
}

// forget accepts any handle: ADBC fails its next statement if closing the last one fails.
func (c *client) forget(packedHandle []byte) {
	var handle ticketpb.Handle
	if proto.Unmarshal(packedHandle, &handle) == nil {
		c.prepared.Remove(handle.Id)
	}
}

func (c *client) bind(ctx context.Context, handle []byte, values *upload) error {
	statement, err := c.statement(ctx, handle)
	if err != nil {
		return err
	}
	if statement.params, err = values.parameters(); err != nil {
		return err
	}
	c.prepared.Add(statement.id, statement)
	return nil
}

func (c *client) executeBound(ctx context.Context, handle []byte) (*warehouse.Result, error) {
	statement, err := c.statement(ctx, handle)
	if err != nil {
		return nil, err
	}
	if statement.wasForgotten && statement.params == nil && len(statement.prepared.Params()) > 0 {
		return nil, sqlerr.New(sqlerr.UndefinedParameter, "the statement has no values bound: a connection keeps them for its last %d prepared statements", maxPrepared).
			WithHint("bind them again")
	}
	return c.session.Execute(ctx, statement.prepared, statement.params)
}

func (c *client) executeWith(ctx context.Context, handle []byte, values *upload) (*warehouse.Result, error) {
	statement, err := c.statement(ctx, handle)
	if err != nil {
		return nil, err
	}
	params, err := values.parameters()
	if err != nil {
		return nil, err
	}
	return c.session.Execute(ctx, statement.prepared, params)
}
