package window

import (
	"freshet/internal/halt"
	"freshet/internal/vector"
)

// stretch is the consecutive rows [lo, hi) to answer for.
//
// Mostly they are among those that a cursor holds. The rows that they reach are then held too, and
// if a call reaches peers the stretch splits no group of them. Otherwise it is in one page of a
// long partition, and the rows that it reaches may be in any other.
type stretch struct {
	rowsAt
	lo, hi int
	parts  []part
	// long is nil for held rows.
	long  *longPartition
	watch halt.Watch

	// If a call reaches peers, leadsPeers flags each row that is the first of its own, and the
	// stretch's groups are together the rows [peersFirst, peersLast).
	leadsPeers            []bool
	peersFirst, peersLast int
}

// rowsAt is the rows [base, limit), in memory.
type rowsAt struct {
	cols        []*vector.Vector
	base, limit int
}

// page returns rows that include one which the stretch reaches. They are valid until the next call.
func (s *stretch) page(row int) (rowsAt, error) {
	if s.long == nil || row >= s.base && row < s.limit {
		return s.rowsAt, nil
	}
	return s.long.far.turnTo(row)
}

// appendRange adds to out a column's rows [lo, hi), which the stretch reaches.
func (s *stretch) appendRange(out *vector.Vector, column, lo, hi int) error {
	for lo < hi {
		page, err := s.page(lo)
		if err != nil {
			return err
		}
		out.AppendRange(page.cols[column], lo-page.base, min(hi, page.limit)-page.base)
		lo = page.limit
	}
	return nil
}

// part is the rows [lo, hi) of a stretch that lie in one partition, or in one group of peers.
type part struct {
	lo, hi int
	// The whole is the rows [first, end). A partition's first is negative once its first rows have
	// been let go, and its end is that of the held rows while more may come: both are then out of reach.
	first, end int
}

// group returns the rows of a part that are peers of row lo, which leads them there.
func (s *stretch) group(p part, lo int) part {
	hi := s.peersEnd(lo, p.hi)
	g := part{lo: lo, hi: hi, first: lo, end: hi}
	if lo == s.lo {
		g.first = s.peersFirst
	}
	if hi == s.hi {
		g.end = s.peersLast
	}
	return g
}

// peersEnd returns the end of a row's group of peers, or limit if that comes first.
func (s *stretch) peersEnd(row, limit int) int {
	for row++; row < limit && !s.leadsPeers[row]; {
		row++
	}
	return row
}

func fill[T any](values []T, value T) {
	for i := range values {
		values[i] = value
	}
}
