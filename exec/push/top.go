package push

import (
	"slices"

	"freshet/exec/op"
	"freshet/exec/window"
	"freshet/internal/compare"
	"freshet/internal/keymap"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// top keeps the first rows of each partition, numbered. New rows need only be ranked against
// those, so they are all that it caches. The rest are read again when a winner leaves and nothing
// as good takes its place.
type top struct {
	flow  *Flow
	spec  window.Spec
	limit int64
	// width is the number of the input's columns, which come before the numbers.
	width int
	types []types.Type
	// input has the rows on the frozen shelf too.
	input   *input
	winners cache
	// frozen is nil in a flow with no shelves.
	frozen *frozenRows
}

func (f *Flow) newTop(w *Window, limit int64) *top {
	t := &top{flow: f, spec: w.spec, limit: limit, width: len(w.input.Types()), types: w.types}
	candidates := w.input
	if f.spec.Shelves != nil {
		t.frozen = f.newFrozenRows(w.leaf, w.input.Types(), w.spec.Partition)
		candidates = op.NewUnion(candidates, f.newLeafBefore(w.leaf, w.input.Types(), t.frozen))
	}
	t.input = f.newInput(candidates, keying{keys: w.spec.Partition, time: NoTime}, kept)
	return t
}

// ranked returns the first of some rows, numbered.
func (t *top) ranked(some rows) rows {
	if some.none() {
		return some
	}
	numbered := window.New(some.Operator, t.spec)
	numbered.KeepFirst(t.width, t.limit)
	return uncounted(comparing(numbered, t.width, compare.LessEqual, t.limit))
}

func (t *top) unnumbered(some rows) rows {
	if some.none() {
		return some
	}
	return rows{pick(some.Operator, span(0, t.width)), some.count}
}

func (t *top) advance(ctx *op.Context) (gone, fresh rows, err error) {
	in, touched := t.input, t.input.newRegion(ctx)
	defer touched.release()
	if err = in.begin(ctx); err == nil {
		err = in.touch(ctx, touched, NoTime)
	}
	defer func() { in.removed, in.added = rows{}, rows{} }()
	if t.flow.drifted {
		t.winners.drop()
	}
	switch {
	case err != nil || touched.empty():
		return gone, fresh, err
	case t.flow.freezing != nil:
		return gone, fresh, t.freeze(ctx, touched)
	case touched.whole():
		t.winners.drop()
	}
	before, after, enough, err := t.rankAgainstWinners(ctx, touched)
	if err == nil && !enough {
		before, after, err = t.rankAgainstAll(ctx, touched)
	}
	if err == nil && t.winners.index != nil {
		t.winners.index.forget(touched)
		err = t.winners.add(ctx, t.unnumbered(after))
	}
	if err != nil {
		return gone, fresh, err
	}
	return t.flow.difference(ctx, before, after, t.spec.Partition...)
}

// rank returns the winners before and after the step, given the kept rows that could be among them.
func (t *top) rank(ctx *op.Context, same rows) (before, after rows, err error) {
	if before, err = t.flow.gather(ctx, t.ranked(same.plus(t.input.removed))); err == nil {
		after, err = t.flow.gather(ctx, t.ranked(same.plus(t.input.added)))
	}
	return before, after, err
}

// rankAgainstWinners ranks by the cache alone, and says whether that was enough.
func (t *top) rankAgainstWinners(ctx *op.Context, touched *region) (before, after rows, enough bool, err error) {
	if err := t.winners.remove(ctx, t.input.removed); err != nil || t.winners.index == nil {
		return before, after, false, err
	}
	found, _ := t.winners.index.find(touched, touched.all(), Reach{})
	if before, after, err = t.rank(ctx, t.winners.index.listed(found)); err != nil || t.input.removed.none() {
		return before, after, true, err
	}
	enough, err = t.holdsItsGround(ctx, touched, before, after)
	return before, after, enough, err
}

// holdsItsGround reports whether each partition that was full still is, with a last row no worse
// than it had. No row that is not cached can then be a winner.
func (t *top) holdsItsGround(ctx *op.Context, touched *region, before, after rows) (bool, error) {
	var lasts [2]*op.Buffer
	for i, side := range []rows{before, after} {
		last := comparing(side.or(t.types), t.width, compare.Equal, t.limit)
		all, err := op.Collect(ctx, last, op.NeedAll(last))
		if err != nil {
			return false, err
		}
		defer all.Release()
		lasts[i] = all
	}
	places := slices.Repeat([]uint32{keymap.Missing}, len(touched.from))
	for row, id := range touched.find(op.Selected(&lasts[1].Batch, nil), t.spec.Partition) {
		places[id] = uint32(row)
	}
	for row, id := range touched.find(op.Selected(&lasts[0].Batch, nil), t.spec.Partition) {
		if places[id] == keymap.Missing || t.follows(&lasts[1].Batch, int(places[id]), &lasts[0].Batch, row) {
			return false, nil
		}
	}
	return true, nil
}

// follows reports whether a[i] comes after b[j] in the window's order.
func (t *top) follows(a *vector.Batch, i int, b *vector.Batch, j int) bool {
	for _, key := range t.spec.Order {
		direction := compare.Direction{Descending: key.Descending, NullsFirst: key.NullsFirst}
		if order := direction.Rows(a.Cols[key.Column], i, b.Cols[key.Column], j); order != 0 {
			return order > 0
		}
	}
	return false
}

func (t *top) rankAgainstAll(ctx *op.Context, touched *region) (before, after rows, err error) {
	in, work := t.input, t.flow.work.Load()
	same := touched.filter(inView(in.Operator, kept), in.keys)
	numbered, err := t.flow.gather(ctx, t.ranked(uncounted(same)))
	best := t.unnumbered(numbered)
	if err != nil {
		return before, after, err
	}
	if t.winners.index == nil && !touched.whole() && t.winners.charge(ctx, t.flow, t.flow.work.Load()-work, best.count+touched.rows) {
		all := t.unnumbered(t.ranked(uncounted(inView(in.Operator, kept))))
		if err := t.winners.fill(ctx, newIndex(ctx, in.Types(), in.keying, dawn), all.Operator); err != nil {
			return before, after, err
		}
	}
	if !in.removed.none() {
		return t.rank(ctx, best)
	}
	after, err = t.flow.gather(ctx, t.ranked(best.plus(in.added)))
	return numbered, after, err
}

// freeze shelves the best of the expiring rows and of those shelved before. Any of them may yet
// be a winner, and no other can. A partition never has fewer than before, so none is deleted.
func (t *top) freeze(ctx *op.Context, touched *region) error {
	shelved, err := t.frozen.within(touched)
	if err != nil {
		return err
	}
	return t.frozen.write(ctx, t.ranked(uncounted(shelved).plus(t.input.removed)).Operator, Upsert)
}

func (t *top) present(_ *op.Context, wanted []op.Wanted) (op.Operator, error) {
	all := inView(t.input.Operator, present)
	for _, w := range wanted {
		if w.Whole = true; slices.Contains(t.spec.Partition, w.Column) {
			all = op.Narrow(all, w)
		}
	}
	return t.ranked(uncounted(all)).Operator, nil
}

func (t *top) release() { t.winners.drop() }
