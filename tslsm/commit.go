package tslsm

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"freshet/internal/sqlerr"
	"freshet/proto/storepb"
	"freshet/tslsm/wal"
)

// Receipt stands for a commit that is on its way to the disk.
type Receipt struct {
	// Seq names the commit. For one that stored nothing, it is the newest before it.
	Seq uint64
	// Duplicate says that the producer had committed the batch before.
	Duplicate bool

	store *Store
	end   wal.Position
}

// Wait returns when the commit, and every earlier one, is durable and visible. If it fails, the
// commit is whole or absent once the store is opened again. Any goroutine may call it.
func (r Receipt) Wait() error {
	if err := r.store.log.Wait(r.end); err != nil {
		return err
	}
	r.store.publish()
	return nil
}

// Commit checks and logs the changes, and ends the transaction. It returns before the sync, so
// that the next commit can share it.
func (tx *Tx) Commit(ctx context.Context) (Receipt, error) {
	defer tx.Abort()
	if tx.ended {
		return Receipt{}, sqlerr.New(sqlerr.Internal, "the transaction has ended")
	}
	if err := cmp.Or(tx.err, tx.store.disk.err()); err != nil {
		return Receipt{}, err
	}
	tx.changes = slices.DeleteFunc(tx.changes, (*change).isEmpty)
	slices.SortFunc(tx.changes, func(a, b *change) int { return cmp.Compare(a.table.id, b.table.id) })
	packer := packers.Get().(*packer)
	defer packer.recycle()
	commit := &storepb.Commit{WallMicros: time.Now().UnixMicro(), Objects: tx.objects}
	for _, c := range tx.changes {
		if err := c.finishStaging(ctx); err != nil {
			return Receipt{}, err
		}
		commit.Changes = append(commit.Changes, c.record(packer))
	}
	for i, c := range tx.changes {
		if err := tx.lock(ctx, c.table); err != nil {
			return Receipt{}, err
		}
		if duplicate, err := c.check(ctx); duplicate || err != nil {
			return tx.store.emptyReceipt(duplicate), err
		}
		commit.Changes[i].Series = c.newSeries(packer)
	}
	record, err := proto.MarshalOptions{}.MarshalAppend(packer.record[:0], commit)
	if err != nil {
		return Receipt{}, err
	}
	packer.record = record
	return tx.store.commit(tx, record)
}

func (c *change) isEmpty() bool {
	return !c.drop && !c.readsRows() && c.stagedRows == 0 && c.producers == nil && len(c.positions) == 0 && c.erased == nil
}

func (s *Store) emptyReceipt(duplicate bool) Receipt {
	s.committing.Lock()
	defer s.committing.Unlock()
	return Receipt{Seq: s.applied, Duplicate: duplicate, store: s, end: s.log.End()}
}

// check does, with the table's writer held, all that could still refuse a change.
func (c *change) check(ctx context.Context) (duplicate bool, err error) {
	t := c.table
	t.mu.Lock()
	if t.droppedAt != 0 || t.layout != c.base {
		err = errChanged(c.base.def)
	} else if c.claim != nil {
		duplicate, err = c.claim.judge(t.producers)
	}
	t.mu.Unlock()
	if duplicate || err != nil || c.drop {
		return duplicate, err
	}
	if c.readsRows() {
		if err := t.settle(ctx, math.MaxInt64); err != nil {
			return false, err
		}
	}
	if err := c.checkExpiry(ctx); err != nil {
		return false, err
	}
	return false, c.checkKeys(ctx)
}

// pendingCommit is applied, and waits for the disk to become visible.
type pendingCommit struct {
	end    wal.Position
	seq    uint64
	tables []uint64
}

// commit logs and applies changes. One that changes the catalog first waits for the disk, with all
// other commits held back, so that the catalog never shows what a crash could undo.
func (s *Store) commit(tx *Tx, record []byte) (Receipt, error) {
	s.upkeep.activity.Add(1)
	s.committing.Lock()
	defer s.committing.Unlock()
	changes := tx.changes
	defines := tx.objects != nil || slices.ContainsFunc(changes, (*change).defines)
	if defines {
		if err := s.checkCatalog(tx); err != nil {
			return Receipt{}, err
		}
	}
	moved := s.counters.takeMoved()
	if len(changes) == 0 && !defines && moved == nil {
		return Receipt{Seq: s.applied, store: s, end: s.log.End()}, nil
	}
	// The counters are a second message, which a reader merges.
	start, end, err := s.log.Append(binary.LittleEndian.AppendUint64(nil, s.applied+1), record, moved)
	if err != nil {
		s.counters.giveBack()
		s.upkeep.health.noteRefusal(err, s.log.End())
		return Receipt{}, err
	}
	pending := pendingCommit{end: end}
	for _, c := range changes {
		c.logged, pending.tables = true, append(pending.tables, c.table.id)
	}
	if defines {
		if err := s.log.Wait(end); err != nil {
			return Receipt{}, err
		}
	}
	eve := s.applied
	for _, c := range changes {
		c.table.rowsWritten.Add(int64(c.rows()))
		s.applied = c.apply(s.applied+1, time.Now().UnixMicro(), start, len(record)/len(changes))
		c.table.noteEve(eve, len(changes))
	}
	if len(changes) == 0 {
		// No table's seal will let go of this record, so the next manifest must.
		s.applied++
		s.upkeep.unpersisted.Store(true)
	}
	pending.seq = s.applied
	movesFiles := defines && (slices.ContainsFunc(changes, (*change).bringsFiles) || s.disk.hasObsolete())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending = append(s.pending, pending)
	s.pinExpiring(changes, eve)
	if defines {
		s.adopt(changes)
		s.adoptObjects(tx.objects)
		s.publishThrough(end)
	}
	if movesFiles || s.usage.memtables.Load() > s.options.MemtableBytes {
		signal(s.upkeep.seal)
	}
	return Receipt{Seq: s.applied, store: s, end: end}, nil
}

func (s *Store) checkCatalog(tx *Tx) error {
	catalog, changes := s.Catalog(), tx.changes
	if tx.required != nil {
		if err := tx.required(catalog); err != nil {
			return err
		}
	}
	for _, c := range changes {
		if c.def == nil {
			continue
		}
		holder := catalog.Find(c.def.Schema, c.def.Name)
		leaves := func(other *change) bool { return other.table.id == holder.Id && (other.drop || other == c) }
		if holder != nil && !slices.ContainsFunc(changes, leaves) {
			return sqlerr.New(sqlerr.DuplicateTable, "table %q already exists", c.def.Name)
		}
	}
	return nil
}

// adopt brings the catalog up to some applied changes, with s.mu held.
func (s *Store) adopt(changes []*change) {
	s.catalog = s.catalog.after(changes)
	for _, c := range changes {
		if c.drop {
			s.dropped = append(s.dropped, c.table)
		}
	}
}

// publish makes the durable commits visible.
func (s *Store) publish() {
	durable := s.log.Durable()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.publishThrough(durable)
}

func (s *Store) publishThrough(durable wal.Position) {
	var changed []uint64
	for ; len(s.pending) > 0 && s.pending[0].end <= durable; s.pending = s.pending[1:] {
		s.visible = s.pending[0].seq
		for _, id := range s.pending[0].tables {
			if !slices.Contains(changed, id) {
				changed = append(changed, id)
			}
		}
	}
	if len(changed) > 0 {
		for w := range s.watchers {
			w.notify(changed)
		}
	}
}
