package logical

import (
	"fmt"
	"slices"

	"freshet/exec/aggregate"
	"freshet/internal/types"
)

// Union gives the rows of each branch in turn.
type Union struct {
	Branches []Branch
	Output   []*Column
}

// Branch is an input of a Union or a Recursion, and the column of it that fills each of theirs.
type Branch struct {
	Input  Node
	Source []*Column
}

// Inputs implements Node.
func (u *Union) Inputs() []*Node {
	inputs := make([]*Node, len(u.Branches))
	for i := range u.Branches {
		inputs[i] = &u.Branches[i].Input
	}
	return inputs
}

// Columns implements Node.
func (u *Union) Columns() []*Column { return u.Output }

// Exprs implements Node.
func (*Union) Exprs() []**Expr { return nil }

// Reads implements Node.
func (u *Union) Reads() (columns []*Column) {
	for _, branch := range u.Branches {
		columns = append(columns, branch.Source...)
	}
	return columns
}

// Recursion gives the rows of its first branch, then those of its second again and again, until
// that gives none. There a Working node reads what the round before gave.
type Recursion struct {
	Union
	// Distinct drops each row that was given before.
	Distinct bool
}

// Working reads the rows of a recursion's last round. It has all of the recursion's columns.
type Working struct {
	leaf
	Of     *Recursion
	Output []*Column
}

// Columns implements Node.
func (w *Working) Columns() []*Column { return w.Output }

// Exprs implements Node.
func (*Working) Exprs() []**Expr { return nil }

// SetKind is a way to combine two queries.
type SetKind uint8

// The set operations.
const (
	SetUnion SetKind = iota
	SetIntersect
	SetExcept
)

// SetOperation combines two plans whose columns have the same types, keeping repeated rows if all
// is set. INTERSECT and EXCEPT are a GROUP BY over both sides that counts the rows of each, so they
// take NULLs as equal, run on all cores and spill just as it does.
func SetOperation(kind SetKind, all bool, left, right *Plan) *Plan {
	union := &Union{Output: Like(left.Output)}
	result := &Plan{Root: union, Output: slices.Clone(union.Output), Names: left.Names}
	if kind == SetUnion {
		union.Branches = append(branchesOf(left, all), branchesOf(right, all)...)
		if !all {
			result.Root = &Aggregate{Unary: Unary{union}, Keys: slices.Clone(result.Output), Distinct: true}
		}
		return result
	}
	union.Branches = []Branch{flagged(left, true), flagged(right, false)}
	isLeft := &Column{Name: "is_left", Type: types.Bool}
	union.Output = append(union.Output, isLeft)
	both, ofLeft := CountRows("in_both", nil), CountRows("in_left", isLeft)
	result.Root = &Aggregate{Unary: Unary{union}, Keys: slices.Clone(result.Output), Measures: []Measure{both, ofLeft}, Distinct: true}
	inLeft, inRight := Ref(ofLeft.Result), Builtin("subtract", Ref(both.Result), Ref(ofLeft.Result))
	copies := Builtin("least", inLeft, inRight)
	if kind == SetExcept {
		copies = Builtin("subtract", inLeft, inRight)
	}
	switch {
	case all:
		result.Root = NewExpand(result.Root, []*Expr{Series(Int64(1), copies, Int64(1))})
	case kind == SetIntersect:
		result.Root = Where(result.Root, []*Expr{Builtin("gt", copies, Int64(0))})
	default:
		result.Root = Where(result.Root, []*Expr{Builtin("equal", inRight, Int64(0))})
	}
	return result
}

// branchesOf takes apart a side that is itself a union, so that a chain of them is one node.
func branchesOf(side *Plan, all bool) []Branch {
	root := side.Root
	if distinct, ok := root.(*Aggregate); ok && distinct.Distinct && !all && slices.Equal(distinct.Keys, side.Output) {
		root = distinct.Input
	}
	if union, ok := root.(*Union); ok && slices.Equal(union.Output, side.Output) {
		return union.Branches
	}
	return []Branch{{side.Root, slices.Clone(side.Output)}}
}

func flagged(side *Plan, flag bool) Branch {
	var compute Compute
	source := append(slices.Clip(side.Output), compute.Column(Bool(flag)))
	return Branch{compute.Over(side.Root), source}
}

// CountRows is count(*), of the rows in which filter is true unless that is nil.
func CountRows(name string, filter *Column) Measure {
	count, err := aggregate.Resolve("count", nil)
	if err != nil {
		panic(fmt.Sprintf("the planner misused count: %v", err))
	}
	return Measure{Result: &Column{Name: name, Type: count.Result}, Function: count, Filter: filter}
}
