package push

import (
	"slices"

	"freshet/exec/join"
	"freshet/exec/op"
	"freshet/exec/order"
	"freshet/exec/window"
	"freshet/internal/compare"
	"freshet/internal/types"
	"freshet/proto/planpb"
)

// Asof returns the leaf for an ASOF join. A change to a key concerns the left rows from its time
// on, or when they look forward, from that of the right row before it.
func (f *Flow) Asof(left, right op.Operator, spec *planpb.AsofJoin, lookup bool) op.Operator {
	probes := Side{Rows: left, Keys: Columns(spec.LeftKeys), Time: int(spec.LeftTime)}
	probes.Outputs = probes.Keys
	matches := Side{Rows: right, Keys: Columns(spec.RightKeys), Time: int(spec.RightTime), Reach: Reach{Previous: true}, LookedUp: lookup}
	build := func(left, right op.Operator) op.Operator {
		if spec.RightSeq == nil {
			// Nothing else would settle equal times.
			right = order.New(right, everyColumn(right))
		}
		return join.NewAsof(left, right, spec)
	}
	if spec.Comparison == planpb.AsofJoin_GREATER || spec.Comparison == planpb.AsofJoin_GREATER_EQUAL {
		if f.spec.Shelves != nil && !lookup {
			matches.Rows = op.NewUnion(right, f.lastExpired(right, spec))
		}
		return f.Recompute(func(sides ...op.Operator) op.Operator { return build(sides[0], sides[1]) }, probes, matches)
	}
	return f.Recompute(func(sides ...op.Operator) op.Operator { return build(sides[1], sides[0]) }, matches, probes)
}

// lastExpired returns, for each key, the expired right row that a later left row would meet.
func (f *Flow) lastExpired(right op.Operator, spec *planpb.AsofJoin) op.Operator {
	width, ties := len(right.Types()), span(0, len(right.Types()))
	if spec.RightSeq != nil {
		ties = []int{int(*spec.RightSeq)}
	}
	newestFirst := window.Spec{
		Partition: Columns(spec.RightKeys), Order: []op.SortKey{{Column: int(spec.RightTime), Descending: true}}, Calls: []window.Call{window.RowNumber()},
	}
	for _, column := range ties {
		newestFirst.Order = append(newestFirst.Order, op.SortKey{Column: column, Descending: true, NullsFirst: true})
	}
	last := f.newPast(right, newestFirst.Partition, func(expired op.Operator) op.Operator {
		numbered := window.New(expired, newestFirst)
		numbered.KeepFirst(width, 1)
		return comparing(numbered, width, compare.Equal, 1)
	})
	return pick(f.newLeaf(append(slices.Clip(right.Types()), types.Int64), last), span(0, width))
}

// Columns returns the positions that a plan lists.
func Columns(listed []uint32) (columns []int) {
	for _, column := range listed {
		columns = append(columns, int(column))
	}
	return columns
}

func everyColumn(o op.Operator) (keys []op.SortKey) {
	for column := range o.Types() {
		keys = append(keys, op.SortKey{Column: column})
	}
	return keys
}
