package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/planner/logical"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// Effects is what a statement does besides giving rows.
type Effects struct {
	Steps []*Step
	// Locked lists the tables that FOR UPDATE or FOR SHARE covers.
	Locked []*catalogpb.Table
	// Counts says that a sequence is moved.
	Counts bool
	// NamesUser says that the result depends on who asks.
	NamesUser bool
	// Bodies lists the views and functions whose texts were bound.
	Bodies []*catalogpb.Object

	heldTables int
}

// Step is a statement.Step whose plan is still to be written out.
type Step struct {
	// OnlyOverwrites says of an INSERT that its DO UPDATE, the next step, only stores the row that was proposed.
	OnlyOverwrites bool
	statement.Step
	Plan logical.Plan

	compute logical.Compute
}

// add makes a value the plan's next column, and returns its place.
func (s *Step) add(name string, value *logical.Expr) int {
	column := s.compute.Column(value)
	if column.Name == "" {
		column.Name = name
	}
	s.Plan.Output, s.Plan.Names = append(s.Plan.Output, column), append(s.Plan.Names, name)
	return len(s.Plan.Output) - 1
}

// addStep finishes a step's plan over its input. A plan has at least one column.
func (b *Binder) addStep(s *Step, input logical.Node) {
	if len(s.Plan.Output) == 0 {
		s.add("present", logical.Bool(true))
	}
	s.Plan.Root = s.compute.Over(input)
	b.Effects.Steps = append(b.Effects.Steps, s)
}

// Statement binds a SELECT, an INSERT, an UPDATE or a DELETE. It returns the plan of the rows
// that the client gets, or nil if there are none, and leaves the rest in b.Effects.
func (b *Binder) Statement(node *pg.Node) (*logical.Plan, error) {
	b.holdWith(node)
	if query := node.GetSelectStmt(); query != nil {
		return b.Query(query)
	}
	first := len(b.Effects.Steps)
	returned := b.write(node)
	for _, step := range b.Effects.Steps[first:] {
		step.Counted = true
	}
	if returned == nil || b.err != nil {
		return nil, b.err
	}
	return returned.plan(), nil
}

// Fill adds the step that creates a table with a plan's rows.
func (b *Binder) Fill(table *catalogpb.Table, plan *logical.Plan) {
	step := &Step{Step: statement.Step{Action: statement.Insert, Table: table, Creates: true, Counted: true}}
	for i, column := range plan.Output {
		step.Inputs = append(step.Inputs, step.add(plan.Names[i], logical.Ref(column)))
	}
	b.addStep(step, plan.Root)
}

// lock notes the tables under a FOR UPDATE or FOR SHARE. A writing statement has them to itself
// from its first read to its commit, so it never meets a locked row, and SKIP LOCKED and NOWAIT
// have nothing to decide.
func (b *Binder) lock(clauses []*pg.Node, from relation) {
	if len(clauses) == 0 || b.err != nil {
		return
	}
	for _, clause := range clauses {
		for _, name := range clause.GetLockingClause().LockedRels {
			if name := name.GetRangeVar(); len(b.Match(name.Relname, from.scope.tables())) == 0 {
				b.failf(name.Location, sqlerr.UndefinedTable, "FROM has no table %q to lock", name.Relname)
			}
		}
	}
	for _, table := range (&logical.Plan{Root: from.node}).Tables() {
		if !statement.HasNoStorage(table) && !slices.Contains(b.Effects.Locked, table) {
			b.require(access.Update, table, parse.NoLocation)
			b.Effects.Locked = append(b.Effects.Locked, table)
		}
	}
}

// readsTables reports whether some parts of a statement name a table or a WITH query.
func readsTables(nodes ...*pg.Node) (found bool) {
	for _, node := range nodes {
		parse.Each(node, func(*pg.RangeVar) { found = true })
	}
	return found
}
