package push

import (
	"freshet/exec/op"
	"freshet/proto/planpb"
)

// Gate returns the leaf for those rows of input that are due. It stores no row: one that falls due
// is read from the input then.
func (f *Flow) Gate(input op.Operator, spec *planpb.Gate) op.Operator {
	return f.newLeaf(input.Types(), gate{f.newSchedule(spec, input, int(spec.Time), offset(0))})
}

type gate struct{ *schedule }

func (g gate) advance(ctx *op.Context) (gone, fresh rows, err error) {
	closed, sent := g.closed(), g.through
	due, err := g.schedule.advance(ctx)
	if closed < sent || closed == dawn {
		gone, fresh = uncounted(within(inView(g.watched, removed), g.column, closed, sent)), uncounted(within(inView(g.watched, added), g.column, closed, sent))
	}
	if due {
		// Past dawn, the range leaves out the rows with no time, which were never held.
		fresh = fresh.plus(uncounted(within(inView(g.watched, present), g.column, max(sent, dawn+1), g.through)))
	}
	if err == nil {
		fresh, err = g.flow.gather(ctx, fresh)
	}
	return gone, fresh, err
}

func (g gate) present(_ *op.Context, wanted []op.Wanted) (op.Operator, error) {
	return within(narrowed(inView(g.watched, present), wanted), g.column, dawn, g.through), nil
}
