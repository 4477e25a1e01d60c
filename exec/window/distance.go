package window

import (
	"math"
	"time"

	"freshet/exec/op"
	"freshet/internal/calendar"
	"freshet/internal/compare"
	"freshet/internal/convert"
	"freshet/internal/int128"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Distance is a bound of a RANGE frame: the value of the window's one sort key, moved by an offset.
type Distance struct {
	key   op.SortKey
	isEnd bool
	// sign is 1 if the offset is added to the value, and -1 if it is taken off.
	sign int64

	// The offset is one of these: a float; a span whose length depends on where it starts; or a
	// number of the key's own steps.
	float float64
	span  types.IntervalValue
	zone  *time.Location
	steps types.Int128
}

// NewDistance returns the start or end that lies some offset to one side, along a key of type t.
// The offset is a flat vector of one row.
func NewDistance(key op.SortKey, t types.Type, offset *vector.Vector, side plan.Side, isEnd bool, zone *time.Location) (*Distance, error) {
	d := &Distance{key: key, isEnd: isEnd, sign: int64(side)}
	if key.Descending {
		d.sign = -d.sign
	}
	var err error
	switch isSpan := offset.Type.Kind == types.KindInterval; {
	case t.IsFloat() && offset.Type.IsNumber():
		value := vector.New(types.Float64)
		if err = convert.Cast(value, offset, nil, zone); err == nil {
			d.float = vector.Values[float64](value)[0]
		}
	case t.IsNumber() && offset.Type.IsNumber() && !offset.Type.IsFloat():
		// A bound between two of the key's values stops at the one inside the frame.
		d.steps = rescale(new(ruler).exact(nil, offset)[0], int(offset.Type.Scale), int(t.Scale), isEnd != (side == plan.Following))
	case isSpan && (t.IsTimestamp() || t == types.Date || t == types.Time || t.Kind == types.KindInterval):
		d.setSpan(t, offset, zone)
	default:
		err = sqlerr.Unsupported("a RANGE frame with an offset of type %s along a key of type %s", offset.Type, t)
	}
	if err == nil && (!(d.float >= 0) || !offset.Type.IsFloat() && int128.Sign(new(ruler).exact(nil, offset)[0]) < 0) {
		err = sqlerr.New(sqlerr.InvalidFrameOffset, "a frame's offset must not be negative or NaN")
	}
	return d, err
}

// rescale changes the decimals of a number that is not negative, rounding down or up.
func rescale(n types.Int128, from, to int, up bool) types.Int128 {
	if from <= to {
		if scaled, ok := int128.Rescale(n, from, to); ok {
			return scaled
		}
		return farthest
	}
	whole, rest, _ := int128.QuoRem(n, int128.Pow10(from-to))
	if up && int128.Sign(rest) > 0 {
		whole, _ = int128.Add(whole, int128.FromInt64(1))
	}
	return whole
}

func (d *Distance) setSpan(t types.Type, offset *vector.Vector, zone *time.Location) {
	span := vector.Values[types.IntervalValue](offset)[0]
	if t.Kind != types.KindTimestampTZ {
		zone = time.UTC
	}
	switch d.steps = new(ruler).exact(nil, offset)[0]; {
	case t == types.Time:
		d.steps = int128.FromInt64(span.Micros)
	case t.Kind == types.KindInterval:
	case span.Months != 0 || span.Days != 0 && !calendar.IsUTC(zone):
		d.span, d.zone = span, zone
	default:
		d.steps, _ = int128.Mul(d.steps, int128.FromInt64(ticksPerSecond(t)/calendar.MicrosPerSecond))
	}
}

func ticksPerSecond(t types.Type) int64 {
	if t == types.Date {
		return calendar.MicrosPerSecond
	}
	return t.TicksPerSecond()
}

// mark is a value's place along a window's order, whatever the key's type and direction. It is wide
// enough that moving a BIGINT or a time never overflows.
type mark = types.Int128

// farthest lies past every value, and nullMark past that. Both can be negated, and have a successor.
var (
	farthest = mark{Hi: math.MaxInt64 - 1}
	nullMark = mark{Hi: math.MaxInt64}
)

func below(a, b mark) bool { return a.Hi < b.Hi || a.Hi == b.Hi && a.Lo < b.Lo }

func signed(m mark, sign int64) mark {
	if sign < 0 {
		m, _ = int128.Neg(m)
	}
	return m
}

// ruler turns a key's values into marks. It holds the memory of its results.
type ruler struct {
	marked, aimed []mark
	ordinals      []int64
	floats        []float64
}

func (r *ruler) footprint() int64 {
	return 16*int64(cap(r.marked)+cap(r.aimed)) + 8*int64(cap(r.ordinals)+cap(r.floats))
}

func (r *ruler) marks(d *Distance, col *vector.Vector) []mark {
	if col.Type.IsFloat() {
		r.marked = r.movedFloats(r.marked, col, 0, 0)
	} else {
		r.marked = r.exact(r.marked, col)
	}
	d.direct(r.marked, col)
	return r.marked
}

// targets returns, for each value, the least mark that lies at or past the start of its frame, or past the end.
func (r *ruler) targets(d *Distance, col *vector.Vector) []mark {
	if col.Type.IsFloat() {
		// An infinite offset from the opposite infinity takes in every number.
		widest := math.Inf(-1)
		if d.isEnd != d.key.Descending {
			widest = -widest
		}
		r.aimed = r.movedFloats(r.aimed, col, float64(d.sign)*d.float, widest)
	} else {
		r.aimed = r.exact(r.aimed, col)
		d.move(r.aimed, col.Type)
	}
	d.direct(r.aimed, col)
	for i := 0; d.isEnd && i < len(r.aimed); i++ {
		r.aimed[i], _ = int128.Add(r.aimed[i], mark{Lo: 1})
	}
	return r.aimed
}

// exact returns values that are not floats as integers: a date or an interval in microseconds.
func (r *ruler) exact(out []mark, col *vector.Vector) []mark {
	out, r.ordinals = vector.Sized(out, col.Len), compare.Ordinals(r.ordinals, col, nil, 0)
	switch {
	case compare.Words(col.Type) > 1:
		for i, high := range r.ordinals {
			out[i].Hi = high
		}
		r.ordinals = compare.Ordinals(r.ordinals, col, nil, 1)
		for i, low := range r.ordinals {
			out[i].Lo = uint64(low ^ math.MinInt64)
		}
	case col.Type == types.Date:
		for i, days := range r.ordinals {
			out[i] = int128.Mul64(days, calendar.MicrosPerDay)
		}
	default:
		for i, ordinal := range r.ordinals {
			out[i] = int128.FromInt64(ordinal)
		}
	}
	return out
}

// movedFloats returns the marks of floats plus an offset. A sum that cancels two infinities is undefined.
func (r *ruler) movedFloats(out []mark, col *vector.Vector, offset, undefined float64) []mark {
	r.floats = vector.Sized(r.floats, col.Len)
	for i := range r.floats {
		var value float64
		if stored, at := col.Locate(i); col.Type == types.Float32 {
			value = float64(vector.Values[float32](stored)[at])
		} else {
			value = vector.Values[float64](stored)[at]
		}
		if r.floats[i] = value + offset; math.IsNaN(r.floats[i]) && !math.IsNaN(value) {
			r.floats[i] = undefined
		}
	}
	return r.exact(out, vector.Of(types.Float64, r.floats...))
}

// move applies the offset to exact values.
func (d *Distance) move(values []mark, t types.Type) {
	beyond := signed(farthest, d.sign)
	if d.zone == nil {
		steps, least := signed(d.steps, d.sign), signed(farthest, -1)
		for i, value := range values {
			moved, ok := int128.Add(value, steps)
			if !ok || below(moved, least) || below(farthest, moved) {
				moved = beyond
			}
			values[i] = moved
		}
		return
	}
	zone, perSecond := calendar.NewZone(d.zone), ticksPerSecond(t)
	for i, value := range values {
		ticks, fits := int128.ToInt64(value)
		ticks, ok := zone.Shift(ticks, perSecond, d.span, d.sign)
		if values[i] = int128.FromInt64(ticks); !ok || !fits {
			values[i] = beyond
		}
	}
}

// direct makes the marks of a column's rows ascend in the window's order.
func (d *Distance) direct(marks []mark, col *vector.Vector) {
	for i := 0; d.key.Descending && i < len(marks); i++ {
		marks[i] = signed(marks[i], -1)
	}
	null := nullMark
	if d.key.NullsFirst {
		null = signed(null, -1)
	}
	for i := 0; col.MayHaveNulls() && i < len(marks); i++ {
		if col.IsNull(i) {
			marks[i] = null
		}
	}
}
