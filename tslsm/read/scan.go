// Package read answers the scan contract over the parts of one tree.
//
// Reading has two halves. The first turns a morsel into spans of rows, from the parts' indexes:
// as they lie (pieces.go), merged into order (merge.go), one per series (edge.go), or replaced by
// summary nodes (nodes.go). The second is the same for all of them: it drops the rows that the
// snapshot or a filter hides, then copies out the columns of the rest (reader.go, columns.go),
// within bounds on their bytes (size.go).
package read

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/tslsm/part"
	"freshet/tslsm/series"
	"freshet/tslsm/tombstone"
)

// Removals is some deletions, truncations and expiries.
type Removals struct {
	Dead tombstone.Set
	Cuts []scan.Cut
}

// Tree is the parts that a scan reads, and which of their rows count.
type Tree struct {
	Shape *part.Shape
	Parts []part.Part
	// Tags was taken after Parts, so that it has all their series.
	Tags       *series.Tags
	Summarizer scan.Summarizer
	// A row counts if its _seq is in (After, Through] and Hidden does not remove it.
	After, Through uint64
	Hidden         Removals
	// Only, unless nil, keeps just the rows that it removes.
	Only *Removals
	// Times, unless nil, bounds the stored times in the time layout.
	Times *scan.TimeRange
	// Points, unless nil, narrows an AnyOrder scan.
	Points *Points
	// MergeBytes is about the memory that a scan may take to put rows in order. With more parts than
	// that holds a block of, it decodes blocks again.
	MergeBytes int64
	// Release, unless nil, is called once the parts are no longer read.
	Release func()
}

// Scan implements scan.Scan. Besides the table's columns it reads those that part adds, and in
// the key layout it takes SeriesOrder to mean by key.
type Scan struct {
	ctx     context.Context
	tree    Tree
	request scan.Request

	// times and selected are what the filters on time and on tags come to. The others remain.
	times    scan.TimeRange
	selected []uint32
	filters  []filter
	slots    []*catalogpb.Column
	outputs  []columnRef
	// nodeFields is what a node must hold for each output, by column id.
	nodeFields map[uint32][]types.Type

	// sources ascends by latest time. Only the first whole ones are parts of the tree.
	sources []source
	whole   int
	blocks  int64
	// nullTimes says that some source has a NULL time.
	nullTimes bool

	extents [][]extent
	// runless says that the extents are read as they lie, and not series by series.
	runless bool
	// borders is the first series of each morsel of a SeriesOrder scan, and then the end.
	borders func() []uint32

	batchSize batchSize
	// windowBytes is what the windows of all readers take.
	windowBytes    atomic.Int64
	maxWindowBytes int64

	mu      sync.Mutex
	readers []*reader
}

// Open resolves a request. The request's After, Deleted and Index have gone into the tree. Open
// releases the tree if it fails.
func Open(ctx context.Context, tree Tree, request scan.Request) (scan.Scan, error) {
	if request.Order == scan.WriteOrder {
		kept := tree
		kept.Release = nil
		return InWriteOrder(ctx, func() (Tree, error) { return kept, nil }, tree.release, request)
	}
	s := &Scan{ctx: ctx, tree: tree, request: request, maxWindowBytes: leastWindowBytes}
	if err := s.resolve(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Scan) resolve() (err error) {
	shape := s.tree.Shape
	s.slots = append(slices.Clone(shape.Columns[:part.TimeAt+1]), shape.Columns[shape.SortAt()], shape.Columns[part.SeqAt])
	s.outputs = make([]columnRef, len(s.request.Columns))
	for i, id := range s.request.Columns {
		if s.outputs[i], err = s.refer(id); err != nil {
			return err
		}
	}
	if err := s.sortFilters(); err != nil {
		return err
	}
	s.sizeBatches()
	s.chooseSources()
	if s.request.Order == scan.SeriesOrder {
		s.borders, s.maxWindowBytes = sync.OnceValue(s.seriesBorders), max(leastWindowBytes, s.tree.MergeBytes)
		return nil
	}
	return s.cutExtents()
}

// A slot is a stored column that each reader keeps a window on, in each part. Seeking has slots
// of its own, since it runs ahead of copying.
const (
	seqSlot    = part.SeqAt
	seriesSlot = part.SeriesAt
	timeSlot   = part.TimeAt
	seekSlot   = timeSlot + 1
	tieSlot    = seekSlot + 1
)

// columnRef is a slot, or with tags a series column, whose codes are in seriesSlot.
type columnRef struct {
	slot int
	tags *vector.Vector
}

func (s *Scan) refer(id uint32) (columnRef, error) {
	shape := s.tree.Shape
	at, err := storedAt(shape, id)
	if err != nil {
		return columnRef{}, err
	}
	if shape.Table.IsSeries(id) {
		return columnRef{slot: seriesSlot, tags: s.Tags(id)}, nil
	}
	if at <= part.TimeAt {
		return columnRef{slot: at}, nil
	}
	known := slices.Index(s.slots[tieSlot+1:], shape.Columns[at])
	if known < 0 {
		s.slots = append(s.slots, shape.Columns[at])
		return columnRef{slot: len(s.slots) - 1}, nil
	}
	return columnRef{slot: tieSlot + 1 + known}, nil
}

// storedAt returns the place of the column that holds a column's values or, for a tag, its codes.
func storedAt(shape *part.Shape, id uint32) (int, error) {
	if shape.Table.IsSeries(id) {
		return part.SeriesAt, nil
	}
	if at := shape.Position(id); at >= 0 {
		return at, nil
	}
	return 0, sqlerr.New(sqlerr.ConcurrentChange, "a column of table %q was dropped while the statement ran", shape.Table.Name)
}

func (s *Scan) chooseSources() {
	s.sources = make([]source, 0, len(s.tree.Parts))
	for _, p := range s.tree.Parts {
		s.blocks += int64(p.Info().Blocks())
		if source, ok := s.admit(p); ok {
			s.sources = append(s.sources, source)
			s.nullTimes = s.nullTimes || source.info.Times.Max == scan.NullTime
		}
	}
	slices.SortFunc(s.sources, func(a, b source) int {
		return cmp.Or(cmp.Compare(a.info.Times.Max, b.info.Times.Max), cmp.Compare(a.info.MinSeq, b.info.MinSeq))
	})
	s.whole = len(s.sources)
	if s.request.Order != scan.SeriesOrder || len(s.filters) > 0 {
		return
	}
	for i := range s.whole {
		if file := s.sources[i].file; file != nil && !s.sources[i].masked {
			if lasts := file.Lasts(); lasts != nil {
				s.sources[i].lasts = len(s.sources)
				s.sources = append(s.sources, source{part: lasts, info: lasts.Info()})
			}
		}
	}
}

// Morsels implements scan.Scan.
func (s *Scan) Morsels() int {
	if s.borders != nil {
		return len(s.borders()) - 1
	}
	return len(s.extents)
}

// Tags implements scan.Scan.
func (s *Scan) Tags(column uint32) *vector.Vector { return s.tree.Tags.Column(column) }

// NewReader implements scan.Scan.
func (s *Scan) NewReader() scan.Reader { return s.newReader() }

// Counters implements scan.Scan.
func (s *Scan) Counters() (counters scan.Counters) {
	s.mu.Lock()
	defer s.mu.Unlock()
	summarizedRows := 0
	for _, r := range s.readers {
		counters.Read += r.blocksRead.Load()
		summarizedRows += int(r.rowsSummarized.Load())
	}
	counters.Summarized = int64(part.Blocks(summarizedRows))
	counters.Skipped = max(0, s.blocks-counters.Read-counters.Summarized)
	return counters
}

// Close implements scan.Scan.
func (s *Scan) Close() {
	for _, r := range s.readers {
		r.closeCursors()
	}
	s.tree.release()
}

func (t *Tree) release() {
	if t.Release != nil {
		t.Release()
		t.Release = nil
	}
}

// Each hands every batch of a request to consume, in order, on the caller's goroutine.
func Each(ctx context.Context, tree Tree, request scan.Request, consume func(*scan.Batch) error) error {
	s, err := Open(ctx, tree, request)
	if err != nil {
		return err
	}
	defer s.Close()
	return scan.Each(s, consume)
}
