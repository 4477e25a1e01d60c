package bind

import (
	"slices"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/convert"
	"freshet/internal/vector"
	"freshet/planner/logical"
	"freshet/planner/parse"
	"freshet/proto/catalogpb"
)

// The catalog keeps DEFAULT and CHECK expressions as SQL that means the same in every session:
// columns are spelt bare and exactly, and each TIMESTAMPTZ literal has its offset.

// storing starts the binding of such an expression, and returns what ends it.
func (b *Binder) storing() (end func()) {
	b.instants, b.references = map[int32]*vector.Vector{}, new(references)
	return func() { b.instants, b.references = nil, nil }
}

// Default checks a DEFAULT expression, sets the column's Needs, and returns it as the catalog keeps it.
func (b *Binder) Default(node *pg.Node, column *catalogpb.Column) (string, error) {
	defer b.storing()()
	value := b.defaultValue(node, column)
	if column.Needs = b.references.needs; value.IsNull() {
		return "", b.err
	}
	return b.storedSQL(node)
}

// Check checks a CHECK expression, and returns it as the catalog keeps it, with no name.
func (b *Binder) Check(node *pg.Node, table *catalogpb.Table) (check *catalogpb.Check, err error) {
	defer b.storing()()
	columns := declaredScope(logical.NewScan(table, table.Name))
	check = new(catalogpb.Check)
	if b.condition(node, context{scope: columns, clause: "CHECK"}); len(b.references.needs) > 0 {
		b.refuse(parse.Location(node), "a sequence in CHECK")
	}
	if b.err != nil {
		return nil, b.err
	}
	parse.Each(node, func(ref *pg.ColumnRef) {
		def := b.entryOf(ref, columns).column.Def
		if ref.Fields = []*pg.Node{pg.MakeStrNode(def.Name)}; !slices.Contains(check.Columns, def.Id) {
			check.Columns = append(check.Columns, def.Id)
		}
	})
	check.Sql, err = b.storedSQL(node)
	return check, err
}

func (b *Binder) defaultValue(node *pg.Node, column *catalogpb.Column) *logical.Expr {
	return b.assign(b.folded(b.expr(node, context{clause: "DEFAULT"})), column, 0)
}

func declaredScope(scan *logical.Scan) (columns scope) {
	for _, column := range scan.All {
		if !column.Def.Hidden {
			columns = append(columns, entry{table: scan.Table.Name, name: column.Name, column: column})
		}
	}
	return columns
}

func (b *Binder) storedSQL(node *pg.Node) (string, error) {
	if b.err != nil {
		return "", b.err
	}
	parse.Each(node, func(literal *pg.A_Const) {
		if instant := b.instants[literal.Location]; instant != nil {
			literal.GetSval().Sval = string(convert.AppendText(nil, instant, 0, time.UTC))
		}
	})
	return parse.ExpressionSQL(node)
}

// StoredDefault binds a column's DEFAULT, or gives its NULL. A constant has the column's type;
// any other value is still to be assigned.
func StoredDefault(column *catalogpb.Column, zone *time.Location) (*logical.Expr, error) {
	if column.DefaultSql == "" {
		return logical.Null(column.ValueType()), nil
	}
	return bindStored(column.DefaultSql, zone, func(b *Binder, node *pg.Node) *logical.Expr { return b.defaultValue(node, column) })
}

// StoredCheck binds a CHECK over the columns of a scan of its table.
func StoredCheck(check *catalogpb.Check, scan *logical.Scan, zone *time.Location) (*logical.Expr, error) {
	return bindStored(check.Sql, zone, func(b *Binder, node *pg.Node) *logical.Expr {
		return b.folded(b.condition(node, context{scope: declaredScope(scan), clause: "CHECK"}))
	})
}

func bindStored(sql string, zone *time.Location, bind func(*Binder, *pg.Node) *logical.Expr) (*logical.Expr, error) {
	source, err := parse.Expression(sql)
	if err != nil {
		return nil, err
	}
	b := New(source, nil, nil, zone)
	e := bind(b, source.Node)
	return e, b.err
}
