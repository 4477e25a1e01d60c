package flightsql

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"

	"freshet/proto/ticketpb"
	"freshet/warehouse"
)

// unknownCount is FlightInfo's way to give no total.
const unknownCount = -1

// GetFlightInfo finishes a statement that changes anything, since a client need not fetch its
// result. Of a query or a subscription it fixes the snapshot, and leaves the work to DoGet, the
// call that clients can cancel.
func (s *service) GetFlightInfo(ctx context.Context, descriptor *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	command, err := commandOf(descriptor)
	if err != nil {
		return nil, err
	}
	c := clientOf(ctx)
	var result *warehouse.Result
	switch command := command.(type) {
	case *pb.CommandStatementQuery:
		result, err = c.session.ExecuteScript(ctx, command.Query)
	case *pb.CommandStatementSubstraitPlan:
		result, err = c.executeSubstrait(ctx, command.Plan)
	case *pb.CommandPreparedStatementQuery:
		result, err = c.executeBound(ctx, command.PreparedStatementHandle)
	default:
		listing, err := s.listingFor(ctx, command)
		if err != nil {
			return nil, err
		}
		return flightInfo(descriptor, listing.schema, descriptor.Cmd, unknownCount), nil
	}
	if err != nil {
		return nil, err
	}

	d, ticket, count := noRows(), new(ticketpb.Result), result.Affected
	if result.Fields != nil {
		d, count = newDelivery(c.session, result, resultSchema), unknownCount
		if ticket.Id, err = s.results.add(d, c.session.User()); err != nil {
			return nil, err
		}
	}
	packed, err := pack(ticket)
	return flightInfo(descriptor, d.schema, packed, count), err
}

// flightInfo names no location, so the client fetches from wherever it reached this server.
func flightInfo(descriptor *flight.FlightDescriptor, schema *arrow.Schema, ticket []byte, rows int64) *flight.FlightInfo {
	return &flight.FlightInfo{
		FlightDescriptor: descriptor,
		Schema:           serialize(schema),
		Endpoint:         []*flight.FlightEndpoint{{Ticket: &flight.Ticket{Ticket: ticket}}},
		TotalRecords:     rows,
		TotalBytes:       unknownCount,
		Ordered:          true,
	}
}

// GetSchema describes a result without running anything.
func (s *service) GetSchema(ctx context.Context, descriptor *flight.FlightDescriptor) (*flight.SchemaResult, error) {
	command, err := commandOf(descriptor)
	if err != nil {
		return nil, err
	}
	c := clientOf(ctx)
	var statement boundStatement
	switch command := command.(type) {
	case *pb.CommandStatementQuery:
		statement.prepared, err = c.session.Prepare(ctx, command.Query)
	case *pb.CommandStatementSubstraitPlan:
		statement.prepared, err = c.session.PrepareSubstrait(ctx, command.Plan.GetPlan())
	case *pb.CommandPreparedStatementQuery:
		statement, err = c.statement(ctx, command.PreparedStatementHandle)
	default:
		listing, err := s.listingFor(ctx, command)
		if err != nil {
			return nil, err
		}
		return &flight.SchemaResult{Schema: serialize(listing.schema)}, nil
	}
	if err != nil {
		return nil, err
	}
	return &flight.SchemaResult{Schema: promisedSchema(c.session, statement.prepared.Fields())}, nil
}

// DoGet sends the rows of a ticket: one from GetFlightInfo, or a query written as JSON.
func (s *service) DoGet(ticket *flight.Ticket, stream flight.FlightService_DoGetServer) error {
	if isJSON(ticket.Ticket) {
		return runOneTrip(ticket.Ticket, stream)
	}
	command, err := unpack(ticket.Ticket)
	if err != nil {
		return err
	}
	if started, ok := command.(*ticketpb.Result); ok {
		d := noRows()
		if started.Id != "" {
			if d, err = s.results.take(started.Id, clientOf(stream.Context()).session.User()); err != nil {
				return err
			}
		}
		return d.sendTo(stream)
	}
	listing, err := s.listingFor(stream.Context(), command)
	if err != nil {
		return err
	}
	return recordWriter(stream, nil).Write(listing.record())
}
