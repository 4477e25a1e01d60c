package join

import (
	"math"
	"slices"

	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/vector"
)

// bandRows is the number of rows to a key from which searching them beats trying them all.
const bandRows = 8

// band finds the candidates of a join on inequalities by binary search. Each key's rows are sorted
// by the column that must be at most a left value, which so ends the candidates. They start where
// the running maximum of the column that must be at least a left value reaches that. This is
// exact when both are one column, and close when they are the ends of ranges that seldom nest.
type band struct {
	atMost, atLeast *Pair
	// sorted and reach have those ordinals for each of the table's indexed rows.
	sorted, reach []int64
}

// newBand returns nil if there is no bound, or too little to search.
func newBand(ctx *op.Context, t *table, atMost, atLeast *Pair) (_ *band, err error) {
	order := atMost
	if order == nil {
		order = atLeast
	}
	if order == nil || t.keyed == 0 || t.keyed < bandRows*t.keys.Len() {
		return nil, nil
	}
	b := &band{atMost: atMost, atLeast: atLeast}
	if b.sorted, err = t.sortWithinKeys(ctx, order.Right); err != nil || atLeast == nil {
		return b, err
	}
	b.reach = compare.Ordinals(nil, t.Cols[atLeast.Right], t.rows, 0)
	for id := range t.keys.Len() {
		reach := b.reach[t.starts[id]:t.starts[id+1]]
		greatest := int64(math.MinInt64)
		for i, value := range reach {
			greatest = max(greatest, value)
			reach[i] = greatest
		}
	}
	return b, nil
}

// narrow shortens spans of whole keys, and drops those that become empty.
func (b *band) narrow(spans []span, left *op.Batch, scratch *[2][]int64) []span {
	ordinals := func(i int, col *vector.Vector) []int64 { return compare.ViewOrdinals(&scratch[i], col, nil) }
	if b.atMost != nil {
		bounds := ordinals(0, left.Cols[b.atMost.Left])
		for i, s := range spans {
			spans[i].hi = s.lo + uint32(countUpTo(b.sorted[s.lo:s.hi], bounds[s.left]))
		}
	}
	if b.atLeast != nil {
		bounds := ordinals(1, left.Cols[b.atLeast.Left])
		for i, s := range spans {
			if bound := bounds[s.left]; bound > math.MinInt64 {
				spans[i].lo += uint32(countUpTo(b.reach[s.lo:s.hi], bound-1))
			}
		}
	}
	return slices.DeleteFunc(spans, func(s span) bool { return s.lo == s.hi })
}
