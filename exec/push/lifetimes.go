package push

import (
	"math/bits"

	"google.golang.org/protobuf/proto"

	"freshet/exec/group"
	"freshet/exec/join"
	"freshet/exec/op"
	"freshet/exec/window"
	"freshet/internal/compare"
)

// Old events have each met their own version of a table. A copy of the table for each version would
// grow with the square of the changes, so each row is listed once, with the versions that have it.

// lifetimes is rows of a table, each followed by the first and the last version that has it.
type lifetimes struct {
	op.Operator
	// width is the number of the table's columns, and so the place of the first version.
	width int
}

// lifetimesOf pairs the changes that added rows with those that removed them. A row that is still
// present ends with the newest version, and one that no change added has been there since dawn.
// Among equal rows the last addition goes with the last end, and so on back.
func (h *history) lifetimesOf(present, changes op.Operator) lifetimes {
	width := len(present.Types())
	changed := func(sign int64) op.Operator {
		return pick(comparing(changes, h.sign, compare.Equal, sign), append(span(0, width), h.version))
	}
	numbered := func(versioned op.Operator) op.Operator {
		return window.New(versioned, window.Spec{
			Partition: span(0, width), Order: []op.SortKey{{Column: width, Descending: true}}, Calls: []window.Call{window.RowNumber()},
		})
	}
	ends, alike := numbered(op.NewUnion(withConstant(present, h.unchanged()), changed(-1))), join.Hash{Kind: join.Left}
	for _, column := range append(span(0, width), width+1) {
		alike.Keys = append(alike.Keys, join.Key{Pair: join.Pair{Left: column, Right: column}, NullsMatch: true})
	}
	paired := join.NewHash(ends, numbered(changed(+1)), alike)
	begun := withComputed(paired, func(added []int64) int64 { return max(0, added[0]+1) }, len(ends.Types())+width)
	return lifetimes{pick(begun, append(span(0, width), len(paired.Types()), width)), width}
}

// offer searches, for each row, the versions that the events with its key have.
func (p hashPairing) offer(_ *op.Context, _ *Flow, events op.Operator, table lifetimes) (op.Operator, error) {
	var columns []int
	for _, key := range p.keys() {
		columns = append(columns, key.Left)
	}
	asked, first, last := group.New(events, append(columns, len(events.Types())-1), nil), table.width, table.width+1
	spec := byKeys(p, join.Inner, func(i int, _ join.Key) int { return i })
	spec.AtLeast, spec.AtMost = &join.Pair{Left: first, Right: len(columns)}, &join.Pair{Left: last, Right: len(columns)}
	near := join.NewHash(table.Operator, asked, spec)
	version := len(near.Types()) - 1
	return pick(notBelow(notBelow(near, version, first), last, version), append(span(0, table.width), version)), nil
}

// offer cannot give every row of a version, since a key has many. As in a segment tree, a lifetime is
// cut into aligned blocks of versions, at most two of each size. An event lies in one block of each
// size, and is offered the nearest row of each.
func (p asofPairing) offer(ctx *op.Context, f *Flow, events op.Operator, table lifetimes) (op.Operator, error) {
	version, matching := len(events.Types())-1, asofPairing{proto.CloneOf(p.spec)}
	matching.spec.KeepUnmatched = false
	lowest, highest, err := extremes(ctx, uncounted(events), version)
	if err != nil {
		return nil, err
	}
	lives, err := f.gather(ctx, uncounted(table.Operator))
	if err != nil {
		return nil, err
	}
	tree, offered := versionTree{lowest, highest}, rows{}
	for level := 0; level <= tree.height() && !lives.none(); level++ {
		var pieces rows
		for end := range 2 {
			blocked := withComputed(lives.Operator, func(life []int64) int64 { return tree.blocks(level, life[0], life[1])[end] }, table.width, table.width+1)
			pieces = pieces.plus(uncounted(pick(comparing(blocked, table.width+2, compare.NotEqual, noBlock), append(span(0, table.width), table.width+2))))
		}
		if pieces, err = f.gather(ctx, pieces); err != nil {
			return nil, err
		}
		if !pieces.none() {
			placed := withComputed(events, func(own []int64) int64 { return (own[0] - lowest) >> level }, version)
			nearest := matching.meet(placed, pieces.Operator, true)
			offered = offered.plus(uncounted(pick(nearest, append(span(version+1, version+1+table.width), version))))
		}
	}
	return offered.or(pick(table.Operator, span(0, table.width+1)).Types()), nil
}

// versionTree divides some versions into blocks, which at level n have 2^n each.
type versionTree struct{ lowest, highest int64 }

const noBlock = -1

// height is the level at which one block has them all.
func (t versionTree) height() int { return bits.Len64(uint64(t.highest - t.lowest)) }

// blocks returns those of a level that lie within a lifetime, and whose parents do not.
func (t versionTree) blocks(level int, first, last int64) [2]int64 {
	found := [2]int64{noBlock, noBlock}
	if first > t.highest {
		return found
	}
	begin, end := max(first-t.lowest, 0), last-t.lowest+1
	if last >= t.highest {
		end = 1 << t.height()
	}
	lo, hi := (begin+1<<level-1)>>level, end>>level
	if lo < hi && lo%2 == 1 {
		found[0] = lo
	}
	if lo < hi && hi%2 == 1 {
		found[1] = hi - 1
	}
	return found
}
