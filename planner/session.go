package planner

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/planner/lookup"
	"freshet/planner/parse"
	"freshet/planner/statement"
)

// settingOf reads a SET whose value is to be stored, and so is checked now.
func (p *planning) settingOf(node *pg.VariableSetStmt) (*statement.Set, error) {
	change, err := set(node)
	if err == nil && p.CheckSetting != nil {
		err = p.CheckSetting(change)
	}
	return change, err
}

func set(node *pg.VariableSetStmt) (*statement.Set, error) {
	switch node.Kind {
	case pg.VariableSetKind_VAR_SET_MULTI:
		return nil, sqlerr.Unsupported("SET %s", node.Name)
	case pg.VariableSetKind_VAR_SET_CURRENT:
		return nil, sqlerr.Unsupported("SET FROM CURRENT")
	}
	values := make([]string, len(node.Args))
	for i, arg := range node.Args {
		if arg.GetAConst() == nil {
			return nil, parse.ErrorAt(parse.Location(arg), sqlerr.Unsupported("a setting's value that is not a word, a number or a quoted literal"))
		}
		values[i] = parse.OptionValue(arg)
	}
	name, value := parse.LowerCase(node.Name), strings.Join(values, ", ")
	if name == "search_path" {
		value = lookup.Spell(", ", values...)
	}
	return &statement.Set{Name: name, Value: value, Reset: len(values) == 0}, parse.Only(node, "kind", "name", "args")
}

func transaction(node *pg.TransactionStmt) (statement.Statement, error) {
	if len(node.Options) > 0 {
		return nil, sqlerr.Unsupported("a transaction mode").WithHint("each statement is its own transaction")
	}
	var planned statement.Statement
	switch node.Kind {
	case pg.TransactionStmtKind_TRANS_STMT_BEGIN, pg.TransactionStmtKind_TRANS_STMT_START:
		planned = &statement.Begin{}
	case pg.TransactionStmtKind_TRANS_STMT_COMMIT:
		planned = &statement.Commit{}
	case pg.TransactionStmtKind_TRANS_STMT_ROLLBACK:
		planned = &statement.Rollback{}
	default:
		return nil, sqlerr.Unsupported("a savepoint or a prepared transaction")
	}
	return planned, parse.Only(node, "kind")
}
