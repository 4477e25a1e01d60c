package order

import (
	"math"
	"slices"

	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/halt"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

const (
	// batchesPerPart is the least work that is worth a goroutine.
	batchesPerPart = 8
	// partsPerCore evens out parts of unequal size, and lets a cancelled sort stop between two.
	partsPerCore   = 4
	samplesPerPart = 32
)

// Rows returns the numbers of the first count rows of cols, stably sorted, using every core. It
// charges its working memory while it runs; the result is the caller's to account for.
//
// The rows are first divided by ranges of the first column, so the sorted parts need no merging.
func Rows(ctx *op.Context, cols []*vector.Vector, directions []compare.Direction, count int) (_ []uint32, err error) {
	defer sqlerr.Recover(&err)
	if count >= math.MaxUint32 {
		return nil, sqlerr.New(sqlerr.LimitExceeded, "a sort is limited to %d rows", math.MaxUint32-1)
	}
	working := ctx.Reserve()
	defer working.Release()
	if err := working.Resize(int64(count) * compare.SortBytesPerRow); err != nil {
		return nil, err
	}
	cols = slices.Clone(cols)
	for i, col := range cols {
		if col.Dict != nil && col.Type.Width() == 0 && col.Dict.Len < count {
			cols[i] = &vector.Vector{Type: types.Int64, Len: col.Len, Dict: ranks(col.Dict, ctx.Watch()), Codes: col.Codes}
		}
	}
	rows := make([]uint32, count)
	parts := [][]uint32{rows}
	if wanted := min(partsPerCore*ctx.Cores, count/(batchesPerPart*ctx.BatchRows)); wanted < 2 || len(cols) == 0 {
		vector.Iota(rows, 0, count)
	} else {
		var first compare.Direction
		if directions != nil {
			first = directions[0]
		}
		if parts, err = divide(ctx, rows, cols[0], first, min(wanted, math.MaxUint8)); err != nil {
			return nil, err
		}
	}
	sorters := make([]compare.Sorter, ctx.Workers(len(parts)))
	return rows, op.Parallel(ctx, len(parts), func(worker, part int) error {
		sorters[worker].Watch = ctx.Watch()
		sorters[worker].Sort(parts[part], cols, directions)
		return nil
	})
}

// ranks returns integers that order as a flat vector's values do, NULL where those are.
func ranks(values *vector.Vector, watch halt.Watch) *vector.Vector {
	sorted := vector.Iota(nil, 0, values.Len)
	(&compare.Sorter{Watch: watch}).Sort(sorted, []*vector.Vector{values}, nil)
	rank := make([]int64, values.Len)
	for i := 1; i < len(sorted); i++ {
		watch.Spend(1)
		rank[sorted[i]] = rank[sorted[i-1]] + int64(compare.Rows(values, int(sorted[i]), values, int(sorted[i-1])))
	}
	ranked := vector.Of(types.Int64, rank...)
	ranked.Nulls = values.Nulls
	return ranked
}

// divide fills rows with up to the wanted number of parts, each ascending by row number and
// wholly before the next in key's order.
func divide(ctx *op.Context, rows []uint32, key *vector.Vector, direction compare.Direction, wanted int) ([][]uint32, error) {
	sample := make([]uint32, wanted*samplesPerPart)
	for i := range sample {
		sample[i] = uint32(i * len(rows) / len(sample))
	}
	new(compare.Sorter).Sort(sample, []*vector.Vector{key}, []compare.Direction{direction})
	bars := make([]bar, wanted-1)
	for i := range bars {
		bars[i] = newBar(key, int(sample[(i+1)*samplesPerPart]), direction)
	}

	// A row's part is the number of bars that it does not come before.
	stretches := ctx.Workers(wanted)
	stretch := func(i int) (lo, hi int) { return i * len(rows) / stretches, (i + 1) * len(rows) / stretches }
	partOf, places := make([]uint8, len(rows)), make([][math.MaxUint8 + 1]int, stretches)
	err := op.Parallel(ctx, stretches, func(_, i int) error {
		var before []uint32
		for lo, end := stretch(i); lo < end; lo += vector.BatchRows {
			if err := ctx.Interrupted(); err != nil {
				return err
			}
			hi := min(end, lo+vector.BatchRows)
			values, parts := key.Slice(lo, hi), partOf[lo:hi]
			for _, bar := range bars {
				before = bar.ahead(&values, nil, before, false)
				for _, row := range before {
					parts[row]++
				}
			}
			for row, barsAfter := range parts {
				parts[row] = uint8(len(bars)) - barsAfter
				places[i][parts[row]]++
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	parts, end := make([][]uint32, wanted), 0
	for part := range parts {
		start := end
		for i := range places {
			places[i][part], end = end, end+places[i][part]
		}
		parts[part] = rows[start:end]
	}
	return parts, op.Parallel(ctx, stretches, func(_, i int) error {
		lo, hi := stretch(i)
		for row, part := range partOf[lo:hi] {
			rows[places[i][part]] = uint32(lo + row)
			places[i][part]++
		}
		return nil
	})
}
