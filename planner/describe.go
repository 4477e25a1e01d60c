package planner

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/logical"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// listings are the queries that SHOW stands for, where it does not name a setting.
var listings = map[string]string{
	"tables": `SELECT table_schema, table_name, kind FROM information_schema.tables
		WHERE table_schema NOT IN ('system', 'information_schema') ORDER BY 1, 2`,
	"streams":   `SELECT table_schema, table_name FROM information_schema.tables WHERE kind = 'stream' ORDER BY 1, 2`,
	"views":     `SELECT table_schema, table_name, view_definition FROM information_schema.views ORDER BY 1, 2`,
	"schemas":   `SELECT schema_name FROM information_schema.schemata ORDER BY 1`,
	"sequences": `SELECT sequence_schema, sequence_name FROM information_schema.sequences ORDER BY 1, 2`,
	"functions": `SELECT * FROM system.functions ORDER BY function_name, function_schema, description`,
	"queries":   `SELECT * FROM system.queries ORDER BY id`,
	"all":       `SELECT * FROM system.settings ORDER BY name`,
}

func (p *planning) show(node *pg.VariableShowStmt) (statement.Statement, error) {
	name := parse.LowerCase(node.Name)
	sql, lists := listings[name]
	if !lists {
		return &statement.Show{Name: name}, nil
	}
	planned, err := Plan(sql, p.binder.Catalog, p.Options)
	if err != nil {
		// A position would be one in the listing's text, and not in the user's.
		return nil, sqlerr.New(sqlerr.CodeOf(err), "SHOW %s: %w", name, err)
	}
	return planned.Statement, nil
}

// describe gives a row for each column of a statement's result, without running it. What it says
// of NULL, keys and defaults holds for a table that is described by name.
func (p *planning) describe(node *pg.Node) (statement.Statement, error) {
	if node.GetSelectStmt() == nil {
		return nil, sqlerr.New(sqlerr.Syntax, "DESCRIBE takes a table, a view or a query")
	}
	described, err := p.binder.Statement(node)
	if err != nil {
		return nil, err
	}
	rows := &logical.Values{Rows: len(described.Output)}
	plan := &logical.Plan{Root: rows, Names: []string{"column_name", "data_type", "is_nullable", "key", "default"}}
	for _, name := range plan.Names {
		rows.Output = append(rows.Output, &logical.Column{Name: name, Type: types.Text})
	}
	_, isTable := described.Root.(*logical.Scan)
	for i, column := range described.Output {
		var def *catalogpb.Column
		var key string
		if isTable {
			def, key = column.Def, keyOf(column.Scan.Table, column.Def)
		}
		rows.Cells = append(rows.Cells, textCell(described.Names[i]), textCell(column.Type.String()),
			textCell(map[bool]string{false: "YES", true: "NO"}[def.GetNotNull()]), textCell(key), textCell(def.GetDefaultSql()))
	}
	plan.Output = rows.Output
	err = p.finish(plan)
	return &statement.Query{Rows: p.rows, Fields: plan.Fields()}, err
}

func keyOf(table *catalogpb.Table, column *catalogpb.Column) (key string) {
	for _, index := range table.Indexes {
		switch {
		case !slices.Contains(index.Columns, column.Id):
		case index.Primary:
			return "primary"
		case index.Unique:
			key = "unique"
		}
	}
	return key
}

// textCell is NULL for no text.
func textCell(text string) *logical.Expr {
	if text == "" {
		return logical.Null(types.Text)
	}
	return logical.Constant(vector.OfStrings(types.Text, text))
}
