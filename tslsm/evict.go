package tslsm

import (
	"context"
	"slices"

	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/tslsm/part"
	"freshet/tslsm/placement"
	"freshet/tslsm/read"
)

// Eviction is a compaction whose outputs are outlines of the lake's files. Like any other it moves
// each row from one part to another in a single step, and tombstones mask the row wherever it is.
// So every snapshot, however old, reads the newest parts, and none has to pin the lake.
//
// The lake lacks the rows that were removed before its commit. Those that a pinned commit can
// still see stay in an SSTable, or are copied back to one.

// Evict lets go of the local copy of a table's rows up to a commit, as far as the export has them,
// and follows the lake where it has rewritten rows that were evicted before. The export's commit
// must be held, and its files must stay until Evict returns and for as long as LakeFiles names
// them. A table in the key layout is left alone.
func (s *Store) Evict(ctx context.Context, id uint64, export scan.Export, through uint64) error {
	t := s.table(id)
	if t == nil || t.currentLayout().shape(mainTree).Keyed() {
		return nil
	}
	e := &eviction{table: t, export: export, through: min(through, export.Seq)}
	if s.Evicted(id) > export.Seq || !e.due() {
		return nil
	}
	s.upkeep.hurry.Add(1)
	defer s.upkeep.hurry.Add(-1)
	t.compacting.Lock()
	defer t.compacting.Unlock()
	// Recovery replays the log onto the sealed files, which must so be no older than the lake's.
	if !t.isSealedThrough(export.Seq) {
		if err := t.seal(ctx); err != nil {
			return err
		}
	}
	return e.run(ctx)
}

func (t *table) isSealedThrough(seq uint64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.sealed.seq >= min(seq, t.lastChange)
}

// Evicted returns the commit up to which a table's rows are in the lake alone.
func (s *Store) Evicted(id uint64) uint64 {
	t := s.table(id)
	if t == nil {
		return 0
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.evicted
}

// eviction is one call of Evict.
type eviction struct {
	*table
	export  scan.Export
	through uint64
	// advances says that through is past what was evicted before.
	advances bool

	// rows has no parts, and hides what no pinned commit sees. lacking is what the export lacks.
	rows    read.Tree
	lacking read.Removals

	inputs, outputs []*file
	// leaving is the rows that the inputs give up to the lake, and arriving those of the new outlines.
	leaving, arriving tally
}

// tally tells two sets of rows apart.
type tally struct {
	rows int
	hash uint64
}

func (t *tally) add(seqs []uint64) {
	t.rows += len(seqs)
	for _, seq := range seqs {
		mixed := seq * 0x9e3779b97f4a7c15
		t.hash += mixed ^ mixed>>32
	}
}

// share is the rows of a lake's file up to a commit.
type share struct {
	name    string
	through uint64
}

func (f *file) share() share { return share{f.Outline().Name, f.Outline().Through} }

// shares returns those that outlines are to cover. One that is outlined already stays as it is
// though the lake has since deleted some of its rows, which their tombstones mask.
func (e *eviction) shares() map[share]bool {
	shares := map[share]bool{}
	for _, exported := range e.export.Files {
		if exported.MinSeq <= e.through {
			shares[e.shareOf(exported)] = true
		}
	}
	return shares
}

func (e *eviction) shareOf(exported scan.ExportedFile) share {
	return share{exported.Name, min(e.through, exported.MaxSeq)}
}

// serves reports whether an outline covers a wanted share, with the columns that the table's key needs.
func (f *file) serves(def *catalogpb.Table, wanted map[share]bool) bool {
	key := keyColumns(def)
	return wanted[f.share()] && (key == nil || slices.Equal(key, f.Outline().Local))
}

func (e *eviction) due() bool {
	def := e.currentLayout().def
	e.mu.Lock()
	files := e.trees[0].files
	e.advances, e.through = e.through > e.evicted, max(e.through, e.evicted)
	e.mu.Unlock()
	shares := e.shares()
	return e.advances || slices.ContainsFunc(files, func(f *file) bool { return f.Outline() != nil && !f.serves(def, shares) })
}

func (e *eviction) run(ctx context.Context) error {
	e.mu.Lock()
	tr, dead, cuts := e.trees[0], e.trees[0].dead, e.cuts
	e.mu.Unlock()
	files, shape, seq := e.sealedFiles(tr)
	defer releaseFiles(files)
	if shape == nil {
		return nil
	}
	e.lacking = read.Removals{Dead: dead.Until(e.export.Seq).Rows, Cuts: cutsBetween(cuts, 0, e.export.Seq)}
	e.rows = read.Tree{Shape: shape, Tags: e.series.Tags(), Through: seq, Hidden: e.garbage(tr, e.store.pinsOf(e.table, seq))}
	dropped, err := e.write(ctx, files)
	if err != nil || len(e.inputs) == 0 && !e.advances || !e.install(tr, dropped) {
		e.store.disk.discard(e.outputs)
		return err
	}
	return e.store.persist()
}

// write makes the outputs, and returns the rows whose tombstones they no longer need.
func (e *eviction) write(ctx context.Context, files []*file) (dropped []uint64, err error) {
	wanted := e.shares()
	for _, f := range files {
		if f.Outline() != nil && f.serves(e.rows.Shape.Table, wanted) {
			delete(wanted, f.share())
		} else if err := e.consider(ctx, f); err != nil {
			return nil, err
		}
	}
	for _, exported := range e.export.Files {
		if !wanted[e.shareOf(exported)] {
			continue
		}
		outline, err := e.outline(ctx, exported)
		if err != nil {
			return nil, err
		}
		if outline != nil {
			e.outputs = append(e.outputs, outline)
		}
	}
	if e.leaving != e.arriving {
		return nil, sqlerr.New(sqlerr.Corrupt, "nothing was evicted from table %q: the lake has %d rows in place of %d, or not the same ones",
			e.rows.Shape.Table.Name, e.arriving.rows, e.leaving.rows)
	}
	if err := e.keepTheRest(ctx); err != nil {
		return nil, err
	}
	rows := e.rows
	rows.Parts = partsOf(e.inputs)
	return deadRows(ctx, rows)
}

// consider makes a file an input if it has rows to give up, or is an outline that is out of date.
func (e *eviction) consider(ctx context.Context, f *file) error {
	info := f.Info()
	covers := func(cut scan.Cut) bool { return cut.Covers(info.Times.Max, info.MaxSeq) }
	if f.Outline() == nil && !e.advances || slices.ContainsFunc(e.lacking.Cuts, covers) && !slices.ContainsFunc(e.rows.Hidden.Cuts, covers) {
		// What a cut took whole waits where it is for the last reader: it may be years of rows.
		return nil
	}
	rows, before := e.rows, e.leaving.rows
	rows.Parts, rows.Through, rows.Hidden = []part.Part{f.File}, e.through, e.lacking
	err := read.Each(ctx, rows, scan.Request{Columns: []uint32{catalogpb.SeqColumn}}, func(batch *scan.Batch) error {
		e.leaving.add(vector.Values[uint64](batch.Cols[0]))
		return nil
	})
	if e.leaving.rows > before || f.Outline() != nil {
		e.inputs = append(e.inputs, f)
	}
	return err
}

// keepTheRest writes out the inputs' rows that are too new to go, and those that the lake lacks.
func (e *eviction) keepTheRest(ctx context.Context) error {
	if len(e.inputs) == 0 {
		return nil
	}
	keep := func(rows read.Tree, late bool) error {
		written, err := e.store.writeFiles(ctx, mainTree, rows, []placement.Partition{{Times: scan.AllTime, Late: late}}, nil)
		e.outputs = append(e.outputs, written...)
		return err
	}
	for _, f := range e.inputs {
		if f.Info().MaxSeq <= e.through {
			continue
		}
		newer := e.rows
		newer.Parts, newer.After = []part.Part{f.File}, e.through
		if err := keep(newer, f.late); err != nil {
			return err
		}
	}
	removed := e.rows
	removed.Parts, removed.Through = partsOf(e.inputs), e.through
	removed.Only = &read.Removals{Dead: e.lacking.Dead, Cuts: slices.DeleteFunc(slices.Clone(e.lacking.Cuts), func(cut scan.Cut) bool {
		return slices.Contains(e.rows.Hidden.Cuts, cut)
	})}
	return keep(removed, true)
}

func (e *eviction) install(tr *tree, dropped []uint64) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	installed := e.swapFiles(tr, e.inputs, e.outputs, dropped)
	if installed {
		e.evicted = e.through
	}
	return installed
}

// LakeFiles returns the names of the lake's files that a scan may read, now or after a crash.
func (s *Store) LakeFiles() map[string]bool {
	s.releaseDropped()
	if s.disk.hasOutlines() {
		_ = s.persistIfDue() // If it fails, more is named.
	}
	d, names := s.disk, map[string]bool{}
	d.mu.Lock()
	defer d.mu.Unlock()
	for f, stored := range d.outlines {
		if stored || f.refs.Load() > 0 {
			names[f.Outline().Name] = true
		} else {
			delete(d.outlines, f)
		}
	}
	return names
}
