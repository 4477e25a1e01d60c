package access

import (
	"slices"

	"freshet/proto/catalogpb"
)

// KnownGrants lists the grants on something that the actor may know of: all of them if it is the
// owner, and otherwise its own and PUBLIC's. An owner's rights come first, as a grant to itself.
func (a *Actor) KnownGrants(on Securable) []*catalogpb.Grant {
	var grants []*catalogpb.Grant
	if owner, all := on.GetAcl().GetOwner(), uint32(All(on)); owner != "" {
		grants = append(grants, &catalogpb.Grant{Grantee: owner, Privileges: all, Grantable: all})
	}
	return slices.DeleteFunc(append(grants, on.GetAcl().GetGrants()...), func(grant *catalogpb.Grant) bool {
		return !a.Owns(on) && grant.Grantee != "" && grant.Grantee != a.name && grant.Grantor != a.name
	})
}
