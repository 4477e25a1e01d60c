package read

import (
	"freshet/internal/scan"
	"freshet/tslsm/part"
)

const (
	// morselRows is the work that is worth handing to another core.
	morselRows = 64 << 10
	// rowsPerNode is about how many rows a summarized part yields for the work of one.
	rowsPerNode = 256
	// edgeWork is what finding and copying one series' edge costs, in rows.
	edgeWork = 32
	// shortRun is the mean rows of a series in a part, below which no operator gains by runs.
	shortRun = 4
)

// extent is the rows [lo, hi) of a source, of which the scan may want only some.
type extent struct {
	source int
	lo, hi uint32
}

// cutExtents divides an AnyOrder scan into morsels of about equal work.
func (s *Scan) cutExtents() error {
	extents, err := s.narrow()
	if err != nil {
		return err
	}
	if s.runless, err = s.hasShortRuns(); err != nil {
		return err
	}
	work := float64(morselRows)
	add := func(e extent, rows float64) {
		if work >= morselRows {
			s.extents, work = append(s.extents, nil), 0
		}
		last := &s.extents[len(s.extents)-1]
		*last, work = append(*last, e), work+rows
	}
	for _, e := range extents {
		src := &s.sources[e.source]
		if src.totalled {
			add(e, rowsPerNode)
			continue
		}
		index, err := src.part.Index()
		if err != nil {
			return err
		}
		share := s.share(src, index.Series)
		if src.summarized {
			share *= s.shareLeftByNodes(src, index.Series)
		}
		step := uint32(min(morselRows/share, float64(e.hi-e.lo)))
		for e.lo < e.hi {
			hi := min(e.hi, src.info.Start(src.info.BlockOf(min(e.hi, e.lo+step)-1)+1))
			if src.summarized {
				hi = min(e.hi, index.Series.Ends[index.Series.EntryOf(hi-1)])
			}
			add(extent{e.source, e.lo, hi}, share*float64(hi-e.lo))
			e.lo = hi
		}
	}
	return nil
}

// RowsIn implements scan.Counted, for extents of which every row is wanted.
func (s *Scan) RowsIn(morsel int) (rows int, known bool) {
	if s.borders != nil || len(s.filters) > 0 || s.selected != nil || s.request.Summaries != nil {
		return 0, false
	}
	for _, e := range s.extents[morsel] {
		if src := &s.sources[e.source]; src.masked || src.times != src.info.Times {
			return 0, false
		}
		rows += int(e.hi - e.lo)
	}
	return rows, true
}

// hasShortRuns reports whether the scan wants every row, of series that have so few each that
// finding a run would take longer than reading it.
func (s *Scan) hasShortRuns() (bool, error) {
	if s.selected != nil || s.tree.Points != nil || s.tree.Shape.Keyed() {
		return false, nil
	}
	rows, runs := 0, 0
	for _, src := range s.sources {
		if src.totalled {
			continue
		}
		index, err := src.part.Index()
		if err != nil || src.times != src.info.Times || src.summarized {
			return false, err
		}
		rows, runs = rows+src.info.Rows, runs+len(index.Series.IDs)
	}
	return rows < shortRun*runs, nil
}

// share estimates the part of a source's rows that the series and times select. It is above 0.
func (s *Scan) share(src *source, directory *part.Directory) float64 {
	if directory == nil {
		return 1
	}
	share := src.times.Ticks() / src.info.Times.Ticks()
	// A series costs a block's decoding, however few of its rows are wanted.
	if !src.info.Whole {
		share += float64(len(directory.IDs)) / float64(src.info.Blocks())
	}
	share = min(share, 1)
	if s.selected != nil {
		share *= min(1, float64(len(s.selected)+1)/float64(len(directory.IDs)))
	}
	return share
}

// shareLeftByNodes estimates the work of a summarized source, as a part of reading its rows. A series
// with few rows in each of the buckets asked for has no node that fits one.
func (s *Scan) shareLeftByNodes(src *source, directory *part.Directory) float64 {
	width, times, sparse := s.request.Summaries.Width, src.info.Times, 0.0
	if width > 0 && s.selected == nil && times.Max != scan.NullTime {
		buckets := times.Ticks() / float64(width)
		for entry, end := range directory.Ends {
			if rows := float64(end - directory.Start(entry)); rows < buckets*rowsPerNode/2 {
				sparse += rows
			}
		}
	}
	return max(1.0/rowsPerNode, sparse/float64(src.info.Rows))
}

// seriesBorders divides a SeriesOrder scan into ranges of series of about equal work. A part
// that cannot be read counts for nothing here, and fails the reader that meets it.
func (s *Scan) seriesBorders() []uint32 {
	count := uint32(s.tree.Tags.Len)
	if s.whole == 0 {
		return []uint32{0}
	}
	rows := 0
	for _, src := range s.sources[:s.whole] {
		rows += src.info.Rows
	}
	if s.tree.Shape.Keyed() || count == 1 || rows < morselRows && s.request.Edge == scan.AllRows {
		return []uint32{0, count}
	}
	if len(s.selected) == 1 {
		return []uint32{s.selected[0], s.selected[0] + 1}
	}
	work := make([]float32, count)
	for i := range s.sources[:s.whole] {
		src := &s.sources[i]
		if index, err := src.part.Index(); err == nil && s.request.Edge == scan.AllRows {
			s.eachEntry(index.Series, 0, count, func(entry int) bool {
				work[index.Series.IDs[entry]] += float32(index.Series.Ends[entry] - index.Series.Start(entry))
				return true
			})
		}
	}
	perSeries := float32(edgeWork)
	if s.selected != nil {
		perSeries *= float32(len(s.selected)) / float32(count)
	}
	borders, sum := []uint32{0}, float32(0)
	for series, rows := range work[:count-1] {
		if sum += rows + perSeries; sum >= morselRows {
			borders, sum = append(borders, uint32(series+1)), 0
		}
	}
	return append(borders, count)
}
