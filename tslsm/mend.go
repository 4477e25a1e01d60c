package tslsm

import (
	"context"
	"math"
	"slices"

	"freshet/tslsm/memtable"
	"freshet/tslsm/read"
)

// mend makes a table that has lost files agree with itself again, going by the rows that its main
// tree has left. Nothing else may be using the store.
func (t *table) mend(ctx context.Context) error {
	if err := t.settle(ctx, math.MaxInt64); err != nil {
		return err
	}
	if err := t.rebuildTrees(ctx); err != nil {
		return err
	}
	return t.buryRepeatedKeys(ctx)
}

// rebuildTrees gives every index the rows of the main tree, deleted ones too, and every tree the
// tombstones of just those rows.
func (t *table) rebuildTrees(ctx context.Context) error {
	stored, err := t.contents(mainTree)
	if err != nil {
		return err
	}
	defer stored.release()
	rows := stored.at(math.MaxInt64, 0)
	dead, err := deadRows(ctx, rows)
	if err != nil {
		return err
	}
	rows.Hidden = read.Removals{}
	built := &change{table: t, base: t.layout, def: t.layout.def}
	defer built.discard()
	for _, l := range t.layout.trees[1:] {
		if err := built.buildTree(ctx, l, rows); err != nil {
			return err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, tr := range t.trees[1:] {
		for _, f := range tr.files {
			t.store.disk.obsolete(f.name)
		}
		releaseFiles(tr.files)
		tr.files, tr.memory = nil, memtable.Memtable{}
	}
	for _, f := range built.files {
		tr := findTree(t.trees, f.tree)
		tr.files, f.sealed = append(tr.files, f), t.lastChange <= t.sealed.seq
	}
	built.files = nil
	history := stored.dead.Of(dead)
	for _, tr := range t.trees {
		tr.dead, tr.deadStale = history, true
	}
	t.charge()
	return nil
}

// buryRepeatedKeys leaves each key the row that a replacing write would have. Keys repeat where
// tombstones were lost.
func (t *table) buryRepeatedKeys(ctx context.Context) error {
	def := t.layout.def
	for _, index := range uniqueIndexes(def) {
		c, err := t.contents(treeOf(def, index))
		if err != nil {
			return err
		}
		var losers []uint64
		err = rivals{rows: c.at(math.MaxInt64, 0), index: index, version: def.VersionColumn}.each(ctx, func(b bout) error {
			losers = append(losers, b.loser())
			return nil
		})
		if c.release(); err != nil {
			return err
		}
		t.mu.Lock()
		for _, tr := range t.trees {
			tr.dead.Rows = tr.dead.Rows.With(slices.Clone(losers))
		}
		t.mu.Unlock()
	}
	return nil
}
