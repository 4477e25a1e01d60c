// Package tslsm is Freshet's storage engine: one log, and for each table a log-structured tree
// of memtables and SSTables, with one more tree for each index. It knows no SQL and no Iceberg.
//
// A Tx stages a statement's changes and commits them as one log record. A Snapshot pins a commit
// and gives each table as a scan.Source. In the background, seals turn memtables into SSTables
// and let go of the log, and compactions join SSTables. The manifest records both.
//
// A commit is applied to the memtables as soon as it is logged, so that the next writer need not
// wait for the disk. It becomes visible once it is durable. Since a row's _seq names its commit,
// visibility is a number, and a snapshot holds no memory and no file.
//
// Locks are taken in this order: table.writer, usage.relieving, table.compacting, table.sealing,
// Store.persisting, Store.committing, table.settling, table.mu, Store.mu, counters.mu.
package tslsm

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
	"freshet/proto/catalogpb"
	"freshet/tslsm/placement"
	"freshet/tslsm/wal"
)

// Options configure a store.
type Options struct {
	FS     vfs.FS
	Dir    string
	Budget *memory.Budget
	// Summarizer, unless nil, gives SSTables their summary nodes.
	Summarizer scan.Summarizer
	// Lake reads evicted rows.
	Lake scan.Lake
	// MemtableBytes is the size of all memtables together at which the largest is sealed. At twice
	// that, writers wait. It defaults to a sixteenth of the budget.
	MemtableBytes int64
	// ChunkRows is the rows that are sorted together in a memtable.
	ChunkRows int
	// ChangeRetention, unless nil, says for how many microseconds a table's cursors last.
	ChangeRetention func(*catalogpb.Table) int64
	// Policy places rows in files, given the length of a day. It defaults to placement.Default.
	Policy func(dayTicks int64) placement.Policy
}

func (o Options) withDefaults() Options {
	o.MemtableBytes = cmp.Or(o.MemtableBytes, o.Budget.Limit()/16)
	if o.Policy == nil {
		o.Policy = placement.Default
	}
	return o
}

// Store is an open data folder. It is safe for concurrent use.
type Store struct {
	options Options
	id      string
	// cursorBase is the cursor of commit 0.
	cursorBase int64
	lock       io.Closer
	log        *wal.Log
	disk       *disk

	// committing puts commits in order, and guards applied: the last number that one has taken.
	committing sync.Mutex
	applied    uint64
	lastTable  atomic.Uint64

	// mu guards what readers see.
	mu       sync.Mutex
	catalog  *Catalog
	visible  uint64
	pending  []pendingCommit
	pins     map[uint64]int
	watchers map[*Watcher]struct{}
	// dropped holds the tables that an older snapshot may still read.
	dropped []*table

	// persisting lets one manifest be written at a time, and guards image, which is nil if none is taken.
	persisting sync.Mutex
	image      *Image

	counters counters
	usage    usage
	upkeep   upkeep
}

// Open locks a folder and recovers the store in it, or creates one.
func Open(options Options) (*Store, error) {
	if err := options.FS.MkdirAll(options.Dir); err != nil {
		return nil, vfs.Failure(err)
	}
	lock, err := options.FS.Lock(filepath.Join(options.Dir, lockName))
	if err != nil {
		return nil, vfs.Failure(err)
	}
	return openLocked(options, lock, nil)
}

// openLocked takes over a folder's lock. It mends some tables before it replays the log onto them.
func openLocked(options Options, lock io.Closer, mended map[uint64]bool) (*Store, error) {
	options = options.withDefaults()
	s := &Store{
		options: options, lock: lock, disk: newDisk(options),
		catalog: &Catalog{byID: map[uint64]entry{}}, pins: map[uint64]int{}, watchers: map[*Watcher]struct{}{},
		counters: counters{values: map[string]Counter{}, moved: map[string]bool{}},
	}
	s.usage.account = options.Budget.NewAccount()
	s.disk.blocks.Limit, s.disk.blocks.Account = options.Budget.Limit()/16, s.usage.account
	s.upkeep.init()
	if err := s.recover(mended); err != nil {
		_ = s.release() // What went wrong first is what matters.
		return nil, vfs.Failure(err)
	}
	return s, nil
}

// ID tells this store from every other. It never changes.
func (s *Store) ID() string { return s.id }

var errClosed = sqlerr.New(sqlerr.Shutdown, "the store is closed")

// Close stops the background work and makes every commit durable. It seals nothing: the next
// Open replays the log, as it would after a crash.
func (s *Store) Close() error {
	s.upkeep.stop(errClosed)
	s.upkeep.running.Wait()
	return s.release()
}

func (s *Store) release() (err error) {
	if s.log != nil {
		err = s.log.Close()
	}
	s.mu.Lock()
	tables := append(s.catalog.live(), s.dropped...)
	s.dropped = nil
	s.mu.Unlock()
	for _, t := range tables {
		t.release()
	}
	s.usage.account.Close()
	return errors.Join(err, s.lock.Close())
}

// table returns a table that is not dropped, or nil.
func (s *Store) table(id uint64) *table { return s.Catalog().byID[id].table }

// Seal returns when every earlier commit to some tables is in SSTables.
func (s *Store) Seal(ctx context.Context, ids ...uint64) error {
	var tables []*table
	for _, id := range ids {
		if t := s.table(id); t != nil {
			tables = append(tables, t)
		}
	}
	return s.sealAll(ctx, tables)
}

// Compact seals a table, folds in its late files, joins its small ones, and leaves out every row
// that no snapshot or hold can see.
func (s *Store) Compact(ctx context.Context, id uint64) error {
	t := s.table(id)
	if t == nil {
		return nil
	}
	s.upkeep.hurry.Add(1)
	defer s.upkeep.hurry.Add(-1)
	if err := t.seal(ctx); err != nil {
		return err
	}
	t.moveHorizon(time.Now())
	return t.compact(ctx, true)
}
