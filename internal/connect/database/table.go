package database

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"freshet/internal/connect"
	"freshet/internal/types"
)

// Table is an upstream table, as its log shows it.
type Table struct {
	// Name is spelt for the database's SQL.
	Name    string
	Columns []Column
	// Key lists the columns by which the log names a row.
	Key []int
	// Identity is whatever else must stay the same for a position in the log to keep its meaning.
	Identity string
}

// Column is one of a Table's.
type Column struct {
	Name string
	// Declared is the type as the database spells it.
	Declared string
	// Type is the column's here. It is the zero Type if the values cannot be read.
	Type    types.Type
	NotNull bool
	// AnyScale says that a number may have more decimals than Type, which is to refuse it and not round it.
	AnyScale bool
	// Binary says that values come as their bytes, and not in SQL's spelling.
	Binary bool
}

// unfitError is a table, or a log, from which no right copy can be kept until someone acts.
type unfitError struct{ error }

func (e unfitError) Unwrap() error { return e.error }

// Unfit pauses the source. It takes a new snapshot when it is resumed.
func Unfit(format string, args ...any) error { return unfitError{fmt.Errorf(format, args...)} }

// Changed is Unfit for a table that is no longer as it was at the snapshot.
func (t *Table) Changed() error {
	columns := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		columns[i] = column.Name + " " + column.Declared
	}
	return Unfit("the upstream table %s has been replaced or its schema has changed, and its columns are now (%.500s)", t.Name, strings.Join(columns, ", "))
}

// Same reports whether rows logged for one table may be applied to a copy of the other.
func (t *Table) Same(other *Table) bool { return t.fingerprint() == other.fingerprint() }

func (t *Table) fingerprint() string {
	parts := []any{t.Name, t.Key, t.Identity}
	for _, column := range t.Columns {
		parts = append(parts, column.Name, column.Declared)
	}
	return digest(parts...)
}

func fingerprintOf(local connect.Table) string {
	var parts []any
	for _, field := range local.Fields {
		parts = append(parts, field.Name, field.Type.String())
	}
	return digest(parts...)
}

func digest(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", parts))
	return fmt.Sprintf("%x", sum[:6])
}

// local is the table that holds all of t.
func (t *Table) local() (connect.Table, error) {
	local := connect.Table{Key: t.Key}
	for i, column := range t.Columns {
		local.Fields = append(local.Fields, types.Field{Name: column.Name, Type: column.Type, Key: slices.Contains(t.Key, i)})
		local.NotNull = append(local.NotNull, column.NotNull)
	}
	_, err := t.match(local)
	return local, err
}

// match returns the upstream column of each local one. The others are not read.
func (t *Table) match(local connect.Table) ([]int, error) {
	var read, key []int
	for _, field := range local.Fields {
		at := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == field.Name })
		if at < 0 {
			at = slices.IndexFunc(t.Columns, func(c Column) bool { return strings.EqualFold(c.Name, field.Name) })
		}
		switch {
		case at < 0:
			return nil, Unfit("the log of the upstream table %s has no column %q", t.Name, field.Name)
		case t.Columns[at].Type == types.Null:
			return nil, Unfit("the type %s of the upstream column %q is not supported; create the table here without that column", t.Columns[at].Declared, field.Name)
		case field.Key:
			key = append(key, at)
		}
		read = append(read, at)
	}
	if slices.Sort(key); !slices.Equal(key, slices.Sorted(slices.Values(t.Key))) {
		var names []string
		for _, at := range t.Key {
			names = append(names, t.Columns[at].Name)
		}
		return nil, Unfit("%q needs the PRIMARY KEY (%s), by which the log of %s names its rows", local.Name, strings.Join(names, ", "), t.Name)
	}
	return read, nil
}
