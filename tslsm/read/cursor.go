package read

import (
	"bytes"
	"sort"

	"freshet/internal/compare"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/tslsm/part"
	"freshet/tslsm/sstable"
	"freshet/tslsm/tombstone"
)

// cursor is one reader's state in one source.
type cursor struct {
	*source
	scan    *reader
	index   *part.Index
	windows []window
	long    []longText
	// holdsLongRow says that a window has grown for a row that is larger than a block.
	holdsLongRow bool

	// zones has an entry for each filter, and seqZones is set for a masked file.
	zones    []*sstable.Zones
	seqZones *sstable.Zones
	// checked counts the rows that were tested one by one. Once that has cost enough, dead is made,
	// if only tombstones mask the source.
	checked int
	dead    *tombstone.Stretch
	// block is the last that was judged, and wanted the verdict.
	block  int
	wanted bool
}

// cursor opens a source if the reader has not yet.
func (r *reader) cursor(at int) (c *cursor, err error) {
	if r.cursors[at] != nil {
		return r.cursors[at], nil
	}
	c = &cursor{source: &r.sources[at], scan: r, windows: make([]window, len(r.slots)), block: -1}
	if c.index, err = c.part.Index(); err != nil {
		return nil, err
	}
	if c.file != nil {
		c.zones = make([]*sstable.Zones, len(r.filters))
		for i, f := range r.filters {
			if c.zones[i], err = c.file.Zones(f.Column); err != nil {
				return nil, err
			}
		}
		if c.masked {
			if c.seqZones, err = c.file.Zones(catalogpb.SeqColumn); err != nil {
				return nil, err
			}
		}
	}
	if err := c.findLongText(); err != nil {
		return nil, err
	}
	r.cursors[at], r.opened = c, append(r.opened, at)
	return c, nil
}

func (r *reader) closeCursors() {
	for _, at := range r.opened {
		r.cursors[at].closeWindows(0)
		r.cursors[at] = nil
	}
	r.opened = r.opened[:0]
}

// at returns a slot's window, moved to hold a row.
func (c *cursor) at(slot int, row uint32) (*window, error) {
	if w := &c.windows[slot]; w.holds(row) {
		return w, nil
	}
	return c.move(slot, row)
}

func (c *cursor) move(slot int, row uint32) (*window, error) {
	w := &c.windows[slot]
	if !c.info.Whole {
		c.scan.makeRoom(c)
	}
	if err := w.move(c.scan.ctx, c.part, c.scan.slots[slot], row); err != nil || w.column == nil {
		return w, err
	}
	c.scan.charge(w, w.column.Footprint())
	c.holdsLongRow = c.holdsLongRow || w.values.Len == 1 && w.bytes > part.BlockBytes
	return w, nil
}

// mayPass is false if a block's zone maps show that none of its rows is wanted.
func (c *cursor) mayPass(block int) bool {
	if c.seqZones != nil && !c.scan.tree.mayCount(c.seqZone(block)) {
		return false
	}
	rows := c.info.RowsIn(block)
	for i, zones := range c.zones {
		if zones != nil && !mayMatch(c.scan.filters[i].Predicate, zones, block, rows) {
			return false
		}
	}
	return true
}

func (c *cursor) seqZone(block int) (lo, hi uint64) {
	return vector.Values[uint64](c.seqZones.Lowest)[block], vector.Values[uint64](c.seqZones.Highest)[block]
}

func mayMatch(p compare.Predicate, zones *sstable.Zones, block, rows int) bool {
	nulls := int(zones.Nulls[block])
	if p.Op == compare.IsNull {
		return nulls > 0
	}
	return nulls < rows && (zones.Lowest.IsNull(block) || p.MayMatch(zones.Lowest, zones.Highest, block))
}

// position is a place in the stored order of one series: a time, or in the key layout a key. A
// key may be a prefix, and then equals every key that starts with it.
type position struct {
	time int64
	key  []byte
}

// compareAt says how row i of some times or keys compares with p.
func (p *position) compareAt(values *vector.Vector, i int) int {
	if len(values.Offsets) > 0 {
		key := values.Bytes(i)
		return bytes.Compare(key[:min(len(key), len(p.key))], p.key)
	}
	return compare.Numbers(vector.Values[int64](values)[i], p.time)
}

func (c *cursor) positionOf(row uint32) (position, error) {
	w, err := c.at(seekSlot, row)
	switch {
	case err != nil:
		return position{}, err
	case len(w.values.Offsets) > 0:
		return position{key: w.values.Bytes(int(row - w.start))}, nil
	}
	return position{time: vector.Values[int64](w.values)[row-w.start]}, nil
}

func (c *cursor) seqOf(row uint32) (uint64, error) {
	w, err := c.at(tieSlot, row)
	if err != nil {
		return 0, err
	}
	return vector.Values[uint64](w.values)[row-w.start], nil
}

// What a seek stops at, as the least result of compareAt.
const (
	atOrAfter = 0
	after     = 1
)

// seek returns the first of the ordered rows [lo, hi) that is at or after, or after, a position;
// or hi. It decodes one block at most.
func (c *cursor) seek(lo, hi uint32, p position, least int) (uint32, error) {
	if lo >= hi {
		return hi, nil
	}
	if first, last := c.info.BlockOf(lo)+1, c.info.BlockOf(hi-1); !c.info.Whole && first <= last {
		block := gallop(first, last+1, func(block int) bool { return p.compareAt(c.index.Firsts, block) >= least })
		lo, hi = max(lo, c.info.Start(block-1)), min(hi, c.info.Start(block))
	}
	w, err := c.at(seekSlot, lo)
	if err != nil {
		return 0, err
	}
	found := gallop(int(lo-w.start), int(hi-w.start), func(i int) bool { return p.compareAt(w.values, i) >= least })
	return w.start + uint32(found), nil
}

// gallop is a binary search of [lo, hi) that first tries near lo, where a merge mostly ends up.
func gallop(lo, hi int, reached func(int) bool) int {
	for step := 1; step <= 16 && lo+step <= hi; step *= 4 {
		if reached(lo + step - 1) {
			hi = lo + step - 1
			break
		}
		lo += step
	}
	return lo + sort.Search(hi-lo, func(i int) bool { return reached(lo + i) })
}
