package pgcatalog

// emptyTables would list things that Freshet does not have. Tools join them to the others.
var emptyTables = []*table{
	empty("pg_description", 2609, oids("objoid", "classoid"), null[int32]("objsubid"), texts("description")),
	empty("pg_shdescription", 2396, oids("objoid", "classoid"), texts("description")),
	empty("pg_inherits", 2611, oids("inhrelid", "inhparent"), null[int32]("inhseqno"), flags("inhdetachpending")),
	empty("pg_partitioned_table", 3350, oids("partrelid", "partdefid"), texts("partstrat", "partexprs"), null[int16]("partnatts"), null[int2vector]("partattrs")),
	empty("pg_enum", 3501, oids("oid", "enumtypid"), null[float32]("enumsortorder"), texts("enumlabel")),
	empty("pg_range", 3541, oids("rngtypid", "rngsubtype", "rngmultitypid", "rngcollation", "rngsubopc")),
	empty("pg_trigger", 2620, oids("oid", "tgrelid", "tgparentid", "tgfoid", "tgconstrrelid", "tgconstrindid", "tgconstraint"), texts("tgname", "tgenabled", "tgqual"),
		null[int16]("tgtype", "tgnargs"), flags("tgisinternal", "tgdeferrable", "tginitdeferred"), null[int2vector]("tgattr")),
	empty("pg_event_trigger", 3466, oids("oid", "evtowner", "evtfoid"), texts("evtname", "evtevent", "evtenabled"), null[[]string]("evttags")),
	empty("pg_rewrite", 2618, oids("oid", "ev_class"), texts("rulename", "ev_type", "ev_enabled", "ev_qual", "ev_action"), flags("is_instead")),
	empty("pg_policy", 3256, oids("oid", "polrelid"), texts("polname", "polcmd", "polqual", "polwithcheck"), flags("polpermissive"), null[[]int64]("polroles")),
	empty("pg_statistic_ext", 3381, oids("oid", "stxrelid", "stxnamespace", "stxowner"), texts("stxname", "stxexprs"), null[int2vector]("stxkeys"),
		null[int16]("stxstattarget"), null[[]string]("stxkind")),
	empty("pg_publication", 6104, oids("oid", "pubowner"), texts("pubname"), flags("puballtables", "pubinsert", "pubupdate", "pubdelete", "pubtruncate", "pubviaroot")),
	empty("pg_publication_rel", 6106, oids("oid", "prpubid", "prrelid"), texts("prqual"), null[int2vector]("prattrs")),
	empty("pg_publication_namespace", 6237, oids("oid", "pnpubid", "pnnspid")),
	empty("pg_auth_members", 1261, oids("oid", "roleid", "member", "grantor"), flags("admin_option", "inherit_option", "set_option")),
	empty("pg_default_acl", 826, oids("oid", "defaclrole", "defaclnamespace"), texts("defaclobjtype"), null[[]string]("defaclacl")),
	empty("pg_extension", 3079, oids("oid", "extowner", "extnamespace"), texts("extname", "extversion"), flags("extrelocatable")),
}

func empty(name string, oid int64, columns ...[]column) *table {
	return newTable(name, oid, fixedRows[struct{}](), columns...)
}

func oids(names ...string) []column  { return null[int64](names...) }
func texts(names ...string) []column { return null[string](names...) }
func flags(names ...string) []column { return null[bool](names...) }
