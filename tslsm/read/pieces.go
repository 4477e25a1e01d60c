package read

import (
	"slices"

	"freshet/internal/scan"
	"freshet/tslsm/part"
)

// span is consecutive rows of one series in one source.
type span struct {
	*cursor
	series, lo, hi uint32
}

// eachEntry visits the entries of the selected series in [lo, hi), until visit returns false.
func (s *Scan) eachEntry(directory *part.Directory, lo, hi uint32, visit func(entry int) bool) {
	first, _ := directory.Find(lo)
	end, _ := directory.Find(hi)
	selected := s.selectedIn(lo, hi)
	if selected != nil && len(selected) < end-first {
		for _, series := range selected {
			if entry, found := directory.Find(series); found && !visit(entry) {
				return
			}
		}
		return
	}
	for entry := first; entry < end; entry++ {
		if selected != nil {
			if _, found := slices.BinarySearch(selected, directory.IDs[entry]); !found {
				continue
			}
		}
		if !visit(entry) {
			return
		}
	}
}

// selectedIn returns the selected series in [lo, hi), or nil for all.
func (s *Scan) selectedIn(lo, hi uint32) []uint32 {
	first, _ := slices.BinarySearch(s.selected, lo)
	end, _ := slices.BinarySearch(s.selected, hi)
	return s.selected[first:end]
}

// piece returns those of an entry's rows in [lo, hi) whose times are in a range. It may be empty.
func (c *cursor) piece(entry int, lo, hi uint32, times scan.TimeRange) (piece span, err error) {
	directory := c.index.Series
	piece = span{c, directory.IDs[entry], max(lo, directory.Start(entry)), min(hi, directory.Ends[entry])}
	first, last := directory.First[entry], directory.Last[entry]
	if first > times.Max || last < times.Min {
		return span{}, nil
	}
	if first < times.Min {
		if piece.lo, err = c.seek(piece.lo, piece.hi, position{time: times.Min}, atOrAfter); err != nil {
			return span{}, err
		}
	}
	if last > times.Max {
		piece.hi, err = c.seek(piece.lo, piece.hi, position{time: times.Max}, after)
	}
	return piece, err
}

// queueExtent queues the wanted rows of an extent as they lie, or the nodes over them.
func (r *reader) queueExtent(e extent) error {
	if src := &r.sources[e.source]; src.totalled {
		r.nodes = append(r.nodes, node{source: src, rows: e.hi, first: src.info.Times.Min})
		return nil
	}
	c, err := r.cursor(e.source)
	if err != nil {
		return err
	}
	directory := c.index.Series
	if directory == nil || r.runless {
		r.queue = append(r.queue, span{c, 0, e.lo, e.hi})
		return nil
	}
	lo, hi := directory.IDs[directory.EntryOf(e.lo)], directory.IDs[directory.EntryOf(e.hi-1)]+1
	r.eachEntry(directory, lo, hi, func(entry int) bool {
		var piece span
		switch piece, err = c.piece(entry, e.lo, e.hi, c.times); {
		case err != nil || piece.lo == piece.hi:
		case c.summarized:
			err = r.queueNodes(piece)
		default:
			r.queue = append(r.queue, piece)
		}
		return err == nil
	})
	return err
}
