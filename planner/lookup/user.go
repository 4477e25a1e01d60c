package lookup

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/planner/parse"
	"freshet/proto/catalogpb"
)

// User finds a user by its exact name, or as CURRENT_USER and its kin.
func (r Resolver) User(spec *pg.RoleSpec) (*catalogpb.Object, error) {
	name := spec.Rolename
	switch spec.Roletype {
	case pg.RoleSpecType_ROLESPEC_CSTRING:
	case pg.RoleSpecType_ROLESPEC_PUBLIC:
		name = "public"
	default:
		name = r.Actor.Name()
	}
	if user := access.User(r.Catalog, name); user != nil {
		return user, nil
	}
	return nil, parse.ErrorAt(spec.Location, sqlerr.New(sqlerr.UndefinedObject, "user %q does not exist", name))
}

// Record is the relation's table or object.
func (r Relation) Record() access.Securable {
	if r.Table != nil {
		return r.Table
	}
	return r.Object
}
