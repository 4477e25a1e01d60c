package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/logical"
	"freshet/planner/parse"
)

// grouping is a block's GROUP BY and its aggregate calls, over the columns of FROM.
type grouping struct {
	keys []*logical.Expr
	// sets lists places in keys. It is nil without GROUP BY, and has one set for a plain one.
	sets    [][]int
	calls   []aggregateCall
	markers []groupingMarker
	// window is nil unless GROUP BY has TUMBLE, HOP or SESSION.
	window *eventWindow
}

func (b *Binder) groupBy(q *block, items []*pg.Node, distinct bool) {
	if len(items) == 0 || !b.fits(len(items), "GROUP BY keys") {
		return
	}
	sets := [][]int{nil}
	for _, item := range items {
		sets = b.product(sets, b.groupingSets(q, item))
	}
	for i, set := range sets {
		slices.Sort(set)
		sets[i] = slices.Compact(set)
	}
	if distinct {
		slices.SortFunc(sets, slices.Compare)
		sets = slices.CompactFunc(sets, slices.Equal)
	}
	q.grouping.sets = sets
}

// groupKey returns the place of a key among the block's.
func (b *Binder) groupKey(q *block, key *pg.Node) int {
	var place **logical.Expr
	// Here a column of FROM comes before a name in the select list.
	if name := bareName(key); name == "" || len(b.Match(name, q.scope.names())) == 0 {
		place = b.targetOf(q, key, "GROUP BY")
	}
	if place == nil {
		place = new(b.settle(b.expr(key, context{scope: q.scope, clause: "GROUP BY"})))
	} else if !(*place).Within(q.node.Columns()) {
		b.failf(parse.Location(key), sqlerr.Grouping, "aggregate and window functions are not allowed in GROUP BY")
	}
	g := &q.grouping
	if at := slices.IndexFunc(g.keys, (*place).Same); at >= 0 {
		return at
	}
	g.keys = append(g.keys, *place)
	b.fits(len(g.keys), "GROUP BY keys")
	return len(g.keys) - 1
}

// aggregate groups a block's rows, if it asks for that, and applies HAVING.
func (b *Binder) aggregate(q *block) {
	g := &q.grouping
	if g.window != nil && (len(g.sets) > 1 || b.gaps != nil) {
		b.refuse(g.window.location, "an event-time window beside grouping sets or gap fill")
	}
	if len(g.keys) == 0 && len(g.calls) == 0 && g.window == nil {
		if q.having == nil && g.sets == nil && g.markers == nil {
			return
		}
		// There is one group, and an Aggregate needs something to compute for it.
		b.aggregateCall(&pg.FuncCall{AggStar: true}, "count", q.context("HAVING"))
	}
	var compute logical.Compute
	r := regrouper{Binder: b, grouping: g, ungrouped: q.node.Columns()}
	for _, key := range g.keys {
		r.addKey(compute.Column(key))
	}
	var measures []logical.Measure
	for _, call := range g.calls {
		measures = append(measures, b.measure(call, &compute, q.node))
	}
	if len(g.sets) > 1 {
		r.set = &logical.Column{Name: "set", Type: types.Int32}
	}
	places := slices.Concat(q.targetPlaces(), valuesOf(q.order), valuesOf(q.distinctOn), q.windows.places(), b.gaps.places())
	for i := range q.having {
		places = append(places, &q.having[i])
	}
	for _, place := range places {
		*place = r.rewrite(*place)
	}
	switch input := (logical.Unary{Input: compute.Over(q.node)}); {
	case g.window != nil:
		q.node = g.window.groupByWindow(&logical.Aggregate{Unary: logical.Unary{Input: q.node}, Keys: r.columns, Measures: measures}, &compute)
	case r.set == nil:
		q.node = &logical.Aggregate{Unary: input, Keys: r.columns, Measures: measures}
	default:
		q.node = &logical.GroupingSets{Unary: input, Keys: r.columns, Grouped: r.grouped, Sets: g.sets, Measures: measures, Set: r.set}
	}
	q.node = logical.Where(q.node, q.having)
}

// regrouper makes expressions over the rows of FROM read the groups instead.
type regrouper struct {
	*Binder
	*grouping
	// columns[i] holds keys[i], and grouped[i] is what a group has of it. Both grow by the columns
	// that a primary key among them determines.
	columns, grouped []*logical.Column
	ungrouped        []*logical.Column
	// set is nil unless there are several grouping sets.
	set *logical.Column
}

func (r *regrouper) addKey(column *logical.Column) {
	if r.columns = append(r.columns, column); len(r.sets) > 1 {
		column = &logical.Column{Name: column.Name, Type: column.Type, ForNumeric: column.ForNumeric, Alias: column.Alias}
	}
	r.grouped = append(r.grouped, column)
}

func (r *regrouper) rewrite(e *logical.Expr) *logical.Expr {
	if at := slices.IndexFunc(r.keys, e.Equal); at >= 0 {
		return located(logical.Ref(r.grouped[at]), e.Location)
	}
	if e.Op != logical.OpColumn {
		return e.MapArgs(r.rewrite)
	}
	if at := slices.IndexFunc(r.markers, func(m groupingMarker) bool { return m.result == e.Column }); at >= 0 {
		return located(r.absentKeys(r.markers[at]), e.Location)
	}
	switch {
	case !slices.Contains(r.ungrouped, e.Column):
		return e
	case slices.Contains(r.columns, e.Column):
	case r.determines(e.Column):
		for i, set := range r.sets {
			r.sets[i] = append(slices.Clip(set), len(r.columns))
		}
		r.addKey(e.Column)
	default:
		r.failf(e.Location, sqlerr.Grouping, "column %q must be in GROUP BY or inside an aggregate function", e.Column.Name)
		return e
	}
	return located(logical.Ref(r.grouped[slices.Index(r.columns, e.Column)]), e.Location)
}

// determines reports whether every set holds the key of the table that a column is from.
func (r *regrouper) determines(column *logical.Column) bool {
	return column.Scan != nil && len(r.sets) > 0 && !slices.ContainsFunc(r.sets, func(set []int) bool {
		var keys []*logical.Column
		for _, key := range set {
			keys = append(keys, r.columns[key])
		}
		return !logical.Covers(keys, column.Scan.Key())
	})
}
