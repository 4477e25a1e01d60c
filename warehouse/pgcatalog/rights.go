package pgcatalog

import (
	"cmp"
	"slices"
	"strings"

	"freshet/exec/function"
	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/planner/lookup"
	"freshet/planner/statement"
)

// privilegeLetters is in the order in which PostgreSQL writes an aclitem.
var privilegeLetters = []struct {
	privilege access.Privilege
	letter    string
}{
	{access.Insert, "a"}, {access.Select, "r"}, {access.Update, "w"}, {access.Delete, "d"}, {access.Truncate, "D"},
	{access.Usage, "U"}, {access.Create, "C"}, {access.Maintain, "m"},
}

// spellGrants writes the grants that an actor may know of as grantee=privileges/grantor.
func spellGrants(actor *access.Actor, on access.Securable) (items []string) {
	if len(on.GetAcl().GetGrants()) == 0 {
		return nil
	}
	owner := on.GetAcl().GetOwner()
	for _, grant := range actor.KnownGrants(on) {
		item := choose(grant.Grantee == "", "", lookup.Spell("", grant.Grantee)) + "="
		for _, p := range privilegeLetters {
			if access.Privilege(grant.Privileges)&p.privilege != 0 {
				item += p.letter + choose(access.Privilege(grant.Grantable)&p.privilege != 0 && grant.Grantee != owner, "*", "")
			}
		}
		items = append(items, item+"/"+lookup.Spell("", cmp.Or(grant.Grantor, owner, statement.Catalog)))
	}
	return items
}

// privilegeNames lists what may be asked of each class.
var privilegeNames = map[function.Class][]string{
	function.Relations: {"SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "MAINTAIN", "USAGE", "REFERENCES", "TRIGGER"},
	function.Schemas:   {"USAGE", "CREATE"},
	function.Routines:  {"EXECUTE"},
	function.Types:     {"USAGE"},
	function.Databases: {"CONNECT", "CREATE", "TEMP", "TEMPORARY"},
	function.Roles:     {"USAGE", "MEMBER", "SET"},
}

// Holds implements function.Catalog. Only an admin has other users among its roles, and so can ask about them.
func (v *View) Holds(user int64, class function.Class, oid int64, privileges string) (held, ok bool, err error) {
	name := v.user
	if user != noOID {
		at := slices.IndexFunc(v.roles, func(r *role) bool { return r.oid == user })
		if at < 0 {
			return false, false, nil
		}
		name = choose(user == serverOID, "", v.roles[at].name)
	}
	if _, exists := v.Name(class, oid); !exists {
		return false, false, nil
	}
	actor := access.NewActor(v.catalog, name)
	for written := range strings.SplitSeq(strings.ToUpper(privileges), ",") {
		privilege, toPassOn := strings.CutSuffix(strings.TrimSpace(written), choose(class == function.Roles, " WITH ADMIN OPTION", " WITH GRANT OPTION"))
		if !slices.Contains(privilegeNames[class], privilege) {
			return false, false, sqlerr.New(sqlerr.InvalidParameterValue, "there is no privilege %q here", privilege).
				WithHint("the privileges are %s", strings.Join(privilegeNames[class], ", "))
		}
		held = held || v.holds(actor, class, oid, privilege, toPassOn)
	}
	return held, true, nil
}

func (v *View) holds(actor *access.Actor, class function.Class, oid int64, name string, toPassOn bool) bool {
	var on access.Securable
	switch class {
	case function.Relations:
		on = withOID[relation](v, oid).record
	case function.Schemas:
		on = withOID[schema](v, oid).record
	case function.Roles:
		return actor.IsAdmin() || !toPassOn && oid != serverOID && v.owners[oid] == actor.Name()
	default:
		// Anyone may connect, use a type and call a function.
		return !strings.HasPrefix(name, "TEMP") && (actor.IsAdmin() || !toPassOn && name != "CREATE")
	}
	// What cannot be granted here is the owner's alone.
	privilege := access.PrivilegeNamed(name)
	if privilege == 0 {
		return actor.Owns(on)
	}
	return actor.Has(privilege, on) && (!toPassOn || actor.Grantable(on)&privilege != 0)
}
