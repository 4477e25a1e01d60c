package bind

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/planner/parse"
)

// mentions is the columns that some text may mean, judged by spelling alone. It may take in too
// many, and never too few. A key is a table and a column in lower case, either empty for any.
type mentions map[[2]string]bool

func mentionsIn(nodes ...*pg.Node) mentions {
	m := mentions{}
	for _, node := range nodes {
		parse.Each(node, func(ref *pg.ColumnRef) {
			names := append([]string{""}, parse.Names(ref.Fields)...)
			m.add(names[len(names)-2], names[len(names)-1])
		})
		parse.Each(node, func(join *pg.JoinExpr) {
			if join.IsNatural || join.Alias != nil {
				m.add("", "")
			}
			for _, name := range parse.Names(join.UsingClause) {
				m.add("", name)
			}
		})
		parse.Each(node, func(table *pg.RangeVar) {
			if len(table.Alias.GetColnames()) > 0 {
				m.add(table.Alias.Aliasname, "")
			}
		})
	}
	return m
}

func (m mentions) add(table, column string) {
	m[[2]string{strings.ToLower(table), strings.ToLower(column)}] = true
}

func (m mentions) has(table, column string) bool {
	table, column = strings.ToLower(table), strings.ToLower(column)
	return m[[2]string{}] || m[[2]string{table, ""}] || m[[2]string{"", column}] || m[[2]string{table, column}]
}

// hasColumn is has for a column of any table.
func (m mentions) hasColumn(column string) bool {
	for key := range m {
		if key[1] == strings.ToLower(column) {
			return true
		}
	}
	return false
}
