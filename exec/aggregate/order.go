package aggregate

import (
	"slices"

	"freshet/internal/compare"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
)

// Ordering is how a function depends on the order of its rows.
type Ordering uint8

// The orderings.
const (
	// Unordered functions give the same result in any order.
	Unordered Ordering = iota
	// AsListed functions take rows in the order that the call lists, and otherwise as they come.
	AsListed
	// ByValue functions sort by their first argument, in either direction.
	ByValue
	// ByTime functions sort by their second argument. Further keys break ties.
	ByTime
)

// SortKey orders rows by one argument.
type SortKey struct {
	Arg int
	compare.Direction
}

// OrderedBy returns the function that takes its rows in some order. Those keys that are not among
// its own arguments are further ones, of the extra types. There is at least one key, and f is not
// Unordered.
func (f Function) OrderedBy(order []SortKey, extra []types.Type) (*Function, error) {
	switch {
	case f.Ordering == ByTime && order[0] != f.order[0]:
		return nil, sqlerr.Unsupported("ordering %s by anything but its time", f.Name)
	case f.Ordering == ByValue && (len(order) != 1 || order[0].Arg != 0):
		return nil, sqlerr.Unsupported("ordering %s by anything but its value", f.Name)
	}
	nullable := slices.Repeat([]bool{true}, len(f.Args)+len(extra))
	clear(nullable[copy(nullable, f.nullable):len(f.Args)])
	f.Args, f.nullable, f.order = slices.Concat(f.Args, extra), nullable, order
	return &f, nil
}
