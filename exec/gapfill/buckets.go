package gapfill

import (
	"cmp"
	"math"

	"freshet/exec/function"
	"freshet/exec/op"
	"freshet/internal/calendar"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// maxBuckets is the most that lie between a gap fill's limits.
const maxBuckets = 10_000_000

var errTooManyBuckets = sqlerr.New(sqlerr.LimitExceeded, "time_bucket_gapfill is limited to %d buckets from start to finish", maxBuckets).
	WithHint("widen the buckets, or narrow the range")

// listBuckets returns the buckets that every group must have, as ordinals of the bucket's type.
func (g *gapFill) listBuckets(ctx *op.Context, held *op.Reservation) (starts []int64, err error) {
	settings, err := op.Collect(ctx, g.settings, op.NeedAll(g.settings))
	if err != nil {
		return nil, err
	}
	defer settings.Release()
	if settings.Len != 1 {
		return nil, plan.Malformed("a gap fill has %d rows of settings", settings.Len)
	}
	for _, setting := range settings.Cols {
		if setting.IsNull(0) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the width, time zone, start and finish of time_bucket_gapfill must not be NULL")
		}
	}
	width, zone := settings.Cols[g.spec.Width], (*vector.Vector)(nil)
	if g.spec.Zone != nil {
		zone = settings.Cols[*g.spec.Zone]
	}
	buckets, err := function.TimeBuckets(g.scale, width, zone)
	if err != nil {
		return nil, err
	}
	tick := int64(1)
	if g.types[g.spec.Bucket] == types.Date {
		if tick = calendar.MicrosPerDay; vector.Values[types.IntervalValue](width)[0].Micros%tick != 0 {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "a bucket of dates must be whole days")
		}
	}
	first, last := g.span(settings.Cols, tick)
	if width, _, ok := buckets.Grid(); ok && first < last && uint64(last-first)/uint64(width) >= maxBuckets {
		return nil, errTooManyBuckets
	}
	for start, err := range buckets.Starts(first, last) {
		if err == nil && len(starts)%vector.BatchRows == 0 {
			err = cmp.Or(ctx.Interrupted(), held.Resize(8*int64(cap(starts))))
		}
		if err == nil && len(starts) == maxBuckets {
			err = errTooManyBuckets
		}
		if err != nil {
			return nil, err
		}
		starts = append(starts, start/tick)
	}
	return starts, nil
}

// span returns the first multiple of tick that the limits allow, and the last value that they do.
func (g *gapFill) span(settings []*vector.Vector, tick int64) (first, last int64) {
	first, last = math.MinInt64, math.MaxInt64
	for _, limit := range g.spec.Limits {
		switch value := vector.Values[int64](settings[limit.Setting])[0]; {
		case limit.Inclusive && limit.Upper:
			last = min(last, value)
		case limit.Inclusive:
			first = max(first, value)
		case limit.Upper && value > math.MinInt64:
			last = min(last, value-1)
		case !limit.Upper && value < math.MaxInt64:
			first = max(first, value+1)
		default:
			return 1, 0
		}
	}
	if _, past := calendar.Split(first, tick); past > 0 {
		first = max(first, first+(tick-past))
	}
	return first, last
}
