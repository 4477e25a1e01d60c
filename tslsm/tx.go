package tslsm

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/proto/storepb"
)

// Tx gathers one statement's changes and commits them as a whole. It belongs to one goroutine,
// and ends with Commit or Abort. A definition that has been replaced by the time of the commit
// fails it with sqlerr.ConcurrentChange.
type Tx struct {
	store   *Store
	now     time.Time
	changes []*change
	locked  []*table
	views   []*Snapshot
	// objects and required are nil unless the transaction has set them.
	objects  *storepb.ObjectChange
	required func(*Catalog) error
	// deletions is charged for the deleted rows, once there are any.
	deletions *memory.Account
	// err is the first failure of a call that has no result. It fails the commit.
	err   error
	ended bool
}

// Begin starts a transaction, which holds nothing yet.
func (s *Store) Begin() *Tx { return &Tx{store: s, now: time.Now()} }

// Lock keeps other writers out of some tables until the transaction ends, and returns a snapshot
// that has all their commits, even those not yet durable. The transaction releases it.
func (tx *Tx) Lock(ctx context.Context, ids ...uint64) (*Snapshot, error) {
	s := tx.store
	for _, id := range slices.Sorted(slices.Values(ids)) {
		t := s.table(id)
		if t == nil {
			return nil, errGone
		}
		if err := tx.lock(ctx, t); err != nil {
			return nil, err
		}
	}
	s.committing.Lock()
	defer s.committing.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.ContainsFunc(ids, func(id uint64) bool { return s.catalog.Table(id) == nil }) {
		return nil, errGone
	}
	view := s.pin(s.applied)
	tx.views = append(tx.views, view)
	return view, nil
}

var errGone = sqlerr.New(sqlerr.ConcurrentChange, "a table was dropped while the statement ran")

func (tx *Tx) lock(ctx context.Context, t *table) error {
	if slices.Contains(tx.locked, t) {
		return nil
	}
	err := t.lockWriter(ctx)
	if err == nil {
		tx.locked = append(tx.locked, t)
	}
	return err
}

// change returns what the transaction does to a table. If the table is gone, or def is not nil
// and not its definition, it sets tx.err and returns a change that is never committed.
func (tx *Tx) change(id uint64, def *catalogpb.Table) *change {
	at := slices.IndexFunc(tx.changes, func(c *change) bool { return c.table.id == id })
	if at < 0 {
		t := tx.store.table(id)
		if t == nil {
			tx.err = cmp.Or(tx.err, error(errGone))
			return new(change)
		}
		at, tx.changes = len(tx.changes), append(tx.changes, &change{table: t, base: t.currentLayout()})
	}
	if c := tx.changes[at]; def != nil && c.base.def != def {
		tx.err = cmp.Or(tx.err, errChanged(def))
	}
	return tx.changes[at]
}

func (tx *Tx) fail(err error) error {
	tx.err = cmp.Or(tx.err, err)
	return tx.err
}

// Append copies in rows that have a vector for each of def's columns. The hidden time column may
// be nil, for now. It waits while the memtables are full, and writes a large load straight to
// SSTables. NOT NULL, CHECK and DEFAULT are the caller's business; keys are checked at Commit.
func (tx *Tx) Append(ctx context.Context, def *catalogpb.Table, rows *vector.Batch) error {
	c := tx.change(def.Id, def)
	if tx.err != nil || rows.Len == 0 {
		return tx.err
	}
	if c.stagedRows == 0 {
		if err := tx.store.relieve(ctx, tx.store.mostMemtableBytes()); err != nil {
			return tx.fail(err)
		}
	}
	return tx.fail(c.stage(ctx, rows, tx.now))
}

// KeepKeys promises that some of the appended rows have unique keys that no other such row has, and no
// stored row that the transaction leaves. If that goes for all, the commit looks up no key.
func (tx *Tx) KeepKeys(id uint64, rows int) { tx.change(id, nil).keptKeys += uint64(rows) }

// Overwrite makes the rows that the transaction appends to a table take the place of those with
// their keys, as on_conflict = 'replace' does for all. The table must have one unique key.
func (tx *Tx) Overwrite(def *catalogpb.Table) { tx.change(def.Id, def).overwrites = true }

// Delete removes rows that the snapshot of Lock holds, before the transaction's appends. More
// than the memory budget has room for fail the commit.
func (tx *Tx) Delete(id uint64, seqs []int64) { tx.remove(id, seqs, false) }

// Replace is Delete, with the promise that the transaction appends a row with each one's primary key.
func (tx *Tx) Replace(id uint64, seqs []int64) { tx.remove(id, seqs, true) }

func (tx *Tx) remove(id uint64, seqs []int64, replaces bool) {
	c := tx.change(id, nil)
	c.onlyReplaces = replaces && (c.onlyReplaces || len(c.deleted) == 0)
	if tx.deletions == nil {
		tx.deletions = tx.store.options.Budget.NewPriorityAccount()
	}
	if tx.err == nil && tx.deletions.Grow(bytesPerDeletion*int64(len(seqs))) != nil {
		tx.err = sqlerr.New(sqlerr.OutOfMemory, "the memory budget has no room to delete or update more than %d rows in one statement", len(c.deleted)).
			WithHint("take them in parts, use TRUNCATE or retention, or raise --memory")
	}
	if tx.err == nil {
		c.deleted = append(c.deleted, vector.Cast[uint64](seqs)...)
	}
}

// bytesPerDeletion is what a deleted row takes at the height of its commit.
const bytesPerDeletion = 48

// Truncate removes every row that is there at the commit, before the transaction's appends.
func (tx *Tx) Truncate(id uint64) {
	c := tx.change(id, nil)
	c.cuts = append(c.cuts, scan.Cut{Before: scan.NullTime})
}

// Expire removes the rows with a time below before. Readers of changes see no deletion.
func (tx *Tx) Expire(id uint64, before int64) {
	c := tx.change(id, nil)
	c.cuts = append(c.cuts, scan.Cut{Before: min(before, scan.NullTime-1), Expiry: true})
}

// Create adds a table, and returns its definition with an id, which Append then takes.
func (tx *Tx) Create(def *catalogpb.Table) *catalogpb.Table {
	def = proto.CloneOf(def)
	def.Id = tx.store.lastTable.Add(1)
	if tx.fail(checkDefinition(nil, def)) == nil {
		t := tx.store.newTable(def)
		tx.changes = append(tx.changes, &change{table: t, base: t.layout, def: def, creates: true})
	}
	return def
}

// Drop removes a table and its shelves. A table that the transaction creates may take its name.
func (tx *Tx) Drop(def *catalogpb.Table) {
	tx.change(def.Id, def).drop = true
	for _, shelf := range tx.store.Catalog().Shelves(def.Id) {
		tx.Drop(shelf)
	}
}

// Alter replaces a table's definition, and must be all that the transaction does to that table.
// It builds new indexes and checks new keys, keeping writers out meanwhile.
func (tx *Tx) Alter(ctx context.Context, old, def *catalogpb.Table) error {
	if err := checkDefinition(old, def); err != nil {
		return tx.fail(err)
	}
	view, err := tx.Lock(ctx, old.Id)
	if err != nil {
		return tx.fail(err)
	}
	c := tx.change(old.Id, old)
	if tx.err != nil {
		return tx.err
	}
	c.def = def
	return tx.fail(c.buildIndexes(ctx, view.seq))
}

// Produce names the offsets of a producer that the transaction's rows stand for. If the producer
// has committed the last of them, Commit stores nothing and says so.
func (tx *Tx) Produce(id uint64, producer string, firstOffset *int64, offset int64) {
	c := tx.change(id, nil)
	c.claim, c.producers = &claim{producer, firstOffset, offset}, map[string]int64{producer: offset}
}

// SetOffsets stores offsets as they are given, unjudged: for a table that has one writer and no
// producers, or one that the transaction creates.
func (tx *Tx) SetOffsets(id uint64, offsets map[string]int64) { tx.change(id, nil).producers = offsets }

// Abort discards the transaction. It does nothing after Commit.
func (tx *Tx) Abort() {
	if tx.ended {
		return
	}
	tx.ended = true
	for _, t := range tx.locked {
		<-t.writer
	}
	for _, view := range tx.views {
		view.Release()
	}
	for _, c := range tx.changes {
		c.discard()
	}
	if tx.deletions != nil {
		tx.deletions.Close()
	}
}
