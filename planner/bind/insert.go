package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/logical"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

func (b *Binder) insert(node *pg.InsertStmt) *relation {
	b.only(node, "relation", "cols", "select_stmt", "on_conflict_clause", "returning_list", "with_clause", "override")
	if node.Override == pg.OverridingKind_OVERRIDING_USER_VALUE {
		b.refuse(parse.NoLocation, "OVERRIDING USER VALUE")
	}
	step := b.newStep(statement.Insert, node.Relation, node.WithClause)
	if b.err != nil {
		return nil
	}
	into := step.Table.Declared()
	if len(node.Cols) > 0 {
		into = b.assignedColumns(step.Table, node.Cols)
	}
	source := b.insertedRows(node, into)
	if b.err != nil {
		return nil
	}
	step.Inputs = slices.Repeat([]int{-1}, len(step.Table.Columns))
	for i, e := range source.scope {
		value := b.assign(located(logical.Ref(e.column), parse.NoLocation), into[i], 0)
		step.Inputs[step.Table.Position(into[i].Id)] = step.add(into[i].Name, value)
	}
	b.addStep(step, source.node)
	returned := b.afterInsert(node, step)
	if len(b.held) == 0 && b.err == nil && standsForBatch(node, step) {
		step.Direct = directParams(source.node, step.Inputs)
	}
	if values, ok := source.node.(*logical.Values); !ok || values.Rows != 1 || returned != nil {
		// Several rows may not share a key, which only reading them finds out.
		step.OnlyOverwrites = false
	}
	return returned
}

func (b *Binder) insertedRows(node *pg.InsertStmt, into []*catalogpb.Column) relation {
	source, query := oneRow(), node.SelectStmt.GetSelectStmt()
	var lists []*pg.Node
	switch {
	case query == nil || b.err != nil:
	case query.ValuesLists != nil && parse.Only(query, "values_lists", "op", "limit_option") == nil:
		if lists = query.ValuesLists; b.checkWidth(node, len(lists[0].GetList().Items), into) {
			source = b.insertedValues(lists, into)
		}
	default:
		source = b.query(query, into)
		b.checkWidth(node, len(source.scope), into)
	}
	for i := 0; i < len(source.scope) && b.err == nil && node.Override != pg.OverridingKind_OVERRIDING_SYSTEM_VALUE; i++ {
		if lists == nil || slices.ContainsFunc(lists, func(row *pg.Node) bool { return row.GetList().Items[i].GetSetToDefault() == nil }) {
			b.checkGiven(into[i], node.Relation.Location)
		}
	}
	return source
}

// afterInsert binds ON CONFLICT and RETURNING. DO UPDATE is a step of its own, whose rows are
// returned among the inserted ones, in the order in which they were given.
func (b *Binder) afterInsert(node *pg.InsertStmt, step *Step) (returned *relation) {
	target := b.scan(step.Table, node.Relation.Alias)
	b.requireIfRead(step.Table, target.scope, node.Relation.Location, slices.Clone(node.ReturningList)...)
	var update *Step
	var ordinal int
	if clause := node.OnConflictClause; clause != nil {
		step.OnConflict = &statement.OnConflict{Keys: b.conflictKeys(clause, step.Table)}
		if clause.Infer != nil {
			b.require(access.Select, step.Table, clause.Location)
		}
		if clause.Action == pg.OnConflictAction_ONCONFLICT_UPDATE && b.require(access.Update, step.Table, clause.Location) {
			update, ordinal = b.updateOnConflict(clause, step, target)
		}
	}
	if len(node.ReturningList) == 0 || b.err != nil {
		return nil
	}
	offered, order := offer(node.ReturningList, step, target.node.(*logical.Scan), target.scope), -1
	if update != nil {
		order = offered.add("ordinal", types.Int64, statement.Ordinal, 0)
	}
	if step.Held, returned = b.returning(node.ReturningList, offered, order); update != nil {
		sources := append(slices.Clone(step.Held.Sources[:order]), statement.Source{From: statement.Planned, Index: ordinal})
		update.Held = &statement.Held{Table: step.Held.Table, Sources: sources}
	}
	return returned
}

// standsForBatch reports whether one INSERT of many rows with different keys does what this
// would do with each of them in turn.
func standsForBatch(node *pg.InsertStmt, step *Step) bool {
	later, stands := laterClauses(node), true
	for _, part := range later {
		parse.Each(part, func(*pg.ParamRef) { stands = false })
	}
	for _, assignment := range node.OnConflictClause.GetTargetList() {
		for _, id := range step.OnConflict.Keys[0].Columns {
			stands = stands && !strings.EqualFold(step.Table.Column(id).Name, assignment.GetResTarget().Name)
		}
	}
	return stands && !readsTables(later...)
}

// laterClauses returns the parts of an INSERT that plans after its first one compute.
func laterClauses(node *pg.InsertStmt) []*pg.Node {
	if node.OnConflictClause == nil {
		return node.ReturningList
	}
	return append(slices.Clip(node.ReturningList), &pg.Node{Node: &pg.Node_OnConflictClause{OnConflictClause: node.OnConflictClause}})
}

// checkWidth lets a row stop short only where no columns are listed.
func (b *Binder) checkWidth(node *pg.InsertStmt, width int, into []*catalogpb.Column) bool {
	if width > len(into) || width < len(node.Cols) {
		b.failf(node.Relation.Location, sqlerr.Syntax, "INSERT gives %d values for %d columns", width, len(into))
	}
	return b.err == nil
}

func (b *Binder) insertedValues(rows []*pg.Node, into []*catalogpb.Column) relation {
	defaults := make([]*logical.Expr, len(into))
	cell := func(node *pg.Node, row, column int) *logical.Expr {
		if node.GetSetToDefault() == nil {
			return b.assign(b.expr(node, context{clause: "VALUES"}), into[column], row+1)
		}
		if defaults[column] == nil {
			defaults[column] = b.defaultOf(into[column])
		}
		b.spend(defaults[column].Size)
		return defaults[column]
	}
	source := b.valuesOf(rows, cell, func(cells []*logical.Expr, column int) types.Type { return carrier(cells, into[column].ValueType()) })
	for i, e := range source.scope {
		e.column.Name = into[i].Name
	}
	return source
}

// carrier returns the type in which some values travel to a column. It keeps the text and the
// digits that a cast to the column's type would cut off, for the assignment to refuse.
func carrier(cells []*logical.Expr, column types.Type) types.Type {
	if !slices.ContainsFunc(cells, func(e *logical.Expr) bool { return e.Type != cells[0].Type }) {
		return cells[0].Type
	}
	for _, e := range cells {
		if e.Type.IsTimestamp() && column.IsTimestamp() {
			column.Precision = max(column.Precision, e.Type.Precision)
		}
	}
	return unbounded(column)
}

// directParams returns statement.Step's Direct, if a source is one row of parameters.
func directParams(source logical.Node, inputs []int) []int {
	values, ok := source.(*logical.Values)
	if !ok || values.Rows != 1 || len(values.Cells) == 0 || slices.ContainsFunc(values.Cells, func(e *logical.Expr) bool { return e.Op != logical.OpParam }) {
		return nil
	}
	direct := slices.Clone(inputs)
	for i, input := range inputs {
		if input >= 0 {
			direct[i] = values.Cells[input].Param
		}
	}
	return direct
}
