package warehouse

import (
	"maps"
	"slices"
	"strings"

	"freshet/exec/aggregate"
	"freshet/exec/function"
	"freshet/internal/types"
	"freshet/planner/bind"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
	"freshet/warehouse/system"
)

// serverTables are the tables of the schema system.
var serverTables = []*systemTable{
	newSystemTable("tables", forStoredTables(describeTable),
		system.Texts("table_name", "kind", "time_column", "series"), system.Bigints("rows", "bytes", "memory_rows", "memory_bytes", "evicted_rows", "last_seq", "lake_seq"),
		system.Typed(types.Interval, "lake_lag"), system.Texts("last_error", "table_schema"), system.Bigints("oldest_cursor"),
		system.Bigints("log_bytes", "sstable_rows", "sstable_bytes", "late_file_rows", "late_file_bytes", "lake_rows", "lake_bytes", "rows_written"), outlookFields),
	newSystemTable("files", forStoredTables(describeFiles),
		system.Texts("table_name", "tier", "file_name"), system.Bigints("rows", "bytes"), system.Texts("table_schema")),
	newSystemTable("producers", forStoredTables(describeProducers),
		system.Texts("table_name", "producer"), system.Bigints("committed_offset"), system.Texts("table_schema")),
	queriesTable,
	latenciesTable,
	serverTable,
	limitsTable,
	subscriptionsTable,
	viewsTable,
	inputsTable,
	sourcesTable,
	rejectsTable,
	newSystemTable("functions", describeFunctions, system.Texts("function_name", "kind", "description", "example", "function_schema")),
	newSystemTable("settings", describeSettings, system.Texts("name", "setting")),
}

func forStoredTables(describe func(*describer, *catalogpb.Table, tslsm.TableInfo)) func(*describer) error {
	return func(d *describer) error {
		for _, def := range d.catalog.stored.Tables() {
			info, err := d.w.store.Describe(d.ctx, def.Id)
			if err != nil {
				return err
			}
			describe(d, def, info)
		}
		return nil
	}
}

func storedBytes(info tslsm.TableInfo) int64 {
	bytes := info.LogBytes + info.OutlineBytes
	for _, file := range info.Files {
		bytes += file.Bytes
	}
	return bytes
}

func describeTable(d *describer, def *catalogpb.Table, info tslsm.TableInfo) {
	var series []string
	for _, id := range def.SeriesColumns {
		series = append(series, def.Column(id).Name)
	}
	exported, isExported := d.w.lake.Exported(def.Id)
	lag, failure := d.w.tiers.Status(def.Id)
	rows, bytes := map[string]int64{}, map[string]int64{}
	for _, file := range d.w.filesOf(def.Id, info) {
		rows[file.Tier] += file.Rows
		bytes[file.Tier] += file.Bytes
	}
	growth, daysUntilFull := d.w.outlook(def)
	d.Add(def.Name, def.Noun(), def.Column(def.TimeColumn).Name, system.OrNull(strings.Join(series, ", ")),
		system.ValueIf(!info.Uncounted, info.Rows), storedBytes(info), info.MemoryRows, info.MemoryBytes, info.EvictedRows, int64(info.LastSeq), system.ValueIf(isExported, int64(exported)), lag, system.OrNull(failure), def.Schema,
		info.OldestCursor, bytes["log"], rows["sstable"], bytes["sstable"], rows["late"], bytes["late"], rows["lake"], bytes["lake"], info.RowsWritten, growth, daysUntilFull)
}

// filesOf lists a table's files in every tier. Its part of the log is one with no name.
func (w *Warehouse) filesOf(id uint64, info tslsm.TableInfo) (files []tslsm.FileInfo) {
	if info.MemoryRows > 0 {
		files = append(files, tslsm.FileInfo{Tier: "log", Rows: info.MemoryRows, Bytes: info.LogBytes})
	}
	files = append(files, info.Files...)
	for _, file := range w.lake.Files(id) {
		files = append(files, tslsm.FileInfo{Name: file.Name, Tier: "lake", Rows: file.Rows, Bytes: file.Bytes})
	}
	return files
}

func describeFiles(d *describer, def *catalogpb.Table, info tslsm.TableInfo) {
	for _, file := range d.w.filesOf(def.Id, info) {
		d.Add(def.Name, file.Tier, system.OrNull(file.Name), file.Rows, file.Bytes, def.Schema)
	}
}

func describeProducers(d *describer, def *catalogpb.Table, info tslsm.TableInfo) {
	// A stored result keeps its position there.
	if def.Derivation != nil {
		return
	}
	for _, producer := range slices.Sorted(maps.Keys(info.Producers)) {
		d.Add(def.Name, producer, info.Producers[producer], def.Schema)
	}
}

func describeFunctions(d *describer) error {
	for _, group := range append(slices.Clone(function.Groups()), function.Group{Functions: function.ServerFunctions}) {
		for _, f := range group.Functions {
			for _, name := range append([]string{f.Name}, f.Aliases...) {
				if !function.IsOperator(name) {
					d.Add(name, "scalar", f.Description, system.OrNull(f.Example), nil)
				}
			}
		}
	}
	for _, name := range aggregate.Names() {
		_, description := aggregate.Describe(name)
		d.Add(name, "aggregate", system.OrNull(description), nil, nil)
	}
	for _, name := range bind.WindowFunctions() {
		d.Add(name, "window", nil, nil, nil)
	}
	for _, name := range bind.TableFunctions() {
		d.Add(name, "table", nil, nil, nil)
	}
	for _, object := range d.catalog.Objects() {
		if f := object.GetFunction(); f != nil {
			d.Add(object.Name, "sql", f.Sql, nil, object.Schema)
		}
	}
	return nil
}

func describeSettings(d *describer) error {
	all := d.settings.All()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		d.Add(name, all[name])
	}
	return nil
}
