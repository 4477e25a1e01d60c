package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/logical"
	"freshet/planner/parse"
)

var setOperations = map[pg.SetOperation]struct {
	name string
	kind logical.SetKind
}{
	pg.SetOperation_SETOP_UNION:     {"UNION", logical.SetUnion},
	pg.SetOperation_SETOP_INTERSECT: {"INTERSECT", logical.SetIntersect},
	pg.SetOperation_SETOP_EXCEPT:    {"EXCEPT", logical.SetExcept},
}

func (b *Binder) setOperation(node *pg.SelectStmt) relation {
	return b.combine(node, b.query(node.Larg, nil), b.query(node.Rarg, nil))
}

func (b *Binder) combine(node *pg.SelectStmt, left, right relation) relation {
	operation := setOperations[node.Op]
	shared := b.sharedTypes(left.values(), right.values(), operation.name)
	l, r := b.retyped(left, shared), b.retyped(right, shared)
	if b.err != nil {
		return oneRow()
	}
	return relationOf(logical.SetOperation(operation.kind, node.All, l, r))
}

// values returns a query's columns, or for one that is a quoted literal or a NULL, that, still open.
func (r relation) values() []*logical.Expr {
	values := make([]*logical.Expr, len(r.scope))
	for i, e := range r.scope {
		if values[i] = e.literal; e.literal == nil {
			values[i] = located(logical.Ref(e.column), parse.NoLocation)
		}
	}
	return values
}

func (b *Binder) sharedTypes(left, right []*logical.Expr, operation string) (shared []types.Type) {
	switch {
	case b.err != nil:
	case len(left) != len(right):
		b.failf(parse.NoLocation, sqlerr.Syntax, "the queries of %s have %d and %d columns", operation, len(left), len(right))
	case len(left) == 0:
		b.refuse(parse.NoLocation, "a query with no columns")
	default:
		for i := range left {
			shared = append(shared, b.commonType([]*logical.Expr{left[i], right[i]}, operation))
		}
	}
	return shared
}

// retyped converts a query's columns.
func (b *Binder) retyped(r relation, to []types.Type) *logical.Plan {
	plan := r.plan()
	if b.err != nil {
		return plan
	}
	var compute logical.Compute
	for i, value := range r.values() {
		if plan.Output[i].Type != to[i] {
			plan.Output[i] = compute.Column(b.coerce(value, to[i]))
		}
	}
	plan.Root = compute.Over(plan.Root)
	return plan
}
