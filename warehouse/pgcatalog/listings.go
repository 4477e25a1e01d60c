package pgcatalog

// listings are PostgreSQL's views for people, which give names where its tables give OIDs.
var listings = []*table{
	newTable("pg_tables", noOID, relationsOf(tableKind), schemaName, relationName("tablename"), ownerName("tableowner"), null[string]("tablespace"),
		field("hasindexes", (*relation).hasIndexes), always(false, "hasrules", "hastriggers", "rowsecurity")),

	newTable("pg_views", noOID, relationsOf(viewKind), schemaName, relationName("viewname"), ownerName("viewowner"), queryText),

	newTable("pg_matviews", noOID, relationsOf(materializedKind), schemaName, relationName("matviewname"), ownerName("matviewowner"), null[string]("tablespace"),
		field("hasindexes", (*relation).hasIndexes), always(true, "ispopulated"), queryText),

	newTable("pg_indexes", noOID, relationsOf(indexKind), schemaName, field("tablename", func(r *relation) string { return r.table.name }),
		relationName("indexname"), null[string]("tablespace"),
		computed("indexdef", func(v *View, r *relation) (string, bool) { return v.defineIndex(r, false), true })),

	newTable("pg_sequences", noOID, relationsOf(sequenceKind), schemaName, relationName("sequencename"), ownerName("sequenceowner"),
		field("data_type", func(r *relation) string { return typeOf(r.sequence.Type.Value()).spell(-1) }),
		sequenceRule("start_value", "increment_by", "max_value", "min_value", "cache_size", "cycle")),

	newTable("pg_stat_user_tables", noOID, func(v *View) []*relation { return where(v.relations, (*relation).isStored) },
		relationOID("relid"), schemaName, relationName("relname"),
		computed("n_live_tup", func(v *View, r *relation) (int64, bool) { return v.estimateRows(r), true })),
}

var (
	schemaName = field("schemaname", func(r *relation) string { return r.schema.name })
	queryText  = computed("definition", func(_ *View, r *relation) (string, bool) { return r.defineView() })
)

func ownerName(name string) []column {
	return computed(name, func(v *View, r *relation) (string, bool) { return v.Owner(r.owner) })
}
