package window

import (
	"slices"

	"freshet/exec/op"
	"freshet/exec/order"
	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/vector"
)

// overflow arranges rows that outgrew memory before their partitions were complete. It sorts them
// on disk, by the partition's values and then by the window's order, so it needs no memory for each
// partition. It is the cursor of all the rows, with a run for each partition.
type overflow struct {
	ctx    *op.Context
	coding coding
	// spelled lists the series columns that are sorted by. Their values follow the other columns.
	spelled   []int
	partition []int
	keep      []bool
	pile      *order.Pile

	sorted op.Stream
	rows   *op.Sequence
	// last has the partition's columns of the row before, and count numbers the partitions.
	last      []*vector.Vector
	count     uint32
	leads     []bool
	differing []uint32
	out       op.Batch
}

// newOverflow starts with the rows of a stream's buffer, and empties it. It must be released, even if that fails.
func (w *Window) newOverflow(ctx *op.Context, rows *op.Buffer) (*overflow, error) {
	o := &overflow{ctx: ctx, coding: codingOf(rows, w.input.Types())}
	for _, col := range rows.Cols {
		o.keep = append(o.keep, col != nil)
	}
	var keys []op.SortKey
	if len(w.spec.Partition) > 0 && w.partitionsAreSeries() {
		keys = append(keys, op.SortKey{Column: w.spec.Partition[0]})
	} else {
		for _, column := range w.spec.Partition {
			keys = append(keys, o.byValue(op.SortKey{Column: column}))
		}
	}
	for _, key := range keys {
		o.partition, o.last = append(o.partition, key.Column), append(o.last, vector.New(o.coding.types[key.Column]))
	}
	for _, key := range w.spec.Order {
		keys = append(keys, o.byValue(key))
	}
	o.pile = order.NewPile(ctx, op.NewBuffer(ctx, o.coding.types, o.keep), o.coding.types, keys)
	defer rows.Discard()
	for lo := 0; lo < rows.Len; lo += ctx.BatchRows {
		if err := o.addRange(rows.Cols, lo, min(rows.Len, lo+ctx.BatchRows), nil); err != nil {
			return o, err
		}
	}
	return o, nil
}

func (o *overflow) byValue(key op.SortKey) op.SortKey {
	if tags := o.coding.tags[key.Column]; tags != nil {
		o.spelled, o.keep = append(o.spelled, key.Column), append(o.keep, true)
		key.Column, o.coding.types = len(o.coding.types), append(o.coding.types, tags.Type)
	}
	return key
}

func (o *overflow) add(b *op.Batch) error { return o.addRange(b.Cols, 0, b.Len, b.Sel) }

func (o *overflow) addRange(cols []*vector.Vector, lo, hi int, sel []uint32) error {
	coded := o.coding.encode(cols, lo, hi)
	for _, column := range o.spelled {
		coded.Cols = append(coded.Cols, new(cols[column].Slice(lo, hi)))
	}
	if err := o.ctx.Interrupted(); err != nil {
		return err
	}
	return o.pile.Append(op.Selected(coded, sel))
}

// finish ends the adding.
func (o *overflow) finish() (err error) {
	if o.sorted, err = o.pile.Sorted(o.keep); err == nil {
		o.rows = op.NewSequence(o.ctx, o.sorted, o.coding.types, o.keep)
	}
	return err
}

func (o *overflow) release() {
	if o.rows != nil {
		o.rows.Close()
		o.sorted.Close()
	}
	o.pile.Release()
}

func (o *overflow) Open(int) {}

func (o *overflow) Next() (*op.Batch, error) {
	b, err := o.rows.Next()
	if b == nil || err != nil {
		return nil, err
	}
	o.leads = slices.Grow(o.leads[:0], b.Len+1)[:b.Len+1]
	clear(o.leads)
	for i, column := range o.partition {
		col, last := b.Cols[column], o.last[i]
		o.differing = compare.MarkChanges(o.leads, col, 1, o.differing)
		o.leads[0] = o.leads[0] || last.Len > 0 && compare.Rows(last, 0, col, 0) != 0
		last.Reset(last.Type)
		last.AppendRange(col, b.Len-1, b.Len)
	}
	o.out.Runs = o.out.Runs[:0]
	for row, leads := range o.leads[:b.Len] {
		if leads {
			o.count++
		}
		if row+1 == b.Len || o.leads[row+1] {
			o.out.Runs = append(o.out.Runs, scan.Run{Series: o.count, End: uint32(row + 1)})
		}
	}
	o.out.Len, o.out.Cols = b.Len, o.coding.decode(o.out.Cols, b.Cols)
	return &o.out, nil
}
