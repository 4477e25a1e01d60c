package tslsm

import (
	"math/bits"
	"slices"

	"freshet/internal/scan"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/proto/storepb"
	"freshet/tslsm/memtable"
	"freshet/tslsm/part"
	"freshet/tslsm/tombstone"
	"freshet/tslsm/wal"
)

// change is what one commit does to one table. A transaction builds it, the log stores it, and
// recovery builds it again, so both are applied by the same code.
type change struct {
	table *table
	// base is the layout that the change was made against.
	base *layout

	drop, creates bool
	def           *catalogpb.Table
	// series is the number of series whose tags the log has once it has this change.
	series int
	// erased, unless nil, is the tags of all series after some were erased.
	erased  []*vector.Vector
	deleted []uint64
	// onlyReplaces says that each deleted row's key is among the added ones. It is not logged, since a
	// seal can find that out.
	onlyReplaces bool
	cuts         []scan.Cut
	batches      []part.Rows
	// overwrites makes the rows a blind write, as all are to a replacing table.
	overwrites bool
	// files were written ahead, for a new index or for the loadedRows of a load.
	files      []*file
	loadedRows uint64
	producers  map[string]int64
	positions  map[string]string
	// times is nil unless rows are added.
	times *storepb.EventTimes

	claim *claim
	staging
}

func (c *change) defines() bool { return c.drop || c.def != nil }

// bringsFiles reports DDL whose files, if it has any, only the log will name until a seal.
func (c *change) bringsFiles() bool { return c.def != nil && (!c.creates || c.loadedRows > 0) }

func (c *change) rows() uint64 {
	rows := c.loadedRows
	for _, batch := range c.batches {
		rows += uint64(batch.Len())
	}
	return rows
}

// numbersTaken is how far a change moves _seq. A cut takes a number ahead of the rows, so that
// it spares them.
func numbersTaken(rows uint64, cuts int) uint64 {
	if rows == 0 || cuts > 0 {
		return rows + 1
	}
	return rows
}

// readsRows reports whether the change's outcome depends on which rows have been replaced.
func (c *change) readsRows() bool { return len(c.deleted) > 0 || len(c.cuts) > 0 || c.def != nil }

// apply makes a logged change take effect, with Store.committing held, and returns the last of
// its numbers. It cannot fail. The table is settled if the change readsRows.
func (c *change) apply(first uint64, wallMicros int64, logged wal.Position, logBytes int) (last uint64) {
	t, rows := c.table, c.rows()
	last = first + numbersTaken(rows, len(c.cuts)) - 1
	t.mu.Lock()
	defer t.mu.Unlock()
	defer t.charge()
	if c.creates {
		t.createdAt, t.sealed.seq = first, first-1
		t.raiseHorizon(first)
	}
	if t.lastChange <= t.sealed.seq {
		t.logStart = logged
	}
	wasSettled := t.settled == t.lastChange
	t.lastChange, t.logBytes, t.loggedSeries = last, t.logBytes+int64(logBytes), max(t.loggedSeries, c.series)
	if c.erased != nil {
		t.erasedAt = last
	}
	t.ages = t.ages.with(last, wallMicros)
	if c.def != nil && !c.creates && !c.drop {
		t.redefine(c.def, last)
	}
	// A dropped table is still read by older snapshots, which must find nothing to settle.
	if wasSettled && (rows == 0 || !c.overwrites && !replaces(t.layout.def)) {
		t.settled = last
	}
	if c.drop {
		t.applyDrop(last)
		return last
	}
	tombstones := make([]tombstone.Tombstone, len(c.deleted))
	for i, row := range c.deleted {
		tombstones[i] = tombstone.Tombstone{Row: row, At: last}
	}
	t.bury(tombstones, !c.onlyReplaces || primaryKey(t.layout.def) == nil)
	for _, cut := range c.cuts {
		cut.Seq = first
		t.cuts = append(t.cuts, cut)
	}
	if t.addRows(c, last-rows+1); c.times != nil {
		t.noteWrite(last-rows+1, last, wallMicros, c.times)
	}
	t.producers.add(c.producers, last)
	t.positions.add(c.positions, last)
	return last
}

// bury adds tombstones to every tree, with t.mu held. Each keeps its own, since each drops the
// rows in its own time. final says that no row has taken their place under a primary key.
func (t *table) bury(tombstones []tombstone.Tombstone, final bool) {
	for _, tr := range t.trees {
		tr.dead = tr.dead.Add(tombstones, final)
	}
}

func (t *table) addRows(c *change, first uint64) {
	for _, f := range c.files {
		if c.loadedRows > 0 {
			f.Rebase(first - firstLoadedSeq)
		}
		tr := findTree(t.trees, f.tree)
		tr.files = append(tr.files, f)
	}
	c.files = nil
	tags, limits := t.series.Tags(), t.chunkLimits()
	for _, batch := range c.batches {
		batch.Number(first)
		first += uint64(batch.Len())
		for i, tr := range t.trees {
			if tr.memory.Append(batch.As(t.layout.trees[i].shape, tags.Column), limits) {
				signal(t.store.upkeep.freeze)
			}
		}
	}
}

const (
	// Kernels on memtable rows spend their time gathering short runs if chunks are much smaller.
	defaultChunkRows = 128 << 10
	// With more series, a chunk doubles to keep up to this many rows of each.
	chunkRowsPerSeries = 8
)

func (t *table) chunkLimits() memtable.Limits {
	options := &t.store.options
	limits := memtable.Limits{Rows: options.ChunkRows, Bytes: min(options.MemtableBytes/8, 64<<20)}
	if limits.Rows == 0 {
		limits.Rows = max(defaultChunkRows, 1<<bits.Len(uint(chunkRowsPerSeries*t.series.Tags().Len))/2)
	}
	return limits
}

func (t *table) redefine(def *catalogpb.Table, seq uint64) {
	if primaryKey(def).GetId() != primaryKey(t.layout.def).GetId() {
		t.raiseHorizon(seq)
	}
	newer := layoutOf(def)
	trees := make([]*tree, len(newer.trees))
	for i, l := range newer.trees {
		if trees[i] = findTree(t.trees, l.id); !t.layout.keeps(l) {
			trees[i] = &tree{id: l.id, since: seq}
		}
	}
	for _, tr := range t.trees {
		if !slices.Contains(trees, tr) {
			tr.memory = memtable.Memtable{}
			t.abandoned = append(t.abandoned, tr)
		}
	}
	t.layout, t.trees = newer, trees
}

func (t *table) applyDrop(seq uint64) {
	t.droppedAt = seq
	// No seal will let go of the table's part of the log, so the next manifest must.
	t.store.upkeep.unpersisted.Store(true)
	for _, tr := range slices.Concat(t.trees, t.abandoned) {
		t.retire(tr)
	}
	for _, f := range t.sealed.series {
		t.store.disk.obsolete(fileName(f.Number, seriesKind))
	}
}
