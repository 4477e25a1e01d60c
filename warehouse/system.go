package warehouse

import (
	"maps"
	"math"
	"slices"
	"strings"

	"freshet/internal/types"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// systemTable describes the server. Its rows are made when a query reads it.
type systemTable struct {
	def *catalogpb.Table
	// describe adds the rows about one stored table. A value is nil, a string, an int64 or a
	// time.Duration.
	describe func(w *Warehouse, def *catalogpb.Table, info tslsm.TableInfo, add func(values ...any))
}

var systemTables = []*systemTable{
	{describe: describeTable, def: defineSystemTable(1, "tables",
		text("table_name"), text("kind"), text("time_column"), text("series"),
		bigint("rows"), bigint("bytes"), bigint("memory_rows"), bigint("memory_bytes"), bigint("last_seq"),
		bigint("lake_seq"), types.Field{Name: "lake_lag", Type: types.Interval}, text("last_error"))},
	{describe: describeFiles, def: defineSystemTable(2, "files",
		text("table_name"), text("tier"), text("file_name"), bigint("rows"), bigint("bytes"))},
	{describe: describeProducers, def: defineSystemTable(3, "producers",
		text("table_name"), text("producer"), bigint("committed_offset"))},
}

func text(name string) types.Field   { return types.Field{Name: name, Type: types.Text} }
func bigint(name string) types.Field { return types.Field{Name: name, Type: types.Int64} }

func describeTable(w *Warehouse, def *catalogpb.Table, info tslsm.TableInfo, add func(...any)) {
	kind, bytes := "table", info.LogBytes
	if def.Stream {
		kind = "stream"
	}
	for _, file := range info.Files {
		bytes += file.Bytes
	}
	var series []string
	for _, id := range def.SeriesColumns {
		series = append(series, def.Column(id).Name)
	}
	exported, isExported := w.lake.Exported(def.Id)
	lag, failure := w.tiers.status(def.Id)
	add(def.Name, kind, def.Column(def.TimeColumn).Name, valueIf(len(series) > 0, strings.Join(series, ", ")),
		info.Rows, bytes, info.MemoryRows, info.MemoryBytes, int64(info.LastSeq),
		valueIf(isExported, int64(exported)), lag, valueIf(failure != "", failure))
}

func valueIf(present bool, value any) any {
	if present {
		return value
	}
	return nil
}

func describeFiles(w *Warehouse, def *catalogpb.Table, info tslsm.TableInfo, add func(...any)) {
	if info.MemoryRows > 0 {
		add(def.Name, "log", nil, info.MemoryRows, info.LogBytes)
	}
	for _, file := range info.Files {
		add(def.Name, file.Tier, file.Name, file.Rows, file.Bytes)
	}
	for _, file := range w.lake.Files(def.Id) {
		add(def.Name, "lake", file.Name, file.Rows, file.Bytes)
	}
}

func describeProducers(_ *Warehouse, def *catalogpb.Table, info tslsm.TableInfo, add func(...any)) {
	for _, producer := range slices.Sorted(maps.Keys(info.Producers)) {
		add(def.Name, producer, info.Producers[producer])
	}
}

// defineSystemTable takes ids from the top, where no stored table's will reach. The key layout
// tells the executor not to ask for rows by series and time.
func defineSystemTable(number uint64, name string, fields ...types.Field) *catalogpb.Table {
	def := &catalogpb.Table{Id: math.MaxUint64 - number, Schema: SystemSchema, Name: name, Layout: catalogpb.Layout_LAYOUT_KEY}
	for _, field := range append(fields, types.Field{Name: catalogpb.ArrivalName, Type: types.TimestampTZ}) {
		def.LastId++
		def.Columns = append(def.Columns, &catalogpb.Column{
			Id: def.LastId, Name: field.Name, Type: catalogpb.TypeOf(field.Type), Hidden: field.Name == catalogpb.ArrivalName,
		})
	}
	def.TimeColumn = def.LastId
	return def
}

func findSystemTable(schema, name string) *systemTable {
	for _, system := range systemTables {
		if schema == SystemSchema && name == system.def.Name {
			return system
		}
	}
	return nil
}
