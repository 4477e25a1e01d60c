package grant

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/planner/parse"
	"freshet/proto/catalogpb"
)

// grant plans GRANT and REVOKE.
func (p *planning) grant(node *pg.GrantStmt) error {
	if node.Grantor != nil {
		return sqlerr.Unsupported("GRANTED BY")
	}
	targets, err := p.targets(node)
	if err != nil {
		return err
	}
	grantees := make([]string, len(node.Grantees))
	for i, grantee := range node.Grantees {
		if spec := grantee.GetRoleSpec(); spec.Roletype != pg.RoleSpecType_ROLESPEC_PUBLIC {
			user, err := p.User(spec)
			if err != nil {
				return err
			}
			grantees[i] = user.Name
		}
	}
	for _, on := range targets {
		privileges, err := p.privileges(node.Privileges, on)
		if err != nil {
			return err
		}
		changes := make([]access.Change, len(grantees))
		for i, grantee := range grantees {
			changes[i] = access.Change{
				Grantee: grantee, Privileges: privileges, Revoke: !node.IsGrant,
				GrantOption: node.GrantOption, Cascade: node.Behavior == pg.DropBehavior_DROP_CASCADE,
			}
		}
		acl, err := p.Actor.Apply(on, changes)
		if err != nil {
			return err
		}
		p.setACL(on, acl)
	}
	return nil
}

// privileges reads a list, of which ALL is the empty one and means all that the actor can give.
func (p *planning) privileges(list []*pg.Node, on access.Securable) (set access.Privilege, err error) {
	for _, item := range list {
		named := item.GetAccessPriv()
		privilege := access.PrivilegeNamed(named.PrivName)
		switch {
		case len(named.Cols) > 0:
			return 0, sqlerr.Unsupported("a privilege on columns").WithHint("grant it on a view of them")
		case privilege&access.All(on) == 0:
			return 0, sqlerr.New(sqlerr.InvalidGrant, "%s is not a privilege on %s", strings.ToUpper(named.PrivName), access.Label(on)).
				WithHint("those are %s", strings.Join(access.All(on).Names(), ", "))
		}
		set |= privilege
	}
	if set == 0 {
		set = p.Actor.Grantable(on)
	}
	if set == 0 {
		set = access.All(on)
	}
	return set, nil
}

// targets finds what a GRANT names, each once.
func (p *planning) targets(node *pg.GrantStmt) (targets []access.Securable, err error) {
	for _, name := range node.Objects {
		found, err := p.target(node, name)
		if err != nil {
			return nil, err
		}
		for _, on := range found {
			if err := p.Actor.Require(access.Any, on); err != nil {
				return nil, parse.ErrorAt(parse.Location(name), err)
			}
			if !slices.Contains(targets, on) {
				targets = append(targets, on)
			}
		}
	}
	return targets, nil
}

func (p *planning) target(node *pg.GrantStmt, name *pg.Node) ([]access.Securable, error) {
	kinds := []string{"table", "view", "foreign table", "sequence"}
	switch node.Objtype {
	case pg.ObjectType_OBJECT_TABLE:
	case pg.ObjectType_OBJECT_SEQUENCE:
		kinds = []string{"sequence"}
	case pg.ObjectType_OBJECT_SCHEMA:
		schema, err := p.schema(name)
		return []access.Securable{schema}, err
	default:
		return nil, sqlerr.Unsupported("a privilege on a %s", strings.TrimPrefix(node.Objtype.String(), "OBJECT_")).
			WithHint("privileges are on tables, views, sequences and schemas")
	}
	if node.Targtype != pg.GrantTargetType_ACL_TARGET_ALL_IN_SCHEMA {
		on, err := p.relation(name.GetRangeVar(), kinds...)
		return []access.Securable{on}, err
	}
	schema, err := p.schema(name)
	return slices.DeleteFunc(p.securables(), func(on access.Securable) bool {
		object, isObject := on.(*catalogpb.Object)
		wanted := !isObject || object.HasRows()
		if node.Objtype == pg.ObjectType_OBJECT_SEQUENCE {
			wanted = object.GetSequence() != nil
		}
		return !wanted || on.GetSchema() != schema.GetSchema()
	}), err
}
