package planner

import (
	"cmp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/planner/statement"
)

// commandNames has the commands that PostgreSQL does not name by their first words.
var commandNames = map[string]string{
	"END": "COMMIT", "ABORT": "ROLLBACK", "START": "START TRANSACTION", "TRUNCATE": "TRUNCATE TABLE",
	"CREATE UNIQUE": "CREATE INDEX", "DECLARE": "DECLARE CURSOR", "CLOSE": "CLOSE CURSOR",
	"CREATE USER": "CREATE ROLE", "ALTER USER": "ALTER ROLE", "DROP USER": "DROP ROLE",
}

// command returns Planned's Command.
func (p *planning) command(planned statement.Statement) string {
	switch p.source.Node.GetNode().(type) {
	case *pg.Node_SelectStmt:
		return "SELECT"
	case *pg.Node_InsertStmt:
		return "INSERT"
	case *pg.Node_UpdateStmt:
		return "UPDATE"
	case *pg.Node_DeleteStmt:
		return "DELETE"
	}
	words := strings.Replace(p.source.Command(), " OR REPLACE", "", 1)
	words = cmp.Or(commandNames[words], words)
	var all bool
	switch s := planned.(type) {
	case *statement.Write:
		// That is CREATE TABLE AS, whose tag counts its rows.
		return "SELECT"
	case *statement.Close:
		all = s.Name == ""
	case *statement.Deallocate:
		all = s.Name == ""
	case *statement.Discard:
		all = s.All
	}
	if all {
		return words + " ALL"
	}
	return words
}
