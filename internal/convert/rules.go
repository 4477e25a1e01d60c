// Package convert changes values from one SQL type to another, text included, by PostgreSQL's
// rules. Its functions are safe for concurrent use; a nil time zone is UTC.
package convert

import "freshet/internal/types"

// Context is how strongly a statement asks for a cast. Each allows what those before it do.
type Context uint8

// The contexts.
const (
	Implicit   Context = iota // an operand or an argument
	Assignment                // a value stored in a column
	Explicit                  // CAST
)

// Allowed reports whether a value may change type in that context. Among numbers, and among
// times, only widening is implicit.
func Allowed(from, to types.Type, c Context) bool {
	switch {
	case from.IsArray() && to.IsArray():
		return Allowed(from.Element(), to.Element(), c)
	case from.Kind == to.Kind, from.Kind == types.KindNull:
		return true
	case from.IsNumber() && to.IsNumber(), isTime(from) && isTime(to):
		return c >= Assignment || Rank(from.Kind) < Rank(to.Kind)
	case to.Kind == types.KindText:
		return c >= Assignment
	case from.Kind == types.KindText:
		return c == Explicit && to.Kind != types.KindNull
	case from == types.Time:
		return to == types.Interval
	case to == types.Time:
		return c >= Assignment && (from.IsTimestamp() || from == types.Interval)
	case from.IsJSON() && to.IsJSON(), from == types.Bytes && to == types.UUID:
		return c >= Assignment
	case from == types.JSONB:
		return c == Explicit && (to.IsNumber() || to == types.Bool)
	case from == types.UUID:
		return c == Explicit && to == types.Bytes
	}
	return c == Explicit && (from.IsInteger() && to == types.Bool || from == types.Bool && to.IsInteger())
}

func isTime(t types.Type) bool { return t.Kind == types.KindDate || t.IsTimestamp() }

// Rank orders the kinds of number, and the kinds of time, from narrow to wide.
func Rank(kind types.Kind) int {
	switch kind {
	case types.KindInt32, types.KindTimestamp, types.KindInterval:
		return 1
	case types.KindInt64, types.KindTimestampTZ:
		return 2
	case types.KindDecimal:
		return 3
	case types.KindFloat32:
		return 4
	case types.KindFloat64:
		return 5
	}
	return 0
}

// Common returns the type that values of both types take when they meet in one column.
func Common(a, b types.Type) (types.Type, bool) {
	if a.IsArray() && b.IsArray() {
		element, ok := Common(a.Element(), b.Element())
		return types.ArrayOf(element), ok
	}
	if !Allowed(a, b, Implicit) {
		a, b = b, a
	}
	switch {
	case !Allowed(a, b, Implicit):
		return types.Null, false
	case a == b, a.Kind == types.KindNull:
	case b.Kind == types.KindDecimal:
		a = AsDecimal(a)
		scale := int(max(a.Scale, b.Scale))
		whole := int(max(a.Precision-a.Scale, b.Precision-b.Scale))
		b = types.Decimal(min(whole+scale, types.MaxDecimalDigits), scale)
	case b.Kind == types.KindText:
		b = types.Text
	case b.IsTimestamp():
		b.Precision = max(a.Precision, b.Precision)
	}
	return b, true
}

// AsDecimal returns the narrowest decimal type that holds an integer or decimal type's values.
func AsDecimal(t types.Type) types.Type {
	switch t.Kind {
	case types.KindInt16:
		return types.Decimal(5, 0)
	case types.KindInt32:
		return types.Decimal(10, 0)
	case types.KindInt64:
		return types.Decimal(19, 0)
	}
	return t
}

// DependsOnZone reports whether a cast's result can change with the session's time zone.
func DependsOnZone(from, to types.Type) bool {
	return from.Kind != types.KindNull && from.HasInstants() != to.HasInstants()
}

// Relabels reports whether a cast leaves every value's bytes as they are, and cannot fail.
func Relabels(from, to types.Type) bool {
	switch {
	case from.Kind != to.Kind:
		return false
	case to.IsArray():
		return Relabels(from.Element(), to.Element())
	case to.Kind == types.KindText:
		return to.Length == 0 || from.Length > 0 && from.Length <= to.Length
	case to.Kind == types.KindDecimal:
		return from.Scale == to.Scale && from.Precision <= to.Precision && from.Physical() == to.Physical()
	}
	return from == to
}
