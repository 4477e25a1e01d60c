package read

import (
	"math"

	"freshet/internal/scan"
	"freshet/internal/vector"
	"freshet/tslsm/part"
)

// edgeRow is the best row so far of one series. It has no cursor until one is found.
type edgeRow struct {
	span
	time int64
}

// queueEdges queues the first or last row of each series in [lo, hi). It starts with the parts
// at that end of time, whose rows then rule out most of the others unread.
func (r *reader) queueEdges(lo, hi uint32, times scan.TimeRange, edge scan.Edge) error {
	r.edges = vector.Sized(r.edges, int(hi-lo))
	clear(r.edges)
	missing := len(r.edges)
	if r.selected != nil {
		missing = len(r.selectedIn(lo, hi))
	}
	for i := range r.whole {
		at := i
		if edge == scan.LastRow {
			at = r.whole - 1 - i
		}
		within := intersect(times, r.sources[at].times)
		if empty(within) {
			continue
		}
		c, err := r.cursor(at)
		if err != nil {
			return err
		}
		r.eachEntry(c.index.Series, lo, hi, func(entry int) bool {
			best := &r.edges[c.index.Series.IDs[entry]-lo]
			had := best.cursor != nil
			if err = r.improve(best, c, entry, within, edge); !had && best.cursor != nil {
				missing--
			}
			return err == nil
		})
		if err != nil {
			return err
		}
		if missing == 0 {
			times = intersect(times, r.contested(edge))
		}
	}
	for _, best := range r.edges {
		if best.cursor != nil {
			r.queue = append(r.queue, best.span)
		}
	}
	return nil
}

// contested is the times in which a row could still beat one of those found.
func (r *reader) contested(edge scan.Edge) scan.TimeRange {
	earliest, latest := int64(math.MaxInt64), int64(math.MinInt64)
	for i := range r.edges {
		if best := &r.edges[i]; best.cursor != nil {
			earliest, latest = min(earliest, best.time), max(latest, best.time)
		}
	}
	if edge == scan.LastRow {
		return scan.TimeRange{Min: earliest, Max: scan.NullTime}
	}
	return scan.TimeRange{Min: math.MinInt64, Max: latest}
}

// improve replaces best with an entry's edge row, if that lies further out.
func (r *reader) improve(best *edgeRow, c *cursor, entry int, times scan.TimeRange, edge scan.Edge) error {
	last := edge == scan.LastRow
	if best.cursor != nil && last {
		times.Min = max(times.Min, best.time)
	} else if best.cursor != nil {
		times.Max = min(times.Max, best.time)
	}
	piece, err := c.piece(entry, 0, uint32(c.info.Rows), times)
	if err != nil || piece.lo >= piece.hi {
		return err
	}
	found := edgeRow{}
	if found.span, err = r.outermost(piece, last); err != nil || found.cursor == nil {
		return err
	}
	if err := r.describe(&found, entry); err != nil {
		return err
	}
	better := true
	if best.cursor != nil && best.time == found.time {
		if better, err = writtenBefore(found.span, best.span); last {
			better = !better
		}
	}
	if better {
		*best = found
	}
	return err
}

// describe sets a row's time, and points it at the file's copy of last rows if it is there.
func (r *reader) describe(row *edgeRow, entry int) (err error) {
	directory := row.index.Series
	switch {
	case row.hi == directory.Ends[entry]:
		row.time = directory.Last[entry]
		if lasts := row.lasts; lasts != 0 {
			row.lo, row.hi = uint32(entry), uint32(entry+1)
			row.cursor, err = r.cursor(lasts)
		}
	case row.lo == directory.Start(entry):
		row.time = directory.First[entry]
	default:
		var p position
		p, err = row.positionOf(row.lo)
		row.time = p.time
	}
	return err
}

// outermost returns a piece's first or last row that passes, or a span with no cursor.
func (r *reader) outermost(piece span, last bool) (span, error) {
	for piece.lo < piece.hi {
		block := piece
		if last {
			block.lo = max(piece.lo, piece.info.Start(piece.info.BlockOf(piece.hi-1)))
			piece.hi = block.lo
		} else {
			block.hi = min(piece.hi, piece.info.Start(piece.info.BlockOf(piece.lo)+1))
			piece.lo = block.hi
		}
		if piece.masked || len(r.filters) > 0 {
			// A lone pick is not copied, so it may be taken whole however large it is.
			if _, err := r.pick([]span{block}, batchSize{part.BlockRows, math.MaxInt}); err != nil {
				return span{}, err
			}
			sel, err := r.passing()
			if err != nil {
				return span{}, err
			}
			if r.picked == 0 || sel != nil && len(sel) == 0 {
				continue
			}
			if sel != nil {
				block.lo, block.hi = block.lo+sel[0], block.lo+sel[len(sel)-1]+1
			}
		}
		if last {
			block.lo = block.hi - 1
		}
		block.hi = block.lo + 1
		return block, nil
	}
	return span{}, nil
}
