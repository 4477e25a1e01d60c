package bind

import (
	"maps"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/logical"
)

// mostGroupingArgs is the bits of a positive INT.
const mostGroupingArgs = 31

// separateAliases gives a column of its own to each name that a subquery has for one value, if
// GROUP BY has sets: a set may then have one of the names and lack the other.
func (q *block) separateAliases(items []*pg.Node) {
	if !slices.ContainsFunc(items, func(item *pg.Node) bool { return item.GetGroupingSet() != nil }) {
		return
	}
	var copies logical.Compute
	named := map[*logical.Column]bool{}
	for i, e := range q.scope {
		if e.table == "" {
			continue
		}
		if named[e.column] {
			q.scope[i].column = &logical.Column{Name: e.name, Type: e.column.Type, ForNumeric: e.column.ForNumeric, Alias: e.column.Alias}
			copies.Added, copies.Values = append(copies.Added, q.scope[i].column), append(copies.Values, logical.Ref(e.column))
		}
		named[e.column] = true
	}
	q.node = copies.Over(q.node)
}

// groupingSets returns the sets of keys that an item of GROUP BY stands for.
func (b *Binder) groupingSets(q *block, item *pg.Node) [][]int {
	node := item.GetGroupingSet()
	if node == nil {
		return [][]int{b.groupKeys(q, item)}
	}
	var sets [][]int
	if node.Kind != pg.GroupingSetKind_GROUPING_SET_SETS {
		sets = [][]int{nil}
	}
	for _, part := range node.Content {
		if b.err != nil {
			break
		}
		switch node.Kind {
		case pg.GroupingSetKind_GROUPING_SET_ROLLUP:
			sets = slices.Insert(sets, 0, slices.Concat(sets[0], b.groupKeys(q, part)))
			b.spend(len(sets[0]))
		case pg.GroupingSetKind_GROUPING_SET_CUBE:
			sets = b.product(sets, [][]int{b.groupKeys(q, part), nil})
		default:
			sets = append(sets, b.groupingSets(q, part)...)
		}
		b.fits(len(sets), "grouping sets")
	}
	return sets
}

// groupKeys binds one key, or several in brackets.
func (b *Binder) groupKeys(q *block, item *pg.Node) (keys []int) {
	row := item.GetRowExpr()
	if row == nil || row.RowFormat != pg.CoercionForm_COERCE_IMPLICIT_CAST {
		return []int{b.groupKey(q, item)}
	}
	for i := 0; i < len(row.Args) && b.err == nil; i++ {
		keys = append(keys, b.groupKeys(q, row.Args[i])...)
	}
	return keys
}

// product joins each of some sets with each of some others. It may reuse the former's memory.
func (b *Binder) product(sets, others [][]int) (joined [][]int) {
	if !b.fits(len(sets)*len(others), "grouping sets") {
		return sets
	}
	for _, set := range sets {
		for i, other := range others {
			if i < len(others)-1 {
				b.spend(len(set))
				joined = append(joined, slices.Concat(set, other))
			} else {
				joined = append(joined, append(set, other...))
			}
			if !b.spend(len(other)) {
				return sets
			}
		}
	}
	return joined
}

// groupingMarker is a call of GROUPING. The block reads result until its sets are known.
type groupingMarker struct {
	result *logical.Column
	args   []*logical.Expr
}

func (b *Binder) groupingCall(node *pg.GroupingFunc, in context) *logical.Expr {
	switch {
	case in.grouping == nil:
		return b.failf(node.Location, sqlerr.Grouping, "GROUPING is not allowed in %s", in.clause)
	case len(node.Args) > mostGroupingArgs:
		return b.failf(node.Location, sqlerr.LimitExceeded, "GROUPING takes at most %d arguments", mostGroupingArgs)
	}
	args := b.exprs(node.Args, context{scope: in.scope, clause: "GROUPING"})
	g := in.grouping
	at := slices.IndexFunc(g.markers, func(m groupingMarker) bool { return slices.EqualFunc(m.args, args, (*logical.Expr).Equal) })
	if at < 0 {
		at, g.markers = len(g.markers), append(g.markers, groupingMarker{&logical.Column{Type: types.Int32}, args})
		b.fits(len(g.markers), "calls of GROUPING")
	}
	return located(logical.Ref(g.markers[at].result), node.Location)
}

// absentKeys returns a bit for each argument, the last one lowest, that is set in the rows whose
// set lacks that key.
func (r *regrouper) absentKeys(marker groupingMarker) *logical.Expr {
	integer := func(value int) *logical.Expr { return logical.Constant(vector.Of(types.Int32, int32(value))) }
	masks := make([]int, len(r.sets))
	for _, arg := range marker.args {
		key := slices.IndexFunc(r.keys, arg.Equal)
		if key < 0 {
			r.failf(arg.Location, sqlerr.Grouping, "the arguments of GROUPING must be keys of GROUP BY")
		}
		for i, set := range r.sets {
			if masks[i] <<= 1; !slices.Contains(set, key) {
				masks[i]++
			}
		}
	}
	if r.set == nil || !r.spend(len(masks)) {
		return integer(0)
	}
	members := map[int][]*logical.Expr{}
	for i, mask := range masks {
		members[mask] = append(members[mask], integer(i))
	}
	var cases []*logical.Expr
	for _, mask := range slices.Sorted(maps.Keys(members)) {
		cases = append(cases, logical.In(slices.Insert(members[mask], 0, logical.Ref(r.set))...), integer(mask))
	}
	return logical.Case(append(cases, logical.Null(types.Int32))...)
}
