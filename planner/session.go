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
	change, err := setOne(node)
	if err == nil && p.CheckSetting != nil {
		err = p.CheckSetting(change)
	}
	return change, err
}

func set(node *pg.VariableSetStmt) (statement.Statement, error) {
	switch node.Name {
	case "TRANSACTION":
		return &statement.SetModes{Modes: modesOf(node.Args, "")}, nil
	case "SESSION CHARACTERISTICS":
		return &statement.SetModes{Modes: modesOf(node.Args, "default_")}, nil
	}
	return setOne(node)
}

// modesOf reads ISOLATION LEVEL, READ ONLY and their kin, each of which the tree names as its setting.
func modesOf(options []*pg.Node, prefix string) (modes []*statement.Set) {
	for _, option := range options {
		modes = append(modes, &statement.Set{Name: prefix + option.GetDefElem().Defname, Value: parse.OptionValue(option.GetDefElem().Arg)})
	}
	return modes
}

func setOne(node *pg.VariableSetStmt) (*statement.Set, error) {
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
	return &statement.Set{Name: name, Value: value, Reset: len(values) == 0, Local: node.IsLocal}, nil
}

func transaction(node *pg.TransactionStmt) (statement.Statement, error) {
	var planned statement.Statement
	switch node.Kind {
	case pg.TransactionStmtKind_TRANS_STMT_BEGIN, pg.TransactionStmtKind_TRANS_STMT_START:
		planned = &statement.Begin{Modes: modesOf(node.Options, "")}
	case pg.TransactionStmtKind_TRANS_STMT_COMMIT:
		planned = &statement.Commit{}
	case pg.TransactionStmtKind_TRANS_STMT_ROLLBACK:
		planned = &statement.Rollback{}
	case pg.TransactionStmtKind_TRANS_STMT_SAVEPOINT:
		planned = &statement.Savepoint{Action: statement.MakeSavepoint, Name: node.SavepointName}
	case pg.TransactionStmtKind_TRANS_STMT_RELEASE:
		planned = &statement.Savepoint{Action: statement.ReleaseSavepoint, Name: node.SavepointName}
	case pg.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
		planned = &statement.Savepoint{Action: statement.ReturnToSavepoint, Name: node.SavepointName}
	default:
		return nil, sqlerr.Unsupported("a prepared transaction")
	}
	return planned, parse.Only(node, "kind", "options", "savepoint_name")
}
