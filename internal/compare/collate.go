package compare

import (
	"bytes"
	"slices"

	"freshet/internal/array"
	"freshet/internal/jsonb"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// HasVariants reports whether two values of a type can be equal and yet differ: 0 and -0, a day
// and 24 hours, 1 and 1.0 in JSONB.
func HasVariants(t types.Type) bool {
	if t.IsArray() {
		t = t.Element()
	}
	return t.IsFloat() || t.Kind == types.KindInterval || t.Kind == types.KindJSONB
}

// Collated reports whether a type's values are bytes that do not order as the values do. Each is
// then compared and hashed through its collation key, which does.
func Collated(t types.Type) bool { return t.Width() == 0 && HasVariants(t) }

// Collate returns the collation keys of v, which has any form, as a flat vector in dst's memory.
func Collate(dst, v *vector.Vector) *vector.Vector {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	dst.Reset(types.Bytes)
	for row := range v.Len {
		if v.IsNull(row) {
			dst.AppendNulls(1)
			continue
		}
		s.keys = s.appendCollationKey(s.keys[:0], v.Type, textAt(v, row))
		dst.AppendBytes(s.keys)
	}
	return dst
}

// appendCollationKey makes an array's key by joining the keys of its elements.
func (s *scratch) appendCollationKey(dst []byte, t types.Type, value []byte) []byte {
	if !t.IsArray() {
		return jsonb.AppendKey(dst, value)
	}
	s.left.Reset(t.Element())
	s.right.Reset(types.Bytes)
	array.Unpack(&s.left, value)
	AppendKeys(&s.right, []*vector.Vector{&s.left}, nil, s.left.Len)
	return append(dst, s.right.Data...)
}

// ByteOrder returns the comparison of stored values of a type whose width varies.
func ByteOrder(t types.Type) func(a, b []byte) int {
	if !Collated(t) {
		return bytes.Compare
	}
	return func(a, b []byte) int { return collatedOrder(t, a, b) }
}

func collatedOrder(t types.Type, a, b []byte) int {
	if bytes.Equal(a, b) {
		return 0
	}
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	s.keys = s.appendCollationKey(s.keys[:0], t, a)
	split := len(s.keys)
	s.keys = s.appendCollationKey(s.keys, t, b)
	return bytes.Compare(s.keys[:split], s.keys[split:])
}

func storedCollated(a *vector.Vector, i int, b *vector.Vector, j int) int {
	return collatedOrder(a.Type, a.Bytes(i), b.Bytes(j))
}

// Collator stands in collation keys for the columns that need them. The zero value is ready.
type Collator struct {
	cols []*vector.Vector
	keys []vector.Vector
}

// Columns returns cols itself if none is Collated. The result is valid until the next call.
func (c *Collator) Columns(cols []*vector.Vector) []*vector.Vector {
	if !slices.ContainsFunc(cols, func(col *vector.Vector) bool { return Collated(col.Type) }) {
		return cols
	}
	c.cols, c.keys = append(c.cols[:0], cols...), vector.Sized(c.keys, len(cols))
	for i, col := range cols {
		if Collated(col.Type) {
			c.cols[i] = Collate(&c.keys[i], col)
		}
	}
	return c.cols
}

// byCollation sorts rows that are not NULL in a Collated column, and tie in all earlier ones.
func (s *Sorter) byCollation(rows []uint32, column int) {
	cols := make([]*vector.Vector, len(s.cols)-column)
	for i, col := range s.cols[column:] {
		cols[i] = vector.New(col.Type)
		cols[i].AppendRows(col, rows)
	}
	directions := s.directions
	if directions != nil {
		directions = directions[column:]
	}
	order := vector.Iota(nil, 0, len(rows))
	(&Sorter{Watch: s.Watch}).Sort(order, new(Collator).Columns(cols), directions)
	vector.Gather(rows, slices.Clone(rows), order)
}
