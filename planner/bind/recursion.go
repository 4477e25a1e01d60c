package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/logical"
	"freshet/planner/parse"
)

// selfReference is what a query of WITH RECURSIVE means by its own name.
type selfReference struct {
	// node is nil outside the term after UNION.
	node  *logical.Recursion
	names []string
	outer *enclosure
	used  bool
}

// recursiveQuery binds a query of WITH RECURSIVE, which need not read itself.
func (b *Binder) recursiveQuery(with *withQuery) relation {
	query, self := with.definition.Ctequery.GetSelectStmt(), &selfReference{outer: b.outer}
	b.with = &withQuery{definition: with.definition, earlier: with.earlier, self: self}
	if query.Op != pg.SetOperation_SETOP_UNION || parse.Only(query, "op", "all", "larg", "rarg", "with_clause", "limit_option") != nil {
		return b.query(query, nil)
	}
	b.enterWith(query.WithClause)
	first := b.query(query.Larg, nil)
	self.names, self.node = first.scope.names(), &logical.Recursion{Distinct: !query.All}
	self.node.Output = logical.Like(first.plan().Output)
	step := b.query(query.Rarg, nil)
	if !self.used {
		return b.combine(query, first, step)
	}
	for round := 0; round < widenings && b.widen(self.node.Output, first, step, round); round++ {
		self.used = false
		step = b.query(query.Rarg, nil)
	}
	columnTypes := logical.Types(relationOf(&logical.Plan{Output: self.node.Output, Names: self.names}).values())
	for _, term := range []relation{first, step} {
		plan := b.retyped(term, columnTypes)
		self.node.Branches = append(self.node.Branches, logical.Branch{Input: plan.Root, Source: plan.Output})
	}
	return relationOf(&logical.Plan{Root: self.node, Output: slices.Clone(self.node.Output), Names: self.names})
}

// widenings bounds how often a recursive term is bound again because it widened a column.
const widenings = 4

// widen makes a recursion's columns hold what its step gives, and reports whether any changed. A
// NUMERIC could gain digits in every round, so it takes all of them at once; and if its scale goes
// on growing it stops at that of a bare NUMERIC.
func (b *Binder) widen(columns []*logical.Column, first, step relation, round int) (changed bool) {
	current := first.values()
	for i, column := range columns {
		if current[i].Type != types.Null || round > 0 {
			current[i] = logical.Ref(column)
		}
	}
	for i, t := range b.sharedTypes(current, step.values(), "UNION") {
		if was := columns[i].Type; t.Kind == types.KindDecimal && t != was {
			if round > 0 && was.Kind == types.KindDecimal && t.Scale > was.Scale {
				t.Scale = max(was.Scale, types.Numeric.Scale)
			}
			t = types.Decimal(types.MaxDecimalDigits, int(t.Scale))
		}
		changed, columns[i].Type = changed || t != columns[i].Type, t
	}
	return changed && b.err == nil
}

// lastRound binds a recursive query's use of its own name.
func (b *Binder) lastRound(with *withQuery, location int32) relation {
	self, fault := with.self, ""
	for place := b.outer; place != self.outer; place = place.parent {
		if !place.lateral {
			fault = "inside a subquery in an expression"
		}
	}
	switch {
	case self.node == nil:
		fault = "except after UNION, with no ORDER BY or LIMIT of the whole"
	case self.used:
		fault = "more than once"
	}
	if fault != "" {
		b.failf(location, sqlerr.InvalidRecursion, "the recursive query %q cannot read itself %s", with.definition.Ctename, fault)
		return oneRow()
	}
	self.used = true
	node := &logical.Working{Of: self.node, Output: logical.Like(self.node.Output)}
	return b.aliased(relationOf(&logical.Plan{Root: node, Output: node.Output, Names: self.names}), with.alias())
}

// isLastRoundOf reports whether a node reads a recursion that is being bound where with is visible.
func isLastRoundOf(node logical.Node, with *withQuery) bool {
	working, ok := node.(*logical.Working)
	for ; ok && with != nil; with = with.earlier {
		if with.self != nil && with.self.node == working.Of {
			return true
		}
	}
	return false
}

// inBindingOrder lists a clause's queries, each after those that it names. Only those of
// WITH RECURSIVE can name later ones.
func (b *Binder) inBindingOrder(clause *pg.WithClause) (ordered []*pg.Node) {
	if !clause.Recursive || len(clause.Ctes) == 1 || !b.fits(len(clause.Ctes), "WITH queries") {
		return clause.Ctes
	}
	named, begun := map[string]*pg.Node{}, map[*pg.Node]bool{}
	for _, node := range clause.Ctes {
		named[node.GetCommonTableExpr().Ctename] = node
	}
	var add func(node *pg.Node)
	add = func(node *pg.Node) {
		if begun[node] {
			return
		}
		begun[node] = true
		parse.Each(node, func(name *pg.RangeVar) {
			if other := named[name.Relname]; other != nil && other != node && name.Schemaname == "" {
				if add(other); !slices.Contains(ordered, other) {
					b.refuse(name.Location, "mutual recursion between WITH queries")
				}
			}
		})
		ordered = append(ordered, node)
	}
	for _, node := range clause.Ctes {
		add(node)
	}
	return ordered
}
