package statement

import (
	"freshet/internal/sqlerr"
	"freshet/proto/catalogpb"
)

// Define changes the catalog, or empties tables, in one commit. It is right only for the catalog
// that it was planned against, in which its names were free and its dependencies complete.
type Define struct {
	// Create, unless nil, has no table id yet.
	Create     *catalogpb.Table
	Alter      []*Alteration
	Truncate   []*catalogpb.Table
	DropTables []*catalogpb.Table
	// PutObjects are new, or replace the objects with their keys.
	DropObjects, PutObjects []*catalogpb.Object
	Restarts                []Restart
	// Token, unless empty, is returned to the client in one cell, and kept nowhere.
	Token string
}

// Alteration replaces a table's definition: its name, columns, options or indexes.
type Alteration struct {
	Old, New *catalogpb.Table
	// Obstacles find the stored rows that do not satisfy New. A new unique index is left to storage.
	Obstacles []Obstacle
}

// Obstacle is a plan that must give no row, and the error to raise if it does.
type Obstacle struct {
	Rows
	Err error
}

// Restart sets the number that a sequence gives next.
type Restart struct {
	Key  string
	Next int64
}

// Nothing is a statement that IF EXISTS or IF NOT EXISTS has left with no work.
type Nothing struct{}

// Refresh computes a materialized view again.
type Refresh struct{ Table *catalogpb.Table }

// CheckWritable refuses rows for a table that stores a query's result.
func CheckWritable(table *catalogpb.Table) error {
	if table.Derivation == nil {
		return nil
	}
	return sqlerr.New(sqlerr.WrongObjectType, "%s holds the result of its query, and cannot be written", table.Label()).WithHint("write to the tables that it reads")
}

// Checkpoint seals and exports.
type Checkpoint struct {
	// Tables is empty for all of them.
	Tables []*catalogpb.Table
}

// Vacuum compacts.
type Vacuum struct {
	// Tables is empty for all of them.
	Tables []*catalogpb.Table
	// Purge leaves their deleted rows in no file.
	Purge bool
}

func (*Define) isStatement()     {}
func (*Refresh) isStatement()    {}
func (*Nothing) isStatement()    {}
func (*Checkpoint) isStatement() {}
func (*Vacuum) isStatement()     {}
