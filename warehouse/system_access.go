package warehouse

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
var accessTables = []*systemTable{
	newSystemTable(SystemSchema, "users", describeUsers, textFields("user_name"), typed(types.Bool, "superuser", "login", "has_password"), textFields("settings")),
	newSystemTable(SystemSchema, "tokens", describeTokens, textFields("token_name", "user_name"), typed(types.TimestampTZ, "created")),
	informationTable("table_privileges", describePrivileges, textFields("grantor", "grantee"), nameFields("table"), textFields("privilege_type", "is_grantable")),
}

func describeUsers(d *describer) error {
	for _, object := range d.catalog.Objects() {
		if user := object.GetUser(); user != nil {
			var settings []string
			for _, name := range slices.Sorted(maps.Keys(user.Settings)) {
				settings = append(settings, name+"="+user.Settings[name])
			}
			d.add(object.Name, user.Admin, user.MayLogIn, user.Verifier != "", orNull(strings.Join(settings, "; ")))
		}
	}
	return nil
}

func describeTokens(d *describer) error {
	for _, object := range d.catalog.Objects() {
		if token := object.GetToken(); token != nil {
			d.add(object.Name, token.User, time.UnixMicro(token.CreatedMicros))
		}
	}
	return nil
}

// describePrivileges lists an owner's rights as a grant to itself, as PostgreSQL does.
func describePrivileges(d *describer) {
	for _, def := range withViews(d.all, d.catalog) {
		if statement.IsUnstored(def.Schema) {
			continue
		}
		for _, grant := range d.actor.KnownGrants(def) {
			for _, name := range access.Privilege(grant.Privileges).Names() {
				d.add(orNull(cmp.Or(grant.Grantor, def.Acl.GetOwner())), cmp.Or(grant.Grantee, "PUBLIC"), CatalogName, def.Schema, def.Name,
					name, yesOrNo(access.Privilege(grant.Grantable)&access.PrivilegeNamed(name) != 0))
			}
		}
	}
}
