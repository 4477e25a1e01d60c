package order

import (
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"freshet/exec/op"
	"freshet/internal/vector"
)

// The rows before a deep page are too many to sort. A sample of the first key gives two values that
// very likely enclose the page, and counting the rows before each shows whether they do.
const (
	// sampleBatches is the size of the sample, which takes at most one row in leastStride.
	sampleBatches, leastStride = 8, 4
	// marginDeviations is how far the two values lie from the page's likeliest place in the sample.
	marginDeviations = 3
)

// bracket adds filters that leave out most of the rows before and after a deep page.
func (t *Top) bracket(ctx *op.Context) error {
	rows := int(t.input.Stored().Source.Estimate().Rows)
	stride := rows / (sampleBatches * ctx.BatchRows)
	if stride < leastStride || t.skip <= rows/deepPart || t.limit-t.skip > rows/leastPages {
		return nil
	}
	sample, directions := op.NewBuffer(ctx, t.Types(), t.keyNeed().Columns), Directions(t.keys[:1])
	defer sample.Release()
	if err := t.sample(ctx, sample, stride); errors.Is(err, errOutgrown) {
		return nil
	} else if err != nil || t.limit/stride >= sample.Len {
		return err
	}
	keys := sample.Cols[t.keys[0].Column]
	order, err := Rows(ctx, []*vector.Vector{keys}, directions, sample.Len)
	if err != nil {
		return err
	}
	at := func(place int) bar { return newBar(keys, int(order[max(0, min(place, len(order)-1))]), directions[0]) }
	margin := 1 + int(marginDeviations*math.Sqrt(float64(sample.Len))/2)
	first, last := at(t.skip/stride-margin), at(t.limit/stride+margin)
	if first.value.IsNull(0) || last.value.IsNull(0) {
		return nil
	}
	before, through, err := t.countAhead(ctx, first, last)
	if err == nil && before <= t.skip && through >= t.limit {
		t.drop(before, t.between(first.value, last.value)...)
	}
	return err
}

// keyNeed asks for the first key alone, of the rows that pass the filters.
func (t *Top) keyNeed() op.Need {
	need := op.NeedOnly(t.input, t.keys[0].Column)
	need.Filters = slices.Clip(t.filters)
	return need
}

// sample adds one row in every stride to a buffer.
func (t *Top) sample(ctx *op.Context, to *op.Buffer, stride int) error {
	var mu sync.Mutex
	var sel []uint32
	next := 0
	return drainAll(ctx, t.input, t.keyNeed(), func(_ int, b *op.Batch) error {
		mu.Lock()
		defer mu.Unlock()
		for sel = sel[:0]; next < b.Count(); next += stride {
			sel = append(sel, uint32(b.Row(next)))
		}
		if next -= b.Count(); len(sel) == 0 {
			return nil
		}
		if to.Append(op.Selected(&b.Batch.Batch, sel)) != nil || ctx.MustSpill(to.Size()) || to.Size() > math.MaxInt32/2 {
			return errOutgrown
		}
		return nil
	})
}

// countAhead counts the rows that come before one bar, and those that do not come after another.
func (t *Top) countAhead(ctx *op.Context, first, last bar) (before, through int, err error) {
	var counts [2]atomic.Int64
	lists := make([][2][]uint32, ctx.Workers(math.MaxInt))
	err = drainAll(ctx, t.input, t.keyNeed(), func(worker int, b *op.Batch) error {
		for i, bar := range [...]bar{first, last} {
			lists[worker][i] = bar.ahead(b.Cols[t.keys[0].Column], b.Sel, lists[worker][i], i == 1)
			counts[i].Add(int64(len(lists[worker][i])))
		}
		return nil
	})
	return int(counts[0].Load()), int(counts[1].Load()), err
}

// drainAll opens an operator, and gives consume all its batches on every core.
func drainAll(ctx *op.Context, input op.Operator, need op.Need, consume func(worker int, b *op.Batch) error) error {
	stream, err := input.Open(ctx, need)
	if err != nil {
		return err
	}
	defer stream.Close()
	return op.Drain(ctx, stream, func(worker, _ int, b *op.Batch) error { return consume(worker, b) })
}
