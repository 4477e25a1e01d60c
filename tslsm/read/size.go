package read

import (
	"freshet/internal/vector"
	"freshet/tslsm/sstable"
)

// Two things grow with the width of rows, and both are bounded here: a batch, and the windows that
// a scan keeps on its parts.

// batchSize is where a batch ends: at so many rows, or ahead of so many bytes of long text.
type batchSize struct{ rows, text int }

// sizeBatches leaves wide rows fewer to a batch. Text counts as short here, and is measured where it is not.
func (s *Scan) sizeBatches() {
	rowBytes := 0
	for _, column := range s.slots[tieSlot:] {
		if width := column.ValueType().Width(); width > 0 {
			rowBytes += width
		} else {
			rowBytes += sstable.ShortText
		}
	}
	s.batchSize = batchSize{rows: max(1, min(vector.BatchRows, vector.BatchBytes/rowBytes)), text: vector.BatchBytes}
}

// longText is a slot that may have long values in one source. Without lengths it is measured in its
// window, which then holds every row.
type longText struct {
	slot    int
	lengths *sstable.Lengths
}

func (c *cursor) findLongText() (err error) {
	for slot := tieSlot + 1; slot < len(c.scan.slots); slot++ {
		text, column := longText{slot: slot}, c.scan.slots[slot]
		if column.ValueType().Width() > 0 {
			continue
		}
		if c.file != nil && c.file.Has(column.Id) {
			if text.lengths, err = c.file.Lengths(column.Id); err != nil {
				return err
			} else if text.lengths == nil {
				continue
			}
		}
		c.long = append(c.long, text)
	}
	return nil
}

// fit is vector.Fit for the long text of rows that share their windows. It decodes no block.
func (s span) fit(room int) (end uint32, bytes int, err error) {
	for _, text := range s.long {
		if text.lengths == nil {
			if _, err := s.at(text.slot, s.lo); err != nil {
				return 0, 0, err
			}
		}
	}
	block := s.info.BlockOf(s.lo)
	hi, bytes := vector.FitBy(int(s.lo), int(s.hi), room, func(lo, hi int) (bytes int) {
		for _, text := range s.long {
			if text.lengths != nil {
				bytes += text.lengths.Bound(block, hi-lo)
			} else {
				bytes += s.windows[text.slot].values.TextBytes(lo, hi)
			}
		}
		return bytes
	})
	return uint32(hi), bytes, nil
}

// leastWindowBytes is what any scan may keep in windows. One that merges nothing needs no more, as it
// never comes back to a part.
const leastWindowBytes = 8 << 20

// makeRoom comes before a cursor moves a window. If the scan holds too much, the cursor that moved
// last lets go of its windows: a merge goes round its parts, and so needs that one last. It always
// lets go of a row that is larger than a block, as nobody reads that twice.
func (r *reader) makeRoom(c *cursor) {
	if last := r.lastMoved; last != nil && last != c && (last.holdsLongRow || r.windowBytes.Load() > r.maxWindowBytes) {
		// The leading slots stay, since the merger's positions point into them.
		last.closeWindows(tieSlot + 1)
	}
	r.lastMoved = c
}

// charge counts a window as having so many bytes.
func (s *Scan) charge(w *window, bytes int64) {
	if bytes != w.bytes {
		s.windowBytes.Add(bytes - w.bytes)
		w.bytes = bytes
	}
}

// closeWindows closes those from a slot on. They open again when they are next read.
func (c *cursor) closeWindows(first int) {
	c.holdsLongRow = false
	for slot := first; slot < len(c.windows); slot++ {
		if w := &c.windows[slot]; w.column != nil {
			c.scan.charge(w, 0)
			w.close()
		}
	}
}
