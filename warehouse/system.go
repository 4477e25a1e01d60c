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
)

// serverTables are the tables of the schema system.
var serverTables = []*systemTable{
	newSystemTable(SystemSchema, "tables", forStoredTables(describeTable),
		textFields("table_name", "kind", "time_column", "series"), bigintFields("rows", "bytes", "memory_rows", "memory_bytes", "evicted_rows", "last_seq", "lake_seq"),
		typed(types.Interval, "lake_lag"), textFields("last_error", "table_schema"), bigintFields("oldest_cursor"),
		bigintFields("log_bytes", "sstable_rows", "sstable_bytes", "late_file_rows", "late_file_bytes", "lake_rows", "lake_bytes", "rows_written"), outlookFields),
	newSystemTable(SystemSchema, "files", forStoredTables(describeFiles),
		textFields("table_name", "tier", "file_name"), bigintFields("rows", "bytes"), textFields("table_schema")),
	newSystemTable(SystemSchema, "producers", forStoredTables(describeProducers),
		textFields("table_name", "producer"), bigintFields("committed_offset"), textFields("table_schema")),
	queriesTable,
	latenciesTable,
	serverTable,
	limitsTable,
	subscriptionsTable,
	viewsTable,
	inputsTable,
	sourcesTable,
	rejectsTable,
	newSystemTable(SystemSchema, "functions", describeFunctions, textFields("function_name", "kind", "description", "example", "function_schema")),
	newSystemTable(SystemSchema, "settings", describeSettings, textFields("name", "setting")),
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
	d.add(def.Name, def.Noun(), def.Column(def.TimeColumn).Name, orNull(strings.Join(series, ", ")),
		valueIf(!info.Uncounted, info.Rows), storedBytes(info), info.MemoryRows, info.MemoryBytes, info.EvictedRows, int64(info.LastSeq), valueIf(isExported, int64(exported)), lag, orNull(failure), def.Schema,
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
		d.add(def.Name, file.Tier, orNull(file.Name), file.Rows, file.Bytes, def.Schema)
	}
}

func describeProducers(d *describer, def *catalogpb.Table, info tslsm.TableInfo) {
	// A stored result keeps its position there.
	if def.Derivation != nil {
		return
	}
	for _, producer := range slices.Sorted(maps.Keys(info.Producers)) {
		d.add(def.Name, producer, info.Producers[producer], def.Schema)
	}
}

func describeFunctions(d *describer) error {
	for _, group := range append(slices.Clone(function.Groups()), function.Group{Functions: function.ServerFunctions}) {
		for _, f := range group.Functions {
			for _, name := range append([]string{f.Name}, f.Aliases...) {
				if !function.IsOperator(name) {
					d.add(name, "scalar", f.Description, orNull(f.Example), nil)
				}
			}
		}
	}
	for _, name := range aggregate.Names() {
		_, description := aggregate.Describe(name)
		d.add(name, "aggregate", orNull(description), nil, nil)
	}
	for _, name := range bind.WindowFunctions() {
		d.add(name, "window", nil, nil, nil)
	}
	for _, name := range bind.TableFunctions() {
		d.add(name, "table", nil, nil, nil)
	}
	for _, object := range d.catalog.Objects() {
		if f := object.GetFunction(); f != nil {
			d.add(object.Name, "sql", f.Sql, nil, object.Schema)
		}
	}
	return nil
}

func describeSettings(d *describer) error {
	all := d.settings.All()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		d.add(name, all[name])
	}
	return nil
}
