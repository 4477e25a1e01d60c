package pgcatalog

import (
	"slices"

	"freshet/proto/catalogpb"
)

// routine is a SQL function, or else the name under which PostgreSQL reads or writes a type.
// Drivers tell arrays from other types by those names.
type routine struct {
	owned
	schema   *schema
	function *catalogpb.Function
}

const (
	internalLanguage, sqlLanguage int64 = 12, 14
	firstTypeRoutineOID                 = 8000
)

// typeRoutines lack their schema, which belongs to a model.
var typeRoutines, typeRoutineOIDs = func() (routines []routine, oids map[string]int64) {
	oids = map[string]int64{}
	for _, t := range valueTypes {
		for _, job := range []string{"in", "out", "recv", "send"} {
			if name, oid := t.routinePrefix()+job, int64(firstTypeRoutineOID+len(routines)); oids[name] == noOID {
				routines, oids[name] = append(routines, routine{owned: owned{oid: oid, owner: serverOID, name: name}}), oid
			}
		}
	}
	return routines, oids
}()

func (t *valueType) routinePrefix() string {
	switch {
	case t.isArray():
		return "array_"
	case slices.Contains([]string{"D", "T", pseudoCategory}, t.category), slices.Contains([]string{"numeric", "uuid", "json", "jsonb"}, t.name):
		return t.name + "_"
	}
	return t.name
}

func typeRoutine(name, job string) []column {
	return field(name, func(t *valueType) regproc { return regproc(typeRoutineOIDs[t.routinePrefix()+job]) })
}

var routineTables = []*table{
	newTable("pg_proc", 1255, func(v *View) []*routine { return v.routines },
		field("oid", func(r *routine) int64 { return r.oid }),
		field("proname", func(r *routine) string { return r.name }),
		field("pronamespace", func(r *routine) int64 { return r.schema.oid }),
		field("proowner", func(r *routine) int64 { return r.owner }),
		field("prolang", func(r *routine) int64 { return choose(r.function == nil, internalLanguage, sqlLanguage) }),
		field("proisstrict", func(r *routine) bool { return r.function.GetStrict() }),
		field("proretset", func(r *routine) bool { return r.function.GetReturnsSet() }),
		field("pronargs", func(r *routine) int16 { return int16(len(r.function.GetParameters())) }),
		field("pronargdefaults", func(r *routine) int16 {
			return int16(len(where(r.function.GetParameters(), func(p *catalogpb.Column) bool { return p.DefaultSql != "" })))
		}),
		field("prorettype", (*routine).resultType),
		field("proargtypes", func(r *routine) oidvector { return typesOf(r.function.GetParameters()) }),
		computed("proallargtypes", func(_ *View, r *routine) ([]int64, bool) { return typesOf(r.arguments()), r.returnsTable() }),
		computed("proargmodes", func(_ *View, r *routine) ([]string, bool) {
			return append(slices.Repeat([]string{"i"}, len(r.function.GetParameters())), slices.Repeat([]string{"t"}, len(r.function.GetResults()))...), r.returnsTable()
		}),
		computed("proargnames", func(_ *View, r *routine) (names []string, anyNamed bool) {
			for _, argument := range r.arguments() {
				names, anyNamed = append(names, argument.Name), anyNamed || argument.Name != ""
			}
			return names, anyNamed
		}),
		field("prosrc", func(r *routine) string { return choose(r.function == nil, r.name, r.function.GetSql()) }),
		always("f", "prokind"), always("v", "provolatile"), always("u", "proparallel"), always(false, "prosecdef", "proleakproof"), always(noOID, "provariadic"),
		null[float32]("procost", "prorows"), null[string]("probin", "proargdefaults", "prosqlbody"), null[[]string]("proconfig", "proacl")),

	newTable("pg_language", 2612, fixedRows(internalLanguage, sqlLanguage),
		field("oid", func(oid int64) int64 { return oid }),
		field("lanname", func(oid int64) string { return choose(oid == sqlLanguage, "sql", "internal") }),
		field("lanpltrusted", func(oid int64) bool { return oid == sqlLanguage }),
		always[int64](serverOID, "lanowner"), always(false, "lanispl"), null[[]string]("lanacl")),
}

func (r *routine) returnsTable() bool {
	return slices.ContainsFunc(r.function.GetResults(), func(result *catalogpb.Column) bool { return result.Name != "" })
}

// arguments lists the parameters, and then the columns of RETURNS TABLE.
func (r *routine) arguments() []*catalogpb.Column {
	return slices.Concat(r.function.GetParameters(), choose(r.returnsTable(), r.function.GetResults(), nil))
}

func (r *routine) resultType() int64 {
	if results := typesOf(r.function.GetResults()); len(results) == 1 {
		return results[0]
	}
	return recordOID
}

func typesOf(columns []*catalogpb.Column) (oids []int64) {
	for _, column := range columns {
		oids = append(oids, typeOf(column.ValueType()).oid)
	}
	return oids
}
