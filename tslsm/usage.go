package tslsm

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"freshet/internal/memory"
)

// usage is the store's share of the memory budget. The store is never refused memory: it slows
// its writers, spills its loads and sheds its caches instead.
type usage struct {
	account                                 *memory.Account
	memtables, staged, series, dead, caches atomic.Int64
	// relieving lets one caller at a time choose a table to seal.
	relieving sync.Mutex
}

func (u *usage) add(counter *atomic.Int64, bytes int64) {
	if bytes != 0 {
		counter.Add(bytes)
		u.account.Charge(bytes)
	}
}

// charges is what one table has added to usage.
type charges struct{ memtables, series, dead int64 }

// charge brings usage up to date with the table, with t.mu held.
func (t *table) charge() {
	var now charges
	if !t.released {
		now.series = t.series.Footprint()
		for _, tr := range t.trees {
			if t.droppedAt == 0 {
				now.memtables += tr.memory.Footprint()
			}
			now.dead += tr.dead.Footprint()
		}
	}
	u := &t.store.usage
	u.add(&u.memtables, now.memtables-t.charged.memtables)
	u.add(&u.series, now.series-t.charged.series)
	u.add(&u.dead, now.dead-t.charged.dead)
	t.charged = now
}

func (t *table) memtableBytes() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.charged.memtables
}

// chargeSeries is charge after a step that may have changed the series, which took so much before.
// Most writes change none, and are spared the lock.
func (t *table) chargeSeries(before int64) {
	if t.series.Footprint() != before {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.charge()
	}
}

// mergeBytes is what one scan or compaction may hold of the files that it merges. It is never less
// than the fewest files that are worth joining may need.
func (s *Store) mergeBytes() int64 { return max(s.options.Budget.Limit()/8, 32<<20) }

// relieve seals the largest memtables until all together are within a limit. A writer that calls
// it does the work or waits for it, and so gets the error if sealing fails.
func (s *Store) relieve(ctx context.Context, limit int64) error {
	for s.usage.memtables.Load() > limit {
		if err := s.sealLargest(ctx, limit); err != nil {
			return err
		}
	}
	return nil
}

// sealsPerLimit makes many small tables be sealed together, so that each manifest frees its share of memory.
const sealsPerLimit = 8

func (s *Store) sealLargest(ctx context.Context, limit int64) error {
	s.usage.relieving.Lock()
	defer s.usage.relieving.Unlock()
	if ctx.Err() != nil || s.usage.memtables.Load() <= limit {
		return context.Cause(ctx)
	}
	tables, sizes := s.Catalog().live(), map[*table]int64{}
	for _, t := range tables {
		sizes[t] = t.memtableBytes()
	}
	slices.SortStableFunc(tables, func(a, b *table) int { return cmp.Compare(sizes[b], sizes[a]) })
	n := 0
	for freed := int64(0); n < len(tables) && sizes[tables[n]] > 0 && freed <= limit/sealsPerLimit; n++ {
		freed += sizes[tables[n]]
	}
	return s.sealAll(ctx, tables[:n])
}

// trimCaches keeps the files' decoded indexes within an eighth of the budget, starting with
// those that have gone unused since the last call. It also closes the unused, but for a few, and drops
// the blocks that lookups no longer read.
func (s *Store) trimCaches() {
	var idle, busy []*file
	total := int64(0)
	for _, t := range s.Catalog().live() {
		t.mu.Lock()
		for _, tr := range t.trees {
			for _, f := range tr.files {
				f.ForgetIdleBlocks()
				total += f.Cached()
				if f.Used() {
					busy = append(busy, f)
				} else {
					idle = append(idle, f)
				}
			}
		}
		t.mu.Unlock()
	}
	for _, f := range idle[:max(0, len(idle)-maxIdleOpen)] {
		f.Rest()
	}
	for _, f := range append(idle, busy...) {
		if total <= s.options.Budget.Limit()/8 {
			break
		}
		total -= f.Cached()
		f.Shed()
	}
	s.usage.add(&s.usage.caches, total-s.usage.caches.Load())
}
