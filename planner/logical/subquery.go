package logical

import (
	"slices"

	"freshet/exec/function"
	"freshet/internal/types"
)

// Subquery is a query inside an expression. It is closed, like a function: it sees the row of the
// enclosing query only as Outer values, which stand for the arguments of the expression that holds
// it. So whatever rewrites the enclosing query need not look inside.
//
// Package decorrelate turns each into joins, but for a scalar one with no arguments. That is a
// constant of the execution, by which a scan can skip blocks.
type Subquery struct {
	Kind SubqueryKind
	Plan *Plan
	// Test is the condition of an AnySubquery, over Plan.Output and Outer values.
	Test *Expr
	// Joined asks for a join even if it could be a constant.
	Joined bool
}

// SubqueryKind says what a subquery's rows are reduced to.
type SubqueryKind uint8

// The kinds of subquery.
const (
	ScalarSubquery SubqueryKind = iota
	ExistsSubquery
	AnySubquery
)

// Outer reads an argument of the innermost subquery or Lateral around it.
func Outer(index int, t types.Type) *Expr { return &Expr{Op: OpOuter, Type: t, Param: index, Size: 1} }

// Scalar is the value in a plan's one column: NULL if it has no row, and an error if it has two.
func Scalar(plan *Plan, args []*Expr) *Expr {
	if len(args) == 0 {
		plan.Root = &Limit{Unary: Unary{plan.Root}, Count: Int64(2)}
	}
	return subquery(&Subquery{Kind: ScalarSubquery, Plan: plan}, plan.Output[0].Type, args)
}

// Exists says whether a plan has a row.
func Exists(plan *Plan, args []*Expr) *Expr {
	if len(args) > 0 {
		return subquery(&Subquery{Kind: ExistsSubquery, Plan: plan}, types.Bool, args)
	}
	var found Compute
	plan.Output = []*Column{found.Column(Bool(true))}
	plan.Root = &Limit{Unary: Unary{found.Over(plan.Root)}, Count: Int64(1)}
	return Builtin("is_not_null", subquery(&Subquery{Kind: ScalarSubquery, Plan: plan}, types.Bool, nil))
}

// Any is the OR of a test over a plan's rows.
func Any(plan *Plan, test *Expr, args []*Expr) *Expr {
	return subquery(&Subquery{Kind: AnySubquery, Plan: plan, Test: test}, types.Bool, args)
}

func subquery(s *Subquery, t types.Type, args []*Expr) *Expr {
	return Expr{Op: OpSubquery, Type: t, Subquery: s}.with(args)
}

// volatility is that of the subquery's value, given its arguments. Without any it runs only once.
func (s *Subquery) volatility(args []*Expr) function.Volatility {
	if len(args) > 0 && IsVolatile(s.Plan.Root) {
		return function.Volatile
	}
	return function.Stable
}

// NeedsJoin reports whether e is a subquery that the executor cannot take as a constant.
func (e *Expr) NeedsJoin() bool {
	return e.Op == OpSubquery && (e.Subquery.Kind != ScalarSubquery || len(e.Args) > 0 || e.Subquery.Joined)
}

// Has reports whether e has a part of some kind.
func (e *Expr) Has(op Op) bool { return e.Find(func(part *Expr) bool { return part.Op == op }) != nil }

// Bound returns e with the arguments in place of its Outer values.
func (e *Expr) Bound(args []*Expr) *Expr {
	if e.Op == OpOuter {
		return args[e.Param]
	}
	return e.MapArgs(func(arg *Expr) *Expr { return arg.Bound(args) })
}

// Arguments collects the values that a subquery takes from around it.
type Arguments []*Expr

// Pass adds an argument unless it is there, and returns the Outer value that reads it.
func (a *Arguments) Pass(e *Expr) *Expr {
	at := slices.IndexFunc(*a, e.Same)
	if at < 0 {
		at, *a = len(*a), append(*a, e)
	}
	outer := Outer(at, e.Type)
	outer.Alias = e.Alias
	return outer
}

// Lateral joins each row of its input with the rows that Right gives for it. Right is closed as a
// Subquery is, and so is not among the node's inputs. Package decorrelate leaves no Lateral.
type Lateral struct {
	Unary
	// Kind is InnerJoin or LeftJoin.
	Kind  JoinKind
	Right Node
	Args  Arguments
}

// NewLateral restates an inner or left join whose right side takes arguments from its left.
func NewLateral(join *Join, args Arguments) *Lateral {
	rightColumns := join.Right.Columns()
	var moveInside func(e *Expr) *Expr
	moveInside = func(e *Expr) *Expr {
		if e.Op == OpOuter || e.Op == OpColumn && !slices.Contains(rightColumns, e.Column) {
			return args.Pass(e)
		}
		return e.MapArgs(moveInside)
	}
	var conditions []*Expr
	for _, condition := range join.Conditions {
		if !condition.IsBool(true) {
			conditions = append(conditions, moveInside(condition))
		}
	}
	return &Lateral{Unary{join.Left}, join.Kind, Where(join.Right, conditions), args}
}

// Columns implements Node.
func (l *Lateral) Columns() []*Column { return slices.Concat(l.Input.Columns(), l.Right.Columns()) }

// Exprs implements Node.
func (l *Lateral) Exprs() []**Expr { return places(l.Args) }

// Contains reports whether any node of a tree matches.
func Contains(root Node, match func(Node) bool) bool {
	return match(root) || slices.ContainsFunc(root.Inputs(), func(input *Node) bool { return Contains(*input, match) })
}

// HasExpr reports whether one of a node's own expressions matches.
func HasExpr(node Node, match func(*Expr) bool) bool {
	return slices.ContainsFunc(node.Exprs(), func(place **Expr) bool { return match(*place) })
}

// ReadsOuter reports whether one of a node's own expressions has an Outer value.
func ReadsOuter(node Node) bool { return HasExpr(node, func(e *Expr) bool { return e.Has(OpOuter) }) }

// IsVolatile reports whether a tree calls a volatile function.
func IsVolatile(root Node) bool {
	return Contains(root, func(node Node) bool {
		lateral, ok := node.(*Lateral)
		return HasExpr(node, (*Expr).IsVolatile) || ok && IsVolatile(lateral.Right)
	})
}
