package decorrelate

import (
	"slices"

	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/logical"
)

// groupingSets adds the domain's columns to every set. An empty set has a row even for a call that
// has no input, so each such call is given a filler row, which no measure counts and whose other
// groups are dropped.
func (m *domain) groupingSets(node *logical.GroupingSets) (logical.Node, []*logical.Column) {
	keys := m.pushInto(node)
	totals := []*logical.Expr{logical.Ref(node.Set)}
	for i, set := range node.Sets {
		if len(set) == 0 {
			totals = append(totals, logical.Constant(vector.Of(types.Int32, int32(i))))
		}
	}
	var kept []*logical.Expr
	if len(totals) > 1 {
		var flagged logical.Compute
		isInput, calls := flagged.Column(logical.Bool(true)), logical.NewReference(m.rows)
		sides := logical.Binary{Left: calls, Right: flagged.Over(node.Input)}
		node.Input, keys = &logical.Join{Binary: sides, Kind: logical.LeftJoin, Conditions: m.sameCall(calls.Output, keys)}, calls.Output
		for i, measure := range node.Measures {
			if measure.Filter == nil {
				node.Measures[i].Filter = isInput
			}
		}
		rows := logical.CountRows("rows", isInput)
		node.Measures = append(node.Measures, rows)
		kept = append(kept, logical.Builtin("or", logical.Builtin("gt", logical.Ref(rows.Result), logical.Int64(0)), logical.In(totals...)))
	}
	grouped := logical.Like(keys)
	for i := range node.Sets {
		for at := range keys {
			node.Sets[i] = append(slices.Clip(node.Sets[i]), len(node.Keys)+at)
		}
	}
	node.Keys, node.Grouped = slices.Concat(node.Keys, keys), slices.Concat(node.Grouped, grouped)
	return logical.Where(node, kept), grouped
}
