package read

import (
	"bytes"
	"context"

	"freshet/internal/compare"
	"freshet/internal/memory"
	"freshet/internal/parallel"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/tslsm/part"
)

// Found is the rows that a lookup has found, in any order.
type Found struct {
	vector.Batch
	// Keys has the number of each row's key, which is one of Firsts.
	Keys []uint32
	// Firsts has, for each key, the number of the first that equals it.
	Firsts []uint32
}

// keysPerTask is as many as are worth handing to another core.
const keysPerTask = 4096

// LookUp returns some columns of the rows that have some keys, given as the columns of the shape's
// key. No two rows that count may share a key. Many keys are located a range to a core, and their
// rows then copied a column to a core. The account is charged for those as they are copied.
func LookUp(ctx context.Context, tree Tree, keys *vector.Batch, columns []uint32, account *memory.Account) (*Found, error) {
	encoded, order := vector.New(types.Bytes), vector.Iota(nil, 0, keys.Len)
	compare.AppendKeys(encoded, keys.Cols, nil, keys.Len)
	new(compare.Sorter).Sort(order, []*vector.Vector{encoded}, nil)
	firsts, distinct := make([]uint32, keys.Len), order[:0]
	for _, number := range order {
		if len(distinct) == 0 || !bytes.Equal(encoded.Bytes(int(number)), encoded.Bytes(int(distinct[len(distinct)-1]))) {
			distinct = append(distinct, number)
		}
		firsts[number] = distinct[len(distinct)-1]
	}
	places, tasks := make([]place, len(distinct)), (len(distinct)+keysPerTask-1)/keysPerTask
	if err := parallel.Do(ctx, parallel.Cores(tasks), tasks, func(task int) error {
		lo, hi, sorted := task*keysPerTask, min((task+1)*keysPerTask, len(distinct)), vector.New(types.Bytes)
		sorted.AppendRows(encoded, distinct[lo:hi])
		return tree.locate(ctx, tree.Parts, sorted, places[lo:hi])
	}); err != nil {
		return nil, err
	}
	numbers, ends := byPart(places, len(tree.Parts))
	h := hits{tree: &tree, account: account, ends: ends, rows: make([]uint32, len(numbers)), seqs: make([]uint64, len(numbers))}
	for i, number := range numbers {
		h.rows[i], h.seqs[i], numbers[i] = places[number].row, places[number].seq, distinct[number]
	}
	found := &Found{Batch: vector.Batch{Len: len(numbers), Cols: make([]*vector.Vector, len(columns))}, Keys: numbers, Firsts: firsts}
	return found, parallel.Do(ctx, parallel.Cores(tasks), len(columns), func(i int) (err error) {
		found.Cols[i], err = h.column(ctx, columns[i])
		return err
	})
}

// hits is some rows of each part of a tree. Those of a part with blocks ascend.
type hits struct {
	tree    *Tree
	account *memory.Account
	// ends divides rows and seqs among the parts.
	ends, rows []uint32
	seqs       []uint64
}

// column returns one of the table's columns, flat.
func (h *hits) column(ctx context.Context, id uint32) (*vector.Vector, error) {
	shape := h.tree.Shape
	at, err := storedAt(shape, id)
	if err != nil || at == part.SeqAt {
		return vector.Of(types.Int64, h.seqs...), err
	}
	values, start := vector.New(shape.Columns[at].ValueType()), uint32(0)
	values.Reserve(len(h.rows))
	if err := h.account.Grow(values.Footprint()); err != nil {
		return nil, err
	}
	for i, end := range h.ends {
		if err := h.appendRows(ctx, values, h.tree.Parts[i], shape.Columns[at], h.rows[start:end]); err != nil {
			return nil, err
		}
		start = end
	}
	switch at {
	case part.TimeAt:
		part.FlagNullTimes(values, nil)
	case part.SeriesAt:
		ids, tags := vector.Values[uint32](values), h.tree.Tags.Column(id)
		if err := h.account.Grow(int64(vector.FlatBytesOf([]*vector.Vector{tags}, ids))); err != nil {
			return nil, err
		}
		values = vector.New(tags.Type)
		values.AppendRows(tags, ids)
	}
	return values, nil
}

func (h *hits) appendRows(ctx context.Context, dst *vector.Vector, p part.Part, column *catalogpb.Column, rows []uint32) error {
	var w window
	defer w.close()
	for within := make([]uint32, 0, min(len(rows), part.BlockRows)); len(rows) > 0; rows = rows[len(within):] {
		if !w.holds(rows[0]) {
			if err := w.move(ctx, p, column, rows[0]); err != nil {
				return err
			}
		}
		within = within[:0]
		for _, row := range rows[:min(len(rows), cap(within))] {
			if !w.holds(row) {
				break
			}
			within = append(within, row-w.start)
		}
		before := dst.Footprint()
		if dst.AppendRows(w.values, within); dst.Footprint() > before {
			if err := h.account.Grow(dst.Footprint() - before); err != nil {
				return err
			}
		}
	}
	return nil
}
