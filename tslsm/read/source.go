package read

import (
	"slices"

	"freshet/internal/scan"
	"freshet/tslsm/part"
	"freshet/tslsm/sstable"
	"freshet/tslsm/tombstone"
)

// source is a part as one scan sees it.
type source struct {
	part part.Part
	info *part.Info
	// file is the part, if it is an SSTable.
	file *sstable.File
	// times is the part's times that the scan wants.
	times scan.TimeRange
	// masked says that some rows may not count, so that each has to be checked; cuts are those
	// that take only some of its rows.
	masked bool
	cuts   []scan.Cut
	// totalled says that its total stands for it, and summarized that its nodes may stand for rows.
	totalled, summarized bool
	// lasts, unless 0, is the source that holds its last rows.
	lasts int
}

// admit settles for a whole part what it can, and is false if none of its rows counts.
func (s *Scan) admit(p part.Part) (source, bool) {
	tree, info := &s.tree, p.Info()
	src := source{part: p, info: info, times: intersect(s.times, info.Times)}
	if !tree.mayCount(info.MinSeq, info.MaxSeq) {
		return src, false
	}
	for _, cut := range tree.Hidden.Cuts {
		switch {
		case cut.Covers(info.Times.Max, info.MaxSeq):
			return src, false
		case !cut.Covers(info.Times.Min, info.MinSeq):
		case info.MaxSeq <= cut.Seq && !tree.Shape.Keyed():
			src.times.Min = max(src.times.Min, cut.Before)
		default:
			src.cuts = append(src.cuts, cut)
		}
	}
	src.masked = len(src.cuts) > 0 || !tree.allCount(info.MinSeq, info.MaxSeq)
	src.file, _ = p.(*sstable.File)
	s.chooseNodes(&src)
	return src, !empty(src.times)
}

// mayCount is false if no row with a _seq from lo to hi counts.
func (t *Tree) mayCount(lo, hi uint64) bool {
	if hi <= t.After || lo > t.Through {
		return false
	}
	return t.Only == nil || len(t.Only.Cuts) > 0 || t.Only.Dead.Count(lo, hi) > 0
}

// allCount is true if every row with a _seq from lo to hi counts, hidden cuts aside.
func (t *Tree) allCount(lo, hi uint64) bool {
	return lo > t.After && hi <= t.Through && t.Only == nil && t.Hidden.Dead.Count(lo, hi) == 0
}

// appendCounting is that of the tree, for a sel that has room for every row. Where only tombstones
// mask the source, it lays them out flat once it has tested more rows than that takes.
func (c *cursor) appendCounting(sel []uint32, first int, seqs []uint64, times []int64) []uint32 {
	t, lo, hi := &c.scan.tree, c.info.MinSeq, c.info.MaxSeq
	onlyDead := len(c.cuts) == 0 && t.Only == nil && lo > t.After && hi <= t.Through
	if c.checked += len(seqs) - first; c.dead == nil && onlyDead && c.checked > tombstone.Leaves(lo, hi) {
		c.dead = t.Hidden.Dead.Stretch(lo, hi)
	}
	if c.dead != nil {
		return c.dead.AppendAbsent(sel, seqs, first)
	}
	return t.appendCounting(sel, c.source, first, seqs, times)
}

// appendCounting adds to sel the rows that count, of those from first on, which are of src.
// times may be nil unless needsTimes.
func (t *Tree) appendCounting(sel []uint32, src *source, first int, seqs []uint64, times []int64) []uint32 {
	hidden := Removals{Dead: t.Hidden.Dead, Cuts: src.cuts}
	for row := first; row < len(seqs); row++ {
		seq, time := seqs[row], int64(0)
		if times != nil {
			time = times[row]
		}
		if seq > t.After && seq <= t.Through && !hidden.removes(time, seq) && (t.Only == nil || t.Only.removes(time, seq)) {
			sel = append(sel, uint32(row))
		}
	}
	return sel
}

func (t *Tree) needsTimes(src *source) bool {
	return len(src.cuts) > 0 || t.Only != nil && len(t.Only.Cuts) > 0
}

func (r *Removals) removes(time int64, seq uint64) bool {
	return r.Dead.Has(seq) || len(r.Cuts) > 0 && slices.ContainsFunc(r.Cuts, func(c scan.Cut) bool { return c.Covers(time, seq) })
}
