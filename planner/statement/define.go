package statement

import "freshet/proto/catalogpb"

// CreateTable makes a table or a stream.
type CreateTable struct {
	// Def has no table id yet. Storage must be given a copy if it sets one in place.
	Def *catalogpb.Table
	// IfNotExists makes a taken name no error. The name is checked when the statement runs.
	IfNotExists bool
}

// AlterTable replaces a table's definition: its name, columns, options or indexes. The rows
// already stored satisfy New, except that a new unique index is still to be checked.
type AlterTable struct {
	Old, New *catalogpb.Table
	// NeedsEmpty, unless nil, is the error to raise if the table has any row: a column was added
	// that those rows could not fill.
	NeedsEmpty error
}

// Drop removes tables, in one commit.
type Drop struct{ Tables []*catalogpb.Table }

// Nothing is a statement that IF EXISTS or IF NOT EXISTS has left with no work.
type Nothing struct{}

// Checkpoint seals and exports.
type Checkpoint struct {
	// Tables is empty for all of them.
	Tables []*catalogpb.Table
}

// Vacuum compacts.
type Vacuum struct {
	// Tables is empty for all of them.
	Tables []*catalogpb.Table
}

func (*CreateTable) isStatement() {}
func (*AlterTable) isStatement()  {}
func (*Drop) isStatement()        {}
func (*Nothing) isStatement()     {}
func (*Checkpoint) isStatement()  {}
func (*Vacuum) isStatement()      {}
