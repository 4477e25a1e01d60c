package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/logical"
)

func (b *Binder) sortAndLimit(q *block, node *pg.SelectStmt) {
	limit := &logical.Limit{Offset: b.rowCount(node.LimitOffset, "OFFSET"), Count: b.rowCount(node.LimitCount, "LIMIT")}
	if node.LimitOption == pg.LimitOption_LIMIT_OPTION_WITH_TIES && limit.Count != nil && b.err == nil {
		q.keepRanks(limit)
	}
	if q.sort(); limit.Offset != nil || limit.Count != nil {
		limit.Input, q.node = q.node, limit
	}
}

// keepRanks takes over a limit's count for WITH TIES: the rows kept are those whose rank is within it.
func (q *block) keepRanks(limit *logical.Limit) {
	rank, last := &logical.Column{Name: "rank", Type: types.Int64}, logical.RowCount(limit.Count, "LIMIT")
	window := &logical.Window{Order: q.sortKeys(q.order), Calls: []logical.WindowCall{{Result: rank, Name: "rank", URN: windowURN, Frame: logical.WholePartition}}}
	window.Input, limit.Count = q.node, nil
	var conditions []*logical.Expr
	if limit.Offset != nil {
		conditions = append(conditions, logical.Builtin("gt", last, logical.Int64(0)))
		last = logical.Builtin("add", last, logical.Builtin("coalesce", limit.Offset, logical.Int64(0)))
	}
	q.node = logical.Where(window, append(conditions, logical.Builtin("lte", logical.Ref(rank), last)))
}

// rowCount binds a BIGINT that reads no column. It is nil if there is none, or it is NULL.
func (b *Binder) rowCount(node *pg.Node, clause string) *logical.Expr {
	if node == nil {
		return nil
	}
	e := b.expr(node, context{clause: clause})
	if !isOpen(e) && !e.Type.IsNumber() {
		b.failf(e.Location, sqlerr.DatatypeMismatch, "%s must be a number, not %s", clause, e.Type)
	}
	count := b.folded(b.coerce(e, types.Int64))
	if value, ok := count.Int64(); ok && value < 0 {
		b.failf(e.Location, sqlerr.InvalidParameterValue, "%s must not be negative", clause)
	}
	if count.IsNull() {
		return nil
	}
	return count
}
