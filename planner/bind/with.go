package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/planner/logical"
	"freshet/planner/parse"
)

// withQuery is a query that WITH has named. Either its uses share one evaluation, or each binds it
// anew, and so has columns of its own and is optimized for its own reader.
type withQuery struct {
	definition *pg.CommonTableExpr
	// earlier leads through those that it can see, and outer through the queries whose columns it can.
	earlier *withQuery
	outer   *enclosure
	// recursive says that it can see itself too. self is set where it does.
	recursive bool
	self      *selfReference
	shared    *logical.Plan
	// unused is the binding that checked the definition, until the first use takes it.
	unused               *relation
	volatile, correlated bool
}

func (w *withQuery) alias() *pg.Alias {
	return &pg.Alias{Aliasname: w.definition.Ctename, Colnames: w.definition.Aliascolnames}
}

// enterWith makes a clause's queries visible. The caller restores b.with when their scope ends.
func (b *Binder) enterWith(clause *pg.WithClause) {
	if clause == nil || !b.only(clause, "ctes", "recursive") {
		return
	}
	var names []string
	for _, node := range b.inBindingOrder(clause) {
		definition := node.GetCommonTableExpr()
		switch {
		case slices.Contains(names, definition.Ctename):
			b.failf(definition.Location, sqlerr.DuplicateTable, "WITH has two queries called %q", definition.Ctename)
		case definition.Ctequery.GetSelectStmt() == nil:
			b.refuse(definition.Location, "INSERT, UPDATE or DELETE in a WITH clause that is not at the top of a statement")
		}
		if !b.only(definition, "ctename", "aliascolnames", "ctematerialized", "ctequery") || !b.fits(len(names), "WITH queries") {
			return
		}
		names = append(names, definition.Ctename)
		with, calls := &withQuery{definition: definition, earlier: b.with, outer: b.outer, recursive: clause.Recursive}, b.volatileCalls
		with.unused = new(b.bindWith(with))
		with.volatile, with.correlated = b.volatileCalls > calls, logical.Contains(with.unused.node, logical.ReadsOuter)
		if b.err == nil && b.shares(with) {
			with.shared = with.unused.plan()
		}
		b.with = with
	}
}

// shares reports whether a query's uses are to share one evaluation. One that only reads, filters
// and computes gives the same rows each time, and gains more from each reader's conditions.
func (b *Binder) shares(with *withQuery) bool {
	choice := with.definition.Ctematerialized
	if with.correlated || logical.Contains(with.unused.node, func(node logical.Node) bool { return isLastRoundOf(node, with.earlier) }) {
		return false
	}
	holdsRows := logical.Contains(with.unused.node, func(node logical.Node) bool {
		switch node.(type) {
		case *logical.Scan, *logical.Values, *logical.Reference, *logical.Filter, *logical.Compute, *logical.Union:
			return false
		}
		return true
	})
	return choice == pg.CTEMaterialize_CTEMaterializeAlways ||
		(with.volatile || holdsRows && choice != pg.CTEMaterialize_CTEMaterializeNever) && b.uses(with) > 1
}

// uses counts the places outside its definition that may name a query, a table of its name included.
func (b *Binder) uses(with *withQuery) int {
	if b.mentions == nil {
		b.mentions = map[*parse.Statement]map[string]int{}
	}
	if b.mentions[b.source] == nil {
		counts := map[string]int{}
		parse.Each(b.source.Node, func(name *pg.RangeVar) { counts[strings.ToLower(name.Relname)]++ })
		b.mentions[b.source] = counts
	}
	count := b.mentions[b.source][strings.ToLower(with.definition.Ctename)]
	parse.Each(with.definition.Ctequery, func(name *pg.RangeVar) {
		if strings.EqualFold(name.Relname, with.definition.Ctename) {
			count--
		}
	})
	return count
}

func (b *Binder) bindWith(with *withQuery) relation {
	defer b.restoreWith(b.with)
	for place := b.outer; place != with.outer && place != nil; place = place.parent {
		defer func(was bool) { place.hidden = was }(place.hidden)
		place.hidden = true
	}
	if b.with = with.earlier; with.recursive {
		return b.aliased(b.recursiveQuery(with), with.alias())
	}
	return b.aliased(b.query(with.definition.Ctequery.GetSelectStmt(), nil), with.alias())
}

func (b *Binder) restoreWith(with *withQuery) { b.with = with }

// findWith returns the innermost query of a name, or nil.
func (b *Binder) findWith(name *pg.RangeVar) *withQuery {
	if name.Schemaname != "" {
		return nil
	}
	var visible []*withQuery
	var names []string
	for with := b.with; with != nil; with = with.earlier {
		visible, names = append(visible, with), append(names, with.definition.Ctename)
	}
	if places := b.Match(name.Relname, names); len(places) > 0 {
		return visible[places[0]]
	}
	return nil
}

func (b *Binder) useWith(with *withQuery, location int32) relation {
	first := with.unused
	switch with.unused = nil; {
	case with.self != nil:
		return b.lastRound(with, location)
	case with.shared != nil:
		rows := logical.NewReference(with.shared)
		return b.aliased(relationOf(&logical.Plan{Root: rows, Output: rows.Output, Names: with.shared.Names}), with.alias())
	case first != nil && (!with.correlated || b.outer == with.outer):
		return *first
	case first == nil && with.volatile:
		b.refuse(location, "reading twice a WITH query that calls a volatile function and reads an enclosing query")
	}
	return b.bindWith(with)
}
