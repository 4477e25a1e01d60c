package warehouse

import (
	"maps"
	"slices"

	"freshet/planner/statement"
)

// inputsTable has a row for each table that a stored result or a subscription follows.
var inputsTable = newSystemTable(SystemSchema, "inputs", describeInputs,
	textFields("table_schema", "table_name", "view_schema", "view_name"), bigintFields("subscription"), textFields("user_name"))

func describeInputs(d *describer) error {
	tables := d.catalog.stored
	for _, def := range tables.Tables() {
		for _, input := range def.Derivation.GetInputs() {
			read := tables.Table(input.Id)
			d.add(read.Schema, read.Name, def.Schema, def.Name, nil, nil)
		}
	}
	running := d.w.activity.running()
	for _, id := range slices.Sorted(maps.Keys(running)) {
		if active := running[id]; active.subscription != nil {
			for _, read := range active.planned.Statement.(*statement.Query).Tables {
				d.add(read.Schema, read.Name, nil, nil, id, orNull(active.permit.session.User()))
			}
		}
	}
	return nil
}

// knowsBothEnds is the rule of inputsTable.
func knowsBothEnds(d *describer, column func(string) string) bool {
	return aboutRelation("table")(d, column) && (aboutRelation("view")(d, column) || ownRow(d, column))
}
