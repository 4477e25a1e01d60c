package pgcatalog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"freshet/internal/convert"
	"freshet/internal/pgtypes"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

const classOID int64 = 1259

// relationTables describe schemas, relations and their columns.
var relationTables = []*table{
	newTable("pg_namespace", 2615, func(v *View) []*schema { return v.schemas },
		field("oid", func(s *schema) int64 { return s.oid }),
		field("nspname", func(s *schema) string { return s.name }),
		field("nspowner", func(s *schema) int64 { return s.owner }),
		field("nspacl", func(s *schema) []string { return s.acl })),

	newTable("pg_class", classOID, func(v *View) []*relation { return v.relations },
		relationOID("oid"), relationName("relname"),
		field("relnamespace", func(r *relation) int64 { return r.schema.oid }),
		field("relowner", func(r *relation) int64 { return r.owner }),
		field("relkind", func(r *relation) string { return r.kind }),
		field("relam", func(r *relation) int64 { return choose(r.kind == indexKind, btreeOID, noOID) }),
		computed("reltuples", func(v *View, r *relation) (float32, bool) { return float32(v.estimateRows(r)), true }),
		field("relhasindex", (*relation).hasIndexes),
		field("relnatts", func(r *relation) int16 { return int16(len(r.columns)) }),
		field("relchecks", func(r *relation) int16 { return int16(len(r.def.GetChecks())) }),
		field("relreplident", func(r *relation) string { return choose(r.isStored(), "d", "n") }),
		field("relacl", func(r *relation) []string { return r.acl }),
		field("reloptions", (*relation).options),
		always("p", "relpersistence"), always(true, "relispopulated"), always(int32(0), "relpages", "relallvisible"), null[string]("relpartbound"),
		always(noOID, "reltype", "reloftype", "relfilenode", "reltablespace", "reltoastrelid", "relrewrite"),
		always(false, "relisshared", "relhasrules", "relhastriggers", "relhassubclass", "relrowsecurity", "relforcerowsecurity", "relispartition")),

	newTable("pg_attribute", 1249, func(v *View) []*attribute { return v.attributes },
		field("attrelid", func(a *attribute) int64 { return a.relation.oid }),
		field("attname", func(a *attribute) string { return a.def.Name }),
		field("atttypid", func(a *attribute) int64 { return a.valueType().oid }),
		field("attlen", func(a *attribute) int16 { return a.valueType().length }),
		field("attnum", func(a *attribute) int16 { return a.number }),
		field("atttypmod", func(a *attribute) int32 { return pgtypes.Modifier(a.def.ValueType()) }),
		field("attndims", func(a *attribute) int16 { return choose[int16](a.def.ValueType().IsArray(), 1, 0) }),
		field("attbyval", func(a *attribute) bool { return a.valueType().isByValue() }),
		field("attalign", func(a *attribute) string { return a.valueType().alignment() }),
		field("attstorage", func(a *attribute) string { return a.valueType().storage() }),
		field("attnotnull", func(a *attribute) bool { return a.def.NotNull }),
		field("atthasdef", func(a *attribute) bool { return a.defaultOID != noOID }),
		field("atthasmissing", func(a *attribute) bool { return a.def.Fill != nil }),
		field("attidentity", func(a *attribute) string { return choose(a.def.AlwaysGenerated, "a", "") }),
		field("attcollation", func(a *attribute) int64 { return a.valueType().collation() }),
		always("", "attcompression", "attgenerated"), always(false, "attisdropped"), always(true, "attislocal"), always(int16(0), "attinhcount"),
		always(int32(-1), "attcacheoff"), null[int16]("attstattarget"), null[[]string]("attacl", "attoptions", "attfdwoptions")),

	newTable("pg_attrdef", 2604, func(v *View) []*attribute {
		return where(v.attributes, func(a *attribute) bool { return a.defaultOID != noOID })
	},
		field("oid", func(a *attribute) int64 { return a.defaultOID }),
		field("adrelid", func(a *attribute) int64 { return a.relation.oid }),
		field("adnum", func(a *attribute) int16 { return a.number }),
		computed("adbin", func(v *View, a *attribute) (string, bool) { return v.defaultOf(a), true })),

	newTable("pg_sequence", 2224, relationsOf(sequenceKind),
		relationOID("seqrelid"),
		field("seqtypid", func(r *relation) int64 { return typeOf(r.sequence.Type.Value()).oid }),
		sequenceRule("seqstart", "seqincrement", "seqmax", "seqmin", "seqcache", "seqcycle")),

	// The one dependency that tools ask for is that of a sequence on the column that owns it.
	newTable("pg_depend", 2608, func(v *View) []*relation { return where(v.relations, func(r *relation) bool { return r.feeds != nil }) },
		always(classOID, "classid"), relationOID("objid"), always(int32(0), "objsubid"), always(classOID, "refclassid"),
		field("refobjid", func(r *relation) int64 { return r.feeds.relation.oid }),
		field("refobjsubid", func(r *relation) int32 { return int32(r.feeds.number) }),
		field("deptype", func(r *relation) string { return choose(r.feeds.def.AlwaysGenerated, "i", "a") })),

	// A foreign table's options are left out, as they say where the server's files lie.
	newTable("pg_foreign_table", 3118, relationsOf(foreignKind), relationOID("ftrelid"), always(icebergOID, "ftserver"), null[[]string]("ftoptions")),
}

func choose[T any](condition bool, ifTrue, otherwise T) T {
	if condition {
		return ifTrue
	}
	return otherwise
}

func relationsOf(kind string) func(*View) []*relation {
	return func(v *View) []*relation { return v.relationsOf(kind) }
}

func relationOID(name string) []column { return field(name, func(r *relation) int64 { return r.oid }) }

func relationName(name string) []column {
	return field(name, func(r *relation) string { return r.name })
}

func sequenceRule(start, increment, most, least, cache, cycle string) []column {
	return slices.Concat(
		field(start, func(r *relation) int64 { return r.sequence.Start }),
		field(increment, func(r *relation) int64 { return r.sequence.Increment }),
		field(most, func(r *relation) int64 { return r.sequence.Max }),
		field(least, func(r *relation) int64 { return r.sequence.Min }),
		always(int64(1), cache),
		field(cycle, func(r *relation) bool { return r.sequence.Cycle }))
}

func (r *relation) isStored() bool   { return r.def.GetId() != 0 }
func (r *relation) hasIndexes() bool { return len(r.def.GetIndexes()) > 0 }

func (a *attribute) valueType() *valueType { return typeOf(a.def.ValueType()) }

// estimateRows is -1, as for a table that PostgreSQL has not analyzed, where no rows are stored.
func (v *View) estimateRows(r *relation) int64 {
	if r = cmp.Or(r.table, r); !r.isStored() {
		return -1
	}
	return v.session.EstimateRows(r.def.Id)
}

// options lists those of WITH that are not at their defaults. A stream always has its time column.
func (r *relation) options() (options []string) {
	if !r.isStored() {
		return nil
	}
	def := r.def
	add := func(name string, given bool, value string) {
		if given {
			options = append(options, name+"="+value)
		}
	}
	addColumns := func(name string, listed func(*catalogpb.Column) bool) {
		var names []string
		for _, column := range where(def.Columns, listed) {
			names = append(names, column.Name)
		}
		add(name, names != nil, strings.Join(names, ","))
	}
	addSpan := func(name string, micros *int64) {
		if micros != nil {
			add(name, true, spellSpan(*micros))
		}
	}
	add("time", def.Stream, def.Column(def.TimeColumn).Name)
	addColumns("series", func(column *catalogpb.Column) bool { return def.IsSeries(column.Id) })
	add("on_conflict", def.ReplaceOnConflict && def.Derivation == nil, "replace")
	addColumns("version", func(column *catalogpb.Column) bool { return column.Id == def.VersionColumn })
	addColumns("sketches", (*catalogpb.Column).GetSketches)
	addSpan("hot", def.HotMicros)
	addSpan("retention", def.RetentionMicros)
	addSpan("lake_lag", def.LakeLagMicros)
	addSpan("change_retention", def.ChangeRetentionMicros)
	return options
}

func spellSpan(micros int64) string {
	const day = int64(24 * time.Hour / time.Microsecond)
	span := types.IntervalValue{Days: int32(micros / day), Micros: micros % day}
	return string(convert.AppendText(nil, vector.Of(types.Interval, span), 0, time.UTC))
}
