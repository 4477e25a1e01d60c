// Package message turns JSON and CSV messages into vectors, and rows back into messages.
//
// A Decoder gives a row for every message, good or bad, so that a caller finds a bad row's bytes by
// its number. Package datafile reads whole files with the same splitters and value readers.
// Each type here belongs to one goroutine.
package message

import (
	"slices"
	"strings"

	"freshet/internal/types"
	"freshet/internal/vector"
)

// The formats of a message.
const (
	JSON = "json"
	CSV  = "csv"
)

// The keys that a sink adds to a row's own.
const (
	OpKey     = "_op"
	CursorKey = "_cursor"
)

// Op is what a row does to its table.
type Op uint8

// The operations. Where a table has no key, Upsert is Insert and the others are refused.
const (
	Insert Op = iota
	Upsert
	// Delete reads only the columns of the key.
	Delete
	// Rekey is an Upsert that directly follows the Delete of its old key, and keeps that row's values.
	Rekey
)

// Rows is changes on their way to a table, in order.
type Rows struct {
	// Batch has a vector for each field, of any form and of any type that assigns to its column.
	vector.Batch
	Fields []types.Field
	// Ops is nil if every row is an Insert.
	Ops []Op
	// Absent flags the values for which the column's default stands, and Kept those for which the
	// stored value does. Kept counts first.
	Absent, Kept Flags
	// Faults lists, in order, the rows that are to be rejected.
	Faults []Fault
	// Mirrors says that the rows follow those of another table. An Upsert or a Rekey that is rejected
	// then removes its key's row, which that table no longer has, and from which no value may be kept.
	Mirrors bool
}

// Flags has a flag for each row of each field. It is nil, or a field's are, where none is set.
type Flags [][]bool

// Of returns one field's flags, or nil.
func (f Flags) Of(field int) []bool {
	if field < 0 || field >= len(f) {
		return nil
	}
	return f[field]
}

// Fault is why a row cannot be stored.
type Fault struct {
	Row int
	Err error
}

// SortFaults orders faults by row, and keeps each row's first.
func SortFaults(faults []Fault) []Fault {
	slices.SortStableFunc(faults, func(a, b Fault) int { return a.Row - b.Row })
	return slices.CompactFunc(faults, func(a, b Fault) bool { return a.Row == b.Row })
}

// FindField matches as SQL does: exactly, or else in another letter case. It returns -1 for no match.
func FindField(fields []types.Field, name string) int {
	if at := slices.IndexFunc(fields, func(f types.Field) bool { return f.Name == name }); at >= 0 {
		return at
	}
	return slices.IndexFunc(fields, func(f types.Field) bool { return strings.EqualFold(f.Name, name) })
}
