package push

import (
	"math"
	"slices"

	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/keymap"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// region is the part of a relation that some rows touch: their keys, each from the earliest of
// its times on.
type region struct {
	// keys is nil once they have outgrown memory. The region is then the whole relation.
	keys *keymap.Map
	from []int64
	// rows counts those that were added to it.
	rows int64
	held op.Reservation

	cols     []*vector.Vector
	ids, sel []uint32
	times    []int64
}

func newRegion(ctx *op.Context, keyTypes []types.Type) *region {
	return &region{keys: keymap.New(keyTypes), held: ctx.Reserve()}
}

func (r *region) whole() bool { return r.keys == nil }
func (r *region) empty() bool { return !r.whole() && r.keys.Len() == 0 }
func (r *region) release()    { r.held.Release() }

// all lists the ids of the keys.
func (r *region) all() []uint32 { return vector.Iota(nil, 0, len(r.from)) }

// add extends the region over some rows, and returns them counted.
func (r *region) add(ctx *op.Context, some rows, by keying) (rows, error) {
	if some.none() {
		return some, nil
	}
	before := r.rows
	err := some.each(ctx, by.need(some), func(b *op.Batch) error { return r.addBatch(ctx, b, by) })
	return rows{some.Operator, r.rows - before}, err
}

func (r *region) addBatch(ctx *op.Context, b *op.Batch, by keying) error {
	if r.rows += int64(b.Count()); r.whole() {
		return nil
	}
	for _, column := range by.unmatched {
		if b.Cols[column].MayHaveNulls() {
			r.sel = compare.Predicate{Op: compare.IsNotNull}.Select(b.Cols[column], b.Sel, r.sel)
			if b = new(op.Batch).Narrow(b, r.sel); b == nil {
				return nil
			}
		}
	}
	r.cols = vector.Pick(r.cols, b.Cols, by.keys)
	r.ids, r.times = r.keys.Insert(r.cols, b.Len, b.Sel, r.ids), by.timesOf(b, r.times)
	for i, id := range r.ids {
		if int(id) == len(r.from) {
			r.from = append(r.from, math.MaxInt64)
		}
		r.from[id] = min(r.from[id], r.times[i])
	}
	bytes := r.keys.Footprint() + 8*int64(cap(r.from))
	if len(r.from) > ctx.BatchRows && ctx.MustSpill(bytes) {
		r.keys, r.from, bytes = nil, nil, 0
	}
	return r.held.Resize(bytes)
}

// find returns the id of the key of each row that counts, or keymap.Missing. It is valid until
// the region's next use.
func (r *region) find(b *op.Batch, keys []int) []uint32 {
	r.cols = vector.Pick(r.cols, b.Cols, keys)
	r.ids = r.keys.Find(r.cols, b.Len, b.Sel, r.ids)
	return r.ids
}

// filter returns the rows of input that have one of the region's keys in some columns.
func (r *region) filter(input op.Operator, columns []int) op.Operator {
	if r.whole() {
		return input
	}
	return among(input, columns, r.keys)
}

// among returns the rows that have one of some keys in the given columns.
func among(input op.Operator, columns []int, keys *keymap.Map) op.Operator {
	return having(narrowed(input, wishesFor(keys.Keys(), vector.Iota(nil, 0, keys.Len()), columns)), columns, keys, true)
}

// wishesFor returns what rows must have to hold one of the listed keys in some columns.
func wishesFor(keys []*vector.Vector, ids []uint32, columns []int) (wanted []op.Wanted) {
	for i, column := range columns {
		values := vector.New(keys[i].Type)
		if values.AppendRows(keys[i], ids); !slices.Contains(values.Nulls, true) {
			values.Nulls = nil
			wanted = append(wanted, op.Wanted{Column: column, Values: values, Sought: true})
		}
	}
	return wanted
}

// having returns the rows of input whose key is among some, or else those whose key is not.
func having(input op.Operator, columns []int, keys *keymap.Map, among bool) op.Operator {
	return where(input, columns, func() selector {
		var cols []*vector.Vector
		var ids []uint32
		return func(b *op.Batch, out []uint32) ([]uint32, error) {
			cols = vector.Pick(cols, b.Cols, columns)
			ids = keys.Find(cols, b.Len, b.Sel, ids)
			for i, id := range ids {
				if (id != keymap.Missing) == among {
					out = append(out, uint32(b.Row(i)))
				}
			}
			return out, nil
		}
	})
}
