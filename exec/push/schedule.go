package push

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"freshet/exec/eventwindow"
	"freshet/exec/op"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/planpb"
)

// Timing tells why a flow's windows have not been sent.
type Timing struct {
	// EventClock is the least among the tables that windows wait for, and NextDue what it must reach
	// for the next to be sent. Each is zero if there is none.
	EventClock, NextDue time.Time
	// LateRows counts the rows that were past their lateness since the flow was made, and FutureRows
	// those of its tables that were too far ahead to move a clock.
	LateRows, FutureRows int64
}

// Timed reports whether the result can change with no write, so that the flow must be stepped
// each second.
func (f *Flow) Timed() bool { return f.timed }

// Timing holds as of the last moment.
func (f *Flow) Timing() Timing {
	timing := Timing{LateRows: f.lateRows, FutureRows: f.futureRows}
	lower := func(least *time.Time, micros int64) {
		if at := time.UnixMicro(micros).UTC(); least.IsZero() || at.Before(*least) {
			*least = at
		}
	}
	for _, s := range f.schedules {
		if s.clock != scan.NoClock {
			lower(&timing.EventClock, s.clock)
		}
		if next := s.next(); next != dusk {
			lower(&timing.NextDue, eventwindow.Add(next/eventwindow.Ticks(1, s.timeType), s.spec.DelayMicros))
		}
	}
	return timing
}

// Opened says how far each gate has opened. Idleness has a part in that, which the tables do not tell.
func (f *Flow) Opened() (through []int64) {
	for _, s := range f.schedules {
		through = append(through, s.through)
	}
	return through
}

// schedule decides how far a gate has opened. It watches the times of some rows, each of which
// stands for one or more times at which something falls due.
type schedule struct {
	flow     *Flow
	spec     *planpb.Gate
	timeType types.Type
	watched  op.Operator
	column   int
	due      dueTimes

	// Rows with a time up to through have been let through. It never goes back.
	through int64
	// clock is the event clock at the last moment.
	clock int64
	// pending has, ascending and once each, the watched times that are still to bring something due.
	// It keeps those of removed rows, which only cause a needless look.
	pending []int64
	held    op.Reservation

	// shelf, unless nil, stores through and clock. skipped says that idleness has moved through since,
	// which no later reading of the tables could tell.
	shelf   *shelf
	skipped bool
}

// dueTimes says what falls due for a watched time.
type dueTimes interface {
	// last is the latest such time, and grows with the watched one.
	last(watched int64) int64
	// after is the first such time past another, and by the last up to one. There must be one.
	after(watched, time int64) int64
	by(watched, time int64) int64
	// earliest is a watched time below which all is due by a given time.
	earliest(time int64) int64
}

// offset is the dueTimes of rows that fall due once, so long after their time.
type offset int64

func (o offset) last(watched int64) int64     { return eventwindow.Add(watched, int64(o)) }
func (o offset) after(watched, _ int64) int64 { return o.last(watched) }
func (o offset) by(watched, _ int64) int64    { return o.last(watched) }
func (o offset) earliest(time int64) int64    { return eventwindow.Add(time, -int64(o)) }

// hopEnds is the dueTimes of panes.
type hopEnds struct{ eventwindow.Grid }

func (h hopEnds) last(pane int64) int64        { return h.LastEnd(pane) }
func (h hopEnds) after(pane, time int64) int64 { return h.FirstEnd(max(pane, time)) }
func (h hopEnds) by(pane, time int64) int64    { return min(h.LastEnd(pane), h.FirstEnd(time)-h.Slide) }
func (h hopEnds) earliest(time int64) int64    { return eventwindow.Add(time, -h.Size) }

func (f *Flow) newSchedule(spec *planpb.Gate, watched op.Operator, column int, due dueTimes) *schedule {
	s := &schedule{flow: f, spec: spec, timeType: watched.Types()[column], watched: watched, column: column, due: due, through: dawn, clock: scan.NoClock}
	if f.spec.Shelves != nil {
		s.shelf = f.newShelf(Shelf{Name: fmt.Sprintf("gate%d", len(f.schedules)), Columns: []string{"through", "clock"}, Types: []types.Type{types.Int64, types.Int64}})
	}
	f.schedules, f.timed, f.reorders = append(f.schedules, s), true, true
	return s
}

func (s *schedule) start(ctx *op.Context) error {
	s.through, s.clock = dawn, scan.NoClock
	byEvents, _ := s.readClocks()
	s.through = s.limit(byEvents)
	if opened := s.flow.moment.Opened; opened != nil {
		s.through = opened[slices.Index(s.flow.schedules, s)]
	}
	if err := s.refill(ctx); err != nil {
		return err
	}
	s.move()
	return nil
}

func (s *schedule) resume(ctx *op.Context) error {
	stored, err := s.shelf.read()
	if err == nil {
		err = op.Emit(ctx, stored, func(row *vector.Batch) error {
			s.through, s.clock = vector.Values[int64](row.Cols[0].Clone())[0], vector.Values[int64](row.Cols[1].Clone())[0]
			return nil
		})
	}
	if err != nil {
		return err
	}
	return s.refill(ctx)
}

func (s *schedule) checkpoint(ctx *op.Context) error {
	s.skipped = false
	return s.shelf.write(ctx, &vector.Batch{Len: 1, Cols: []*vector.Vector{vector.Of(types.Int64, s.through), vector.Of(types.Int64, s.clock)}}, Upsert)
}

func (s *schedule) refill(ctx *op.Context) error {
	s.release()
	s.pending, s.held = nil, ctx.Reserve()
	return s.watch(ctx, atLeast(inView(s.watched, present), s.column, s.due.earliest(s.through)))
}

func (s *schedule) release() { s.held.Release() }

// watch notes the times of some rows.
func (s *schedule) watch(ctx *op.Context, some op.Operator) error {
	by := keying{time: s.column}
	var times []int64
	err := uncounted(some).each(ctx, by.need(some), func(b *op.Batch) error {
		times = slices.Compact(by.timesOf(b, times))
		times = slices.DeleteFunc(times, func(time int64) bool { return time == dawn || s.due.last(time) <= s.through })
		if len(times) > 0 {
			// Times come nearly in order, so only a short tail is sorted again.
			at, _ := slices.BinarySearch(s.pending, slices.Min(times))
			s.pending = append(s.pending, times...)
			slices.Sort(s.pending[at:])
			s.pending = s.pending[:at+len(slices.Compact(s.pending[at:]))]
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.held.Resize(8 * int64(cap(s.pending)))
}

// next is the first time past through at which something may fall due.
func (s *schedule) next() int64 {
	if len(s.pending) == 0 {
		return dusk
	}
	return s.due.after(s.pending[0], s.through)
}

// readClocks returns the least event clock of the tables, and the least if the server's clock
// stands in for those that are idle.
func (s *schedule) readClocks() (byEvents, bySilence int64) {
	moment := s.flow.moment
	byEvents, bySilence = dusk, dusk
	for _, id := range s.spec.TableIds {
		table := moment.Tables[id].Clock
		clock := table.At(moment.Now)
		if byEvents = min(byEvents, clock); s.spec.IdleMicros != nil && moment.Now.UnixMicro()-table.Latest.Wall >= *s.spec.IdleMicros {
			clock = moment.Now.UnixMicro()
		}
		bySilence = min(bySilence, clock)
	}
	return byEvents, bySilence
}

// limit is the last time that is due at some clock.
func (s *schedule) limit(clock int64) int64 {
	return eventwindow.Ticks(eventwindow.Add(clock, -s.spec.DelayMicros), s.timeType)
}

// closed is the last time whose rows were past their lateness at the last moment.
func (s *schedule) closed() int64 {
	if s.spec.LatenessMicros == nil {
		return dawn
	}
	return s.limit(eventwindow.Add(s.clock, -*s.spec.LatenessMicros))
}

// advance takes in a step, and reports whether something may have fallen due.
func (s *schedule) advance(ctx *op.Context) (due bool, err error) {
	if s.flow.freezing != nil || s.flow.erasing != nil {
		return false, nil
	}
	if err := s.watch(ctx, inView(s.watched, added)); err != nil {
		return false, err
	}
	next := s.next()
	s.move()
	return next <= s.through && next != dusk, nil
}

// move opens the gate as far as the clocks allow. Idleness opens it only up to the last thing that
// is waiting, so that a replay which pauses holds its later windows again when it goes on.
func (s *schedule) move() {
	byEvents, bySilence := s.readClocks()
	s.clock, s.through = max(s.clock, byEvents), max(s.through, s.limit(byEvents))
	if limit := s.limit(bySilence); limit > s.through {
		if n := sort.Search(len(s.pending), func(i int) bool { return s.due.after(s.pending[i], dawn) > limit }); n > 0 {
			reached := s.due.by(s.pending[n-1], limit)
			s.skipped, s.through = s.skipped || reached > s.through, max(s.through, reached)
		}
	}
	s.pending = s.pending[sort.Search(len(s.pending), func(i int) bool { return s.due.last(s.pending[i]) > s.through }):]
}
