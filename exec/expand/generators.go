package expand

import (
	"cmp"
	"time"

	"freshet/internal/array"
	"freshet/internal/calendar"
	"freshet/internal/int128"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// resolve returns the type and the generator of the function that takes some types, if any does.
func resolve(args []types.Type, zone *time.Location) (types.Type, func() generator) {
	if len(args) == 1 && args[0].IsArray() {
		return args[0].Element(), func() generator { return &elements{layout: array.LayoutOf(args[0].Element())} }
	}
	if len(args) != 3 || args[0] != args[1] {
		return types.Null, nil
	}
	switch t := args[0]; {
	case t.IsTimestamp() && args[2] == types.Interval:
		if t.Kind == types.KindTimestamp || zone == nil {
			zone = time.UTC
		}
		return t, func() generator { return &times{zone: calendar.NewZone(zone), perSecond: t.TicksPerSecond()} }
	case t != args[2] || !t.IsInteger() && t.Kind != types.KindDecimal:
	case t.Physical() == types.PhysInt32:
		return t, func() generator { return new(integers[int32]) }
	case t.Physical() == types.PhysInt64:
		return t, func() generator { return new(integers[int64]) }
	case t.Physical() == types.PhysInt128:
		return t, func() generator { return new(wideDecimals) }
	}
	return types.Null, nil
}

func valueAt[T types.Fixed](v *vector.Vector, row int) T {
	stored, at := v.Locate(row)
	return vector.Values[T](stored)[at]
}

var errZeroStep = sqlerr.New(sqlerr.InvalidParameterValue, "the step of generate_series must not be zero")

type elements struct {
	layout array.Layout
	rest   []byte
}

func (e *elements) start(args []*vector.Vector, row int) error {
	stored, at := args[0].Locate(row)
	e.rest = stored.Bytes(at)
	return nil
}

func (e *elements) fill(dst *vector.Vector, limit int) (int, error) {
	before := dst.Len
	var taken []byte
	taken, e.rest = e.layout.Cut(e.rest, limit)
	array.Unpack(dst, taken)
	return dst.Len - before, nil
}

// integers also steps through decimals that are stored as integers.
type integers[T int32 | int64] struct {
	next, step T
	// after counts the values that follow next, since all of them may be one too many to count.
	after uint64
	ended bool
}

func (s *integers[T]) start(args []*vector.Vector, row int) error {
	s.next, s.step = valueAt[T](args[0], row), valueAt[T](args[2], row)
	switch stop := valueAt[T](args[1], row); {
	case s.step == 0:
		return errZeroStep
	case s.step > 0:
		s.ended, s.after = stop < s.next, (uint64(stop)-uint64(s.next))/uint64(s.step)
	default:
		s.ended, s.after = stop > s.next, (uint64(s.next)-uint64(stop))/-uint64(s.step)
	}
	return nil
}

func (s *integers[T]) fill(dst *vector.Vector, limit int) (int, error) {
	if s.ended {
		return 0, nil
	}
	if s.ended = s.after < uint64(limit); s.ended {
		limit = int(s.after) + 1
	}
	values, next := vector.Extend[T](dst, limit), s.next
	for i := range values {
		values[i], next = next, next+s.step
	}
	s.next, s.after = next, s.after-uint64(limit)
	return limit, nil
}

type wideDecimals struct {
	next, stop, step int128.Int
	inRange          bool
}

func (s *wideDecimals) start(args []*vector.Vector, row int) error {
	*s = wideDecimals{valueAt[int128.Int](args[0], row), valueAt[int128.Int](args[1], row), valueAt[int128.Int](args[2], row), true}
	if int128.Sign(s.step) == 0 {
		return errZeroStep
	}
	return nil
}

func (s *wideDecimals) fill(dst *vector.Vector, limit int) (count int, _ error) {
	for ; count < limit && s.inRange && int128.Compare(s.next, s.stop) != int128.Sign(s.step); count++ {
		vector.Append(dst, s.next)
		s.next, s.inRange = int128.Add(s.next, s.step)
	}
	return count, nil
}

// times adds its step to each value in turn, as PostgreSQL does: a month after 31 January is the
// end of February, and a month after that is the 28th or 29th of March.
type times struct {
	zone       *calendar.Zone
	perSecond  int64
	next, stop int64
	step       types.IntervalValue
	direction  int
	inRange    bool
}

func (s *times) start(args []*vector.Vector, row int) error {
	s.next, s.stop, s.step, s.inRange = valueAt[int64](args[0], row), valueAt[int64](args[1], row), valueAt[types.IntervalValue](args[2], row), true
	days := int64(s.step.Months)*30 + int64(s.step.Days)
	length, _ := int128.Add(int128.Mul64(days, calendar.MicrosPerDay), int128.FromInt64(s.step.Micros))
	if s.direction = int128.Sign(length); s.direction == 0 {
		return errZeroStep
	}
	return nil
}

func (s *times) fill(dst *vector.Vector, limit int) (count int, _ error) {
	for ; count < limit && s.inRange && cmp.Compare(s.next, s.stop) != s.direction; count++ {
		last := s.next
		vector.Append(dst, last)
		if s.next, s.inRange = s.zone.Shift(last, s.perSecond, s.step, 1); s.inRange && s.next == last {
			return 0, sqlerr.New(sqlerr.InvalidParameterValue, "the step of generate_series does not move its value, so it would never end")
		}
	}
	return count, nil
}
