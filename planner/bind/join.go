package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/planner/logical"
	"freshet/planner/parse"
	"freshet/proto/planpb"
)

func (b *Binder) join(node *pg.JoinExpr) relation {
	asof, rightJoin := b.source.Asof[node], node.Jointype == pg.JoinType_JOIN_RIGHT
	switch {
	case node.Jointype == pg.JoinType_JOIN_FULL:
		b.refuse(parse.NoLocation, "FULL JOIN")
	case asof && rightJoin:
		b.refuse(parse.NoLocation, "ASOF RIGHT JOIN")
	}
	if !b.only(node, "jointype", "is_natural", "larg", "rarg", "using_clause", "quals") {
		return oneRow()
	}
	left, right := b.fromItem(node.Larg), b.fromItem(node.Rarg)
	both := b.beside(left.scope, right.scope)
	join := &logical.Join{Binary: logical.Binary{Left: left.node, Right: right.node}}
	if node.Quals != nil {
		join.Conditions = b.conjuncts(node.Quals, context{scope: both, clause: "ON"})
	} else {
		join.Conditions, both = b.using(node, both[:len(left.scope)], both[len(left.scope):])
	}
	if node.Jointype != pg.JoinType_JOIN_INNER {
		join.Kind = logical.LeftJoin
	}
	if rightJoin {
		join.Left, join.Right = join.Right, join.Left
	}
	if asof && b.err == nil {
		return relation{b.asofJoin(join), both}
	}
	return relation{join, both}
}

// using returns the conditions of USING or NATURAL, and the joined scope. Each named column comes
// first and once, from the side whose rows are all kept.
func (b *Binder) using(node *pg.JoinExpr, left, right scope) (conditions []*logical.Expr, joined scope) {
	names := parse.Names(node.UsingClause)
	if node.IsNatural {
		listed := func(e entry) bool { return !e.hidden && !e.merged }
		rightNames := right.where(listed).names()
		names = slices.DeleteFunc(left.where(listed).names(), func(name string) bool { return len(b.Match(name, rightNames)) == 0 })
	}
	for i, name := range names {
		operator := "="
		if b.source.Asof[node] && i == len(names)-1 {
			operator = ">="
		}
		l, r := b.merge(left, name), b.merge(right, name)
		if b.err != nil {
			break
		}
		conditions = append(conditions, b.apply(operator, parse.NoLocation, logical.Ref(l.column), logical.Ref(r.column)))
		if node.Jointype == pg.JoinType_JOIN_RIGHT {
			l = r
		}
		joined = append(joined, entry{name: l.name, column: l.column})
	}
	return conditions, slices.Concat(joined, left, right)
}

// merge finds a column that USING names, and takes its bare name away.
func (b *Binder) merge(side scope, name string) entry {
	found, ok := b.find(b.qualified(side, nil, parse.NoLocation), name, parse.NoLocation)
	if ok {
		side[slices.Index(side, found)].merged = true
	}
	return found
}

// asofComparisons gives each inequality as written, then with its sides swapped.
var asofComparisons = map[string][2]planpb.AsofJoin_Comparison{
	"gte": {planpb.AsofJoin_GREATER_EQUAL, planpb.AsofJoin_LESS_EQUAL},
	"gt":  {planpb.AsofJoin_GREATER, planpb.AsofJoin_LESS},
	"lte": {planpb.AsofJoin_LESS_EQUAL, planpb.AsofJoin_GREATER_EQUAL},
	"lt":  {planpb.AsofJoin_LESS, planpb.AsofJoin_GREATER},
}

// asofJoin reads a join's conditions as equal keys and one inequality of times.
func (b *Binder) asofJoin(join *logical.Join) logical.Node {
	out := &logical.AsofJoin{Kind: join.Kind}
	leftColumns, rightColumns := join.Left.Columns(), join.Right.Columns()
	var left, right logical.Compute
	for _, condition := range join.Conditions {
		l, r, swapped, ok := condition.Sides(leftColumns, rightColumns)
		switch {
		case !ok || condition.Calls("not_equal"):
			b.fail(condition.Location, sqlerr.Unsupported("an ASOF JOIN condition that does not compare one side with the other").
				WithHint("filter in WHERE, or in a subquery"))
		case condition.Calls("equal"):
			l, r = asStored(l, r)
			out.LeftKeys, out.RightKeys = append(out.LeftKeys, left.Column(l)), append(out.RightKeys, right.Column(r))
		case out.LeftTime != nil:
			b.failf(condition.Location, sqlerr.Syntax, "ASOF JOIN takes only one inequality")
		default:
			out.LeftTime, out.RightTime, out.RightSeq = left.Column(l), right.Column(r), logical.WriteOrder(r, join.Right)
			if out.Comparison = asofComparisons[condition.Function.Name][0]; swapped {
				out.Comparison = asofComparisons[condition.Function.Name][1]
			}
		}
	}
	if out.LeftTime == nil {
		b.fail(join.Conditions[0].Location, sqlerr.New(sqlerr.Syntax, "ASOF JOIN needs an inequality").WithHint("compare the times with >=, >, <= or <"))
	}
	out.Left, out.Right = left.Over(join.Left), right.Over(join.Right)
	return out
}

// asStored undoes the casts to text that comparing two VARCHAR(n) adds. A join can use the
// stored order only on the series columns themselves.
func asStored(left, right *logical.Expr) (l, r *logical.Expr) {
	if l, r = left.Unwidened(), right.Unwidened(); l.Type == r.Type && convert.Relabels(l.Type, left.Type) {
		return l, r
	}
	return left, right
}
