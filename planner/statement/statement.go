// Package statement holds what the planner hands to the warehouse: one plain record per kind
// of statement, with names resolved, types checked and queries turned into Substrait.
//
// A statement is never changed once planned, so it may be cached and run concurrently. The
// tables it names are the catalog's own records, as they stood when it was planned.
package statement

import (
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/internal/types"
	"freshet/proto/catalogpb"
)

// The names that every server has.
const (
	Catalog       = "freshet"
	DefaultSchema = "public"
	// SystemSchema and InformationSchema hold read-only tables that describe the server.
	SystemSchema      = "system"
	InformationSchema = "information_schema"
	// CatalogSchema describes it to PostgreSQL's tools. It is searched first, and left out of listings.
	CatalogSchema = "pg_catalog"
	// HeldSchema has a Write's held tables. No statement can name it.
	HeldSchema = "pg_held"
)

// BuiltInSchemas are those that every server has.
var BuiltInSchemas = []string{DefaultSchema, SystemSchema, InformationSchema}

// IsUnstored reports whether a schema's tables are made by catalogpb.Unstored.
func IsUnstored(schema string) bool {
	return schema == SystemSchema || schema == InformationSchema || schema == CatalogSchema || schema == HeldSchema
}

// Statement is a pointer to one of the records of this package.
type Statement interface{ isStatement() }

// Rows is a plan and what it reads.
type Rows struct {
	Plan *pb.Plan
	// Tables lists each table that the plan reads, once.
	Tables []*catalogpb.Table
}

// Query returns rows.
type Query struct {
	Rows
	// Fields are the plan's columns. They leave out a push query's _op and _cursor.
	Fields []types.Field
	// Emit is nil unless this is a push query.
	Emit *Emit
	// ForUpdate says that it asks for locks, which would end with it.
	ForUpdate bool
}

// Explain describes a statement's plan.
type Explain struct {
	// Rows is the plan of the query, or of the first step of a write.
	Rows
	// Lines is that plan as text, to be returned in one text column named ExplainColumn.
	Lines []string
	// Analyze asks for the plan to be run and measured. It is set only for a plain query.
	Analyze bool
	// Substrait asks for the plan's bytes in one binary cell, in place of Lines.
	Substrait bool
}

// ExplainColumn names the one column of an EXPLAIN's result.
const ExplainColumn = "plan"

// Set changes a setting of the session. SET TIME ZONE has the name "timezone".
type Set struct {
	// Name is in lower case.
	Name  string
	Value string
	// Reset restores the default; with an empty Name, of every setting.
	Reset bool
	// Local makes it last until COMMIT.
	Local bool
}

// SetModes is SET TRANSACTION or SET SESSION CHARACTERISTICS, which change all of some settings or none.
type SetModes struct{ Modes []*Set }

// Show returns a setting of the session.
type Show struct{ Name string }

// Begin is BEGIN or START TRANSACTION.
type Begin struct{ Modes []*Set }

// Commit is COMMIT or END.
type Commit struct{}

// Rollback is ROLLBACK or ABORT.
type Rollback struct{}

// Savepoint is SAVEPOINT, RELEASE or ROLLBACK TO.
type Savepoint struct {
	Action SavepointAction
	Name   string
}

// SavepointAction says which.
type SavepointAction uint8

// The actions.
const (
	MakeSavepoint SavepointAction = iota
	ReleaseSavepoint
	ReturnToSavepoint
)

func (*Query) isStatement()     {}
func (*Explain) isStatement()   {}
func (*Set) isStatement()       {}
func (*Show) isStatement()      {}
func (*Begin) isStatement()     {}
func (*Commit) isStatement()    {}
func (*Rollback) isStatement()  {}
func (*SetModes) isStatement()  {}
func (*Savepoint) isStatement() {}
