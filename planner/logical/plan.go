// Package logical is the tree that the binder builds and the optimizer rewrites.
//
// Expressions name columns by identity, never by position: a *Column is made by one node and
// keeps its meaning wherever it travels. So a node can be moved, or a join's sides swapped,
// without renumbering anything. Positions appear only when the tree is written as Substrait.
//
// Nodes are changed in place and belong to one plan. Expressions are immutable and may be shared.
package logical

import (
	"slices"

	"freshet/internal/types"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// Plan is a tree, and the columns of its root that make the result.
type Plan struct {
	Root Node
	// Output may list a column twice.
	Output []*Column
	Names  []string
	// Continuous says that it is the plan of a push query or a view.
	Continuous bool
}

// Column is a value that each row of some node carries.
type Column struct {
	// Name is for people to read. It may be empty, and need not be unique.
	Name string
	Type types.Type
	// ForNumeric and Alias are as in Expr.
	ForNumeric bool
	Alias      types.Alias
	// Scan and Def say where a stored column comes from. They are nil for a computed one.
	Scan *Scan
	Def  *catalogpb.Column
}

// Node is a relational operator.
type Node interface {
	// Inputs returns the places that hold the node's inputs, so that a rule can replace them.
	Inputs() []*Node
	// Columns lists what the node's rows carry. The caller must not change the list.
	Columns() []*Column
	// Exprs returns the places that hold the node's expressions.
	Exprs() []**Expr
	// Reads lists the input columns that the node uses outside its expressions.
	Reads() []*Column
}

// Walk visits a tree, inputs before the node that reads them. The visitor may replace the node.
func Walk(place *Node, visit func(place *Node)) {
	for _, input := range (*place).Inputs() {
		Walk(input, visit)
	}
	visit(place)
}

// Tables lists each table that the plan reads, once.
func (p *Plan) Tables() []*catalogpb.Table {
	var tables []*catalogpb.Table
	for _, part := range p.Parts() {
		Walk(&part.Root, func(place *Node) {
			if scan, ok := (*place).(*Scan); ok && !slices.Contains(tables, scan.Table) {
				tables = append(tables, scan.Table)
			}
		})
	}
	return tables
}

// Fields describes the result.
func (p *Plan) Fields() []types.Field {
	fields := make([]types.Field, len(p.Output))
	for i, column := range p.Output {
		fields[i] = types.Field{Name: p.Names[i], Type: column.Type, Int2Vector: column.Alias == types.Vector}
	}
	return fields
}

// WriteOrder returns the _seq of the stored row that a time comes from, if input still carries
// it, and otherwise nil.
func WriteOrder(time *Expr, input Node) *Column {
	stored := time.Find(func(part *Expr) bool { return part.Op == OpColumn && part.Column.Scan != nil })
	if stored == nil {
		return nil
	}
	scan := stored.Column.Scan
	if statement.HasNoStorage(scan.Table) || !slices.Contains(input.Columns(), scan.Seq()) {
		return nil
	}
	return scan.Seq()
}

// Covers reports whether there is a key, and columns has all of it.
func Covers(columns, key []*Column) bool {
	return len(key) > 0 && !slices.ContainsFunc(key, func(part *Column) bool { return !slices.Contains(columns, part) })
}

// Unique lists some columns without repeats.
func Unique(columns []*Column) (once []*Column) {
	for _, column := range columns {
		if !slices.Contains(once, column) {
			once = append(once, column)
		}
	}
	return once
}
