package grant

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/proto/catalogpb"
)

// giveTo is for admins, since a view that was given away would read with its new owner's rights.
func (p *planning) giveTo(owner *pg.RoleSpec, things ...access.Securable) error {
	if err := p.Actor.RequireAdmin("changing an owner"); err != nil {
		return err
	}
	user, err := p.User(owner)
	if err != nil {
		return err
	}
	for _, on := range things {
		p.setACL(on, access.OwnedBy(on.GetAcl(), user.Name))
	}
	return nil
}

// changeRelationOwner moves a table's own sequences with it.
func (p *planning) changeRelationOwner(node *pg.AlterTableStmt) error {
	on, err := p.relation(node.Relation, "table", "view", "foreign table", "sequence")
	if err != nil {
		if node.MissingOk && sqlerr.CodeOf(err) == sqlerr.UndefinedTable {
			return nil
		}
		return err
	}
	things := []access.Securable{on}
	table, _ := on.(*catalogpb.Table)
	for _, column := range table.GetColumns() {
		if sequence := p.Catalog.Object(column.OwnedSequence); sequence != nil {
			things = append(things, sequence)
		}
	}
	return p.giveTo(node.Cmds[0].GetAlterTableCmd().Newowner, things...)
}

func (p *planning) changeSchemaOwner(node *pg.AlterOwnerStmt) error {
	if node.ObjectType != pg.ObjectType_OBJECT_SCHEMA {
		return sqlerr.Unsupported("OWNER TO for anything but a table, a view, a sequence or a schema").WithHint("REASSIGN OWNED moves functions too")
	}
	schema, err := p.schema(node.Object)
	if err != nil {
		return err
	}
	return p.giveTo(node.Newowner, schema)
}

func (p *planning) reassign(node *pg.ReassignOwnedStmt) error {
	formerOwners := map[string]bool{}
	for _, spec := range node.Roles {
		user, err := p.User(spec.GetRoleSpec())
		if err != nil {
			return err
		}
		formerOwners[user.Name] = true
	}
	var things []access.Securable
	for _, on := range p.securables() {
		if formerOwners[on.GetAcl().GetOwner()] {
			things = append(things, on)
		}
	}
	return p.giveTo(node.Newrole, things...)
}
