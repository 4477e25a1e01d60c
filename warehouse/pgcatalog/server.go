package pgcatalog

import (
	"maps"
	"slices"
	"time"

	"freshet/exec/function"
	"freshet/planner/statement"
)

const (
	tablespaceOID int64 = 1663
	icebergOID    int64 = 10001
	// hiddenPassword is what PostgreSQL too shows, whether there is a password or not.
	hiddenPassword = "********"
)

// serverTables describe the database, its users and its settings.
var serverTables = []*table{
	// The locale has both of its names, since psql asks for the one that it was released with.
	oneRow("pg_database", 1262, always[int64](function.DatabaseOID, "oid"), always(statement.Catalog, "datname"), always[int64](serverOID, "datdba"),
		always[int32](function.Encoding, "encoding"), always("b", "datlocprovider"), always(false, "datistemplate", "dathasloginevt"), always(true, "datallowconn"),
		always(int32(-1), "datconnlimit"), always(tablespaceOID, "dattablespace"), always("C", "datcollate", "datctype"), always("C.UTF-8", "datlocale"),
		null[string]("daticulocale", "daticurules", "datcollversion"), null[[]string]("datacl")),

	oneRow("pg_tablespace", 1213, always(tablespaceOID, "oid"), always("pg_default", "spcname"), always[int64](serverOID, "spcowner"), null[[]string]("spcacl", "spcoptions")),

	oneRow("pg_foreign_server", 1417, always(icebergOID, "oid"), always("iceberg", "srvname"), always[int64](serverOID, "srvowner"), always(icebergOID, "srvfdw"),
		null[string]("srvtype", "srvversion"), null[[]string]("srvacl", "srvoptions")),

	oneRow("pg_foreign_data_wrapper", 2328, always(icebergOID, "oid"), always("iceberg", "fdwname"), always[int64](serverOID, "fdwowner"),
		always(noOID, "fdwhandler", "fdwvalidator"), null[[]string]("fdwacl", "fdwoptions")),

	newTable("pg_roles", noOID, func(v *View) []*role { return v.roles },
		field("rolname", (*role).spelling), field("rolsuper", (*role).isAdmin), always(true, "rolinherit"), field("rolcreaterole", (*role).isAdmin),
		always(false, "rolcreatedb"), field("rolcanlogin", (*role).mayLogIn), always(false, "rolreplication"), always(int32(-1), "rolconnlimit"),
		always(hiddenPassword, "rolpassword"), null[time.Time]("rolvaliduntil"), always(false, "rolbypassrls"), field("rolconfig", (*role).settings),
		field("oid", (*role).number)),

	newTable("pg_user", noOID, func(v *View) []*role { return where(v.roles, (*role).mayLogIn) },
		field("usename", (*role).spelling), field("usesysid", (*role).number), always(false, "usecreatedb"), field("usesuper", (*role).isAdmin),
		always(false, "userepl", "usebypassrls"), always(hiddenPassword, "passwd"), null[time.Time]("valuntil"), field("useconfig", (*role).settings)),

	newTable("pg_settings", noOID, func(v *View) []setting { return listSettings(v.session.Settings()) },
		field("name", func(s setting) string { return s.name }),
		field("setting", func(s setting) string { return s.value }),
		null[string]("unit", "category", "short_desc")),
}

func oneRow(name string, oid int64, columns ...[]column) *table {
	return newTable(name, oid, fixedRows(struct{}{}), columns...)
}

func (r *role) number() int64    { return r.oid }
func (r *role) spelling() string { return r.name }
func (r *role) isAdmin() bool    { return r.user.Admin }
func (r *role) mayLogIn() bool   { return r.user.MayLogIn }

func (r *role) settings() (spelt []string) {
	for _, s := range listSettings(r.user.Settings) {
		spelt = append(spelt, s.name+"="+s.value)
	}
	return spelt
}

type setting struct{ name, value string }

func listSettings(values map[string]string) (settings []setting) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		settings = append(settings, setting{name, values[name]})
	}
	return settings
}
