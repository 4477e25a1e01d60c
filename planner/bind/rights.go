package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/access"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/logical"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

var actionPrivileges = map[statement.Action]access.Privilege{statement.Insert: access.Insert, statement.Update: access.Update, statement.Delete: access.Delete}

// require reports whether all is well so far, the actor's right included.
func (b *Binder) require(anyOf access.Privilege, on access.Securable, location int32) bool {
	return b.err == nil && b.ok(location, b.Actor.Require(anyOf, on))
}

// requireIfRead asks for SELECT on a table that is written, if some parts of the statement may read its columns.
func (b *Binder) requireIfRead(table *catalogpb.Table, columns scope, location int32, parts ...*pg.Node) {
	used := mentionsIn(slices.DeleteFunc(parts, func(part *pg.Node) bool { return part == nil })...)
	// A table's own name stands for its whole row.
	if slices.ContainsFunc(columns, func(e entry) bool { return used.has(e.table, e.name) || used.has("", e.table) }) {
		b.require(access.Select, table, location)
	}
}

// actorWithin returns the actor for the text of a view, which has its owner's rights, or of a
// function, which has those of whoever runs the statement.
func (b *Binder) actorWithin(object *catalogpb.Object) *access.Actor {
	if object.GetFunction() != nil {
		return b.Actor.Invoker()
	}
	return b.Actor.AsOwnerOf(object)
}

// currentUser is a constant, since a plan is made for one user. On a server with none it is
// the name under which pg_catalog shows the admins, so that tools can ask about its rights.
func (b *Binder) currentUser(location int32) *logical.Expr {
	b.Effects.NamesUser = true
	if b.Actor == nil || b.instants != nil {
		return b.refuse(location, "CURRENT_USER in a default or a check")
	}
	return logical.Constant(vector.OfStrings(types.Text, cmp.Or(b.Actor.Invoker().Name(), statement.Catalog)))
}

var sequencePrivileges = map[string]access.Privilege{"nextval": access.Usage | access.Update, "currval": access.Usage | access.Select, "setval": access.Update}
