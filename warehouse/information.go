package warehouse

import (
	"cmp"
	"slices"
	"strconv"

	"freshet/internal/types"
	"freshet/planner/lookup"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// informationTables are the tables of information_schema, with PostgreSQL's names and spellings.
var informationTables = []*systemTable{
	informationTable("schemata", describeSchemata, textFields("catalog_name", "schema_name")),
	informationTable("tables", describeRelations, nameFields("table"), textFields("table_type", "is_insertable_into", "kind")),
	informationTable("columns", describeColumns, nameFields("table"), textFields("column_name"), typed(types.Int32, "ordinal_position"),
		textFields("column_default", "is_nullable", "data_type"),
		typed(types.Int32, "character_maximum_length", "numeric_precision", "numeric_precision_radix", "numeric_scale", "datetime_precision"),
		textFields("udt_schema", "udt_name", "is_identity", "is_generated")),
	informationTable("views", forObjects(catalogpb.ViewKind, describeView), nameFields("table"), textFields("view_definition", "is_updatable")),
	informationTable("sequences", forObjects(catalogpb.SequenceKind, describeSequence), nameFields("sequence"),
		textFields("data_type", "start_value", "minimum_value", "maximum_value", "increment", "cycle_option")),
	informationTable("routines", forObjects(catalogpb.FunctionKind, describeRoutine), nameFields("routine"),
		textFields("routine_type", "data_type", "routine_body", "routine_definition")),
	informationTable("table_constraints", describeConstraints, nameFields("constraint"), nameFields("table"), textFields("constraint_type")),
	informationTable("key_column_usage", describeKeyColumns, nameFields("constraint"), nameFields("table"), textFields("column_name"), typed(types.Int32, "ordinal_position")),
	informationTable("check_constraints", describeChecks, nameFields("constraint"), textFields("check_clause")),
}

func informationTable(name string, describe func(*describer), fields ...[]types.Field) *systemTable {
	return newSystemTable(statement.InformationSchema, name, func(d *describer) error {
		describe(d)
		return nil
	}, fields...)
}

func nameFields(noun string) []types.Field {
	return textFields(noun+"_catalog", noun+"_schema", noun+"_name")
}

func forObjects(kind catalogpb.ObjectKind, describe func(*describer, *catalogpb.Object)) func(*describer) {
	return func(d *describer) {
		for _, object := range d.catalog.Objects() {
			if object.Kind() == kind {
				describe(d, object)
			}
		}
	}
}

func yesOrNo(yes bool) string {
	if yes {
		return "YES"
	}
	return "NO"
}

func describeSchemata(d *describer) {
	for _, schema := range lookup.Schemas(d.catalog) {
		d.add(CatalogName, schema)
	}
}

func describeRelations(d *describer) {
	for _, def := range withViews(d.all, d.catalog) {
		switch {
		case def.Id != 0:
			d.add(CatalogName, def.Schema, def.Name, "BASE TABLE", yesOrNo(def.Derivation == nil), def.Noun())
		case def.Attachment != nil:
			d.add(CatalogName, def.Schema, def.Name, "FOREIGN", "NO", "foreign table")
		case statement.IsUnstored(def.Schema):
			d.add(CatalogName, def.Schema, def.Name, "VIEW", "NO", "system")
		default:
			d.add(CatalogName, def.Schema, def.Name, "VIEW", "NO", "view")
		}
	}
}

// standardType is how information_schema describes a kind of type.
type standardType struct {
	// name is empty where it is the kind's own.
	name, udt string
	bits      int
}

var standardTypes = map[types.Kind]standardType{
	types.KindBool: {udt: "bool"}, types.KindInt16: {udt: "int2", bits: 16}, types.KindInt32: {udt: "int4", bits: 32}, types.KindInt64: {udt: "int8", bits: 64},
	types.KindFloat32: {udt: "float4", bits: 24}, types.KindFloat64: {udt: "float8", bits: 53}, types.KindTime: {name: "time without time zone"},
	types.KindTimestamp: {name: "timestamp without time zone"}, types.KindTimestampTZ: {name: "timestamp with time zone"},
}

func standardNames(t types.Type) (name, udt string) {
	switch standard := standardTypes[t.Kind]; {
	case t.IsArray():
		_, udt = standardNames(t.Element())
		return "ARRAY", "_" + udt
	case t.Length > 0:
		return "character varying", "varchar"
	default:
		return cmp.Or(standard.name, t.Kind.String()), cmp.Or(standard.udt, t.Kind.String())
	}
}

func describeColumns(d *describer) {
	for _, def := range withViews(d.all, d.catalog) {
		for i, column := range def.Declared() {
			t := column.ValueType()
			name, udt := standardNames(t)
			var precision, radix, scale, timeDigits any
			switch {
			case t.Kind == types.KindDecimal:
				precision, radix, scale = int(t.Precision), 10, int(t.Scale)
			case t.IsNumber():
				precision, radix, scale = standardTypes[t.Kind].bits, 2, valueIf(t.IsInteger(), 0)
			case t == types.Date:
				timeDigits = 0
			case t.IsTimestamp() || t == types.Time || t == types.Interval:
				timeDigits = max(int(t.Precision), 6)
			}
			d.add(CatalogName, def.Schema, def.Name, column.Name, i+1, orNull(column.DefaultSql), yesOrNo(!column.NotNull), name,
				valueIf(t.Length > 0 && !t.IsArray(), int(t.Length)), precision, radix, scale, timeDigits,
				statement.CatalogSchema, udt, yesOrNo(column.AlwaysGenerated), "NEVER")
		}
	}
}

func describeView(d *describer, view *catalogpb.Object) {
	d.add(CatalogName, view.Schema, view.Name, view.GetView().Sql, "NO")
}

func describeSequence(d *describer, object *catalogpb.Object) {
	s, spell := object.GetSequence(), func(number int64) string { return strconv.FormatInt(number, 10) }
	d.add(CatalogName, object.Schema, object.Name, s.Type.Value().String(), spell(s.Start), spell(s.Min), spell(s.Max), spell(s.Increment), yesOrNo(s.Cycle))
}

func describeRoutine(d *describer, object *catalogpb.Object) {
	f, result := object.GetFunction(), "record"
	if len(f.Results) == 1 {
		result, _ = standardNames(f.Results[0].ValueType())
	}
	d.add(CatalogName, object.Schema, object.Name, "FUNCTION", result, "SQL", f.Sql)
}

func keysOf(def *catalogpb.Table) []*catalogpb.Index {
	return slices.DeleteFunc(slices.Clone(def.Indexes), func(index *catalogpb.Index) bool { return !index.Unique })
}

func describeConstraints(d *describer) {
	for _, def := range d.all {
		add := func(name, kind string) { d.add(CatalogName, def.Schema, name, CatalogName, def.Schema, def.Name, kind) }
		for _, key := range keysOf(def) {
			add(key.Name, map[bool]string{true: "PRIMARY KEY", false: "UNIQUE"}[key.Primary])
		}
		for _, check := range def.Checks {
			add(check.Name, "CHECK")
		}
	}
}

func describeKeyColumns(d *describer) {
	for _, def := range d.all {
		for _, key := range keysOf(def) {
			for i, id := range key.Columns {
				d.add(CatalogName, def.Schema, key.Name, CatalogName, def.Schema, def.Name, def.Column(id).Name, i+1)
			}
		}
	}
}

func describeChecks(d *describer) {
	for _, def := range d.all {
		for _, check := range def.Checks {
			d.add(CatalogName, def.Schema, check.Name, check.Sql)
		}
	}
}
