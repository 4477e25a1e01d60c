package push

import (
	"slices"

	"freshet/exec/op"
)

// Side is one input of a recomputed operator.
type Side struct {
	Rows op.Operator
	// Keys are the columns by which the operator's work falls into independent parts. Every side
	// has as many, of the same types. Outputs has the place of each in the result, or is nil if
	// they are not there.
	Keys, Outputs []int
	// Time is a column by which Reach is measured, or NoTime to read all of a part.
	Time  int
	Reach Reach
	// LookedUp says that the side is met as it is, and that its changes revise nothing.
	LookedUp bool
}

// Recompute returns the leaf for a batch operator that has no incremental form. Each step runs it
// on the parts that were touched, as they were and as they are, and takes the difference. Its
// result must depend on its inputs' rows alone, and not on their order.
//
// Rows near the far edge of the reach may come out wrong, since they do so both times. The sides
// are fetched in the order given, and one whose reach walks back moves the edge for those after it.
func (f *Flow) Recompute(build func(sides ...op.Operator) op.Operator, sides ...Side) op.Operator {
	n := f.newRecomputed(build, sides)
	return f.newLeaf(n.over(nil).Types(), n)
}

type recomputed struct {
	flow   *Flow
	build  func(...op.Operator) op.Operator
	sides  []Side
	inputs []*input
}

func (f *Flow) newRecomputed(build func(...op.Operator) op.Operator, sides []Side) *recomputed {
	n := &recomputed{flow: f, build: build, sides: sides}
	for _, side := range sides {
		n.inputs = append(n.inputs, f.newInput(side.Rows, keying{keys: side.Keys, time: side.Time}, shownBy(side.LookedUp)))
	}
	f.reorders = true
	return n
}

// shownBy is the view in which the changes of one side meet the other.
func shownBy(lookedUp bool) view {
	if lookedUp {
		return present
	}
	return kept
}

func (n *recomputed) advance(ctx *op.Context) (gone, fresh rows, err error) {
	touched := n.inputs[0].newRegion(ctx)
	defer touched.release()
	for _, in := range n.inputs {
		if err = in.begin(ctx); err == nil && in.shows == kept {
			err = in.touch(ctx, touched, in.time)
		}
		if err != nil {
			return gone, fresh, err
		}
	}
	if touched.rows > 0 {
		if gone, fresh, err = n.redo(ctx, touched); err != nil {
			return gone, fresh, err
		}
	}
	for _, in := range n.inputs {
		if err := in.finish(ctx); err != nil {
			return gone, fresh, err
		}
	}
	return gone, fresh, nil
}

func (n *recomputed) redo(ctx *op.Context, touched *region) (gone, fresh rows, err error) {
	before, after := make([]op.Operator, len(n.inputs)), make([]op.Operator, len(n.inputs))
	for i, in := range n.inputs {
		same, err := in.fetch(ctx, touched, n.sides[i].Reach)
		if err != nil {
			return gone, fresh, err
		}
		if before[i], after[i] = same.or(in.Types()), same.or(in.Types()); in.shows == kept {
			before[i], after[i] = same.plus(in.removed).or(in.Types()), same.plus(in.added).or(in.Types())
		}
	}
	if gone, fresh, err = n.flow.difference(ctx, uncounted(n.build(before...)), uncounted(n.build(after...))); err == nil {
		fresh, err = n.flow.gather(ctx, fresh)
	}
	return gone, fresh, err
}

func (n *recomputed) present(_ *op.Context, wanted []op.Wanted) (op.Operator, error) {
	return n.over(wanted), nil
}

// over returns the operator over the rows present, of which it reads the parts that are wanted.
func (n *recomputed) over(wanted []op.Wanted) op.Operator {
	inputs := make([]op.Operator, len(n.sides))
	for i, side := range n.sides {
		inputs[i] = inView(side.Rows, present)
	}
	for _, w := range wanted {
		for _, shown := range n.sides {
			if key := slices.Index(shown.Outputs, w.Column); key >= 0 {
				w.Whole = true
				for i, side := range n.sides {
					inputs[i] = op.Narrow(inputs[i], w.At(side.Keys[key]))
				}
				break
			}
		}
	}
	return n.build(inputs...)
}

func (n *recomputed) release() {
	for _, in := range n.inputs {
		in.cache.drop()
	}
}
