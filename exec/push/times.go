package push

import (
	"math"
	"slices"

	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/vector"
)

// NoTime stands for the time column of rows that have none.
const NoTime = -1

// dawn is before every time. A NULL time counts as that.
const dawn = math.MinInt64

// dusk is after every time.
const dusk = math.MaxInt64

// keying says where some rows have their key and their time.
type keying struct {
	keys []int
	// unmatched lists those of the keys in which a NULL equals nothing.
	unmatched []int
	time      int
}

func (k keying) need(o op.Operator) op.Need {
	need := op.NeedOnly(o, k.keys...)
	if k.time != NoTime {
		need.Add(k.time)
	}
	return need
}

// timesOf returns the time of each row that counts, in out's memory.
func (k keying) timesOf(b *op.Batch, out []int64) []int64 {
	if k.time == NoTime {
		out = vector.Sized(out, b.Count())
		for i := range out {
			out[i] = dawn
		}
		return out
	}
	col := b.Cols[k.time]
	out = compare.Ordinals(out, col, b.Sel, 0)[:b.Count()]
	if col.MayHaveNulls() {
		for i := range out {
			if col.IsNull(b.Row(i)) {
				out[i] = dawn
			}
		}
	}
	return out
}

// earlier subtracts, and stops at dawn.
func earlier(time, by int64) int64 { return max(time, dawn+by) - by }

// extremes returns the lowest and the highest value of a time or BIGINT column. With no rows they are dusk and dawn.
func extremes(ctx *op.Context, some rows, column int) (lowest, highest int64, err error) {
	lowest, highest = dusk, dawn
	by := keying{time: column}
	var values []int64
	err = some.each(ctx, by.need(some), func(b *op.Batch) error {
		values = by.timesOf(b, values)
		lowest, highest = min(lowest, slices.Min(values)), max(highest, slices.Max(values))
		return nil
	})
	return lowest, highest, err
}

// atLeast narrows an operator to about the rows from a time on.
func atLeast(o op.Operator, column int, time int64) op.Operator {
	if column == NoTime || time == dawn {
		return o
	}
	return op.Narrow(o, op.Wanted{Column: column, Op: compare.GreaterEqual, Values: vector.Of(o.Types()[column], time)})
}

// within returns the rows whose time is in (after, through]. A NULL counts as dawn, which is within
// any range that starts there.
func within(o op.Operator, column int, after, through int64) op.Operator {
	if after > dawn && through < dusk {
		o = op.Narrow(o, op.Wanted{Column: column, Op: compare.LessEqual, Values: vector.Of(o.Types()[column], through)})
	}
	return where(atLeast(o, column, after), []int{column}, func() selector {
		var times []int64
		return func(b *op.Batch, out []uint32) ([]uint32, error) {
			times = keying{time: column}.timesOf(b, times)
			for i, time := range times {
				if time <= through && (time > after || after == dawn) {
					out = append(out, uint32(b.Row(i)))
				}
			}
			return out, nil
		}
	})
}

// notBelow returns the rows in which one BIGINT column is at least another.
func notBelow(input op.Operator, column, bound int) op.Operator {
	return where(input, []int{column, bound}, func() selector {
		var values, bounds []int64
		return func(b *op.Batch, out []uint32) ([]uint32, error) {
			values, bounds = keying{time: column}.timesOf(b, values), keying{time: bound}.timesOf(b, bounds)
			for i, value := range values {
				if value >= bounds[i] {
					out = append(out, uint32(b.Row(i)))
				}
			}
			return out, nil
		}
	})
}
