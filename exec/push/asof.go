package push

import (
	"slices"

	"freshet/exec/op"
	"freshet/exec/window"
	"freshet/internal/compare"
	"freshet/internal/types"
	"freshet/proto/planpb"
)

// Asof returns the leaf for an ASOF join, which is a lookup unless that is nil. A change to a key
// concerns the left rows from its time on, or when they look forward, from that of the right row
// before it.
func (f *Flow) Asof(left, right op.Operator, spec *planpb.AsofJoin, lookup *planpb.Lookup) op.Operator {
	probes := Side{Rows: left, Keys: Columns(spec.LeftKeys), Time: int(spec.LeftTime)}
	probes.Outputs = probes.Keys
	matches := Side{Rows: right, Keys: Columns(spec.RightKeys), Time: int(spec.RightTime), Reach: Reach{Previous: true}, LookedUp: lookup != nil}
	if f.spec.Shelves != nil && lookup == nil {
		matches.Rows = op.NewUnion(right, f.lastExpired(right, spec))
	}
	how, sides, probing := asofPairing{spec}, []Side{matches, probes}, 1
	if looksBack(spec) {
		sides, probing = []Side{probes, matches}, 0
	}
	build := func(sides ...op.Operator) op.Operator { return how.meet(sides[probing], sides[1-probing], false) }
	if lookup != nil {
		return f.newLookup(left, right, lookup, how, f.newRecomputed(build, sides))
	}
	return f.Recompute(build, sides...)
}

func looksBack(spec *planpb.AsofJoin) bool {
	return spec.Comparison == planpb.AsofJoin_GREATER || spec.Comparison == planpb.AsofJoin_GREATER_EQUAL
}

// lastExpired returns, for each key, the newest expired right row. A later left row that looks back
// meets it. An earlier one that looks forward has met it or an older one, and so meets no new row.
func (f *Flow) lastExpired(right op.Operator, spec *planpb.AsofJoin) op.Operator {
	width, ties := len(right.Types()), span(0, len(right.Types()))
	if spec.RightSeq != nil {
		ties = []int{int(*spec.RightSeq)}
	}
	newestFirst := window.Spec{
		Partition: Columns(spec.RightKeys), Order: []op.SortKey{{Column: int(spec.RightTime), Descending: true}}, Calls: []window.Call{window.RowNumber()},
	}
	for _, column := range ties {
		newestFirst.Order = append(newestFirst.Order, op.SortKey{Column: column, Descending: looksBack(spec), NullsFirst: looksBack(spec)})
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
