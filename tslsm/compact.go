package tslsm

import (
	"context"
	"math"
	"slices"

	"freshet/internal/scan"
	"freshet/tslsm/part"
	"freshet/tslsm/placement"
	"freshet/tslsm/read"
)

// compact runs the jobs that the policy asks for. It works on the table as last sealed, which
// is the state that recovery replays the log onto.
//
// Writers may bring work as fast as it is done. So a thorough run keeps to the commits that were
// sealed at its start, and any other lets go of the lock between jobs.
func (t *table) compact(ctx context.Context, thorough bool) error {
	t.compacting.Lock()
	defer t.compacting.Unlock()
	t.mu.Lock()
	trees, through := t.sealed.trees, t.sealed.seq
	t.mu.Unlock()
	if !thorough {
		through = noCommit
	}
	for _, tr := range trees {
		t.prune(tr)
		for again := true; again; {
			var err error
			if again, err = t.compactOnce(ctx, tr, through, thorough); err != nil {
				return err
			}
			if !thorough {
				t.compacting.Unlock()
				t.compacting.Lock()
			}
		}
	}
	return nil
}

// prune frees the commits of deletions that readers have moved past, though no file may be due
// for a rewrite.
func (t *table) prune(tr *tree) {
	t.mu.Lock()
	defer t.mu.Unlock()
	tr.dead = tr.dead.Pruned(t.store.pinsOf(t, t.sealed.seq))
	t.charge()
}

// sealedFiles retains a tree's sealed files, and returns them with the shape and the commit that
// the manifest has. It returns none for a tree that is no longer read.
func (t *table) sealedFiles(tr *tree) (files []*file, shape *part.Shape, seq uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if tr.retired || !slices.Contains(t.trees, tr) {
		return nil, nil, 0
	}
	files = slices.DeleteFunc(slices.Clone(tr.files), func(f *file) bool { return !f.sealed })
	retainFiles(files)
	return files, t.sealed.layout.shape(tr.id), t.sealed.seq
}

func (t *table) compactOnce(ctx context.Context, tr *tree, through uint64, thorough bool) (worked bool, err error) {
	files, shape, seq := t.sealedFiles(tr)
	defer releaseFiles(files)
	// The lake compacts its own files, and eviction follows it.
	files = slices.DeleteFunc(slices.Clone(files), func(f *file) bool { return f.Outline() != nil || f.Info().MinSeq > through })
	if len(files) == 0 {
		return false, nil
	}
	pins := t.store.pinsOf(t, min(seq, through))
	rows := read.Tree{Shape: shape, Tags: t.series.Tags(), Through: seq, Hidden: t.garbage(tr, pins)}
	described := make([]placement.File, len(files))
	for i, f := range files {
		if described[i], err = f.describe(ctx, rows, thorough); err != nil {
			return false, err
		}
	}
	policy := t.store.options.Policy(shape.DayTicks())
	policy.MergeBytes = t.store.mergeBytes()
	job, pause := policy.Next(described), t.store.upkeep.pacer(len(files))
	if thorough {
		job, pause = policy.Thorough(described), nil
	}
	if job == nil {
		return false, nil
	}
	inputs := make([]*file, len(job.Inputs))
	for i, at := range job.Inputs {
		inputs[i] = files[at]
	}
	rows.Parts = partsOf(inputs)
	dropped, err := deadRows(ctx, rows)
	if err != nil {
		return false, err
	}
	outputs, err := t.store.writeFiles(ctx, tr.id, rows, job.Outputs, pause)
	if err != nil {
		return false, err
	}
	if !t.installCompaction(tr, inputs, outputs, dropped) {
		t.store.disk.discard(outputs)
		return false, nil
	}
	return true, t.store.persist()
}

func (t *table) installCompaction(tr *tree, inputs, outputs []*file, dropped []uint64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.swapFiles(tr, inputs, outputs, dropped)
}

// swapFiles needs t.mu. It is false if the tree is gone.
func (t *table) swapFiles(tr *tree, inputs, outputs []*file, dropped []uint64) bool {
	if tr.retired {
		return false
	}
	for _, f := range outputs {
		f.sealed = true
	}
	tr.replaceFiles(inputs, outputs, dropped, t.store.pinsOf(t, t.sealed.seq))
	for _, f := range inputs {
		t.store.disk.obsolete(f.name)
	}
	releaseFiles(inputs)
	t.charge()
	return true
}

// describe tells the policy about a file. rows hides what a rewrite would leave out. Tombstones
// do not say which file holds their row, so garbage is counted by reading, but only when exact
// figures are wanted or a cheap bound on it has moved far.
func (f *file) describe(ctx context.Context, rows read.Tree, exact bool) (placement.File, error) {
	info := f.Info()
	described := placement.File{Rows: int64(info.Rows), Bytes: info.Bytes, ReadBytes: f.ReadBytes(), IndexBytes: f.IndexBytes(), Late: f.late}
	if !rows.Shape.Keyed() {
		described.Times = info.Times
	}
	described.Stale = slices.ContainsFunc(f.ColumnIDs(), func(id uint32) bool { return rows.Shape.Position(id) < 0 })
	if bound := garbageBound(info, rows.Hidden); bound == 0 {
		f.garbage, f.bound = 0, 0
	} else if exact || 16*max(bound-f.bound, f.bound-bound) > described.Rows {
		rows.Parts = []part.Part{f.File}
		left, err := countRows(ctx, rows)
		if err != nil {
			return described, err
		}
		f.garbage, f.bound = described.Rows-left, bound
	}
	described.Garbage = f.garbage
	return described, nil
}

// garbageBound is 0 only if no row of a part is removed. It takes times to be evenly spread.
func garbageBound(info *part.Info, removed read.Removals) int64 {
	share := 0.0
	for _, cut := range removed.Cuts {
		if cut.Covers(info.Times.Min, info.MinSeq) {
			from := float64(info.Times.Min)
			share = max(share, min(1, (float64(cut.Before)-from+1)/(float64(info.Times.Max)-from+1)))
		}
	}
	return int64(math.Ceil(share*float64(info.Rows))) + removed.Dead.Count(info.MinSeq, info.MaxSeq)
}

func countRows(ctx context.Context, rows read.Tree) (count int64, err error) {
	err = read.Each(ctx, rows, scan.Request{}, func(batch *scan.Batch) error {
		count += int64(batch.Len)
		return nil
	})
	return count, err
}
