package grant

import (
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/planner/parse"
	"freshet/proto/catalogpb"
)

// createToken reads the CREATE ROLE that CREATE TOKEN is parsed as. A plan commits at most once,
// since its commit outdates it, so no token is issued twice.
func (p *planning) createToken(node *pg.CreateRoleStmt) error {
	user, err := p.ownOrAny(node.Options[0].GetDefElem().Arg.GetList().Items[0].GetRoleSpec(), "making a token for another user")
	if err != nil {
		return err
	}
	if access.Token(p.Catalog, node.Role) != nil {
		return sqlerr.New(sqlerr.DuplicateObject, "token %q already exists", node.Role)
	}
	text, token := access.NewToken(user.Name, time.Now())
	p.out.Token, p.out.PutObjects = text, []*catalogpb.Object{{Name: node.Role, Definition: &catalogpb.Object_Token{Token: token}}}
	return nil
}

func (p *planning) dropTokens(node *pg.DropRoleStmt) error {
	for _, item := range node.Roles {
		spec := item.GetRoleSpec()
		token := access.Token(p.Catalog, spec.Rolename)
		if token == nil && node.MissingOk {
			continue
		} else if token == nil {
			return parse.ErrorAt(spec.Location, sqlerr.New(sqlerr.UndefinedObject, "token %q does not exist", spec.Rolename))
		}
		if token.GetToken().User != p.Actor.Name() {
			if err := p.Actor.RequireAdmin("dropping the token of another user"); err != nil {
				return err
			}
		}
		p.out.DropObjects = append(p.out.DropObjects, token)
	}
	return nil
}

func (p *planning) dropTokensOf(user string) {
	for _, object := range p.Catalog.Objects() {
		if token := object.GetToken(); token != nil && token.User == user {
			p.out.DropObjects = append(p.out.DropObjects, object)
		}
	}
}
