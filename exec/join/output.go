package join

import (
	"slices"

	"freshet/exec/op"
	"freshet/internal/simd"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// rightRows is the rows that left rows are matched with, flat.
type rightRows struct {
	vector.Batch
	// padded, in a left join, is Cols with a row of NULLs after the last. Cols stays free of
	// those, so a batch in which every row matched needs no null flags.
	padded []*vector.Vector
}

// pad appends to the vectors, which must be the caller's own.
func (r *rightRows) pad() {
	r.padded, r.Cols = r.Cols, slices.Clone(r.Cols)
	for i, col := range r.padded {
		if col != nil {
			plain := col.Slice(0, r.Len)
			r.Cols[i] = &plain
			col.AppendNulls(1)
		}
	}
}

// output builds one cursor's joined batches, each valid until the next.
type output struct {
	kind Kind
	// wanted flags the left columns and then the right.
	wanted  []bool
	types   []types.Type
	columns []column
	batch   op.Batch

	all, kept, spread []uint32
}

func (in *inputs) newOutput(wanted []bool) *output {
	o := &output{kind: in.kind, wanted: wanted, types: in.Types(), columns: make([]column, len(wanted))}
	o.batch.Cols = make([]*vector.Vector, len(wanted))
	return o
}

// pairs puts leftRows[i] beside rightRows[i]. The batch refers to both lists.
func (o *output) pairs(left []*vector.Vector, leftRows []uint32, right []*vector.Vector, rightRows []uint32) *op.Batch {
	o.batch.Len, o.batch.Sel = len(leftRows), nil
	o.pick(0, left, leftRows)
	o.pick(len(left), right, rightRows)
	return &o.batch
}

func (o *output) pick(first int, cols []*vector.Vector, rows []uint32) {
	for i, col := range cols {
		if o.batch.Cols[first+i] = nil; o.wanted[first+i] {
			o.batch.Cols[first+i] = o.columns[first+i].pick(col, rows)
		}
	}
}

// extend joins each row of left that counts with at most one right row. It uses up matches,
// and returns nil if no row is left. Unless most rows are dropped, the left columns pass through
// untouched.
func (o *output) extend(left *op.Batch, right *rightRows, matches []uint32) *op.Batch {
	cols, sel := right.Cols, left.Sel
	switch {
	case simd.Min(vector.Cast[int32](matches)) >= 0: // Read as signed, unmatched is -1.
	case o.kind.padsRight():
		cols = right.padded
		for i, match := range matches {
			matches[i] = min(match, uint32(right.Len))
		}
	default:
		o.kept = vector.Sized(o.kept, len(matches))
		kept := 0
		for i, row := range selectedRows(&o.all, left) {
			match := matches[i]
			o.kept[kept], matches[kept] = row, match
			kept += bit(match != unmatched)
		}
		if sel, matches = o.kept[:kept], matches[:kept]; kept == 0 {
			return nil
		}
	}
	if sel != nil {
		if 2*len(sel) < left.Len {
			return o.pairs(left.Cols, sel, cols, matches)
		}
		o.spread = vector.Sized(o.spread, left.Len)
		clear(o.spread)
		for i, row := range sel {
			o.spread[row] = matches[i]
		}
		matches = o.spread
	}
	o.passLeft(left, sel)
	o.pick(len(left.Cols), cols, matches)
	return &o.batch
}

// beside gives all rows of left with right columns that already line up with them.
func (o *output) beside(left *op.Batch, right []*vector.Vector) *op.Batch {
	o.passLeft(left, nil)
	copy(o.batch.Cols[len(left.Cols):], right)
	return &o.batch
}

// alone gives some rows of left with NULLs on the right.
func (o *output) alone(left *op.Batch, sel []uint32) *op.Batch {
	o.passLeft(left, sel)
	o.padColumns(len(left.Cols), len(o.wanted))
	return &o.batch
}

// rightAlone gives some right rows with NULLs on the left.
func (o *output) rightAlone(right []*vector.Vector, rows []uint32) *op.Batch {
	width := len(o.wanted) - len(right)
	o.batch.Len, o.batch.Sel = len(rows), nil
	o.padColumns(0, width)
	o.pick(width, right, rows)
	return &o.batch
}

func (o *output) padColumns(lo, hi int) {
	for i := lo; i < hi; i++ {
		if o.wanted[i] {
			o.batch.Cols[i] = o.columns[i].nulls(o.types[i], o.batch.Len)
		}
	}
}

func (o *output) passLeft(left *op.Batch, sel []uint32) {
	o.batch.Len, o.batch.Sel = left.Len, sel
	copy(o.batch.Cols, left.Cols)
}

// column is the memory behind one column of the output.
type column struct {
	view, values vector.Vector
	codes        []uint32
}

// pick returns some rows of src. Text is never copied, only referred to as a dictionary.
func (c *column) pick(src *vector.Vector, rows []uint32) *vector.Vector {
	switch {
	case src.Const:
		c.view = src.Repeat(0, len(rows))
	case src.Dict != nil:
		c.codes = vector.Sized(c.codes, len(rows))
		vector.Gather(c.codes, src.Codes, rows)
		c.view = vector.Vector{Type: src.Type, Len: len(rows), Dict: src.Dict, Codes: c.codes}
	case src.Type.Width() == 0:
		c.view = vector.Vector{Type: src.Type, Len: len(rows), Dict: src, Codes: rows}
	default:
		c.values.Reset(src.Type)
		c.values.AppendRows(src, rows)
		return &c.values
	}
	return &c.view
}

func (c *column) nulls(t types.Type, rows int) *vector.Vector {
	c.values.Reset(t)
	c.values.AppendNulls(1)
	c.view = c.values.Repeat(0, rows)
	return &c.view
}
