package function

import (
	"iter"
	"math"
	"time"

	"freshet/internal/calendar"
	"freshet/internal/int128"
	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

var gapFunctions = []*Function{
	{
		Name: "interpolate_between",
		Description: "For the arguments (t, t0, y0, t1, y1), the value at time t on the line through (t0, y0) and (t1, y1), " +
			"or y0 if those times are equal. Integers round half away from zero. Gap fill's `interpolate` calls it.",
		Example: "interpolate_between(15, 10, 100, 30, 200)", Gives: "125",
		overloads: interpolations(bigint, timestamp, timestamptz),
	},
}

func interpolations(times ...param) (overloads []overload) {
	for _, t := range times {
		overloads = append(overloads,
			takes(t, t, bigint, t, bigint).gives(bigint, shared(kernel.EachRow(interpolateIntegers))),
			takes(t, t, float8, t, float8).gives(float8, shared(interpolateFloats)))
	}
	return overloads
}

func difference(a, b int64) types.Int128 {
	d, _ := int128.Sub(int128.FromInt64(a), int128.FromInt64(b))
	return d
}

// floatDifference is exact until it is converted, though a - b may not fit a BIGINT.
func floatDifference(a, b int64) float64 {
	if a < b {
		return -float64(uint64(b - a))
	}
	return float64(uint64(a - b))
}

func interpolateFloats(out *vector.Vector, args []*vector.Vector, rows int) error {
	t, tMask := kernel.Values[int64](args[0])
	t0, t0Mask := kernel.Values[int64](args[1])
	y0, y0Mask := kernel.Values[float64](args[2])
	t1, t1Mask := kernel.Values[int64](args[3])
	y1, y1Mask := kernel.Values[float64](args[4])
	results := vector.Extend[float64](out, rows)
	for i := range results {
		results[i] = interpolateFloat(t[i&tMask], t0[i&t0Mask], t1[i&t1Mask], y0[i&y0Mask], y1[i&y1Mask])
	}
	return nil
}

func interpolateFloat(t, t0, t1 int64, y0, y1 float64) float64 {
	if t0 == t1 || y0 == y1 {
		return y0
	}
	passed, left, whole := floatDifference(t, t0), floatDifference(t1, t), floatDifference(t1, t0)
	if y := (y0*left + y1*passed) / whole; isFinite(y) {
		return y
	}
	// Dividing first rounds more often, but keeps huge values finite.
	return y0*(left/whole) + y1*(passed/whole)
}

func interpolateIntegers(r kernel.Row) (int64, error) {
	t, t0, t1, y0, y1 := r.Int(0), r.Int(1), r.Int(3), r.Int(2), r.Int(4)
	if t0 == t1 {
		return y0, nil
	}
	before, ok1 := int128.Mul(int128.FromInt64(y0), difference(t1, t))
	after, ok2 := int128.Mul(int128.FromInt64(y1), difference(t, t0))
	sum, ok3 := int128.Add(before, after)
	rounded, ok4 := int128.ScaledDiv(sum, 0, difference(t1, t0))
	y, fits := int128.ToInt64(rounded)
	if !ok1 || !ok2 || !ok3 || !ok4 || !fits {
		return 0, sqlerr.New(sqlerr.OutOfRange, "the interpolated value is out of range for type BIGINT")
	}
	return y, nil
}

// TimeBuckets returns what time_bucket does to a BIGINT or a timestamp of type t, given a width and
// perhaps a time zone. Those are vectors of one row that is not NULL.
func TimeBuckets(t types.Type, width, zone *vector.Vector) (Buckets, error) {
	args, argTypes := []*vector.Vector{width, nil}, []types.Type{width.Type, t}
	if zone != nil {
		args, argTypes = append(args, zone), append(argTypes, zone.Type)
	}
	r, err := Resolve("time_bucket", argTypes)
	if err != nil {
		return Buckets{}, err
	}
	if r.Result != t || r.Args[0] != width.Type || zone != nil && zone.Type.Kind != types.KindText {
		return Buckets{}, sqlerr.New(sqlerr.DatatypeMismatch, "values of type %s have no buckets with a width of type %s", t, width.Type)
	}
	return readTimeBucket(call{Resolved: r}, kernel.Row{Args: args})
}

// Starts yields, ascending, the buckets of the values from first to last, or else an error. The
// buckets have no offset.
//
// It walks from each bucket's end or change of the clocks to the next, and rounds what it meets as
// a row's time is rounded. So it makes up no bucket that a row could not have.
func (b *Buckets) Starts(first, last int64) iter.Seq2[int64, error] {
	return func(yield func(int64, error) bool) {
		if calendar.IsUTC(b.location) {
			for at, more := first, first <= last; more; {
				start, end, ok := b.span(at)
				if !yield(checkTimestamp(start, ok)) {
					return
				}
				at, more = end+1, end < last
			}
			return
		}
		zone, round := calendar.NewZone(b.location), b.rounder()
		for at, newest := first, int64(math.MinInt64); at >= first && at <= last; {
			if start, ok := round(at); start > newest || !ok {
				if newest = start; !yield(checkTimestamp(start, ok)) {
					return
				}
			}
			wall, _ := zone.ToWall(at, b.perSecond)
			_, end, _ := b.span(wall)
			at += min(end-wall+1, b.untilChange(at))
		}
	}
}

// untilChange returns the ticks from an instant until the zone's offset may next change.
func (b *Buckets) untilChange(instant int64) int64 {
	second, ticks := calendar.Split(instant, b.perSecond)
	_, change := time.Unix(second, 0).In(b.location).ZoneBounds()
	if until, ok := calendar.Join(change.Unix()-second, b.perSecond, -ticks); ok && !change.IsZero() && until > 0 {
		return until
	}
	return math.MaxInt64
}
