package warehouse

import (
	"cmp"
	"context"
	"errors"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/lookup"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
	"freshet/warehouse/follow"
)

// A sink has two counters. That of its own key is a cursor, and is Used once the other side has
// all rows up to there; before that it is the commit at which the sink was made. The one of sentKey
// counts the rows delivered, and is Used once any may have been.
func sentKey(sink *catalogpb.Object) string { return sink.Key() + " sent" }

// The option by which a sink leaves out the rows that are there when it is made.
const (
	SinkStartOption = "start"
	SinkStartsNow   = "now"
)

func startsNow(sink *catalogpb.Object) bool {
	return sink.GetLink().Options[SinkStartOption] == SinkStartsNow
}

func (w *Warehouse) stageNewSink(tx *tslsm.Tx, sink *catalogpb.Object) {
	link, sent := sink.GetLink(), startsNow(sink)
	tx.SetCounter(sink.Key(), tslsm.Counter{Value: w.store.KeepNewestCursor(link.Id, link.Table, sent), Used: sent})
	tx.SetCounter(sentKey(sink), tslsm.Counter{})
	tx.SetCounter(announcedKey(sink), tslsm.Counter{})
}

func (w *Warehouse) releaseSinkIfGone(sink *catalogpb.Object) {
	if link := sink.GetLink(); w.store.Catalog().Object(sink.Key()).GetLink().GetId() != link.Id {
		w.store.DropCursor(link.Id, link.Table)
	}
}

// keepSinkCursors comes before any upkeep, which would let go of what the sinks still lack.
func (w *Warehouse) keepSinkCursors() {
	for _, object := range w.Links() {
		if link := object.GetLink(); object.Kind() == catalogpb.SinkKind {
			cursor := w.counter(object.Key())
			w.store.KeepCursor(link.Id, link.Table, cursor.Value, cursor.Used)
		}
	}
}

// counter is zero for a key that is gone.
func (w *Warehouse) counter(key string) (now tslsm.Counter) {
	_ = w.store.Count(key, func(counter *tslsm.Counter) error {
		now = *counter
		return nil
	})
	return now
}

func changesOf(def *catalogpb.Table, from string) string {
	return "SELECT * FROM " + lookup.Quote(def.Schema) + "." + lookup.Quote(def.Name) + " EMIT CHANGES FROM " + from + " WITH PROGRESS"
}

// Receiver is the other side of a sink. It is given steps, each of which is some Sends and a Commit.
type Receiver interface {
	// Send takes flat vectors of the table's fields, then _op and _cursor, valid during the call.
	Send(ctx context.Context, rows *vector.Batch) error
	// Commit ends a step. Only an empty first result has had no Send.
	Commit(ctx context.Context, cursor int64) error
}

// Outflow is a sink's subscription to its table. It belongs to one goroutine.
type Outflow struct {
	w    *Warehouse
	sink *catalogpb.Object
	def  *catalogpb.Table
	// Partial says that the receiver keeps what it was sent of a step that it never committed.
	Partial bool
	// Stepped, unless nil, is called when the receiver has all that was due.
	Stepped func(rows int64)
}

// OpenSink returns the outflow of one of Links.
func (w *Warehouse) OpenSink(sink *catalogpb.Object) (*Outflow, error) {
	tables := w.store.Catalog()
	return &Outflow{w: w, sink: sink, def: tables.Table(sink.GetLink().Table)}, checkLink(tables, sink)
}

// Table is the definition that the outflow follows.
func (o *Outflow) Table() *catalogpb.Table { return o.def }

// Cursor is the last that was recorded after a Commit, or 0 while the first result is due.
func (o *Outflow) Cursor() int64 {
	if cursor := o.w.counter(o.sink.Key()); cursor.Used {
		return cursor.Value
	}
	return 0
}

var errResubscribe = errors.New("the changes must be read again from the recorded cursor")

// Follow sends the changes after a cursor until something fails. With 0 it starts as the sink was
// defined to. It records each step's cursor once the receiver has committed it.
func (o *Outflow) Follow(ctx context.Context, after int64, to Receiver) error {
	if after == 0 && startsNow(o.sink) {
		after = o.Cursor()
	}
	err := o.subscribe(ctx, after, to)
	if errors.Is(err, errResubscribe) {
		err = o.subscribe(ctx, o.Cursor(), to)
	}
	return err
}

func (o *Outflow) subscribe(ctx context.Context, after int64, to Receiver) error {
	from, params := "START", (*vector.Batch)(nil)
	if after != 0 {
		from, params = "?", &vector.Batch{Len: 1, Cols: []*vector.Vector{vector.Of(types.Int64, after)}}
	}
	session := o.w.NewSession()
	session.settings.Application = o.sink.Label()
	var result *Result
	prepared, err := session.Prepare(ctx, changesOf(o.def, from))
	if err == nil {
		result, err = session.Execute(ctx, prepared, params)
	}
	if err == nil {
		defer result.Close()
	}
	// The name has meant this very table all along only if the definition is still the same.
	err = cmp.Or(o.checkUnaltered(), err)
	if refusal, ok := errors.AsType[*sqlerr.Error](err); ok && refusal.Code == sqlerr.InvalidParameterValue {
		return refusal.WithHint("to send every row again, drop the sink and create it anew")
	} else if err != nil {
		return err
	}
	step := sinkStep{Outflow: o, to: to, isFirst: after == 0}
	if after > o.Cursor() {
		// The other side has committed a step that was never recorded here.
		record := func(ctx context.Context) error { return step.record(ctx, tslsm.Counter{Value: after, Used: true}) }
		if err := o.w.work(ctx, record); err != nil {
			return err
		}
	}
	err = result.Stream(ctx, func(rows *vector.Batch) error { return step.take(ctx, rows) })
	return cmp.Or(o.checkUnaltered(), err)
}

func (o *Outflow) checkUnaltered() error {
	tables := o.w.store.Catalog()
	if tables.Table(o.def.Id) != o.def {
		return errLinkAltered
	}
	return checkLink(tables, o.sink)
}

// sinkStep is the step that a receiver is in.
type sinkStep struct {
	*Outflow
	to      Receiver
	isFirst bool
	// repeats says that the receiver may have part of an earlier first result.
	repeats bool
	rows    int64
}

func (s *sinkStep) take(ctx context.Context, rows *vector.Batch) error {
	ops, cursors, last := rows.Cols[len(rows.Cols)-2], rows.Cols[len(rows.Cols)-1], rows.Len-1
	ends := !cursors.IsNull(last)
	if string(ops.Bytes(last)) == follow.ProgressOp {
		rows = rows.Slice(0, last)
	}
	if rows.Len > 0 {
		if err := s.send(ctx, rows); err != nil {
			return err
		}
	}
	if !ends {
		return nil
	}
	if s.rows > 0 || s.isFirst {
		if err := s.commit(ctx, vector.Values[int64](cursors)[last]); err != nil {
			return err
		}
	}
	if s.Stepped != nil {
		s.Stepped(s.rows)
	}
	s.rows, s.isFirst = 0, false
	return nil
}

func (s *sinkStep) send(ctx context.Context, rows *vector.Batch) error {
	if s.isFirst && s.rows == 0 && s.Partial {
		s.repeats = s.w.counter(sentKey(s.sink)).Used
		if err := s.record(ctx, s.w.counter(s.sink.Key())); err != nil {
			return err
		}
	}
	s.rows += int64(rows.Len)
	return s.to.Send(ctx, rows)
}

func (s *sinkStep) commit(ctx context.Context, cursor int64) error {
	repeats := s.isFirst && s.Partial && s.def.Key().GetPrimary() && (s.repeats || s.rows == 0 && s.w.counter(sentKey(s.sink)).Used)
	if err := s.to.Commit(ctx, cursor); err != nil {
		return err
	}
	if !repeats {
		return s.record(ctx, tslsm.Counter{Value: cursor, Used: true})
	}
	// A key that the earlier attempt sent may be gone by now, so the changes start from before it.
	return cmp.Or(s.record(ctx, tslsm.Counter{Value: s.w.counter(s.sink.Key()).Value, Used: true}), errResubscribe)
}

// record makes a cursor and the step's rows durable, and only then lets go of the changes before it.
func (s *sinkStep) record(ctx context.Context, cursor tslsm.Counter) error {
	w, link := s.w, s.sink.GetLink()
	if w.store.Catalog().Object(s.sink.Key()).GetLink().GetId() != link.Id {
		return errLinkAltered
	}
	if err := errors.Join(
		w.store.Count(s.sink.Key(), func(counter *tslsm.Counter) error {
			*counter = cursor
			return nil
		}),
		w.store.Count(sentKey(s.sink), func(counter *tslsm.Counter) error {
			*counter = tslsm.Counter{Value: counter.Value + s.rows, Used: true}
			return nil
		}),
		s.setAnnounced(tslsm.Counter{}),
	); err != nil {
		return sqlerr.New(sqlerr.ConcurrentChange, "the sink has been dropped")
	}
	if err := commitAndWait(context.WithoutCancel(ctx), w.store.Begin()); err != nil {
		return err
	}
	w.store.KeepCursor(link.Id, link.Table, cursor.Value, cursor.Used)
	w.releaseSinkIfGone(s.sink)
	return nil
}
