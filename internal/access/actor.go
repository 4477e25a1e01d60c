package access

import (
	"maps"
	"slices"
	"strings"

	"freshet/internal/sqlerr"
	"freshet/proto/catalogpb"
)

// Actor is a user, under one catalog, at work on one statement. A nil Actor is the server itself,
// which may do anything.
type Actor struct {
	catalog Catalog
	name    string
	admin   bool
	// invoker is the user who runs the statement: the actor itself, except within a view.
	invoker *Actor
	// needs is what Require has allowed, for all who act in the statement.
	needs map[Need]bool
	// sound is the stored results that have passed checkSources.
	sound map[*catalogpb.Table]bool
}

// Need is a right on which a statement rests.
type Need struct {
	user  string
	anyOf Privilege
	// on is nil for the right of an admin.
	on Securable
}

// NewActor takes a user's name, or "" for the client of a server that has no users.
func NewActor(catalog Catalog, name string) *Actor {
	a := &Actor{catalog: catalog, name: name, admin: name == "" || User(catalog, name).GetUser().GetAdmin(), needs: map[Need]bool{}}
	a.invoker, a.sound = a, map[*catalogpb.Table]bool{}
	return a
}

// Name is empty where there is no user.
func (a *Actor) Name() string {
	if a == nil {
		return ""
	}
	return a.name
}

// IsAdmin reports whether the actor may do anything.
func (a *Actor) IsAdmin() bool { return a == nil || a.admin }

// AsOwnerOf returns the actor with whose rights a view reads.
func (a *Actor) AsOwnerOf(view Securable) *Actor {
	if a == nil {
		return nil
	}
	owner := NewActor(a.catalog, view.GetAcl().GetOwner())
	owner.invoker, owner.needs, owner.sound = a.invoker, a.needs, a.sound
	return owner
}

// Invoker undoes AsOwnerOf.
func (a *Actor) Invoker() *Actor {
	if a == nil {
		return nil
	}
	return a.invoker
}

// Owns reports whether the actor has an owner's rights.
func (a *Actor) Owns(on Securable) bool { return a.IsAdmin() || on.GetAcl().GetOwner() == a.name }

func (a *Actor) held(on Securable) (held Privilege) {
	if a.Owns(on) {
		return Any
	}
	for _, grant := range on.GetAcl().GetGrants() {
		if grant.Grantee == a.name || grant.Grantee == "" {
			held |= Privilege(grant.Privileges)
		}
	}
	if kindOf(on) == catalogpb.FunctionKind {
		// A function's body has its caller's rights, so anyone may call it.
		held |= Usage
	}
	if a.Owns(Schema(a.catalog, on.GetSchema())) {
		held |= Drop
	}
	return held
}

// check looks at the schema first, as nothing in one can be used without USAGE on it.
func (a *Actor) check(anyOf Privilege, on Securable) error {
	switch {
	case a.IsAdmin():
		return nil
	case on == nil:
		return sqlerr.New(sqlerr.PermissionDenied, "permission denied: user %q is not an admin", a.name)
	case kindOf(on) != catalogpb.SchemaKind:
		if err := a.check(Usage, Schema(a.catalog, on.GetSchema())); err != nil {
			return err
		}
	}
	if a.held(on)&anyOf != 0 {
		if table, _ := on.(*catalogpb.Table); anyOf == Select && table.GetDerivation() != nil {
			return a.checkSources(table)
		}
		return nil
	}
	lack := "lacks " + strings.Join(anyOf.Names(), " or ")
	if anyOf == Any {
		lack = "has no right on it"
	} else if anyOf&(Own|Drop) != 0 {
		lack = "does not own it"
	}
	return sqlerr.New(sqlerr.PermissionDenied, "permission denied for %s: user %q %s", Label(on), a.name, lack)
}

// Has reports whether the actor holds one of some privileges.
func (a *Actor) Has(anyOf Privilege, on Securable) bool { return a.check(anyOf, on) == nil }

// Require fails unless the actor holds one of some privileges, and notes that the statement rests on it.
func (a *Actor) Require(anyOf Privilege, on Securable) error {
	if a == nil {
		return nil
	}
	a.needs[Need{a.name, anyOf, on}] = true
	return a.check(anyOf, on)
}

// RequireAdmin is Require for something that only an admin may do.
func (a *Actor) RequireAdmin(action string) error {
	if a.Require(Any, nil) != nil {
		return sqlerr.New(sqlerr.PermissionDenied, "permission denied for %s: user %q is not an admin", action, a.name)
	}
	return nil
}

// HasRequired reports whether the statement has asked for a particular right on a table.
func (a *Actor) HasRequired(table *catalogpb.Table) bool {
	return slices.ContainsFunc(a.Needs(), func(need Need) bool { return need.on == table && need.anyOf != Any })
}

// Needs lists the rights that the statement rests on.
func (a *Actor) Needs() []Need {
	if a == nil {
		return nil
	}
	return slices.Collect(maps.Keys(a.needs))
}

// Recheck fails if a later catalog has taken away a right. What has been dropped is judged as it
// last stood, so that the error which the user gets is about the drop.
func Recheck(catalog Catalog, needs []Need) error {
	for _, need := range needs {
		actor := NewActor(catalog, need.user)
		switch old := need.on.(type) {
		case *catalogpb.Table:
			if now := actor.table(old.Id); now != nil {
				need.on = now
			}
		case *catalogpb.Object:
			if now := catalog.Object(old.Key()); now != nil {
				need.on = now
			}
		}
		if err := actor.check(need.anyOf, need.on); err != nil {
			return err
		}
	}
	return nil
}
