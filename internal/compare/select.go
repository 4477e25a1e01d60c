package compare

import (
	"sync"

	"freshet/internal/simd"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// scratch is the working memory of one call. It is pooled because predicates are shared values.
type scratch struct {
	mask, operandMask, hashes []uint64
	ordinals, operandOrdinals []int64
	left, right               vector.Vector
	rows                      []uint32
	ends                      []int
	keys                      []byte
	collator                  Collator
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// Select returns the rows of sel that pass, in out's memory, which may be sel's own. A nil sel
// stands for all rows, so the result is never nil. v has any form.
func (p Predicate) Select(v *vector.Vector, sel, out []uint32) []uint32 {
	count := selected(v, sel)
	if count == 0 {
		return none(out)
	}
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	switch {
	case v.Const:
		value := *v
		value.Const, value.Len = false, 1
		if p.mask(s, &value)[0] == 0 {
			return none(out)
		}
		return listed(v, sel, out)
	case v.Dict != nil && v.Dict.Len <= count:
		mask, rows := p.mask(s, v.Dict), listed(v, sel, out)
		kept := 0
		for _, row := range rows {
			rows[kept] = row
			kept += maskBit(mask, v.Codes[row])
		}
		return rows[:kept]
	case v.Dict == nil && count == v.Len:
		return inMask(p.mask(s, v), v.Len, nil, out)
	case v.Dict == nil && count*maskAdvantage(v.Type) >= v.Len:
		return inMask(p.mask(s, v), v.Len, sel, out)
	}
	rows := listed(v, sel, out)
	s.left.Reset(v.Type)
	s.left.AppendRows(v, rows)
	s.rows = simd.Select(s.rows, p.mask(s, &s.left))
	vector.Gather(rows, rows, s.rows)
	return rows[:len(s.rows)]
}

// inMask returns the rows of sel whose bit is set, in a mask of so many rows.
func inMask(mask []uint64, rows int, sel, out []uint32) []uint32 {
	switch {
	case sel == nil:
		return simd.Select(none(out), mask)
	case simd.Count(mask) == rows:
		return append(none(out), sel...)
	}
	out = vector.Sized(none(out), len(sel))
	kept := 0
	for _, row := range sel {
		out[kept] = row
		kept += maskBit(mask, row)
	}
	return out[:kept]
}

// maskAdvantage is about how many values can be tested in place for the cost of gathering one.
func maskAdvantage(t types.Type) int {
	if Words(t) == 1 {
		return 8
	}
	return 2
}

func maskBit(mask []uint64, i uint32) int { return int(mask[i/64] >> (i & 63) & 1) }

func selected(v *vector.Vector, sel []uint32) int {
	if sel == nil {
		return v.Len
	}
	return len(sel)
}

// listed spells out a selection in out's memory.
func listed(v *vector.Vector, sel, out []uint32) []uint32 {
	if sel == nil {
		return vector.Iota(none(out), 0, v.Len)
	}
	return append(none(out), sel...)
}

func none(out []uint32) []uint32 {
	if out == nil {
		return []uint32{}
	}
	return out[:0]
}

// Columns is Select for "a op b", where op is one of the six comparisons between two values and
// the vectors have one type and any forms.
func Columns(op Op, a, b *vector.Vector, sel, out []uint32) []uint32 {
	if a.Const && !b.Const {
		op, a, b = op.Mirror(), b, a
	}
	if b.Const {
		if b.IsNull(0) {
			return none(out)
		}
		operand := *b
		operand.Const, operand.Len = false, 1
		return Predicate{Op: op, Operands: &operand}.Select(a, sel, out)
	}
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	a, b = a.Flat(&s.left), b.Flat(&s.right)
	outcomes := op.outcomes()
	if Words(a.Type) == 1 && 2*selected(a, sel) >= a.Len {
		return inMask(s.maskPairs(outcomes, a, b), a.Len, sel, out)
	}
	rows := withoutNulls(withoutNulls(listed(a, sel, out), a.Nulls), b.Nulls)
	switch a.Type.Physical() {
	case types.PhysInt16:
		return keepNumbers[int16](rows, outcomes, a, b)
	case types.PhysInt32:
		return keepNumbers[int32](rows, outcomes, a, b)
	case types.PhysInt64:
		return keepNumbers[int64](rows, outcomes, a, b)
	case types.PhysFloat32:
		return keepNumbers[float32](rows, outcomes, a, b)
	case types.PhysFloat64:
		return keepNumbers[float64](rows, outcomes, a, b)
	}
	order, kept := orderOf(a.Type), 0
	for _, row := range rows {
		rows[kept] = row
		kept += outcomes.admit(order(a, int(row), b, int(row)))
	}
	return rows[:kept]
}

func keepNumbers[T types.Number](rows []uint32, outcomes outcomes, a, b *vector.Vector) []uint32 {
	left, right, kept := vector.Values[T](a), vector.Values[T](b), 0
	for _, row := range rows {
		rows[kept] = row
		kept += outcomes.admit(Numbers(left[row], right[row]))
	}
	return rows[:kept]
}

func withoutNulls(rows []uint32, nulls []bool) []uint32 {
	if len(nulls) == 0 {
		return rows
	}
	kept := 0
	for _, row := range rows {
		rows[kept] = row
		kept += bit(!nulls[row])
	}
	return rows[:kept]
}

// WithoutNulls narrows a selection to the rows that are NULL in none of cols, in out's memory.
// It returns sel itself if none can be.
func WithoutNulls(cols []*vector.Vector, sel, out []uint32) []uint32 {
	for _, col := range cols {
		if col.MayHaveNulls() {
			out = Predicate{Op: IsNotNull}.Select(col, sel, out)
			sel = out
		}
	}
	return sel
}
