package window

import (
	"freshet/internal/plan"
	"freshet/internal/vector"
)

// bounds is the frame of each row of a stretch. It has one piece unless it excludes rows.
type bounds struct {
	pieces     []piece
	start, end edge
}

// piece is the rows [lo[i], hi[i]) for each row of a stretch, and is empty where lo[i] >= hi[i].
// From one that is not empty to the next, neither bound falls.
type piece struct{ lo, hi []int }

func (b *bounds) footprint() int64 {
	bytes := b.start.ruler.footprint() + b.end.ruler.footprint()
	for _, p := range b.pieces {
		bytes += 8 * int64(cap(p.lo)+cap(p.hi))
	}
	return bytes
}

func (b *bounds) set(f Frame, s *stretch) error {
	if b.pieces == nil {
		count := map[plan.Exclusion]int{plan.ExcludeNone: 1, plan.ExcludeCurrentRow: 2, plan.ExcludeGroup: 2, plan.ExcludeTies: 3}
		b.pieces, b.end.after = make([]piece, count[f.exclusion]), 1
	}
	for i, p := range b.pieces {
		b.pieces[i] = piece{vector.Sized(p.lo, s.hi-s.lo), vector.Sized(p.hi, s.hi-s.lo)}
	}
	if err := b.start.find(b.pieces[0].lo, s, f.start, f.peers, f.startBy); err != nil {
		return err
	}
	if err := b.end.find(b.pieces[len(b.pieces)-1].hi, s, f.end, f.peers, f.endBy); err != nil {
		return err
	}
	for _, p := range s.parts {
		switch f.exclusion {
		case plan.ExcludeCurrentRow:
			for row := p.lo; row < p.hi; row++ {
				b.exclude(row-s.lo, row, row, row+1)
			}
		case plan.ExcludeGroup, plan.ExcludeTies:
			for g := s.group(p, p.lo); g.lo < p.hi; g = s.group(p, g.hi) {
				for row := g.lo; row < g.hi; row++ {
					b.exclude(row-s.lo, row, g.first, g.end)
				}
			}
		}
	}
	return nil
}

// exclude cuts the rows [from, to) out of the ith frame. A middle piece puts its own row back.
func (b *bounds) exclude(i, row, from, to int) {
	before, after := b.pieces[0], b.pieces[len(b.pieces)-1]
	lo, hi := before.lo[i], after.hi[i]
	before.hi[i], after.lo[i] = min(hi, from), max(lo, to)
	if len(b.pieces) > 2 {
		b.pieces[1].lo[i], b.pieces[1].hi[i] = max(lo, row), min(hi, row+1)
	}
}

// edge finds the starts of frames, or their ends. One that wanders only ever moves forward, as in
// PostgreSQL, and keeps its place from one stretch of a partition to the next.
type edge struct {
	// after is 1 for ends, which lie after the last row that counts.
	after int
	at    int
	// ahead is the number of groups from the present row's to that of row at.
	ahead int
	ruler ruler
}

func (e *edge) find(out []int, s *stretch, offset int, peers bool, distance *Distance) error {
	if distance != nil {
		return e.byDistance(out, s, distance)
	}
	for _, p := range s.parts {
		rows := out[p.lo-s.lo : p.hi-s.lo]
		if !peers || isUnbounded(offset) {
			for i := range rows {
				rows[i] = min(max(p.lo+i+offset+e.after, p.first, 0), p.end)
			}
			continue
		}
		for g := s.group(p, p.lo); g.lo < p.hi; g = s.group(p, g.hi) {
			if offset == 0 {
				e.at = [2]int{g.first, g.end}[e.after]
			} else if g.lo == g.first {
				e.toGroup(s, p, g.first, offset+e.after)
			}
			fill(rows[g.lo-p.lo:g.hi-p.lo], e.at)
		}
	}
	return nil
}

// toGroup moves to the start of the group that lies some groups from the one that a row leads.
func (e *edge) toGroup(s *stretch, p part, row, groups int) {
	if e.ahead--; row == p.first {
		e.at, e.ahead = row, 0
	}
	for ; e.ahead < groups && e.at < p.end; e.ahead++ {
		e.at = s.peersEnd(e.at, p.end)
	}
}

// byDistance moves, for each row, to the first one whose mark is not below that row's target.
func (e *edge) byDistance(out []int, s *stretch, d *Distance) error {
	own := s.cols[d.key.Column].Slice(s.lo-s.base, s.hi-s.base)
	targets := e.ruler.targets(d, &own)
	// marks are those of the rows from marked on.
	var marks []mark
	var marked int
	for _, p := range s.parts {
		if p.lo == p.first {
			e.at = p.first
		}
		at := e.at
		for row := p.lo; row < p.hi; row++ {
			for target := targets[row-s.lo]; at < p.end; at++ {
				if at-marked >= len(marks) {
					page, err := s.page(at)
					if err != nil {
						return err
					}
					marks, marked = e.ruler.marks(d, page.cols[d.key.Column]), page.base
				}
				if !below(marks[at-marked], target) {
					break
				}
			}
			out[row-s.lo] = at
		}
		e.at = at
	}
	return nil
}
