package statement

import "freshet/proto/catalogpb"

// Attach makes a foreign table, with the columns that Iceberg has for it.
type Attach struct {
	Schema, Name string
	At           *catalogpb.Attachment
	// Columns is empty for all of them.
	Columns []string
}

// Rebuild makes a table from a lake's copy of one.
type Rebuild struct{ Schema, Name, Location string }

func (*Attach) isStatement()  {}
func (*Rebuild) isStatement() {}

// HasNoStorage reports whether a table was made by catalogpb.Unstored.
func HasNoStorage(def *catalogpb.Table) bool { return IsUnstored(def.Schema) || def.Attachment != nil }
