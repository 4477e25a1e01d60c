package warehouse

import (
	"maps"
	"slices"
	"strings"

	"freshet/internal/types"
	"freshet/planner/statement"
	"freshet/warehouse/system"
)

var viewsTable = newSystemTable("views", describeViews,
	system.Texts("view_name", "kind", "state", "inputs"), system.Typed(types.Interval, "lag", "last_step"), system.Bigints("rows", "state_bytes", "memory_bytes", "oldest_cursor"),
	system.Typed(types.TimestampTZ, "event_clock", "next_window_due"), system.Bigints("late_rows", "future_rows", "lookup_misses"),
	system.Texts("last_error", "definition", "view_schema"))

func describeViews(d *describer) error {
	tables := d.catalog.stored
	for _, def := range tables.Tables() {
		if def.Derivation == nil {
			continue
		}
		info, err := d.w.store.Describe(d.ctx, def.Id)
		if err != nil {
			return err
		}
		var stateBytes int64
		for _, shelf := range tables.Shelves(def.Id) {
			info, err := d.w.store.Describe(d.ctx, shelf.Id)
			if err != nil {
				return err
			}
			stateBytes += storedBytes(info)
		}
		var inputs []string
		for _, input := range def.Derivation.Inputs {
			inputs = append(inputs, tables.Table(input.Id).Name)
		}
		status := d.w.views.Status(def.Id)
		var failure any
		if status.Failure != nil {
			failure = status.Failure.Error()
		}
		d.Add(def.Name, def.Noun(), string(status.State), strings.Join(inputs, ", "), status.Lag, status.LastStep,
			info.Rows, stateBytes, status.MemoryBytes, info.OldestCursor, system.TimeOrNull(status.Timing.EventClock), system.TimeOrNull(status.Timing.NextDue),
			status.Timing.LateRows, status.Timing.FutureRows, status.LookupMisses, failure, def.Derivation.View.Sql, def.Schema)
	}
	return nil
}

// inputsTable has a row for each table that a stored result or a subscription follows.
var inputsTable = newSystemTable("inputs", describeInputs,
	system.Texts("table_schema", "table_name", "view_schema", "view_name"), system.Bigints("subscription"), system.Texts("user_name"))

func describeInputs(d *describer) error {
	tables := d.catalog.stored
	for _, def := range tables.Tables() {
		for _, input := range def.Derivation.GetInputs() {
			read := tables.Table(input.Id)
			d.Add(read.Schema, read.Name, def.Schema, def.Name, nil, nil)
		}
	}
	running := d.w.activity.running()
	for _, id := range slices.Sorted(maps.Keys(running)) {
		if active := running[id]; active.subscription != nil {
			for _, read := range active.planned.Statement.(*statement.Query).Tables {
				d.Add(read.Schema, read.Name, nil, nil, id, system.OrNull(active.permit.session.User()))
			}
		}
	}
	return nil
}
