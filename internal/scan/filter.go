package scan

import (
	"freshet/internal/compare"
	"freshet/internal/vector"
)

// Filter is a condition on one column. Its operands have the column's own type.
type Filter struct {
	Column uint32
	compare.Predicate
	// Rough lets the source return rows that fail, where it cannot skip them in bulk.
	Rough bool
}

// Where returns the filter "column op value".
func Where(column uint32, op compare.Op, value *vector.Vector) Filter {
	return Filter{Column: column, Predicate: compare.Predicate{Op: op, Operands: value}}
}
