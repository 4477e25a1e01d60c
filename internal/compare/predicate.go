// Package compare defines the one order of SQL values and the kernels that rest on it.
// As in PostgreSQL, NaN equals NaN and is above every number, and -0 equals 0. Text compares
// by its bytes.
//
// Everything but a Sorter is safe for concurrent use.
package compare

import (
	"slices"
	"sort"

	"freshet/internal/array"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Op is a comparison.
type Op uint8

// The comparisons. Only IsNull holds for a NULL.
const (
	Equal Op = iota
	NotEqual
	Less
	LessEqual
	Greater
	GreaterEqual
	In
	IsNull
	IsNotNull
)

// Mirror returns the comparison, of the six between two values, that holds with the sides swapped.
func (op Op) Mirror() Op {
	return [...]Op{Equal, NotEqual, Greater, GreaterEqual, Less, LessEqual}[op]
}

// Holds reports whether one of those six holds between values whose order is -1, 0 or 1.
func (op Op) Holds(order int) bool { return op.outcomes().admit(order) == 1 }

// outcomes has a bit each for below, equal and above, set if the comparison then holds.
type outcomes uint8

func (op Op) outcomes() outcomes {
	return [...]outcomes{0b010, 0b101, 0b001, 0b011, 0b100, 0b110}[op]
}

// admit is 1 if the comparison holds for an order of -1, 0 or 1, and otherwise 0.
func (o outcomes) admit(order int) int { return int(o>>(uint(order+1)&3)) & 1 }

// Predicate compares a column with constants.
type Predicate struct {
	Op Op
	// Operands is flat, has the column's type and holds no NULL: one value, any number for In,
	// and nil for IsNull and IsNotNull.
	Operands *vector.Vector

	ascending bool
	// list is set for a long In whose values can be hashed.
	list *list
}

// OneOf returns the In predicate on values, prepared so that a long list is searched rather
// than walked.
func OneOf(values *vector.Vector) Predicate {
	rows := vector.Iota(nil, 0, values.Len)
	new(Sorter).Sort(rows, []*vector.Vector{values}, nil)
	rows = slices.CompactFunc(rows, func(a, b uint32) bool { return Rows(values, int(a), values, int(b)) == 0 })
	operands := vector.New(values.Type)
	operands.AppendRows(values, rows)
	in := Predicate{Op: In, Operands: operands, ascending: true}
	if operands.Len > walkedOperands && !Collated(operands.Type) {
		in.list = new(list)
	}
	return in
}

// InArray is OneOf for the elements of an array of type t, and says whether it left out a NULL.
func InArray(t types.Type, packed []byte) (in Predicate, hasNull bool) {
	values := vector.New(t.Element())
	for element := range array.LayoutOf(values.Type).Elements(packed) {
		if array.IsNull(element) {
			hasNull = true
		} else {
			array.Unpack(values, element)
		}
	}
	return OneOf(values), hasNull
}

// MayMatch reports whether a value that is not NULL, from lo[i] to hi[i], could pass.
func (p Predicate) MayMatch(lo, hi *vector.Vector, i int) bool {
	switch p.Op {
	case IsNull, IsNotNull:
		return p.Op == IsNotNull
	case Equal, In:
		return p.hasOperandWithin(lo, hi, i)
	}
	return p.holdsFor(lo, i) || p.holdsFor(hi, i)
}

func (p Predicate) holdsFor(v *vector.Vector, row int) bool {
	return p.Op.Holds(Rows(v, row, p.Operands, 0))
}

func (p Predicate) hasOperandWithin(lo, hi *vector.Vector, i int) bool {
	reachesLo := func(operand int) bool { return Rows(p.Operands, operand, lo, i) >= 0 }
	if p.ascending {
		first := sort.Search(p.Operands.Len, reachesLo)
		return first < p.Operands.Len && Rows(p.Operands, first, hi, i) <= 0
	}
	for operand := range p.Operands.Len {
		if reachesLo(operand) && Rows(p.Operands, operand, hi, i) <= 0 {
			return true
		}
	}
	return false
}
