package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/logical"
	"freshet/planner/parse"
)

// ordering is an item of ORDER BY. One that is in the select list shares its place with the
// target, so that both see the same value even if it is volatile.
type ordering struct {
	value                  **logical.Expr
	descending, nullsFirst bool
}

func (b *Binder) orderBy(q *block, items []*pg.Node) []ordering {
	return b.orderings(items, func(key *pg.Node) **logical.Expr { return b.outputValue(q, key, "ORDER BY") })
}

func (b *Binder) orderings(items []*pg.Node, bindKey func(*pg.Node) **logical.Expr) (order []ordering) {
	for _, node := range items {
		item := node.GetSortBy()
		if !b.only(item, "node", "sortby_dir", "sortby_nulls") || !b.fits(len(items), "sort keys") {
			break
		}
		descending := item.SortbyDir == pg.SortByDir_SORTBY_DESC
		nullsFirst := item.SortbyNulls == pg.SortByNulls_SORTBY_NULLS_FIRST || descending && item.SortbyNulls == pg.SortByNulls_SORTBY_NULLS_DEFAULT
		order = append(order, ordering{bindKey(item.Node), descending, nullsFirst})
	}
	return order
}

// outputValue binds a key of ORDER BY or DISTINCT ON, where the select list's names come first.
func (b *Binder) outputValue(q *block, key *pg.Node, clause string) **logical.Expr {
	if place := b.targetOf(q, key, clause); place != nil {
		return place
	}
	value := b.settle(b.expr(key, q.context(clause)))
	if at := slices.IndexFunc(q.targets, func(t target) bool { return t.value.Equal(value) }); at >= 0 {
		return &q.targets[at].value
	}
	return &value
}

// targetOf returns the target that a key gives the position or the name of, or whose subquery it repeats; or nil.
func (b *Binder) targetOf(q *block, key *pg.Node, clause string) **logical.Expr {
	if constant := key.GetAConst(); constant != nil {
		position := int(constant.GetIval().GetIval())
		if position < 1 || position > len(q.targets) {
			b.failf(constant.Location, sqlerr.InvalidColumnRef, "a constant in %s must be a position in the select list, from 1 to %d", clause, len(q.targets))
			return nil
		}
		return &q.targets[position-1].value
	}
	name := bareName(key)
	if name == "" {
		if at := slices.IndexFunc(q.targets, func(t target) bool { return t.written != nil && parse.Alike(t.written, key) }); at >= 0 {
			return &q.targets[at].value
		}
		return nil
	}
	names := make([]string, len(q.targets))
	for i, t := range q.targets {
		names[i] = t.name
	}
	places := b.Match(name, names)
	if len(places) == 0 || names[places[0]] != name && slices.Contains(q.scope.names(), name) {
		return nil
	}
	first := &q.targets[places[0]].value
	if slices.ContainsFunc(places, func(at int) bool { return !q.targets[at].value.Equal(*first) }) {
		b.failf(parse.Location(key), sqlerr.AmbiguousColumn, "the name %q in %s is ambiguous", name, clause)
	}
	return first
}

// sortKeys computes an order's values. A column that comes again can no longer matter, and is left out.
func (q *block) sortKeys(order []ordering) (keys []logical.SortKey) {
	for i, column := range q.materialize(valuesOf(order)...) {
		if !slices.ContainsFunc(keys, func(key logical.SortKey) bool { return key.Column == column }) {
			keys = append(keys, logical.SortKey{Column: column, Descending: order[i].descending, NullsFirst: order[i].nullsFirst})
		}
	}
	return keys
}

func valuesOf(order []ordering) []**logical.Expr {
	places := make([]**logical.Expr, len(order))
	for i, item := range order {
		places[i] = item.value
	}
	return places
}

func (q *block) sort() {
	if keys := q.sortKeys(q.order); len(keys) > 0 {
		q.node = &logical.Sort{Unary: logical.Unary{Input: q.node}, Keys: keys}
	}
}

// keepFirstOfEach is DISTINCT ON: it numbers each group's rows in the query's order, and keeps the first.
func (q *block) keepFirstOfEach() {
	if len(q.distinctOn) == 0 {
		return
	}
	q.materialize(valuesOf(slices.Concat(q.distinctOn, q.order))...)
	partition := logical.Unique(q.materialize(valuesOf(q.distinctOn)...))
	number := &logical.Column{Name: "row_number", Type: types.Int64}
	window := &logical.Window{
		Unary: logical.Unary{Input: q.node}, Partition: partition, Order: withWriteOrder(q.orderWithin(partition, q.order), q.node), DistinctOn: true,
		Calls: []logical.WindowCall{{Result: number, Name: "row_number", URN: windowURN, Frame: logical.WholePartition}},
	}
	q.node = logical.Where(window, []*logical.Expr{logical.Builtin("equal", logical.Ref(number), logical.Int64(1))})

	// One row is left of each group, so keys after those that name the group order nothing.
	pending := slices.Clone(partition)
	for i, item := range q.order {
		if pending = slices.DeleteFunc(pending, func(column *logical.Column) bool { return column == (*item.value).Column }); len(pending) == 0 {
			q.order = q.order[:i+1]
			break
		}
	}
}

// orderWithin returns the keys of an order that can differ within a partition.
func (q *block) orderWithin(partition []*logical.Column, order []ordering) []logical.SortKey {
	return slices.DeleteFunc(q.sortKeys(order), func(key logical.SortKey) bool { return slices.Contains(partition, key.Column) })
}

// withWriteOrder makes equal times go by write order, if an order ends with a stored time.
func withWriteOrder(order []logical.SortKey, input logical.Node) []logical.SortKey {
	if len(order) == 0 {
		return order
	}
	last := order[len(order)-1]
	if t := last.Column.Type; !t.IsTimestamp() && t != types.Date {
		return order
	}
	if last.Column = logical.WriteOrder(logical.Ref(last.Column), input); last.Column == nil {
		return order
	}
	return append(order, last)
}
