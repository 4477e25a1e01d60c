package tslsm

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"freshet/internal/parallel"
	"freshet/internal/scan"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/proto/storepb"
	"freshet/tslsm/memtable"
	"freshet/tslsm/read"
	"freshet/tslsm/tombstone"
	"freshet/tslsm/wal"
)

// sealJob moves a table's commits up to one of them from the log and the memtables into files.
type sealJob struct {
	*table
	state    sealedState
	logEnd   wal.Position
	logBytes int64
	// seriesCount is the series that state is to have in files, and abandoned the trees it lacks.
	seriesCount int
	abandoned   int
	work        []sealWork
}

// sealWork is one tree's share. linked is the files that it had at the job's commit.
type sealWork struct {
	segments        []*memtable.Segment
	linked, written []*file
	dropped         []uint64
}

func (t *table) seal(ctx context.Context) error { return t.store.sealAll(ctx, []*table{t}) }

const smallSealBytes = 256 << 10

// hasLittleToSeal is false after a load that went straight to files, whose keys a seal may have to settle.
func (t *table) hasLittleToSeal() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.charged.memtables <= smallSealBytes && !t.hasLooseFiles()
}

// hasLooseFiles says, with t.mu held, whether some files are named by the log alone.
func (t *table) hasLooseFiles() bool {
	return slices.ContainsFunc(t.trees, func(tr *tree) bool {
		return slices.ContainsFunc(tr.files, func(f *file) bool { return !f.sealed })
	})
}

// sealAll seals each of some tables that it can. They share one manifest, since that lists every table.
// Small ones take no memory to speak of, and wait for their syncs together.
func (s *Store) sealAll(ctx context.Context, tables []*table) (err error) {
	var small []*table
	for _, t := range tables {
		if t.hasLittleToSeal() {
			small = append(small, t)
		} else {
			err = cmp.Or(err, t.writeSealed(ctx))
		}
	}
	failures := make([]error, len(small))
	stopped := parallel.Do(ctx, parallel.Syncers, len(small), func(i int) error {
		failures[i] = small[i].writeSealed(ctx)
		return nil
	})
	err = cmp.Or(err, cmp.Or(failures...), stopped)
	if len(tables) > 0 {
		signal(s.upkeep.compact)
	}
	return cmp.Or(err, s.persistIfDue())
}

// writeSealed may fail at any point and be tried again: the table changes only once all files are written.
// A table that is dropped meanwhile needs nothing more, and must not fail whoever seals it among others.
func (t *table) writeSealed(ctx context.Context) error {
	t.sealing.Lock()
	defer t.sealing.Unlock()
	job := t.startSeal()
	if job == nil {
		return nil
	}
	err := job.write(ctx)
	if err != nil || !job.install() {
		job.discard()
	}
	if t.store.table(t.id) == nil {
		return nil
	}
	return err
}

func (t *table) startSeal() *sealJob {
	t.store.committing.Lock()
	defer t.store.committing.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lastChange <= t.sealed.seq || t.droppedAt != 0 {
		return nil
	}
	job := &sealJob{table: t, logEnd: t.store.log.End(), logBytes: t.logBytes, seriesCount: t.loggedSeries, abandoned: len(t.abandoned)}
	job.state = sealedState{
		seq: t.store.applied, lastChange: t.lastChange, lastWrite: t.writes.latest(), layout: t.layout, trees: t.trees,
		series: t.sealed.series, producers: t.producers.at(math.MaxInt64), positions: t.positionsAt(math.MaxInt64),
	}
	if t.erasedAt > t.sealed.seq {
		job.state.series = nil
	}
	for _, tr := range t.trees {
		tr.memory.Close()
		job.work = append(job.work, sealWork{segments: tr.memory.Segments(), linked: tr.files})
	}
	return job
}

func (j *sealJob) write(ctx context.Context) error {
	if err := (Receipt{store: j.store, end: j.logEnd}).Wait(); err != nil {
		return err
	}
	if err := j.settle(ctx, j.state.seq); err != nil {
		return err
	}
	if err := j.supersede(ctx); err != nil {
		return err
	}
	j.moveHorizon(time.Now())
	pins := j.store.pinsOf(j.table, j.state.seq)
	for i, l := range j.state.layout.trees {
		work := &j.work[i]
		rows := read.Tree{Shape: l.shape, Tags: j.series.Tags(), Through: j.state.seq, Hidden: j.garbage(j.state.trees[i], pins)}
		for _, segment := range work.segments {
			rows.Parts = append(rows.Parts, segment.Freeze())
		}
		var err error
		if work.dropped, err = deadRows(ctx, rows); err != nil {
			return err
		}
		if work.written, err = j.writeNew(ctx, l.id, rows); err != nil {
			return err
		}
	}
	return j.writeSeries()
}

// garbage returns the removals that every pinned commit sees, and that no cursor needs.
func (t *table) garbage(tr *tree, pins tombstone.Pins) read.Removals {
	t.mu.Lock()
	dead, cuts := tr.dead, t.cuts
	t.mu.Unlock()
	return read.Removals{Dead: dead.Pruned(pins).Forgotten(), Cuts: spentCuts(cuts, pins)}
}

// deadRows lists the rows of some parts that a rewrite leaves out for their tombstones.
func deadRows(ctx context.Context, rows read.Tree) ([]uint64, error) {
	rows.Hidden, rows.Only = read.Removals{}, &read.Removals{Dead: rows.Hidden.Dead}
	cols, err := collect(ctx, rows, scan.Request{Columns: []uint32{catalogpb.SeqColumn}})
	if cols == nil {
		return nil, err
	}
	return vector.Values[uint64](cols[0]), err
}

// writeSeries stores the new series, along with those of any files of about their number, so
// that a table has a logarithm of files and a series is written as often.
func (j *sealJob) writeSeries() error {
	tags, files, start := j.series.Tags(), j.state.series, 0
	for _, f := range files {
		start += int(f.Count)
	}
	if len(tags.Cols) == 0 || start == j.seriesCount {
		return nil
	}
	for n := len(files); n > 0 && int(files[n-1].Count) <= 2*(j.seriesCount-start); n-- {
		start, files = start-int(files[n-1].Count), files[:n-1]
	}
	record := &storepb.SeriesFile{Number: j.store.disk.lastFile.Add(1), Count: uint32(j.seriesCount - start)}
	content := &storepb.Series{Batches: new(packer).packAll(start, j.seriesCount, tags.Cols...)}
	if err := j.store.disk.writeMessage(fileName(record.Number, seriesKind), seriesKind, content); err != nil {
		return err
	}
	j.state.series = append(slices.Clip(files), record)
	return nil
}

// install swaps the memtables for the files, unless the table is gone.
func (j *sealJob) install() bool {
	t, pins := j.table, j.store.pinsOf(j.table, j.state.seq)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.droppedAt != 0 || t.released {
		return false
	}
	for i, tr := range j.state.trees {
		work := j.work[i]
		for _, f := range slices.Concat(work.linked, work.written) {
			f.sealed = true
		}
		if slices.Contains(t.trees, tr) {
			tr.memory.Drop(len(work.segments))
		}
		tr.replaceFiles(nil, work.written, work.dropped, pins)
	}
	for _, tr := range t.abandoned[:j.abandoned] {
		t.retire(tr)
		releaseFiles(tr.files)
	}
	for _, f := range t.sealed.series {
		if !slices.Contains(j.state.series, f) {
			t.store.disk.obsolete(fileName(f.Number, seriesKind))
		}
	}
	t.abandoned, t.sealed = slices.Clone(t.abandoned[j.abandoned:]), j.state
	t.logStart, t.logBytes = j.logEnd, t.logBytes-j.logBytes
	t.store.upkeep.unpersisted.Store(true)
	t.charge()
	return true
}

// replaceFiles puts outputs where the first of inputs was, or at the end, and forgets the
// tombstones of the rows that they left out.
func (tr *tree) replaceFiles(inputs, outputs []*file, dropped []uint64, pins tombstone.Pins) {
	isInput := func(f *file) bool { return slices.Contains(inputs, f) }
	at := slices.IndexFunc(tr.files, isInput)
	if at < 0 {
		at = len(tr.files)
	}
	tr.files = slices.Insert(slices.DeleteFunc(slices.Clone(tr.files), isInput), at, outputs...)
	tr.dead = tr.dead.Pruned(pins)
	tr.dead.Rows = tr.dead.Rows.Without(dropped)
	// Even with none left: a manifest that is being written may be about to name a file of them.
	tr.deadStale = true
}

func (j *sealJob) discard() {
	for _, work := range j.work {
		j.store.disk.discard(work.written)
	}
	for _, f := range j.state.series {
		if !slices.Contains(j.sealed.series, f) {
			j.store.disk.remove(fileName(f.Number, seriesKind))
		}
	}
}
