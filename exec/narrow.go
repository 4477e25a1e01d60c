package exec

import "freshet/exec/op"

// A join's keys travel down to the scans on its other side, through the operators of this file.

func (f *filter) Narrowed(w op.Wanted) op.Operator {
	narrowed := *f
	narrowed.input = op.Narrow(f.input, w)
	return &narrowed
}

func (p *project) Narrowed(w op.Wanted) op.Operator {
	narrowed := *p
	if from := p.outputs[w.Column]; from.computed == nil {
		narrowed.input.Operator = op.Narrow(p.input.Operator, w.At(from.column))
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
