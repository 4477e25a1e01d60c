package tslsm

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/proto/catalogpb"
	"freshet/proto/storepb"
	"freshet/tslsm/memtable"
	"freshet/tslsm/part"
	"freshet/tslsm/read"
	"freshet/tslsm/series"
	"freshet/tslsm/tombstone"
	"freshet/tslsm/wal"
)

// table is the state of one table, with every logged commit applied, durable or not.
type table struct {
	store  *Store
	id     uint64
	series *series.Registry
	// spare keeps staging buffers for the next write.
	spare sync.Pool
	// rowsWritten counts those committed since the store was opened.
	rowsWritten atomic.Int64

	// writer is held from a commit's checks until it is applied.
	writer                        chan struct{}
	compacting, sealing, settling sync.Mutex

	// holds, keptCursors and horizon are guarded by Store.mu.
	holds       map[*Holder]hold
	keptCursors map[string]keptCursor
	horizon     uint64

	// mu guards the rest, the trees' contents included. Slices are replaced or appended to, never
	// changed, so a reader keeps those it took.
	mu     sync.Mutex
	layout *layout
	// trees lines up with layout.trees. abandoned is the indexes dropped since the last seal,
	// whose files recovery may still need.
	trees, abandoned []*tree
	cuts             []scan.Cut
	producers        bookmarks[int64]
	positions        bookmarks[string]
	// writes had prunedWrites entries when it was last pruned.
	writes       writes
	prunedWrites int
	// loggedSeries is the number of series whose tags are in the log or in files.
	loggedSeries int
	// erasedAt is the last commit that erased series, and so left their files out of date.
	erasedAt uint64
	// lastChange is the newest commit, and up to settled replaced rows have their tombstones.
	lastChange, settled uint64
	// eves is what Snapshot.Eves tells, and lastAlone the newest commit that changed no other table.
	eves      []uint64
	lastAlone uint64
	// milestones is the commits that the horizon will move to.
	milestones []*storepb.Milestone
	// quiet is when the upkeep first saw that lastChange was since.
	quiet struct {
		since uint64
		from  time.Time
	}
	// While lastChange is past sealed.seq, the table needs the log from logStart on.
	logStart wal.Position
	logBytes int64
	sealed   sealedState
	// evicted is the commit up to which rows are read from the lake.
	evicted uint64
	ages    ages
	// createdAt is 0 for a table older than every snapshot, and droppedAt while the table exists.
	createdAt, droppedAt uint64
	released             bool
	charged              charges
}

// sealedState is the table as the manifest has it, or is about to.
type sealedState struct {
	seq, lastChange uint64
	lastWrite       scan.Write
	layout          *layout
	trees           []*tree
	series          []*storepb.SeriesFile
	producers       map[string]int64
	positions       map[string]string
}

// tree is one sorted copy of a table's rows. Its table's mu guards it.
type tree struct {
	id uint32
	// since is the commit that built it. It lacks the rows deleted before.
	since  uint64
	memory memtable.Memtable
	// files is in write order.
	files []*file
	dead  tombstone.History
	// deadFile, unless 0, stores the tombstones; deadStale says that it is out of date.
	deadFile  uint64
	deadStale bool
	retired   bool
}

func (s *Store) newTable(def *catalogpb.Table) *table {
	t := &table{store: s, id: def.Id, series: series.NewRegistry(def), writer: make(chan struct{}, 1), layout: layoutOf(def)}
	t.holds, t.keptCursors = map[*Holder]hold{}, map[string]keptCursor{}
	for _, l := range t.layout.trees {
		t.trees = append(t.trees, &tree{id: l.id})
	}
	t.loggedSeries = t.series.Tags().Len
	t.sealed = sealedState{layout: t.layout, trees: t.trees}
	return t
}

func (t *table) lockWriter(ctx context.Context) error {
	select {
	case t.writer <- struct{}{}:
		return nil
	default:
		// Only one who waits asks for Done, which makes a channel.
	}
	select {
	case t.writer <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t *table) currentLayout() *layout {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.layout
}

func findTree(trees []*tree, id uint32) *tree {
	if at := slices.IndexFunc(trees, func(tr *tree) bool { return tr.id == id }); at >= 0 {
		return trees[at]
	}
	return nil
}

// contents is one tree at one moment. It stays readable until release.
type contents struct {
	table    *table
	shape    *part.Shape
	since    uint64
	files    []*file
	segments []*memtable.Segment
	dead     tombstone.History
	cuts     []scan.Cut
}

// contents returns a tree as it is now, or nil if the table has no such tree.
func (t *table) contents(id uint32) (*contents, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.released {
		return nil, errChanged(t.layout.def)
	}
	tr := findTree(t.trees, id)
	if tr == nil {
		return nil, nil
	}
	c := &contents{table: t, shape: t.layout.shape(id), since: tr.since, files: tr.files, segments: tr.memory.Segments(), dead: tr.dead, cuts: t.cuts}
	retainFiles(c.files)
	for _, segment := range c.segments {
		segment.Retain()
	}
	return c, nil
}

func errChanged(def *catalogpb.Table) error {
	return sqlerr.New(sqlerr.ConcurrentChange, "table %q was changed or dropped while the statement ran", def.Name).WithHint("run it again")
}

func (c *contents) release() {
	releaseFiles(c.files)
	for _, segment := range c.segments {
		segment.Release()
	}
}

// at returns the rows that were present at a pinned commit and were written after another. It
// does not release the contents.
func (c *contents) at(commit, after uint64) read.Tree {
	return c.tree(commit, after, (*memtable.Segment).AppendParts)
}

// forLookups is at for finding so many whole keys, which needs no rows sorted.
func (c *contents) forLookups(commit, after uint64, keys int) read.Tree {
	return c.tree(commit, after, func(s *memtable.Segment, parts []part.Part) []part.Part { return append(parts, s.ForLookups(keys)) })
}

func (c *contents) tree(commit, after uint64, appendParts func(*memtable.Segment, []part.Part) []part.Part) read.Tree {
	tree := read.Tree{Shape: c.shape, Summarizer: c.table.store.options.Summarizer, After: after, Through: commit}
	tree.MergeBytes = c.table.store.mergeBytes()
	tree.Hidden = read.Removals{Dead: c.dead.Until(commit).Rows, Cuts: cutsBetween(c.cuts, 0, commit)}
	tree.Parts = partsOf(c.files)
	for _, segment := range c.segments {
		if segment.LastSeq() > after {
			tree.Parts = appendParts(segment, tree.Parts)
		}
	}
	tree.Tags = c.table.series.Tags()
	return tree
}

// cutsBetween returns those of the commits in (after, through].
func cutsBetween(cuts []scan.Cut, after, through uint64) []scan.Cut {
	for len(cuts) > 0 && cuts[0].Seq <= after {
		cuts = cuts[1:]
	}
	for len(cuts) > 0 && cuts[len(cuts)-1].Seq > through {
		cuts = cuts[:len(cuts)-1]
	}
	return slices.Clip(cuts)
}

// retire gives up a tree's files on disk, with t.mu held. Those who have them open keep them.
func (t *table) retire(tr *tree) {
	tr.retired = true
	for _, f := range tr.files {
		t.store.disk.obsolete(f.name)
	}
	if tr.deadFile != 0 {
		t.store.disk.obsolete(fileName(tr.deadFile, tombstoneKind))
	}
}

// release frees a table that nobody will read again.
func (t *table) release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.released {
		return
	}
	t.released = true
	for _, tr := range slices.Concat(t.trees, t.abandoned) {
		releaseFiles(tr.files)
		tr.memory, tr.retired = memtable.Memtable{}, true
	}
	t.charge()
}
