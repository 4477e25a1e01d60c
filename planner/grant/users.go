package grant

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/planner/parse"
	"freshet/proto/catalogpb"
)

// longestUserName is PostgreSQL's limit, to which its clients cut a name.
const longestUserName = 63

func (p *planning) createUser(node *pg.CreateRoleStmt) error {
	switch name := node.Role; {
	case access.User(p.Catalog, name) != nil:
		return sqlerr.New(sqlerr.DuplicateObject, "user %q already exists", name)
	case len(name) > longestUserName || strings.Contains(name, ":"):
		// A colon ends the name in HTTP's Basic credentials.
		return sqlerr.New(sqlerr.InvalidDefinition, "a user's name has up to %d bytes, and no colon", longestUserName)
	}
	user := &catalogpb.User{MayLogIn: node.StmtType == pg.RoleStmtType_ROLESTMT_USER}
	p.out.PutObjects = append(p.out.PutObjects, &catalogpb.Object{Name: node.Role, Definition: &catalogpb.Object_User{User: user}})
	return p.applyOptions(user, node.Options)
}

// ownOrAny finds a user whom the actor may change: itself, or for an admin anyone. It does not
// tell others which users exist.
func (p *planning) ownOrAny(spec *pg.RoleSpec, action string) (*catalogpb.Object, error) {
	user, err := p.User(spec)
	if err != nil || user.Name != p.Actor.Name() {
		if err := p.Actor.RequireAdmin(action); err != nil {
			return nil, err
		}
	}
	return user, err
}

func (p *planning) alterUser(node *pg.AlterRoleStmt) error {
	old, err := p.ownOrAny(node.Role, "altering another user")
	if err != nil {
		return err
	}
	user := p.revise(old).GetUser()
	if err := p.applyOptions(user, node.Options); err != nil {
		return err
	}
	// With the refusal to drop oneself, this keeps the last admin.
	if old.Name == p.Actor.Name() && (!user.MayLogIn || old.GetUser().Admin && !user.Admin) {
		return sqlerr.New(sqlerr.InUse, "users cannot take LOGIN or SUPERUSER from themselves").WithHint("another admin can")
	}
	if old.GetUser().MayLogIn && !user.MayLogIn {
		// A later LOGIN must not bring back what may have been stolen.
		access.EndSessions(user)
		p.dropTokensOf(old.Name)
	}
	return nil
}

func (p *planning) applyOptions(user *catalogpb.User, options []*pg.Node) error {
	given := map[string]bool{}
	for _, item := range options {
		option := item.GetDefElem()
		if given[option.Defname] {
			return parse.ErrorAt(option.Location, sqlerr.New(sqlerr.Syntax, "the option is given twice"))
		}
		given[option.Defname] = true
		if err := p.applyOption(user, option); err != nil {
			return parse.ErrorAt(option.Location, err)
		}
	}
	return nil
}

// optionNames has the options that the grammar calls by another name than users do.
var optionNames = map[string]string{
	"validUntil": "VALID UNTIL", "connectionlimit": "CONNECTION LIMIT", "isreplication": "REPLICATION",
	"addroleto": "IN ROLE", "rolemembers": "ROLE", "adminmembers": "ADMIN",
}

func (p *planning) applyOption(user *catalogpb.User, option *pg.DefElem) error {
	switch name := option.Defname; {
	case name == "password" && option.Arg == nil:
		user.Verifier, user.SessionKey = "", ""
		return nil
	case name == "password":
		return access.SetPassword(user, option.Arg.GetString_().GetSval())
	case name == "superuser":
		user.Admin = option.Arg.GetBoolean().GetBoolval()
	case name == "canlogin":
		user.MayLogIn = option.Arg.GetBoolean().GetBoolval()
	default:
		if spelt, ok := optionNames[name]; ok {
			name = spelt
		}
		return sqlerr.Unsupported("%s for a user", strings.ToUpper(name)).WithHint("the options are PASSWORD, SUPERUSER, NOSUPERUSER, LOGIN and NOLOGIN")
	}
	return p.Actor.RequireAdmin("changing LOGIN or SUPERUSER")
}

func (p *planning) setForUser(node *pg.AlterRoleSetStmt, readSetting SettingReader) error {
	if node.Role == nil || node.Database != "" {
		return sqlerr.Unsupported("ALTER USER ALL or IN DATABASE")
	}
	old, err := p.ownOrAny(node.Role, "altering another user")
	if err != nil {
		return err
	}
	change, err := readSetting(node.Setstmt)
	if err != nil {
		return err
	}
	switch user := p.revise(old).GetUser(); {
	case change.Reset && change.Name == "":
		user.Settings = nil
	case change.Reset:
		delete(user.Settings, change.Name)
	case user.Settings == nil:
		user.Settings = map[string]string{change.Name: change.Value}
	default:
		user.Settings[change.Name] = change.Value
	}
	return nil
}

// dropUsers takes their tokens and grants with them, so that a later user of the name has none.
func (p *planning) dropUsers(node *pg.DropRoleStmt) error {
	dropped := map[string]bool{}
	for _, spec := range node.Roles {
		switch user, err := p.User(spec.GetRoleSpec()); {
		case err != nil && !node.MissingOk:
			return err
		case err != nil, dropped[user.Name]:
		case user.Name == p.Actor.Name():
			return sqlerr.New(sqlerr.InUse, "users cannot drop themselves")
		default:
			dropped[user.Name], p.out.DropObjects = true, append(p.out.DropObjects, user)
			p.dropTokensOf(user.Name)
		}
	}
	for _, on := range p.securables() {
		acl := on.GetAcl()
		if dropped[acl.GetOwner()] {
			return sqlerr.New(sqlerr.DependentObjects, "cannot drop user %q, who owns %s", acl.Owner, access.Label(on)).
				WithHint("drop it, or use REASSIGN OWNED BY ... TO ...")
		}
		for user := range dropped {
			acl = access.Without(acl, user)
		}
		p.setACL(on, acl)
	}
	return nil
}
