package exec

import (
	"slices"

	"freshet/exec/expr"
	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/vector"
)

// A join's keys travel down to the scans on its other side, through the operators of this file.

func (f *filter) Narrowed(w op.Wanted) op.Operator {
	narrowed := *f
	narrowed.input = op.Narrow(f.input, w)
	return &narrowed
}

func (p *project) Narrowed(w op.Wanted) op.Operator {
	narrowed := *p
	from := p.outputs[w.Column]
	if from.computed == nil {
		narrowed.input.Operator = op.Narrow(p.input.Operator, w.At(from.column))
		return &narrowed
	}
	// A time that stays near a column's bounds that column, though not exactly.
	if lead, ok := from.computed.Lead(); ok && !w.Whole {
		times := vector.Values[int64](w.Values)
		bound := func(how compare.Op, time, by int64) {
			if moved := time + by; by != expr.FarLead && (moved < time) == (by < 0) {
				wish := op.Wanted{Column: lead.Column, Op: how, Values: vector.Of(p.input.Types()[lead.Column], moved)}
				narrowed.input.Operator = op.Narrow(narrowed.input.Operator, wish)
			}
		}
		if w.Op != compare.Less && w.Op != compare.LessEqual {
			bound(compare.GreaterEqual, slices.Min(times), lead.Least)
		}
		if w.Op != compare.Greater && w.Op != compare.GreaterEqual {
			bound(compare.LessEqual, slices.Max(times), lead.Most)
		}
	}
	return &narrowed
}

func (g *bucketedGroups) Narrowed(w op.Wanted) op.Operator {
	if w.Column >= len(g.keys) {
		return g
	}
	w.Whole = true
	return newBucketedGroups(op.Narrow(g.input.Operator, w.At(g.keys[w.Column])), g.keys, g.measures)
}

func (m *meter) Narrowed(w op.Wanted) op.Operator { return &meter{op.Narrow(m.Operator, w), m.profile} }
