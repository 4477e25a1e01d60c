package connect

import (
	"context"
	"errors"
	"slices"

	"freshet/internal/message"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/warehouse"
)

// Sink is one run of a sink.
type Sink struct {
	Link
	*status
	outflow *warehouse.Outflow
}

// Receiver is the other side of a sink. A step is one transaction there, if it has transactions.
type Receiver = warehouse.Receiver

// Fields describes the rows that a Receiver is sent.
func (s *Sink) Fields() []types.Field {
	return slices.Concat(s.Table.Fields, []types.Field{{Name: message.OpKey, Type: types.Text}, {Name: message.CursorKey, Type: types.Int64}})
}

// Cursor is the last that was recorded here, just after a Commit. It is 0 while the first result is due.
func (s *Sink) Cursor() int64 { return s.outflow.Cursor() }

// Announce records, before the other side commits a cursor, that it may; or with 0, that it has not.
func (s *Sink) Announce(ctx context.Context, cursor int64) error {
	return s.outflow.Announce(ctx, cursor)
}

// Announced is the cursor of a step whose outcome is not known here, or 0.
func (s *Sink) Announced() int64 { return s.outflow.Announced() }

// Follow sends the changes after a cursor, or with 0 from the sink's start, until something fails.
func (s *Sink) Follow(ctx context.Context, after int64, to Receiver) error {
	watched := &watchedReceiver{Receiver: to}
	err := s.outflow.Follow(ctx, after, watched)
	if watched.failure != nil && errors.Is(err, watched.failure) {
		return watched.failure
	}
	return classed(err)
}

// watchedReceiver tells the receiver's errors, which the connector has classed, from the warehouse's.
type watchedReceiver struct {
	Receiver
	failure error
}

func (r *watchedReceiver) Send(ctx context.Context, rows *vector.Batch) error {
	r.failure = r.Receiver.Send(ctx, rows)
	return r.failure
}

func (r *watchedReceiver) Commit(ctx context.Context, cursor int64) error {
	r.failure = r.Receiver.Commit(ctx, cursor)
	return r.failure
}
