package tslsm

import (
	"cmp"
	"context"
	"math"
	"sync/atomic"

	"freshet/internal/scan"
	"freshet/proto/catalogpb"
	"freshet/tslsm/read"
)

// Snapshot pins one commit: until Release, no seal or compaction leaves out a row that it can
// see. It is safe for concurrent use.
type Snapshot struct {
	store   *Store
	seq     uint64
	catalog *Catalog
	// apart has the tables that are read at commits of their own, which are pinned too.
	apart    map[uint64]uint64
	released atomic.Bool
}

// Snapshot pins the newest durable commit.
func (s *Store) Snapshot() *Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pin(s.visible)
}

// pin needs s.mu.
func (s *Store) pin(seq uint64) *Snapshot {
	s.pins[seq]++
	return &Snapshot{store: s, seq: seq, catalog: s.catalog}
}

// pinAgain keeps a commit pinned, and another unless that is 0, until release.
func (s *Store) pinAgain(seq, other uint64) (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	first, second := s.pin(seq), s.pin(cmp.Or(other, seq))
	return func() {
		first.Release()
		second.Release()
	}
}

// Release lets go. Scans that are open go on working. Later calls do nothing.
func (s *Snapshot) Release() {
	if s.released.Swap(true) {
		return
	}
	s.store.mu.Lock()
	defer s.store.mu.Unlock()
	s.store.unpin(s.seq)
	for _, seq := range s.apart {
		s.store.unpin(seq)
	}
}

func (s *Store) unpin(seq uint64) {
	if s.pins[seq]--; s.pins[seq] == 0 {
		delete(s.pins, seq)
	}
}

// Seq names the commit.
func (s *Snapshot) Seq() uint64 { return s.seq }

// Catalog returns the tables as of the commit.
func (s *Snapshot) Catalog() *Catalog { return s.catalog }

// Changed is false only if no commit after another has touched one of the catalog's tables.
func (s *Snapshot) Changed(id, after uint64) bool {
	t := s.catalog.byID[id].table
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.lastChange > after && s.SeqOf(id) > after
}

// Cuts returns a table's truncations and expiries since a pinned commit. An expiry may be left
// out in favour of a later one that takes all that it took.
func (s *Snapshot) Cuts(id, after uint64) []scan.Cut {
	t := s.catalog.byID[id].table
	t.mu.Lock()
	defer t.mu.Unlock()
	return cutsBetween(t.cuts, after, s.SeqOf(id))
}

// Keeps is true only if a row that an earlier snapshot holds is in this one too. The earlier one
// must still be pinned, which keeps every later removal of its rows on record.
func (s *Snapshot) Keeps(ctx context.Context, id, row uint64, earlier *Snapshot) (bool, error) {
	t := s.catalog.byID[id].table
	if err := t.settle(ctx, s.seq); err != nil {
		return false, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.trees[0].dead.Rows.Has(row) && len(cutsBetween(t.cuts, earlier.seq, math.MaxInt64)) == 0, nil
}

// Producers returns the highest offset that each producer had committed to a table.
func (s *Snapshot) Producers(id uint64) map[string]int64 {
	t := s.catalog.byID[id].table
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.producers.at(s.SeqOf(id))
}

// Source returns one of the catalog's tables. It may be scanned until Release.
func (s *Snapshot) Source(id uint64) scan.Source { return s.SourceWithout(id, nil) }

// SourceWithout is Source, less the rows that some later cuts remove.
func (s *Snapshot) SourceWithout(id uint64, later []scan.Cut) scan.Source {
	return &source{s.catalog.byID[id], s.SeqOf(id), later}
}

type source struct {
	entry
	seq   uint64
	later []scan.Cut
}

func (s *source) Table() *catalogpb.Table { return s.def }

func (s *source) Estimate() scan.Estimate {
	t := s.table
	t.mu.Lock()
	defer t.mu.Unlock()
	main := t.trees[0]
	estimate := main.memory.Estimate()
	for _, f := range main.files {
		estimate = estimate.Plus(f.Info().Estimate())
	}
	return estimate
}

func (s *source) Scan(ctx context.Context, request scan.Request) (scan.Scan, error) {
	t := s.table
	t.store.upkeep.activity.Add(1)
	if err := t.settle(ctx, s.seq); err != nil {
		return nil, err
	}
	if fresh, err := s.scanFresh(request); fresh != nil || err != nil {
		return fresh, err
	}
	var points *read.Points
	if request.Order == scan.AnyOrder && !request.Deleted {
		if key := storedKey(s.def); key != nil {
			points = read.WholeKeys(key.Columns, request.Filters)
		}
		if points == nil && request.Index != mainTree {
			var err error
			if points, err = s.lookUp(ctx, request); err != nil {
				return nil, err
			}
		}
	}
	if request.Order == scan.WriteOrder {
		acquire := func() (read.Tree, error) { return s.rows(request, nil) }
		return read.InWriteOrder(ctx, acquire, t.store.pinAgain(s.seq, request.After), request)
	}
	rows, err := s.rows(request, points)
	if err != nil {
		return nil, err
	}
	return read.Open(ctx, rows, request)
}

// removingCuts returns the cuts whose rows a request for deleted ones asks for.
func (s *source) removingCuts(c *contents, request scan.Request) []scan.Cut {
	if request.Expired {
		return cutsBetween(c.cuts, request.After, s.seq)
	}
	return truncationsBetween(c.cuts, request.After, s.seq)
}

func (s *source) rows(request scan.Request, points *read.Points) (rows read.Tree, err error) {
	c, err := s.table.contents(mainTree)
	if err != nil {
		return rows, err
	}
	switch {
	case request.Deleted:
		rows = c.at(request.After, 0)
		rows.Only = &read.Removals{Dead: c.dead.Between(request.After, s.seq), Cuts: s.removingCuts(c, request)}
	case points != nil && points.Unique:
		rows = c.forLookups(s.seq, request.After, points.Len())
	default:
		rows = c.at(s.seq, request.After)
	}
	rows.Points, rows.Release, rows.Hidden.Cuts = points, c.release, append(rows.Hidden.Cuts, s.later...)
	return rows, nil
}
