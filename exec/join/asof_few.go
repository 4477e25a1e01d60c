package join

import (
	"errors"
	"math"
	"slices"

	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/vector"
)

// The times of a key's left rows cut its right rows into gaps, and only the nearest row of each gap
// can be a match. So where the left rows are few they are read first, and the others are never held.
// A right input that is stored by time is read only near them; see asof_near.go.

const (
	// fewProbes is the most left rows whose gaps stay in the cache.
	fewProbes = 1 << 14
	// rowsPerProbe is how many times larger the right input must be.
	rowsPerProbe = 8
)

func (a *asofJoin) hasFewProbes(ctx *op.Context) bool {
	left, right := a.left.Stored(), a.right.Stored()
	if left == nil {
		return false
	}
	// A source that cannot tell its size says that it has no rows.
	size := left.Source.Estimate()
	return 0 < size.Rows && size.Rows <= fewProbes && !ctx.MustSpill(size.Bytes) &&
		(right == nil || right.Source.Estimate().Rows >= rowsPerProbe*size.Rows)
}

var errManyProbes = errors.New("the left rows are too many to hold")

// holdProbes does not trust the estimate: a table may have grown, and computed columns may be wide.
func (a *asofJoin) holdProbes(ctx *op.Context, need op.Need) (*op.Buffer, error) {
	stream, err := a.left.Open(ctx, need)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	rows := op.NewBuffer(ctx, a.left.Types(), need.Columns)
	err = op.Deliver(ctx, stream, a.left.Types(), need.Columns, func(b *op.Batch) error {
		if rows.Len+b.Count() > fewProbes || rows.Append(b) != nil || ctx.MustSpill(rows.Size()) {
			return errManyProbes
		}
		return nil
	})
	if err != nil {
		rows.Release()
		return nil, err
	}
	return rows, nil
}

// openThinned holds the left input, and joins it with the right rows that are nearest in their gaps.
// It is openHeld if the left rows prove not to be few.
func (a *asofJoin) openThinned(ctx *op.Context, need op.Need) (op.Stream, error) {
	leftNeed, _ := a.heldNeeds(need)
	rows, err := a.holdProbes(ctx, leftNeed)
	if errors.Is(err, errManyProbes) {
		return a.openHeld(ctx, need)
	} else if err != nil {
		return nil, err
	}
	left := &history{table: &table{buffer: rows, lists: ctx.Reserve()}}
	if err = left.build(ctx, &inputs{rightKeys: a.leftKeys}, append([]int{a.leftTime}, a.leftKeys...), true); err == nil {
		left.times, err = left.sortWithinKeys(ctx, a.leftTime)
	}
	joined := new(op.Closing)
	if err == nil {
		held := vector.Batch{Len: rows.Len, Cols: slices.Clone(rows.Cols)}
		for i, t := range a.left.Types() {
			if held.Cols[i] == nil {
				held.Cols[i] = vector.New(t)
			}
		}
		rest := *a
		rest.left, rest.right = op.NewValues(&held), &thinned{Operator: a.right, join: a, left: left}
		joined.Stream, err = rest.openHeld(ctx, need)
	}
	if err != nil {
		left.release()
		return nil, err
	}
	joined.OnClose.Add(left.release)
	return joined, nil
}

// thinned is a right input without the rows for which their cursor has seen a nearer one in the same gap.
type thinned struct {
	op.Operator
	join *asofJoin
	left *history
}

func (t *thinned) Stored() *op.Stored { return nil }

func (t *thinned) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	if near, err := t.openNear(ctx, need); near != nil || err != nil {
		return near, err
	}
	input, err := t.Operator.Open(ctx, need)
	if err != nil {
		return nil, err
	}
	keys := newFinder(input, t.join.rightKeys, t.left.keys)
	return op.Transform(input, func() op.Step { return t.newThinner(keys).step }), nil
}

func (t *thinned) newThinner(keys finder) *thinner {
	gaps := len(t.left.times) + t.left.keys.Len()
	return &thinner{thinned: t, keys: keys, nearest: slices.Repeat([]int64{math.MinInt64}, gaps)}
}

type thinner struct {
	*thinned
	keys finder
	// nearest has the greatest time in each gap, or looking forward the greatest complement of one.
	nearest []int64

	times     []int64
	all, rows []uint32
	out       op.Batch
}

func (t *thinner) step(b *op.Batch) (*op.Batch, error) {
	gaps, column := t.keys.find(b), b.Cols[t.join.rightTime]
	t.rows = vector.Sized(t.rows, len(gaps))
	rows, kept, nullable := t.rows, 0, column.MayHaveNulls()
	for i, row := range selectedRows(&t.all, b) {
		id := gaps[i]
		rows[kept], gaps[kept] = row, id
		if !nullable || !column.IsNull(int(row)) {
			kept += bit(id != unmatched)
		}
	}
	if kept == 0 {
		return nil, nil
	}
	t.times = compare.Ordinals(t.times, column, rows[:kept], 0)
	// Seen from the right, a tie lies on the other side of the cut.
	cut, flip := nearness{tiesAfter: !t.join.tiesAfter}, -int64(bit(t.join.forward))
	for i, time := range t.times {
		lo, hi := t.left.starts[gaps[i]], t.left.starts[gaps[i]+1]
		gap := gaps[i] + lo
		if bound, ok := cut.lastBefore(time); ok {
			gap += uint32(countUpTo(t.left.times[lo:hi], bound))
		}
		gaps[i], t.nearest[gap] = gap, max(t.nearest[gap], time^flip)
	}
	kept = 0
	for i, time := range t.times {
		rows[kept] = rows[i]
		kept += bit(time^flip == t.nearest[gaps[i]])
	}
	return t.out.Narrow(b, rows[:kept]), nil
}
