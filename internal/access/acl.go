package access

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"freshet/internal/sqlerr"
	"freshet/proto/catalogpb"
)

// Change is a GRANT or a REVOKE, for one grantee.
type Change struct {
	// Grantee is empty for PUBLIC.
	Grantee    string
	Privileges Privilege
	Revoke     bool
	// GrantOption gives the right to grant as well, or takes that alone.
	GrantOption bool
	// Cascade also revokes what was passed on.
	Cascade bool
}

func draftOf(acl *catalogpb.Acl) *catalogpb.Acl {
	if acl == nil {
		return new(catalogpb.Acl)
	}
	return proto.CloneOf(acl)
}

// Apply returns the rights on something after the actor has made some changes.
func (a *Actor) Apply(on Securable, changes []Change) (*catalogpb.Acl, error) {
	acl, grantor := draftOf(on.GetAcl()), ""
	if !a.Owns(on) {
		grantor = a.name
	}
	for _, change := range changes {
		switch {
		case grantor != "" && change.Privileges&^grantOptions(acl)[grantor] != 0:
			return nil, sqlerr.New(sqlerr.PermissionDenied, "permission denied for %s: user %q neither owns it nor has the grant option", Label(on), grantor)
		case change.Revoke && change.Grantee != "" && change.Grantee == acl.Owner:
			return nil, sqlerr.Unsupported("REVOKE from an owner").WithHint("give %s another owner", Label(on))
		case change.Revoke:
			revoke(acl, grantor, change)
			if dropAbandoned(acl) && !change.Cascade {
				return nil, sqlerr.New(sqlerr.DependentObjects, "user %q has passed on rights on %s", change.Grantee, Label(on)).WithHint("add CASCADE to revoke those too")
			}
		case change.GrantOption && change.Grantee == "":
			return nil, sqlerr.New(sqlerr.InvalidGrant, "the grant option cannot be given to PUBLIC")
		default:
			grant(acl, grantor, change)
		}
	}
	return acl, nil
}

// Grantable returns the privileges on something that the actor may give to others.
func (a *Actor) Grantable(on Securable) Privilege {
	if a.Owns(on) {
		return All(on)
	}
	return grantOptions(on.GetAcl())[a.name]
}

func grant(acl *catalogpb.Acl, grantor string, change Change) {
	at := slices.IndexFunc(acl.Grants, func(g *catalogpb.Grant) bool { return g.Grantee == change.Grantee && g.Grantor == grantor })
	if at < 0 {
		at, acl.Grants = len(acl.Grants), append(acl.Grants, &catalogpb.Grant{Grantee: change.Grantee, Grantor: grantor})
	}
	if acl.Grants[at].Privileges |= uint32(change.Privileges); change.GrantOption {
		acl.Grants[at].Grantable |= uint32(change.Privileges)
	}
}

// revoke lets an owner take back a right whoever gave it, so that its REVOKE always has its effect.
func revoke(acl *catalogpb.Acl, grantor string, change Change) {
	for _, g := range acl.Grants {
		if g.Grantee == change.Grantee && (grantor == "" || g.Grantor == grantor) {
			if g.Grantable &^= uint32(change.Privileges); !change.GrantOption {
				g.Privileges &^= uint32(change.Privileges)
			}
		}
	}
}

// grantOptions returns what each user may pass on, by a chain of grants from the owner.
func grantOptions(acl *catalogpb.Acl) map[string]Privilege {
	options := map[string]Privilege{"": Any}
	for grown := true; grown; {
		grown = false
		for _, g := range acl.GetGrants() {
			if added := Privilege(g.Grantable) & options[g.Grantor] &^ options[g.Grantee]; added != 0 {
				options[g.Grantee], grown = options[g.Grantee]|added, true
			}
		}
	}
	return options
}

// dropAbandoned takes away the rights whose grantors may no longer give them, and reports whether there were any.
func dropAbandoned(acl *catalogpb.Acl) (found bool) {
	options := grantOptions(acl)
	for _, g := range acl.Grants {
		backed := uint32(options[g.Grantor])
		found = found || g.Privileges&^backed != 0
		g.Privileges, g.Grantable = g.Privileges&backed, g.Grantable&backed
	}
	acl.Grants = slices.DeleteFunc(acl.Grants, func(g *catalogpb.Grant) bool { return g.Privileges == 0 })
	return found
}

// Without returns rights less all that a user holds or has passed on.
func Without(acl *catalogpb.Acl, user string) *catalogpb.Acl {
	if acl == nil {
		return nil
	}
	acl = draftOf(acl)
	revoke(acl, "", Change{Grantee: user, Privileges: Any})
	dropAbandoned(acl)
	return acl
}

// OwnedBy returns rights under a new owner, who takes over the grants that the old one made.
func OwnedBy(acl *catalogpb.Acl, owner string) *catalogpb.Acl {
	if owner == acl.GetOwner() {
		return acl
	}
	acl = draftOf(acl)
	acl.Owner = owner
	return acl
}
