package planner

import (
	"slices"
	"strings"

	"freshet/internal/access"
	"freshet/planner/grant"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// openCommands are those whose planning asks the actor for each right that they need. Any other
// is for admins, so a new command is closed until it is listed here.
var openCommands = []string{
	"", "(", "SELECT", "WITH", "VALUES", "TABLE", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "EXPLAIN", "DESCRIBE", "DESC",
	"SET", "RESET", "SHOW", "BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "CHECKPOINT", "VACUUM",
	"SAVEPOINT", "RELEASE", "COPY", "DECLARE", "FETCH", "MOVE", "CLOSE", "PREPARE", "EXECUTE", "DEALLOCATE", "DISCARD",
	"CREATE TABLE", "ALTER TABLE", "DROP TABLE", "CREATE STREAM", "ALTER STREAM", "DROP STREAM",
	"CREATE INDEX", "CREATE UNIQUE", "DROP INDEX", "CREATE VIEW", "DROP VIEW", "DROP SCHEMA",
	"CREATE SEQUENCE", "ALTER SEQUENCE", "DROP SEQUENCE", "CREATE FUNCTION", "DROP FUNCTION", "DROP ROUTINE",
	"CREATE MATERIALIZED VIEW", "ALTER MATERIALIZED VIEW", "DROP MATERIALIZED VIEW", "REFRESH MATERIALIZED VIEW", "ACTIVATE", "DEACTIVATE",
	"CREATE CONTINUOUS VIEW", "ALTER CONTINUOUS VIEW", "DROP CONTINUOUS VIEW", "REFRESH CONTINUOUS VIEW",
	"GRANT", "REVOKE", "ALTER USER", "ALTER ROLE", "CREATE TOKEN", "DROP TOKEN",
}

// authorized plans the statement if the actor may run it.
func (p *planning) authorized() (statement.Statement, error) {
	if command := p.source.Command(); !slices.Contains(openCommands, strings.Replace(command, " OR REPLACE", "", 1)) {
		if err := p.Actor.RequireAdmin(command); err != nil {
			return nil, err
		}
	}
	if planned, err := grant.Statement(p.source, p.binder.Resolver, p.settingOf); planned != nil || err != nil {
		return planned, err
	}
	if planned, err := p.onConnection(p.source.Node); (planned != nil || err != nil) && p.source.Emit == nil {
		return planned, err
	}
	planned, err := p.statement(p.source.Node)
	if err != nil || p.Actor == nil {
		return planned, err
	}
	return planned, p.authorize(planned)
}

// authorize asks for the rights that follow from a finished statement, whichever way it was made.
func (p *planning) authorize(planned statement.Statement) error {
	switch s := planned.(type) {
	case *statement.Query:
		return p.requireReads(s.Rows)
	case *statement.Explain:
		return p.requireReads(s.Rows)
	case *statement.Write:
		return p.authorizeWrite(s)
	case *statement.Define:
		return p.authorizeDefine(s)
	case *statement.Checkpoint:
		return p.requireMaintenance(s.Tables)
	case *statement.Vacuum:
		return p.requireMaintenance(s.Tables)
	case *statement.Set, *statement.SetModes, *statement.Show, *statement.Begin, *statement.Commit, *statement.Rollback, *statement.Savepoint,
		*statement.Nothing, *statement.Refresh:
		return nil
	}
	return p.Actor.RequireAdmin(p.source.Command())
}

// requireReads covers any stored table that came into a plan without a right being asked for.
func (p *planning) requireReads(rows statement.Rows) error {
	return p.requireEach(access.Select, slices.DeleteFunc(slices.Clone(rows.Tables), func(table *catalogpb.Table) bool {
		return table.Schema == statement.HeldSchema || table.Attachment != nil || p.Actor.HasRequired(table)
	}))
}

func (p *planning) requireEach(anyOf access.Privilege, tables []*catalogpb.Table) error {
	for _, table := range tables {
		if err := p.Actor.Require(anyOf, table); err != nil {
			return err
		}
	}
	return nil
}

func (p *planning) requireMaintenance(tables []*catalogpb.Table) error {
	if len(tables) == 0 {
		return p.Actor.RequireAdmin(p.source.Command() + " of all tables")
	}
	return p.requireEach(access.Maintain, tables)
}

func (p *planning) authorizeWrite(s *statement.Write) error {
	for _, step := range s.Steps {
		if step.Creates {
			step.Table.Acl = access.OwnedBy(nil, p.Actor.Name())
		}
		if err := p.requireReads(step.Rows); err != nil {
			return err
		}
	}
	if s.Result == nil {
		return nil
	}
	return p.requireReads(s.Result.Rows)
}

// authorizeDefine gives new things their owner. What is dropped or altered was checked where it was
// named, since a CASCADE may reach what belongs to others.
func (p *planning) authorizeDefine(s *statement.Define) error {
	if s.Create != nil {
		s.Create.Acl = access.OwnedBy(nil, p.Actor.Name())
	}
	for _, object := range s.PutObjects {
		if old := p.binder.Catalog.Object(object.Key()); old != nil {
			if err := p.Actor.Require(access.Own, old); err != nil {
				return err
			}
			object.Acl = old.Acl
		} else if object.Acl == nil {
			object.Acl = access.OwnedBy(nil, p.Actor.Name())
		}
	}
	for _, restart := range s.Restarts {
		if sequence := p.binder.Catalog.Object(restart.Key); sequence != nil {
			if err := p.Actor.Require(access.Own, sequence); err != nil {
				return err
			}
		}
	}
	return p.requireEach(access.Truncate, s.Truncate)
}
