// Package compare defines the one order of SQL values and the kernels that rest on it.
// As in PostgreSQL, NaN equals NaN and is above every number, and -0 equals 0. Text compares
// by its bytes.
package compare

import "freshet/internal/vector"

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

// Predicate compares a column with constants.
type Predicate struct {
	Op Op
	// Operands is flat, has the column's type and holds no NULL: one value, any number for In,
	// and nil for IsNull and IsNotNull.
	Operands *vector.Vector
}
