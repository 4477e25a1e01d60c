package system

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"freshet/internal/access"
	"freshet/internal/types"
	"freshet/planner/statement"
)

// accessTables describe users and rights. They hold no verifier, digest or key.
var accessTables = []Table{
	{Define(statement.SystemSchema, "users", Texts("user_name"), Typed(types.Bool, "superuser", "login", "has_password"), Texts("settings")), describeUsers},
	{Define(statement.SystemSchema, "tokens", Texts("token_name", "user_name"), Typed(types.TimestampTZ, "created")), describeTokens},
	informationTable("table_privileges", describePrivileges, Texts("grantor", "grantee"), nameFields("table"), Texts("privilege_type", "is_grantable")),
}

func describeUsers(r *Rows) {
	for _, object := range r.catalog.Objects() {
		if user := object.GetUser(); user != nil {
			var settings []string
			for _, name := range slices.Sorted(maps.Keys(user.Settings)) {
				settings = append(settings, name+"="+user.Settings[name])
			}
			r.Add(object.Name, user.Admin, user.MayLogIn, user.Verifier != "", OrNull(strings.Join(settings, "; ")))
		}
	}
}

func describeTokens(r *Rows) {
	for _, object := range r.catalog.Objects() {
		if token := object.GetToken(); token != nil {
			r.Add(object.Name, token.User, time.UnixMicro(token.CreatedMicros))
		}
	}
}

// describePrivileges lists an owner's rights as a grant to itself, as PostgreSQL does.
func describePrivileges(r *Rows) {
	for _, def := range WithViews(r.all, r.catalog) {
		if statement.IsUnstored(def.Schema) {
			continue
		}
		for _, grant := range r.actor.KnownGrants(def) {
			for _, name := range access.Privilege(grant.Privileges).Names() {
				r.Add(OrNull(cmp.Or(grant.Grantor, def.Acl.GetOwner())), cmp.Or(grant.Grantee, "PUBLIC"), statement.Catalog, def.Schema, def.Name,
					name, yesOrNo(access.Privilege(grant.Grantable)&access.PrivilegeNamed(name) != 0))
			}
		}
	}
}
