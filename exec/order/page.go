package order

import (
	"slices"
	"sort"
	"sync/atomic"

	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// A page is the rows of a top-N that are not skipped. Of a table it may be found in two readings:
// one of the first key alone, and one of the rows whose key lies between the page's first and last.
// The other columns are then decoded, copied and sorted for those rows only.
const (
	// The table must fill so many batches, and hold so many pages.
	leastBatches, leastPages = 2, 8
	// Either the page starts past this part of the table, or the rows are so many times as wide as the key.
	deepPart, wideRows = 64, 5
	// textWidth is a guess at the bytes of a text.
	textWidth = 32
)

// narrow adds filters that leave out rows before and after the page, where that saves work.
func (t *Top) narrow(ctx *op.Context, need op.Need) error {
	stored := t.input.Stored()
	// A filter that the scan does not apply may be costly, or give other rows the second time.
	if stored == nil || !stored.Exact || t.skip >= t.limit {
		return nil
	}
	switch role := stored.Columns[t.keys[0].Column].Role; {
	case role == op.Time && !stored.MayLackTime():
		if err := t.approach(ctx); err != nil {
			return err
		}
	case role != op.Value && role != op.Time && role != op.Series:
		return nil
	}
	if err := t.bracket(ctx); err != nil {
		return err
	}
	if !t.paysToLocate(ctx, t.inputNeed(need).Columns) {
		return nil
	}
	filters, dropped, err := t.locate(ctx)
	t.drop(dropped, filters...)
	return err
}

// drop adds filters that so many rows before the page fail.
func (t *Top) drop(rows int, filters ...scan.Filter) {
	t.skip, t.limit, t.filters = t.skip-rows, t.limit-rows, slices.Concat(t.filters, filters)
}

// approach passes over most of the rows before a page in the order of time, by counting those in
// stretches of time that should end just short of it. A scan counts most rows without decoding any.
func (t *Top) approach(ctx *op.Context) error {
	const rounds, shortfall, nearBatches = 5, 0.98, 4
	key, estimate := t.keys[0], t.input.Stored().Source.Estimate()
	id, timeType := t.input.Stored().Columns[key.Column].ID, t.Types()[key.Column]
	ticksPerRow := estimate.Times.Ticks() / float64(max(1, estimate.Rows))
	for round := 0; round < rounds && t.skip > nearBatches*ctx.BatchRows; round++ {
		times, width := t.stored().Times(), shortfall*float64(t.skip)*ticksPerRow
		if width >= min(times.Ticks(), 1<<62) {
			break
		}
		border, upTo, past := times.Min+int64(width), compare.LessEqual, compare.Greater
		if key.Descending {
			border, upTo, past = times.Max-int64(width), upTo.Mirror(), past.Mirror()
		}
		rows, err := t.count(ctx, scan.Where(id, upTo, vector.Of(timeType, border)))
		if err != nil {
			return err
		}
		if rows <= t.skip {
			t.drop(rows, scan.Where(id, past, vector.Of(timeType, border)))
		}
		ticksPerRow = width / float64(max(1, rows))
	}
	return nil
}

func (t *Top) count(ctx *op.Context, filter scan.Filter) (int, error) {
	need := op.NeedOnly(t.input)
	need.Filters = append(slices.Clip(t.filters), filter)
	var rows atomic.Int64
	err := drainAll(ctx, t.input, need, func(_ int, b *op.Batch) error {
		rows.Add(int64(b.Count()))
		return nil
	})
	return int(rows.Load()), err
}

// paysToLocate reports whether the two readings are likely to be quicker than one.
func (t *Top) paysToLocate(ctx *op.Context, columns []bool) bool {
	stored, key := t.stored(), t.keys[0].Column
	rows := int(stored.Source.Estimate().Rows)
	if rows < leastBatches*ctx.BatchRows || rows/leastPages < t.limit-t.skip {
		return false
	}
	width, keyWidth := 0, widthOf(t.Types()[key])
	for i, columnType := range t.Types() {
		if columns[i] {
			width += widthOf(columnType)
		}
	}
	if t.skip > rows/deepPart {
		return width >= 2*keyWidth
	}
	return width >= wideRows*keyWidth && len(timeBorders(stored, t.keys[0], t.limit)) == 0
}

func widthOf(t types.Type) int {
	if t.Width() == 0 {
		return textWidth
	}
	return t.Width()
}

// locate returns filters that the page's rows pass, and the number of rows before it that do not.
func (t *Top) locate(ctx *op.Context) (filters []scan.Filter, dropped int, err error) {
	key := t.keys[0]
	keys := NewLimit(&leading{fullSort: fullSort{input: t.input, keys: t.keys[:1], filters: t.filters}, limit: t.limit}, 0, int64(t.limit))
	// first is the key of the last row seen up to the page's start, whose ties begin at row dropped.
	var first, last *vector.Vector
	seen := 0
	err = op.DeliverAll(ctx, keys, op.NeedOnly(keys, key.Column), func(b *op.Batch) error {
		col := b.Cols[key.Column]
		if seen <= t.skip {
			at := min(t.skip-seen, b.Count()-1)
			if first == nil || compare.Rows(col, b.Row(at), first, 0) != 0 {
				first = valueAt(col, b.Row(at))
				dropped = seen + sort.Search(at, func(i int) bool { return compare.Rows(col, b.Row(i), first, 0) == 0 })
			}
		}
		seen, last = seen+b.Count(), valueAt(col, b.Row(b.Count()-1))
		return nil
	})
	id := t.input.Stored().Columns[key.Column].ID
	switch {
	case err != nil || seen == 0 || first.IsNull(0) != last.IsNull(0):
		return nil, 0, err
	case first.IsNull(0):
		return []scan.Filter{{Column: id, Predicate: compare.Predicate{Op: compare.IsNull}}}, dropped, nil
	}
	return t.between(first, last), dropped, nil
}

// between returns the filters for the rows from one value of the first key to another, neither NULL.
func (t *Top) between(first, last *vector.Vector) []scan.Filter {
	id := t.input.Stored().Columns[t.keys[0].Column].ID
	if t.keys[0].Descending {
		first, last = last, first
	}
	return []scan.Filter{scan.Where(id, compare.GreaterEqual, first), scan.Where(id, compare.LessEqual, last)}
}
