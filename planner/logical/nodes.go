package logical

import (
	"slices"

	"freshet/exec/aggregate"
	"freshet/internal/types"
	"freshet/proto/catalogpb"
)

// Unary is the part that nodes with one input share.
type Unary struct{ Input Node }

// Inputs implements Node.
func (u *Unary) Inputs() []*Node { return []*Node{&u.Input} }

// Columns implements Node for those that pass their input's columns on.
func (u *Unary) Columns() []*Column { return u.Input.Columns() }

// Exprs implements Node for those that have no expression.
func (*Unary) Exprs() []**Expr { return nil }

// Reads implements Node for those that use columns only in expressions.
func (*Unary) Reads() []*Column { return nil }

// Binary is the part that joins share.
type Binary struct{ Left, Right Node }

// Inputs implements Node.
func (b *Binary) Inputs() []*Node { return []*Node{&b.Left, &b.Right} }

// Columns implements Node.
func (b *Binary) Columns() []*Column { return slices.Concat(b.Left.Columns(), b.Right.Columns()) }

type leaf struct{}

func (leaf) Inputs() []*Node  { return nil }
func (leaf) Reads() []*Column { return nil }

// Scan reads a table.
type Scan struct {
	leaf
	Table *catalogpb.Table
	// Alias is the name by which the query knows the table.
	Alias string
	// All has each column of Table in order, then _seq. Output is some of them, in that order.
	All, Output []*Column
	// Conditions may use any of All.
	Conditions []*Expr
	// Index, unless nil, narrows the read.
	Index *catalogpb.Index
}

// NewScan reads every row and column of a table.
func NewScan(table *catalogpb.Table, alias string) *Scan {
	columns := make([]Column, len(table.Columns)+1)
	scan := &Scan{Table: table, Alias: alias, All: make([]*Column, len(columns))}
	for i := range columns {
		def := table.Column(catalogpb.SeqColumn)
		if i < len(table.Columns) {
			def = table.Columns[i]
		}
		columns[i] = Column{Name: def.Name, Type: def.ValueType(), Alias: types.Alias(def.Alias), Scan: scan, Def: def}
		scan.All[i] = &columns[i]
	}
	scan.Output = scan.All
	return scan
}

// Seq returns the table's _seq.
func (s *Scan) Seq() *Column { return s.All[len(s.All)-1] }

// Key returns the columns that tell the table's rows apart, or nil. UNIQUE alone does not, as it
// lets NULLs repeat.
func (s *Scan) Key() []*Column {
	var key []*Column
	for _, id := range s.Table.Key().GetColumns() {
		column := s.All[s.Table.Position(id)]
		if !column.Def.NotNull {
			return nil
		}
		key = append(key, column)
	}
	return key
}

// Columns implements Node.
func (s *Scan) Columns() []*Column { return s.Output }

// Exprs implements Node.
func (s *Scan) Exprs() []**Expr { return places(s.Conditions) }

// Values is rows written in the statement.
type Values struct {
	leaf
	Output []*Column
	// Cells holds Rows rows, one after the other.
	Cells []*Expr
	Rows  int
}

// Columns implements Node.
func (v *Values) Columns() []*Column { return v.Output }

// Exprs implements Node.
func (v *Values) Exprs() []**Expr { return places(v.Cells) }

// Filter keeps the rows for which every condition is true. Each condition sees only the rows
// that passed those before it.
type Filter struct {
	Unary
	Conditions []*Expr
}

// Where filters input, if there is any condition.
func Where(input Node, conditions []*Expr) Node {
	if len(conditions) == 0 {
		return input
	}
	return &Filter{Unary{input}, conditions}
}

// Exprs implements Node.
func (f *Filter) Exprs() []**Expr { return places(f.Conditions) }

// Compute adds columns to its input's.
type Compute struct {
	Unary
	// Added[i] holds the value of Values[i], which reads only the input.
	Added  []*Column
	Values []*Expr
}

// Column returns a column that holds e, adding one unless there is one already.
func (c *Compute) Column(e *Expr) *Column {
	if e.Op == OpColumn {
		return e.Column
	}
	if column := c.Holding(e); column != nil {
		return column
	}
	column := &Column{Type: e.Type, ForNumeric: e.ForNumeric, Alias: e.Alias}
	c.Added, c.Values = append(c.Added, column), append(c.Values, e)
	return column
}

// Holding returns the added column that holds e, or nil.
func (c *Compute) Holding(e *Expr) *Column {
	if at := slices.IndexFunc(c.Values, e.Same); at >= 0 {
		return c.Added[at]
	}
	return nil
}

// Over puts c on top of input, unless it adds nothing.
func (c *Compute) Over(input Node) Node {
	if len(c.Added) == 0 {
		return input
	}
	c.Input = input
	return c
}

// Columns implements Node.
func (c *Compute) Columns() []*Column { return slices.Concat(c.Input.Columns(), c.Added) }

// Exprs implements Node.
func (c *Compute) Exprs() []**Expr { return places(c.Values) }

// Aggregate gives a row per value of Keys, or one row if there are none.
type Aggregate struct {
	Unary
	// Keys are columns of the input, and keep their identity in the output.
	Keys     []*Column
	Measures []Measure
	// Distinct says that it stands for SELECT DISTINCT or a set operation, and not for GROUP BY.
	Distinct bool
}

// Measure is a call of an aggregate function.
type Measure struct {
	Result   *Column
	Function *aggregate.Function
	Args     []*Column
	Distinct bool
	// Order is empty if the function is Unordered.
	Order []SortKey
	// Filter, unless nil, is true in the rows that count.
	Filter *Column
}

// Columns implements Node.
func (a *Aggregate) Columns() []*Column {
	columns := slices.Clone(a.Keys)
	for _, measure := range a.Measures {
		columns = append(columns, measure.Result)
	}
	return columns
}

// Reads implements Node.
func (a *Aggregate) Reads() []*Column {
	columns := slices.Clone(a.Keys)
	for _, measure := range a.Measures {
		if columns = append(append(columns, measure.Args...), sortColumns(measure.Order)...); measure.Filter != nil {
			columns = append(columns, measure.Filter)
		}
	}
	return columns
}

// SortKey orders rows by one column.
type SortKey struct {
	Column                 *Column
	Descending, NullsFirst bool
}

// Sort orders rows.
type Sort struct {
	Unary
	Keys []SortKey
}

// Reads implements Node.
func (s *Sort) Reads() []*Column { return sortColumns(s.Keys) }

func sortColumns(keys []SortKey) []*Column {
	columns := make([]*Column, len(keys))
	for i, key := range keys {
		columns[i] = key.Column
	}
	return columns
}

// Limit skips Offset rows and keeps Count. Each is nil, or a BIGINT that reads no column.
type Limit struct {
	Unary
	Offset, Count *Expr
}

// Exprs implements Node.
func (l *Limit) Exprs() []**Expr {
	return slices.DeleteFunc([]**Expr{&l.Offset, &l.Count}, func(place **Expr) bool { return *place == nil })
}

func places(exprs []*Expr) []**Expr {
	all := make([]**Expr, len(exprs))
	for i := range exprs {
		all[i] = &exprs[i]
	}
	return all
}
