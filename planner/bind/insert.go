package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/logical"
	"freshet/planner/parse"
	"freshet/proto/catalogpb"
)

// Insert binds an INSERT. Its plan is as statement.Insert describes.
func (b *Binder) Insert(node *pg.InsertStmt) (*Write, error) {
	b.only(node, "relation", "cols", "select_stmt", "with_clause", "override")
	if node.Override != pg.OverridingKind_OVERRIDING_NOT_SET {
		b.refuse(parse.NoLocation, "OVERRIDING")
	}
	w := b.beginWrite(node.Relation, node.WithClause)
	if b.err != nil {
		return nil, b.err
	}
	declared := slices.DeleteFunc(slices.Clone(w.Table.Columns), func(column *catalogpb.Column) bool { return column.Hidden })
	into := declared
	if len(node.Cols) > 0 {
		into = b.assignedColumns(w.Table, node.Cols)
	}
	source := oneRow()
	switch query := node.SelectStmt.GetSelectStmt(); {
	case query == nil || b.err != nil:
	case query.ValuesLists != nil && parse.Only(query, "values_lists", "op", "limit_option") == nil:
		if b.checkWidth(node, len(query.ValuesLists[0].GetList().Items), into) {
			source = b.insertedValues(query.ValuesLists, into)
		}
	default:
		source = b.query(query, into)
		b.checkWidth(node, len(source.scope), into)
	}
	if b.err != nil {
		return nil, b.err
	}
	for _, column := range declared {
		if at := slices.Index(into[:len(source.scope)], column); at >= 0 {
			w.add(column, b.assign(located(logical.Ref(source.scope[at].column), parse.NoLocation), column, 0))
		} else {
			w.add(column, b.defaultOf(column))
		}
	}
	w.Direct = directParams(source.node, w.Plan.Output)
	return w.over(source.node), b.err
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

// directParams returns statement.Insert's Direct, for the columns that a source is to fill.
func directParams(source logical.Node, output []*logical.Column) []int {
	values, ok := source.(*logical.Values)
	if !ok || values.Rows != 1 || len(values.Cells) == 0 || slices.ContainsFunc(values.Cells, func(e *logical.Expr) bool { return e.Op != logical.OpParam }) {
		return nil
	}
	direct := make([]int, len(output))
	for i, column := range output {
		direct[i] = -1
		if at := slices.Index(values.Output, column); at >= 0 {
			direct[i] = values.Cells[at].Param
		}
	}
	return direct
}
