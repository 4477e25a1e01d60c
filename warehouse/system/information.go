package system

import (
	"cmp"
	"slices"
	"strconv"

	"freshet/internal/pgtypes"
	"freshet/internal/types"
	"freshet/planner/lookup"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// informationTables are the tables of information_schema, with PostgreSQL's names and spellings.
var informationTables = []Table{
	informationTable("schemata", describeSchemata, Texts("catalog_name", "schema_name")),
	informationTable("tables", describeRelations, nameFields("table"), Texts("table_type", "is_insertable_into", "kind")),
	informationTable("columns", describeColumns, nameFields("table"), Texts("column_name"), Typed(types.Int32, "ordinal_position"),
		Texts("column_default", "is_nullable", "data_type"),
		Typed(types.Int32, "character_maximum_length", "numeric_precision", "numeric_precision_radix", "numeric_scale", "datetime_precision"),
		Texts("udt_schema", "udt_name", "is_identity", "is_generated")),
	informationTable("views", forObjects(catalogpb.ViewKind, describeView), nameFields("table"), Texts("view_definition", "is_updatable")),
	informationTable("sequences", forObjects(catalogpb.SequenceKind, describeSequence), nameFields("sequence"),
		Texts("data_type", "start_value", "minimum_value", "maximum_value", "increment", "cycle_option")),
	informationTable("routines", forObjects(catalogpb.FunctionKind, describeRoutine), nameFields("routine"),
		Texts("routine_type", "data_type", "routine_body", "routine_definition")),
	informationTable("table_constraints", describeConstraints, nameFields("constraint"), nameFields("table"), Texts("constraint_type")),
	informationTable("key_column_usage", describeKeyColumns, nameFields("constraint"), nameFields("table"), Texts("column_name"), Typed(types.Int32, "ordinal_position")),
	informationTable("check_constraints", describeChecks, nameFields("constraint"), Texts("check_clause")),
}

func informationTable(name string, describe func(*Rows), fields ...[]types.Field) Table {
	return Table{Define(statement.InformationSchema, name, fields...), describe}
}

func nameFields(noun string) []types.Field {
	return Texts(noun+"_catalog", noun+"_schema", noun+"_name")
}

func forObjects(kind catalogpb.ObjectKind, describe func(*Rows, *catalogpb.Object)) func(*Rows) {
	return func(r *Rows) {
		for _, object := range r.catalog.Objects() {
			if object.Kind() == kind {
				describe(r, object)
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

func describeSchemata(r *Rows) {
	for _, schema := range lookup.Schemas(r.catalog) {
		r.Add(statement.Catalog, schema)
	}
}

func describeRelations(r *Rows) {
	for _, def := range WithViews(r.all, r.catalog) {
		switch {
		case def.Id != 0:
			r.Add(statement.Catalog, def.Schema, def.Name, "BASE TABLE", yesOrNo(def.Derivation == nil), def.Noun())
		case def.Attachment != nil:
			r.Add(statement.Catalog, def.Schema, def.Name, "FOREIGN", "NO", "foreign table")
		case statement.IsUnstored(def.Schema):
			r.Add(statement.Catalog, def.Schema, def.Name, "VIEW", "NO", "system")
		default:
			r.Add(statement.Catalog, def.Schema, def.Name, "VIEW", "NO", "view")
		}
	}
}

// longNames has the kinds that information_schema does not call by their own names.
var longNames = map[types.Kind]string{
	types.KindTime: "time without time zone", types.KindTimestamp: "timestamp without time zone", types.KindTimestampTZ: "timestamp with time zone",
	types.KindArray: "ARRAY",
}

func standardName(t types.Type) string {
	if t.Kind == types.KindText && t.Length > 0 {
		return "character varying"
	}
	return cmp.Or(longNames[t.Kind], t.Kind.String())
}

var precisionBits = map[types.Kind]int{types.KindInt16: 16, types.KindInt32: 32, types.KindInt64: 64, types.KindFloat32: 24, types.KindFloat64: 53}

func describeColumns(r *Rows) {
	for _, def := range WithViews(r.all, r.catalog) {
		for i, column := range def.Declared() {
			t := column.ValueType()
			var precision, radix, scale, timeDigits any
			switch {
			case t.Kind == types.KindDecimal:
				precision, radix, scale = int(t.Precision), 10, int(t.Scale)
			case t.IsNumber():
				precision, radix, scale = precisionBits[t.Kind], 2, ValueIf(t.IsInteger(), 0)
			case t == types.Date:
				timeDigits = 0
			case t.IsTimestamp() || t == types.Time || t == types.Interval:
				timeDigits = max(int(t.Precision), 6)
			}
			r.Add(statement.Catalog, def.Schema, def.Name, column.Name, i+1, OrNull(column.DefaultSql), yesOrNo(!column.NotNull), standardName(t),
				ValueIf(t.Length > 0 && !t.IsArray(), int(t.Length)), precision, radix, scale, timeDigits,
				statement.CatalogSchema, pgtypes.Of(t).Name, yesOrNo(column.AlwaysGenerated), "NEVER")
		}
	}
}

func describeView(r *Rows, view *catalogpb.Object) {
	r.Add(statement.Catalog, view.Schema, view.Name, view.GetView().Sql, "NO")
}

func describeSequence(r *Rows, object *catalogpb.Object) {
	s, spell := object.GetSequence(), func(number int64) string { return strconv.FormatInt(number, 10) }
	r.Add(statement.Catalog, object.Schema, object.Name, s.Type.Value().String(), spell(s.Start), spell(s.Min), spell(s.Max), spell(s.Increment), yesOrNo(s.Cycle))
}

func describeRoutine(r *Rows, object *catalogpb.Object) {
	f, result := object.GetFunction(), "record"
	if len(f.Results) == 1 {
		result = standardName(f.Results[0].ValueType())
	}
	r.Add(statement.Catalog, object.Schema, object.Name, "FUNCTION", result, "SQL", f.Sql)
}

func keysOf(def *catalogpb.Table) []*catalogpb.Index {
	return slices.DeleteFunc(slices.Clone(def.Indexes), func(index *catalogpb.Index) bool { return !index.Unique })
}

func describeConstraints(r *Rows) {
	for _, def := range r.all {
		add := func(name, kind string) {
			r.Add(statement.Catalog, def.Schema, name, statement.Catalog, def.Schema, def.Name, kind)
		}
		for _, key := range keysOf(def) {
			add(key.Name, map[bool]string{true: "PRIMARY KEY", false: "UNIQUE"}[key.Primary])
		}
		for _, check := range def.Checks {
			add(check.Name, "CHECK")
		}
	}
}

func describeKeyColumns(r *Rows) {
	for _, def := range r.all {
		for _, key := range keysOf(def) {
			for i, id := range key.Columns {
				r.Add(statement.Catalog, def.Schema, key.Name, statement.Catalog, def.Schema, def.Name, def.Column(id).Name, i+1)
			}
		}
	}
}

func describeChecks(r *Rows) {
	for _, def := range r.all {
		for _, check := range def.Checks {
			r.Add(statement.Catalog, def.Schema, check.Name, check.Sql)
		}
	}
}
