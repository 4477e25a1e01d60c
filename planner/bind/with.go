package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
)

// withQuery is a query that WITH has named. Each use binds it anew, so that each has columns of
// its own and is optimized for its own reader.
type withQuery struct {
	definition *pg.CommonTableExpr
	// earlier leads through those that it can see.
	earlier *withQuery
	// unused is the binding that checked the definition, until the first use takes it.
	unused   *relation
	volatile bool
}

// enterWith makes a clause's queries visible. The caller restores b.with when their scope ends.
func (b *Binder) enterWith(clause *pg.WithClause) {
	if clause == nil || !b.only(clause, "ctes") {
		return
	}
	var names []string
	for _, node := range clause.Ctes {
		definition := node.GetCommonTableExpr()
		switch {
		case slices.Contains(names, definition.Ctename):
			b.failf(definition.Location, sqlerr.DuplicateTable, "WITH has two queries called %q", definition.Ctename)
		case definition.Ctequery.GetSelectStmt() == nil:
			b.refuse(definition.Location, "INSERT, UPDATE or DELETE inside WITH")
		}
		if !b.only(definition, "ctename", "aliascolnames", "ctematerialized", "ctequery") || !b.fits(len(names), "WITH queries") {
			return
		}
		names = append(names, definition.Ctename)
		with, calls := &withQuery{definition: definition, earlier: b.with}, b.volatileCalls
		with.unused = new(b.bindWith(with))
		with.volatile = b.volatileCalls > calls
		b.with = with
	}
}

func (b *Binder) bindWith(with *withQuery) relation {
	defer b.restoreWith(b.with)
	b.with = with.earlier
	definition := with.definition
	return b.aliased(b.query(definition.Ctequery.GetSelectStmt(), nil), &pg.Alias{Aliasname: definition.Ctename, Colnames: definition.Aliascolnames})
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
	if first := with.unused; first != nil {
		with.unused = nil
		return *first
	}
	if with.volatile {
		b.refuse(location, "reading twice a WITH query that calls a volatile function")
	}
	return b.bindWith(with)
}
