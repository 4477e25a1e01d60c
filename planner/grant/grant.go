// Package grant plans the statements about users, tokens, rights and owners. Each is a change of
// the catalog's records, and asks its actor for the rights that it needs.
package grant

import (
	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/planner/lookup"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// SettingReader reads and checks the SET or RESET of ALTER USER.
type SettingReader func(*pg.VariableSetStmt) (*statement.Set, error)

// planning is the work on one statement.
type planning struct {
	lookup.Resolver
	out statement.Define
}

// Statement returns nil and no error for a statement that is not one of this package's.
func Statement(source *parse.Statement, resolver lookup.Resolver, readSetting SettingReader) (statement.Statement, error) {
	p, onToken := &planning{Resolver: resolver}, source.IsAbout("token")
	var err error
	switch n := source.Node.GetNode().(type) {
	case *pg.Node_CreateRoleStmt:
		if onToken {
			err = p.createToken(n.CreateRoleStmt)
		} else {
			err = p.createUser(n.CreateRoleStmt)
		}
	case *pg.Node_DropRoleStmt:
		if onToken {
			err = p.dropTokens(n.DropRoleStmt)
		} else {
			err = p.dropUsers(n.DropRoleStmt)
		}
	case *pg.Node_AlterRoleStmt:
		err = p.alterUser(n.AlterRoleStmt)
	case *pg.Node_AlterRoleSetStmt:
		err = p.setForUser(n.AlterRoleSetStmt, readSetting)
	case *pg.Node_GrantStmt:
		err = p.grant(n.GrantStmt)
	case *pg.Node_GrantRoleStmt:
		err = sqlerr.Unsupported("membership of a role").WithHint("grant privileges ON a table or a schema")
	case *pg.Node_ReassignOwnedStmt:
		err = p.reassign(n.ReassignOwnedStmt)
	case *pg.Node_AlterOwnerStmt:
		err = p.changeSchemaOwner(n.AlterOwnerStmt)
	case *pg.Node_AlterTableStmt:
		if len(n.AlterTableStmt.Cmds) != 1 || n.AlterTableStmt.Cmds[0].GetAlterTableCmd().GetSubtype() != pg.AlterTableType_AT_ChangeOwner {
			return nil, nil
		}
		err = p.changeRelationOwner(n.AlterTableStmt)
	default:
		return nil, nil
	}
	switch {
	case err != nil:
		return nil, err
	case len(p.out.Alter)+len(p.out.PutObjects)+len(p.out.DropObjects) == 0:
		return &statement.Nothing{}, nil
	}
	return &p.out, nil
}

// setACL stages new rights on a table or an object, which a statement may do once for each.
func (p *planning) setACL(on access.Securable, acl *catalogpb.Acl) {
	if proto.Equal(acl, on.GetAcl()) {
		return
	}
	switch old := on.(type) {
	case *catalogpb.Table:
		table := proto.CloneOf(old)
		table.Acl, p.out.Alter = acl, append(p.out.Alter, &statement.Alteration{Old: old, New: table})
	case *catalogpb.Object:
		p.revise(old).Acl = acl
	}
}

// revise returns the copy that will take an object's place.
func (p *planning) revise(old *catalogpb.Object) *catalogpb.Object {
	object := proto.CloneOf(old)
	p.out.PutObjects = append(p.out.PutObjects, object)
	return object
}

// securables lists all that is stored and can have rights.
func (p *planning) securables() (all []access.Securable) {
	for _, table := range p.Catalog.Tables() {
		if !statement.IsUnstored(table.Schema) {
			all = append(all, table)
		}
	}
	for _, object := range p.Catalog.Objects() {
		if object.Schema != "" {
			all = append(all, object)
		}
	}
	return all
}

func (p *planning) schema(name *pg.Node) (*catalogpb.Object, error) {
	found, err := p.Searched(&pg.RangeVar{Schemaname: name.GetString_().GetSval(), Location: parse.NoLocation})
	if err != nil {
		return nil, err
	}
	return access.Schema(p.Catalog, found[0]), checkStored(found[0])
}

func (p *planning) relation(name *pg.RangeVar, kinds ...string) (access.Securable, error) {
	found, err := p.Relation(name, kinds...)
	if err != nil {
		return nil, err
	}
	return found.Record(), checkStored(found.Record().GetSchema())
}

func checkStored(schema string) error {
	if statement.IsUnstored(schema) {
		return sqlerr.Unsupported("changing the rights on %s", schema).WithHint("its tables show each user what that user may see")
	}
	return nil
}
