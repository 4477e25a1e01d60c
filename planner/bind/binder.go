// Package bind turns parse trees of queries and writes into logical plans: it resolves names,
// settles types and enforces the rules of grouping.
//
// A Binder keeps its first error. After one, each method still returns something well formed, a
// NULL or an empty relation, and does no more work than it must; so only the exported methods
// look at the error.
//
// A quoted literal, a NULL and a parameter that is unbound or bound as text are open: their type
// is types.Null until their context coerces them. None is left open in a finished plan.
package bind

import (
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/logical"
	"freshet/planner/lookup"
	"freshet/planner/parse"
)

// Limits on one statement, counting a WITH query each time it is used.
const (
	// MaxColumns bounds a table's columns, and each list of a query: its columns, calls, keys and conditions.
	MaxColumns   = types.MaxColumns
	maxRelations = 256
	maxExprNodes = 2_000_000
)

// Binder binds the parts of one statement.
type Binder struct {
	lookup.Resolver
	source *parse.Statement
	zone   *time.Location
	// given has the types that the client bound, and params those settled so far.
	given, params []types.Type
	with          *withQuery
	// gaps is that of the block being bound, from its select list on.
	gaps *gapFill
	// outer is nil outside subqueries that can read an enclosing query.
	outer *enclosure
	// subqueryNames has the name that each bound subquery gives to a column of the result.
	subqueryNames map[*pg.SubLink]string
	// mentions counts, for each statement with a WITH clause, how often it names each table.
	mentions map[*parse.Statement]map[string]int

	// Effects is shared with the binders of the views and functions that the statement uses.
	Effects *Effects
	held    []heldQuery
	// body is nil for the statement's own text, and references unless that is to be stored.
	body       *body
	references *references
	// viewQuery is the outermost block of body, if that is a view.
	viewQuery *pg.SelectStmt
	// InPlace lists the materialized views, by id, whose queries are to be run where they are named.
	InPlace []uint64

	relations, exprNodes int
	volatileCalls        int
	// instants, unless nil, collects the quoted literals read as TIMESTAMPTZ, by location.
	instants map[int32]*vector.Vector
	err      error
}

// New returns a binder. given has the types of the values that a client has bound, and may be short.
func New(source *parse.Statement, catalog lookup.Catalog, given []types.Type, zone *time.Location) *Binder {
	b := &Binder{
		Resolver: lookup.Resolver{Catalog: catalog, Quoting: source.Quoted},
		source:   source, zone: zone, Effects: new(Effects),
		given: make([]types.Type, source.Params), params: make([]types.Type, source.Params),
	}
	copy(b.given, given)
	for i, t := range b.given {
		if t.Kind != types.KindText {
			b.params[i] = t
		}
	}
	return b
}

// Params returns the type of each parameter. One that nothing has settled is text.
func (b *Binder) Params() []types.Type {
	for i, t := range b.params {
		if t == types.Null {
			b.params[i] = types.Text
		}
	}
	return b.params
}

// failed is the expression to carry on with after an error.
func failed() *logical.Expr { return logical.Null(types.Null) }

func (b *Binder) fail(location int32, err error) *logical.Expr {
	b.ok(location, err)
	return failed()
}

func (b *Binder) failf(location int32, code sqlerr.Code, format string, args ...any) *logical.Expr {
	return b.fail(location, sqlerr.New(code, format, args...))
}

func (b *Binder) refuse(location int32, format string, args ...any) *logical.Expr {
	return b.fail(location, sqlerr.Unsupported(format, args...))
}

// ok records err unless it is nil, and reports whether all is well so far.
func (b *Binder) ok(location int32, err error) bool {
	if b.err == nil && err != nil {
		b.err = parse.ErrorAt(location, err)
	}
	return b.err == nil
}

// only is parse.Only, and reports whether all is well so far.
func (b *Binder) only(node proto.Message, handled ...protoreflect.Name) bool {
	return b.ok(parse.NoLocation, parse.Only(node, handled...))
}

// spend counts expression nodes. A short text can ask for very many by using a part repeatedly.
func (b *Binder) spend(nodes int) bool {
	if b.exprNodes += nodes; b.exprNodes > maxExprNodes {
		b.failf(parse.NoLocation, sqlerr.TooComplex, "the statement's expressions have more than the limit of %d parts", maxExprNodes)
	}
	return b.err == nil
}

// fits reports whether a list is within MaxColumns.
func (b *Binder) fits(count int, what string) bool {
	if count > MaxColumns {
		b.failf(parse.NoLocation, sqlerr.LimitExceeded, "a query may have at most %d %s", MaxColumns, what)
	}
	return b.err == nil
}
