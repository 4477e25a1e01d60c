package tslsm

import (
	"slices"

	"freshet/internal/scan"
	"freshet/tslsm/part"
	"freshet/tslsm/read"
)

// Changes of up to this size are copied from the memtable as they came. More are worth reading
// from sorted parts, on all cores.
const (
	maxFreshRows  = 128 << 10
	maxFreshBytes = 16 << 20
)

// scanFresh answers, without sorting anything, the requests of a reader who follows each commit:
// for deletions when there have been none, and for a few rows that are still as they were written.
// It returns nil for any other.
func (s *source) scanFresh(request scan.Request) (scan.Scan, error) {
	if request.After == 0 || request.Order == scan.SeriesOrder {
		return nil, nil
	}
	c, err := s.table.contents(mainTree)
	if err != nil {
		return nil, err
	}
	defer c.release()
	tree := read.Tree{Shape: c.shape, After: request.After, Through: s.seq, Tags: s.table.series.Tags()}
	if request.Deleted {
		if c.dead.FootprintAfter(request.After) > 0 || len(s.removingCuts(c, request)) > 0 {
			return nil, nil
		}
		return read.AsWritten(tree, nil, request), nil
	}
	written, ok := c.unsorted(request.After, s.seq)
	// A column that has been dropped since the snapshot is for the usual scan to report.
	if !ok || c.shape.Table != s.def {
		return nil, nil
	}
	tree.Hidden = read.Removals{Dead: c.dead.Until(s.seq).Rows, Cuts: append(cutsBetween(c.cuts, request.After, s.seq), s.later...)}
	return read.AsWritten(tree, written, request), nil
}

// unsorted returns the rows of the commits in (after, through], if they are few and none has been sorted.
func (c *contents) unsorted(after, through uint64) (written []part.Rows, ok bool) {
	if slices.ContainsFunc(c.files, func(f *file) bool { return f.Info().MaxSeq > after }) {
		return nil, false
	}
	count, bytes := 0, int64(0)
	for _, segment := range c.segments {
		if segment.LastSeq() <= after {
			continue
		}
		rows, ok := segment.Unsorted(after, through)
		if !ok || rows.Shape != c.shape {
			return nil, false
		}
		count, bytes, written = count+rows.Len(), bytes+rows.Size(), append(written, rows)
	}
	return written, count <= maxFreshRows && bytes <= maxFreshBytes
}
