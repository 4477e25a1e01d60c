package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/planner/logical"
	"freshet/planner/parse"
)

var joinKinds = map[pg.JoinType]logical.JoinKind{
	pg.JoinType_JOIN_INNER: logical.InnerJoin, pg.JoinType_JOIN_LEFT: logical.LeftJoin,
	pg.JoinType_JOIN_RIGHT: logical.RightJoin, pg.JoinType_JOIN_FULL: logical.FullJoin,
}

func (b *Binder) join(node *pg.JoinExpr) relation {
	asof, kind := b.source.Asof[node], joinKinds[node.Jointype]
	if asof != nil && (kind == logical.RightJoin || kind == logical.FullJoin) {
		b.refuse(parse.NoLocation, "an ASOF RIGHT or FULL JOIN")
	}
	if !b.only(node, "jointype", "is_natural", "larg", "rarg", "using_clause", "quals", "alias") {
		return oneRow()
	}
	left := b.fromItem(node.Larg)
	right, args := b.fromItemAfter(left, node.Rarg)
	both := b.beside(left.scope, right.scope)
	join := &logical.Join{Binary: logical.Binary{Left: left.node, Right: right.node}, Kind: kind}
	for i := range both {
		isLeft := i < len(left.scope)
		both[i].padded = both[i].padded || kind == logical.FullJoin || kind == logical.LeftJoin && !isLeft || kind == logical.RightJoin && isLeft
	}
	var merged logical.Compute
	if node.Quals != nil {
		join.Conditions = b.conjuncts(node.Quals, context{scope: both, clause: "ON"})
	} else {
		join.Conditions, both = b.using(node, both[:len(left.scope)], both[len(left.scope):], &merged)
	}
	if len(args) > 0 {
		return relation{merged.Over(b.lateral(join, args, node)), both}
	}
	if kind == logical.RightJoin {
		join.Mirror()
	}
	if asof != nil && b.err == nil {
		return relation{merged.Over(b.asofJoin(join, asof)), both}
	}
	return relation{merged.Over(join), both}
}

// using returns the conditions of USING or NATURAL, and the joined scope, in which each named
// column comes first and once. Any that neither side has as it stands is added to merged.
func (b *Binder) using(node *pg.JoinExpr, left, right scope, merged *logical.Compute) (conditions []*logical.Expr, joined scope) {
	names := parse.Names(node.UsingClause)
	if node.IsNatural {
		listed := func(e entry) bool { return !e.hidden && !e.merged }
		rightNames := right.where(listed).names()
		names = slices.DeleteFunc(left.where(listed).names(), func(name string) bool { return len(b.Match(name, rightNames)) == 0 })
	}
	for i, name := range names {
		operator := "="
		if b.source.Asof[node] != nil && i == len(names)-1 {
			operator = ">="
		}
		l, r := b.merge(left, name), b.merge(right, name)
		if b.err != nil {
			break
		}
		conditions = append(conditions, b.apply(operator, parse.NoLocation, logical.Ref(l.column), logical.Ref(r.column)))
		sides := b.unify([]*logical.Expr{logical.Ref(l.column), logical.Ref(r.column)}, "USING")
		if b.err != nil {
			break
		}
		value := sides[0]
		switch {
		case node.Jointype == pg.JoinType_JOIN_FULL:
			value = b.apply("coalesce", parse.NoLocation, sides...)
		case node.Jointype == pg.JoinType_JOIN_RIGHT, node.Jointype == pg.JoinType_JOIN_INNER && operator == "=" && value.Op != logical.OpColumn:
			value = sides[1]
		}
		joined = append(joined, entry{name: l.name, column: merged.Column(value)})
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
