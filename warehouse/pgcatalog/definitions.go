package pgcatalog

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"freshet/exec/function"
	"freshet/internal/sqlerr"
	"freshet/proto/catalogpb"
)

// Define implements function.Catalog.
func (v *View) Define(what function.Definition, oid int64, pretty bool) (string, bool) {
	switch found := v.byOID[oid].(type) {
	case *relation:
		if what == function.OfIndex && found.kind == indexKind {
			return v.defineIndex(found, pretty), true
		}
		sql, isView := found.defineView()
		return sql, isView && what == function.OfView
	case *constraint:
		return found.define(pretty), what == function.OfConstraint
	case *routine:
		if found.function != nil {
			return found.define(what)
		}
	}
	return "", false
}

func (r *relation) defineView() (string, bool) { return " " + r.query + ";", r.query != "" }

func (v *View) defineIndex(r *relation, pretty bool) string {
	table := qualified(r.schema, r.table.name, pretty && v.isVisible(r.table))
	return fmt.Sprintf("CREATE %sINDEX %s ON %s USING btree (%s)", choose(r.index.Unique, "UNIQUE ", ""), function.QuoteName(r.name), table, r.columnList())
}

func (r *relation) columnList() string {
	return listOf(r.columns, func(a *attribute) string { return function.QuoteName(a.def.Name) })
}

func listOf[T any](items []T, spell func(T) string) string {
	spelt := make([]string, len(items))
	for i, item := range items {
		spelt[i] = spell(item)
	}
	return strings.Join(spelt, ", ")
}

// IndexColumn implements function.Catalog.
func (v *View) IndexColumn(oid, column int64) (string, bool) {
	switch r := withOID[relation](v, oid); {
	case r == nil || r.kind != indexKind:
		return "", false
	case column < 1 || column > int64(len(r.columns)):
		return "", true
	default:
		return function.QuoteName(r.columns[column-1].def.Name), true
	}
}

func (c *constraint) define(pretty bool) string {
	if c.check != nil {
		return fmt.Sprintf(choose(pretty, "CHECK (%s)", "CHECK ((%s))"), c.check.Sql)
	}
	return choose(c.index.index.Primary, "PRIMARY KEY (", "UNIQUE (") + c.index.columnList() + ")"
}

var quotedLiteral = regexp.MustCompile(`^'([^']|'')*'$`)

// defaultOf gives the two defaults that tools take apart, a sequence and a quoted literal, the casts
// that they have in PostgreSQL.
func (v *View) defaultOf(a *attribute) string {
	switch sql := a.def.DefaultSql; {
	case a.sequence != nil && slices.Contains(a.def.Needs, a.def.OwnedSequence) && strings.HasPrefix(sql, "nextval(") && strings.HasSuffix(sql, "')"):
		return "nextval('" + strings.ReplaceAll(v.nameOf(a.sequence), "'", "''") + "'::regclass)"
	case quotedLiteral.MatchString(sql):
		return sql + "::" + a.valueType().spell(-1)
	default:
		return sql
	}
}

// SerialSequence implements function.Catalog.
func (v *View) SerialSequence(table int64, column string) (string, error) {
	r := withOID[relation](v, table)
	if r == nil {
		return "", nil
	}
	switch at := slices.IndexFunc(r.columns, func(a *attribute) bool { return a.def.Name == column }); {
	case at < 0:
		return "", sqlerr.New(sqlerr.UndefinedColumn, "column %q of %q does not exist", column, r.name)
	case r.columns[at].sequence == nil:
		return "", nil
	default:
		return qualified(r.columns[at].sequence.schema, r.columns[at].sequence.name, false), nil
	}
}

func (r *routine) define(what function.Definition) (string, bool) {
	switch f := r.function; what {
	case function.OfIdentityArguments:
		return listOf(f.Parameters, declare), true
	case function.OfArguments:
		return r.parameterList(), true
	case function.OfResult:
		return r.result(), true
	case function.OfFunction:
		quote := "$function$"
		for strings.Contains(f.Sql, quote[:len(quote)-1]) {
			quote = strings.TrimSuffix(quote, "$") + "x$"
		}
		return fmt.Sprintf("CREATE OR REPLACE FUNCTION %s(%s)\n RETURNS %s\n LANGUAGE sql\n%sAS %s%s%[5]s\n",
			qualified(r.schema, r.name, false), r.parameterList(), r.result(), choose(f.Strict, " STRICT\n", ""), quote, f.Sql), true
	}
	return "", false
}

func (r *routine) parameterList() string {
	return listOf(r.function.Parameters, func(p *catalogpb.Column) string {
		return declare(p) + choose(p.DefaultSql == "", "", " DEFAULT "+p.DefaultSql)
	})
}

func (r *routine) result() string {
	if r.returnsTable() {
		return "TABLE(" + listOf(r.function.Results, declare) + ")"
	}
	return choose(r.function.ReturnsSet, "SETOF ", "") + typeWithOID[r.resultType()].spell(-1)
}

func declare(column *catalogpb.Column) string {
	return choose(column.Name == "", "", function.QuoteName(column.Name)+" ") + typeOf(column.ValueType()).spell(-1)
}

// Bytes implements function.Catalog. An index has none of its own, since its table's include them.
func (v *View) Bytes(class function.Class, oid int64) (total int64, ok bool, err error) {
	counted := v.relations
	if r := withOID[relation](v, oid); r != nil && class == function.Relations {
		counted = []*relation{r}
	} else if class != function.Databases || oid != function.DatabaseOID {
		return 0, false, nil
	}
	for _, r := range where(counted, (*relation).isStored) {
		bytes, err := v.session.StoredBytes(r.def.Id)
		if err != nil {
			return 0, false, err
		}
		total += bytes
	}
	return total, true, nil
}
