package bind

import (
	"maps"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/planner/logical"
	"freshet/planner/lookup"
	"freshet/planner/parse"
	"freshet/proto/catalogpb"
)

// inPlace binds the query of a materialized view, under the names that its columns have now.
func (b *Binder) inPlace(def *catalogpb.Table, location int32) relation {
	rows := b.view(def.AsView(), location)
	if b.err == nil {
		for i, column := range def.Declared() {
			rows.scope[i].name = column.Name
		}
	}
	return rows
}

// Extended binds a view whose text has gained a last column, and adds to its record what the
// column's expression refers to.
func (b *Binder) Extended(object *catalogpb.Object, added *pg.Node) (*logical.Plan, error) {
	view, mentioned := object.GetView(), mentionsIn(added)
	for _, reading := range view.Readings {
		found, _ := lookup.Exactly(b.Catalog, reading.Schema, reading.Name)
		if reading.Table != 0 {
			found.Table = b.tableWithID(reading.Table)
		} else if found.Table == nil {
			found.Table = found.Object.AsTable()
		}
		for _, column := range found.Table.Declared() {
			_, known := reading.Columns[column.Id]
			if !known && mentioned.hasColumn(column.Name) && !slices.Contains(slices.Collect(maps.Values(reading.Columns)), column.Name) {
				if reading.Columns == nil {
					reading.Columns = map[uint32]string{}
				}
				reading.Columns[column.Id] = column.Name
			}
		}
	}
	parse.Each(added, func(call *pg.FuncCall) {
		for _, f := range b.overloads(call) {
			if !slices.Contains(object.Needs, f.Key()) {
				object.Needs = append(object.Needs, f.Key())
			}
		}
	})
	rows := b.view(object, parse.NoLocation)
	return rows.plan(), b.err
}

func (b *Binder) tableWithID(id uint64) *catalogpb.Table {
	tables := b.Catalog.Tables()
	return tables[slices.IndexFunc(tables, func(table *catalogpb.Table) bool { return table.Id == id })]
}

// splitTargets divides a select list into the columns that a view had at first and those added since.
func (b *Binder) splitTargets(node *pg.SelectStmt) (first, added []*pg.Node) {
	at := len(node.TargetList)
	if node == b.viewQuery {
		at -= int(b.body.object.GetView().AddedColumns)
	}
	return node.TargetList[:at], node.TargetList[at:]
}

// dropIdleOrder takes from a stored query an ORDER BY that decides nothing, as a table has no order.
func dropIdleOrder(query *pg.SelectStmt) {
	if query.LimitCount == nil && query.LimitOffset == nil && len(query.DistinctClause) == 0 {
		query.SortClause = nil
	}
}

// Derived is View for the query of a stored result, whose plan it returns.
func (b *Binder) Derived(object *catalogpb.Object, query *pg.Node, sql string) (*logical.Plan, error) {
	dropIdleOrder(query.GetSelectStmt())
	return b.newView(object, query, sql)
}
