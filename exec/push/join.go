package push

import (
	"slices"

	"freshet/exec/join"
	"freshet/exec/op"
	"freshet/internal/keymap"
	"freshet/internal/types"
	"freshet/proto/planpb"
)

// Join returns the leaf for a join, which is a lookup unless that is nil.
func (f *Flow) Join(left, right op.Operator, spec join.Hash, lookup *planpb.Lookup) op.Operator {
	by := [2]keying{{time: NoTime}, {time: NoTime}}
	for _, key := range spec.Keys {
		for i, column := range [2]int{key.Left, key.Right} {
			if by[i].keys = append(by[i].keys, column); !key.NullsMatch {
				by[i].unmatched = append(by[i].unmatched, column)
			}
		}
	}
	j := &joined{flow: f, spec: spec, left: joinSide{bound: NoTime}, right: joinSide{bound: NoTime}}
	if spec.AtMost != nil {
		by[0].time, j.right.bound = spec.AtMost.Left, spec.AtMost.Right
	}
	if spec.AtLeast != nil {
		by[1].time, j.left.bound = spec.AtLeast.Right, spec.AtLeast.Left
	}
	j.left.input, j.right.input = f.newInput(left, by[0], kept), f.newInput(right, by[1], shownBy(lookup != nil))
	if j.types = join.NewHash(left, right, spec).Types(); lookup != nil {
		return f.newLookup(left, right, lookup, hashPairing{spec}, j)
	}
	f.reorders = true
	return f.newLeaf(j.types, j)
}

// joined has two parts. The pairs of matching rows change by each side's changes joined with the
// other side. What is said of one side's rows alone, such as that they match nothing, is judged
// again for those that a change on the other side may concern.
type joined struct {
	flow        *Flow
	spec        join.Hash
	types       []types.Type
	left, right joinSide
}

type joinSide struct {
	*input
	// bound is a column that the other side's time must reach, or NoTime.
	bound int
	// touched is the part of the other side that the step's changes to this one may match.
	touched *region
}

func (j *joined) advance(ctx *op.Context) (gone, fresh rows, err error) {
	sides := []*joinSide{&j.left, &j.right}
	for _, side := range sides {
		side.touched = side.newRegion(ctx)
		defer side.touched.release()
		if err := side.readChanges(ctx); err != nil {
			return gone, fresh, err
		}
	}
	gone, fresh, err = j.changes(ctx)
	for _, side := range sides {
		if side.touched = nil; err == nil {
			err = side.finish(ctx)
		}
	}
	return gone, fresh, err
}

func (s *joinSide) readChanges(ctx *op.Context) (err error) {
	if err = s.begin(ctx); err != nil || s.shows == present {
		s.removed, s.added = rows{}, rows{}
		return err
	}
	// They are read several times, which in a chain of joins would multiply.
	if s.Stored() == nil {
		if s.removed, err = s.flow.gather(ctx, s.removed); err == nil {
			s.added, err = s.flow.gather(ctx, s.added)
		}
	}
	if err != nil {
		return err
	}
	return s.touch(ctx, s.touched, s.bound)
}

func (j *joined) changes(ctx *op.Context) (gone, fresh rows, err error) {
	kind := j.spec.Kind
	switch {
	case kind == join.RightSemi || kind == join.RightAnti:
		return j.judge(ctx, &j.right, &j.left, kind)
	case j.right.shows == present, kind == join.Left && j.right.changes().none(),
		kind != join.Inner && kind != join.Left && kind != join.Right && kind != join.Full:
		return j.judge(ctx, &j.left, &j.right, kind)
	}
	if gone, fresh, err = j.pairs(ctx); err != nil {
		return gone, fresh, err
	}
	if kind == join.Left || kind == join.Full {
		lost, found, err := j.judge(ctx, &j.left, &j.right, join.Anti)
		if err != nil {
			return gone, fresh, err
		}
		gone, fresh = gone.plus(j.padded(lost, &j.left)), fresh.plus(j.padded(found, &j.left))
	}
	if kind == join.Right || kind == join.Full {
		lost, found, err := j.judge(ctx, &j.right, &j.left, join.RightAnti)
		if err != nil {
			return gone, fresh, err
		}
		gone, fresh = gone.plus(j.padded(lost, &j.right)), fresh.plus(j.padded(found, &j.right))
	}
	return gone, fresh, nil
}

func (j *joined) pairs(ctx *op.Context) (gone, fresh rows, err error) {
	sameLeft, err := j.left.fetch(ctx, j.right.touched, Reach{})
	if err != nil {
		return gone, fresh, err
	}
	sameRight, err := j.right.fetch(ctx, j.left.touched, Reach{})
	// The larger of the changes is read once.
	involving := func(left, right rows) rows {
		if left.count > right.count {
			return j.inner(left, sameRight.plus(right)).plus(j.inner(sameLeft, right))
		}
		return j.inner(sameLeft.plus(left), right).plus(j.inner(left, sameRight))
	}
	return involving(j.left.removed, j.right.removed), involving(j.left.added, j.right.added), err
}

// inner holds the smaller side, whichever the plan expected that to be.
func (j *joined) inner(left, right rows) rows {
	if left.none() || right.none() {
		return rows{}
	}
	count := max(left.count, right.count)
	if right.count <= 2*left.count || len(j.spec.Keys) == 0 {
		return rows{j.as(join.Inner, left.Operator, right.Operator), count}
	}
	swapped := join.Hash{Kind: join.Inner}
	for _, key := range j.spec.Keys {
		swapped.Keys = append(swapped.Keys, join.Key{Pair: join.Pair{Left: key.Right, Right: key.Left}, NullsMatch: key.NullsMatch})
	}
	width := len(right.Types())
	matches := pick(join.NewHash(right.Operator, left.Operator, swapped), append(span(width, width+len(left.Types())), span(0, width)...))
	if j.spec.Residual != nil {
		matches = satisfying(matches, j.spec.Residual)
	}
	return rows{matches, count}
}

// as returns the batch join of another kind on the same condition.
func (j *joined) as(kind join.Kind, left, right op.Operator) op.Operator {
	spec := j.spec
	spec.Kind = kind
	return join.NewHash(left, right, spec)
}

// padded puts NULLs for the other side beside some rows of one.
func (j *joined) padded(some rows, side *joinSide) rows {
	if some.none() {
		return some
	}
	if side == &j.left {
		return rows{join.NewHash(some.Operator, rows{}.or(j.right.Types()), join.Hash{Kind: join.Left}), some.count}
	}
	width := len(some.Types())
	beside := join.NewHash(some.Operator, rows{}.or(j.left.Types()), join.Hash{Kind: join.Left})
	return rows{pick(beside, append(span(width, len(beside.Types())), span(0, width)...)), some.count}
}

// judge returns the changes to a join of some kind whose rows each come from one row of subject.
func (j *joined) judge(ctx *op.Context, subject, other *joinSide, kind join.Kind) (gone, fresh rows, err error) {
	// Where only the keys decide, and no column of a match shows, one match is as good as many.
	reach := Reach{one: j.spec.Residual == nil && j.spec.Test == nil && !slices.Contains([]join.Kind{join.Inner, join.Left, join.Single}, kind)}
	concerned, err := j.concerned(ctx, subject, other, reach)
	if err != nil {
		return gone, fresh, err
	}
	reached := subject.touched
	if !concerned.none() {
		reached = subject.newRegion(ctx)
		defer reached.release()
		by := keying{keys: subject.keys, unmatched: subject.unmatched, time: subject.bound}
		if _, err := reached.add(ctx, subject.changes().plus(concerned), by); err != nil {
			return gone, fresh, err
		}
	}
	same, err := other.fetch(ctx, reached, reach)
	if err == nil && other.shows == present && !subject.added.none() {
		err = j.countMisses(ctx, same)
	}
	if err != nil {
		return gone, fresh, err
	}
	judged := func(own, others rows) rows {
		if own = own.plus(concerned); own.none() {
			return own
		}
		if subject == &j.left {
			return rows{j.as(kind, own.Operator, same.plus(others).or(other.Types())), own.count}
		}
		return rows{j.as(kind, same.plus(others).or(other.Types()), own.Operator), own.count}
	}
	if gone, fresh = judged(subject.removed, other.removed), judged(subject.added, other.added); concerned.none() {
		return gone, fresh, nil
	}
	return j.flow.difference(ctx, gone, fresh)
}

func (j *joined) countMisses(ctx *op.Context, found rows) error {
	missed := uncounted(join.NewHash(j.left.added.Operator, found.or(j.right.Types()), join.Hash{Kind: join.Anti, Keys: j.spec.Keys}))
	return missed.each(ctx, op.NeedOnly(missed), func(b *op.Batch) error {
		j.flow.misses += int64(b.Count())
		return nil
	})
}

// concerned returns the kept rows of subject that the changes to other may make a difference to.
func (j *joined) concerned(ctx *op.Context, subject, other *joinSide, reach Reach) (rows, error) {
	touched := other.touched
	if reach.one && !touched.whole() {
		witnesses, err := other.fetch(ctx, touched, reach)
		if err != nil {
			return rows{}, err
		}
		matched := make([]bool, len(touched.from))
		err = witnesses.each(ctx, op.NeedOnly(other, other.keys...), func(b *op.Batch) error {
			for _, id := range touched.find(b, other.keys) {
				if id != keymap.Missing {
					matched[id] = true
				}
			}
			return nil
		})
		if err != nil {
			return rows{}, err
		}
		return subject.fetchKeys(ctx, touched, slices.DeleteFunc(touched.all(), func(id uint32) bool { return matched[id] }), Reach{})
	}
	near, err := subject.fetch(ctx, touched, Reach{})
	switch {
	case err != nil || near.none() || j.spec.Test != nil:
		return near, err
	case subject == &j.left:
		return j.flow.gather(ctx, uncounted(j.as(join.Semi, near.Operator, other.changes().Operator)))
	}
	return j.flow.gather(ctx, uncounted(j.as(join.RightSemi, other.changes().Operator, near.Operator)))
}

func (j *joined) present(_ *op.Context, wanted []op.Wanted) (op.Operator, error) {
	return narrowed(join.NewHash(inView(j.left.Operator, present), inView(j.right.Operator, present), j.spec), wanted), nil
}

func (j *joined) kept(ctx *op.Context, wanted []op.Wanted, fresh rows) (op.Operator, error) {
	if j.spec.Kind == join.Inner {
		return narrowed(join.NewHash(inView(j.left.Operator, kept), inView(j.right.Operator, kept), j.spec), wanted), nil
	}
	return j.flow.presentWithout(ctx, j, wanted, fresh)
}

func (j *joined) release() {
	j.left.cache.drop()
	j.right.cache.drop()
}
