package bind

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/planner/logical"
	"freshet/planner/parse"
	"freshet/proto/catalogpb"
)

// isUnbuiltJSON reports whether a function of PostgreSQL's needs JSON paths or types for rows.
func isUnbuiltJSON(name string) bool {
	rest, isJSON := strings.CutPrefix(strings.Replace(name, "jsonb_", "json_", 1), "json_")
	return isJSON && (strings.HasPrefix(rest, "path_") || strings.HasPrefix(rest, "populate_record"))
}

// takeRows has the functions that turn their arguments into JSON, and so can be given whole rows.
var takeRows = map[string]bool{
	"row_to_json": true, "to_json": true, "to_jsonb": true, "json_agg": true, "jsonb_agg": true,
	"json_build_object": true, "jsonb_build_object": true, "json_build_array": true, "jsonb_build_array": true,
	"json_object_agg": true, "jsonb_object_agg": true,
}

// arguments binds those of a call. There is no type for rows, so one becomes its JSON at once.
func (b *Binder) arguments(name string, nodes []*pg.Node, in context) []*logical.Expr {
	if !takeRows[name] {
		return b.exprs(nodes, in)
	}
	args := make([]*logical.Expr, len(nodes))
	for i, arg := range nodes {
		if table := b.tableNamed(arg, in.scope); len(table) > 0 {
			args[i] = b.tableRow(table, arg.GetColumnRef().Location)
		} else if row := arg.GetRowExpr(); row != nil {
			args[i] = b.constructedRow(row, in)
		} else {
			args[i] = b.expr(arg, in)
		}
	}
	return args
}

// tableNamed returns the columns of t for t.*, and for a bare t that names no column.
func (b *Binder) tableNamed(node *pg.Node, s scope) scope {
	names := parse.Names(node.GetColumnRef().GetFields())
	isBare := len(names) == 1 && names[0] != "" && len(b.Match(names[0], s.names())) == 0
	if isBare || len(names) == 2 && names[1] == "" {
		return s.where(func(e entry) bool { return e.table == names[0] && (!isBare || !e.isWhole) })
	}
	return nil
}

func (b *Binder) tableRow(table scope, at int32) *logical.Expr {
	var members []*logical.Expr
	for _, e := range table {
		if !e.hidden {
			members = append(members, quoted(e.name, at), located(logical.Ref(e.column), at))
		}
	}
	return b.ifFound(table, b.apply("json_of_row", at, members...), at)
}

// ifFound makes a value NULL where an outer join found no row of a table, which a NULL _seq gives away.
func (b *Binder) ifFound(table scope, value *logical.Expr, at int32) *logical.Expr {
	if !table[0].padded {
		return value
	}
	seq := table.where(func(e entry) bool { return e.hidden && e.name == catalogpb.SeqName })
	if len(seq) == 0 {
		return b.fail(at, sqlerr.Unsupported("a whole row of a subquery that an outer join may not find").WithHint("name its columns"))
	}
	return located(logical.Case(b.apply("is_not_null", at, located(logical.Ref(seq[0].column), at)), value, logical.Null(value.Type)), at)
}

func (b *Binder) constructedRow(row *pg.RowExpr, in context) *logical.Expr {
	var members []*logical.Expr
	for i, value := range b.exprs(row.Args, in) {
		members = append(members, quoted("f"+strconv.Itoa(i+1), row.Location), value)
	}
	return b.apply("json_of_row", row.Location, members...)
}
