package window

import (
	"slices"

	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/vector"
)

// cull drops the gathered rows that can no longer be among their partition's first. A sieve lets
// through each row that was among them when it came, which is every row if the newest are wanted,
// and it cannot tell apart the rows that tie in its score. As rows are culled each time their number
// doubles, no partition's history is ever held.
func (a *arranged) cull() error {
	if w := a.window; w.canSieve() {
		s := &a.sieve
		s.order, s.k, s.bars, s.places, s.heaps = w.spec.Order, w.first, s.bars[:0], s.places[:0], s.heaps[:0]
		if a.keep(s.sift(op.Selected(&a.rows.Batch, nil), a.ids)) {
			return nil
		}
	}
	if err := a.group(a.ids); err != nil {
		return err
	}
	sorter := compare.Sorter{Watch: a.ctx.Watch()}
	kept := a.order[:0]
	for i, end := range a.starts[1:] {
		rows, first := a.order[a.starts[i]:end], a.window.first
		if len(rows) > first {
			sorter.Sort(rows, a.sortCols, a.directions)
			for a.window.usesPeers() && first < len(rows) && a.tie(rows[first-1], rows[first]) {
				first++
			}
			if rows = rows[:first]; a.ctx.Err() != nil {
				return a.ctx.Interrupted()
			}
		}
		kept = append(kept, rows...)
	}
	a.keep(kept)
	return nil
}

func (a *arranged) tie(i, j uint32) bool {
	return !slices.ContainsFunc(a.sortCols, func(col *vector.Vector) bool { return compare.Rows(col, int(i), col, int(j)) != 0 })
}

// keep leaves the listed rows, unless too few would go to pay for moving the rest.
func (a *arranged) keep(rows []uint32) (moved bool) {
	if a.culled = a.rows.Len; 4*len(rows) > 3*a.rows.Len {
		return false
	}
	slices.Sort(rows)
	a.rows.Keep(rows)
	vector.Gather(a.ids, a.ids, rows)
	a.ids, a.culled = a.ids[:len(rows)], len(rows)
	return true
}
