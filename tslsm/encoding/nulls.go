package encoding

import (
	"slices"

	"freshet/internal/simd"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// findNulls reports whether any row is NULL. If so, e.integers has a flag for each row and e.rows
// lists those that hold a value.
func (e *Encoder) findNulls(v *vector.Vector) bool {
	if !v.MayHaveNulls() || v.IsFlat() && !slices.Contains(v.Nulls, true) {
		return false
	}
	e.integers, e.rows = vector.Sized(e.integers, v.Len), vector.Sized(e.rows, v.Len)
	present := 0
	for row := range e.integers {
		var flag int64
		if v.IsNull(row) {
			flag = 1
		}
		e.integers[row], e.rows[present] = flag, uint32(row)
		present += int(1 - flag)
	}
	e.rows = e.rows[:present]
	return present < v.Len
}

// presentRows returns the rows that findNulls listed. A dictionary is not expanded.
func (e *Encoder) presentRows(v *vector.Vector) *vector.Vector {
	if v.Dict != nil {
		e.codes = vector.Sized(e.codes, len(e.rows))
		vector.Gather(e.codes, v.Codes, e.rows)
		return &vector.Vector{Type: v.Type, Len: len(e.codes), Dict: v.Dict, Codes: e.codes}
	}
	e.present.Reset(v.Type)
	e.present.AppendRows(v, e.rows)
	return &e.present
}

// readWithNulls decodes the values side by side and then moves each out to its row.
func (d *Decoder) readWithNulls(dst *vector.Vector, rows int) {
	d.nulls = vector.Sized(d.nulls, rows)
	if d.readIntegers(d.nulls); d.err != nil {
		return
	}
	if lo, hi := simd.MinMax(d.nulls); lo < 0 || hi != 1 {
		d.fail("the NULL flags are out of range")
		return
	}
	first, present := dst.Len, rows-int(simd.SumInt(d.nulls).Lo)
	if d.readValues(dst, present); d.err != nil {
		return
	}
	dst.AppendNulls(rows - present)
	flags := dst.Nulls[first:][:len(d.nulls)]
	for i, flag := range d.nulls {
		flags[i] = flag != 0
	}
	switch dst.Type.Width() {
	case 0:
		spreadOffsets(dst.Offsets[first:], d.nulls, present)
	case 1:
		spread(dst.Data[first:], d.nulls, present)
	case 2:
		spread(vector.Values[uint16](dst)[first:], d.nulls, present)
	case 4:
		spread(vector.Values[uint32](dst)[first:], d.nulls, present)
	case 8:
		spread(vector.Values[uint64](dst)[first:], d.nulls, present)
	default:
		spread(vector.Values[types.Int128](dst)[first:], d.nulls, present)
	}
}

// spread moves the first present values to the rows that are not NULL. A NULL row gets the value
// of the row before it, or keeps what it had, which spares the loop a branch.
func spread[T any](values []T, nulls []int64, present int) {
	for row := len(nulls) - 1; present > 0; row-- {
		values[row] = values[present-1]
		present -= int(1 - nulls[row])
	}
}

// spreadOffsets is spread for the ends of texts, which leaves each NULL empty.
func spreadOffsets(offsets []int32, nulls []int64, present int) {
	for row := len(nulls) - 1; row >= 0; row-- {
		offsets[row+1] = offsets[present]
		present -= int(1 - nulls[row])
	}
}
