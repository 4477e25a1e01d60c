package bind

import (
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/logical"
	"freshet/planner/parse"
)

func (b *Binder) values(rows []*pg.Node) relation {
	cell := func(node *pg.Node, _, _ int) *logical.Expr { return b.expr(node, context{clause: "VALUES"}) }
	return b.valuesOf(rows, cell, func(cells []*logical.Expr, _ int) types.Type { return b.commonType(cells, "VALUES") })
}

// valuesOf binds each cell of a VALUES list, then gives each column the type that its cells call for.
func (b *Binder) valuesOf(
	rows []*pg.Node, cell func(node *pg.Node, row, column int) *logical.Expr, columnType func(cells []*logical.Expr, column int) types.Type,
) relation {
	width := len(rows[0].GetList().Items)
	if !b.fits(width, "columns") {
		return oneRow()
	}
	node := &logical.Values{Rows: len(rows)}
	for row, list := range rows {
		items := list.GetList().Items
		if len(items) != width {
			b.failf(parse.Location(items[0]), sqlerr.Syntax, "row %d of VALUES has %d values, but the first has %d", row+1, len(items), width)
		}
		if b.err != nil {
			return oneRow()
		}
		for column, item := range items {
			node.Cells = append(node.Cells, cell(item, row, column))
		}
	}
	out := relation{node: node}
	cells := make([]*logical.Expr, len(rows))
	for i := range width {
		for row := range cells {
			cells[row] = node.Cells[row*width+i]
		}
		column := &logical.Column{Name: "column" + strconv.Itoa(i+1), Type: columnType(cells, i), Alias: sharedAlias(cells)}
		for row, e := range cells {
			node.Cells[row*width+i] = b.coerce(e, column.Type)
		}
		node.Output, out.scope = append(node.Output, column), append(out.scope, entry{name: column.Name, column: column})
	}
	return out
}
