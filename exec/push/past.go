package push

import (
	"freshet/exec/op"
	"freshet/internal/keymap"
	"freshet/internal/vector"
)

// past is the expired rows of an input that a recomputed node still depends on, each followed by
// its number on the shelf. Without them a later step would take back rows that were never sent.
type past struct {
	*frozenRows
	input op.Operator
	// needed numbers, within each key, those of some expired rows that are to stay.
	needed func(expired op.Operator) op.Operator

	// During a freeze, the shelf's rows with the touched keys are replaced by staying.
	touched *keymap.Map
	staying rows
}

func (f *Flow) newPast(input op.Operator, keys []int, needed func(op.Operator) op.Operator) *past {
	return &past{frozenRows: f.newFrozenRows(nil, input.Types(), keys), input: input, needed: needed}
}

func (p *past) advance(ctx *op.Context) (gone, fresh rows, err error) {
	f, input := p.shelf.flow, p.input
	if p.touched, p.staying = nil, (rows{}); f.freezing == nil {
		return gone, fresh, nil
	}
	touched := newRegion(ctx, vector.Pick(nil, input.Types(), p.keys))
	defer touched.release()
	expiring, err := touched.add(ctx, uncounted(inView(input, removed)), keying{keys: p.keys, time: NoTime})
	if err != nil || expiring.none() {
		return gone, fresh, err
	}
	shelved, err := p.numbered()
	if err != nil {
		return gone, fresh, err
	}
	p.touched, shelved = touched.keys, touched.filter(shelved, p.keys)
	candidates := op.NewUnion(pick(shelved, span(0, len(input.Types()))), expiring.Operator)
	if p.staying, err = f.gather(ctx, uncounted(p.needed(candidates))); err == nil {
		gone, fresh, err = f.difference(ctx, uncounted(shelved), p.staying)
	}
	if err == nil && !gone.none() {
		err = p.write(ctx, gone.Operator, Delete)
	}
	if err == nil && !fresh.none() {
		err = p.write(ctx, fresh.Operator, Upsert)
	}
	return gone, fresh, err
}

func (p *past) present(_ *op.Context, wanted []op.Wanted) (op.Operator, error) {
	shelved, err := p.numbered()
	switch {
	case err != nil:
		return nil, err
	case p.shelf.flow.freezing == nil || p.staying.Operator == nil:
		return narrowed(shelved, wanted), nil
	case p.touched == nil:
		return p.staying.Operator, nil
	}
	return op.NewUnion(having(narrowed(shelved, wanted), p.keys, p.touched, false), p.staying.Operator), nil
}
