package tslsm

import (
	"maps"
	"math"
	"slices"

	"freshet/tslsm/tombstone"
)

// Holder keeps commits of single tables readable for one owner. Unlike a snapshot's pin, a hold
// outlasts a crash: after Open, each table holds whatever was pinned or held when it was last
// stored, until StartUpkeep. It is safe for concurrent use.
type Holder struct{ store *Store }

// hold is some commits, and every commit from since on.
type hold struct {
	commits []uint64
	since   uint64
}

const noCommit = math.MaxUint64

// NewHolder returns a holder of nothing.
func (s *Store) NewHolder() *Holder { return &Holder{s} }

// Hold keeps some commits of a table, in place of all that the holder kept of it before. Each must
// be pinned or held already.
func (h *Holder) Hold(id uint64, seqs ...uint64) {
	h.set(id, func() hold { return hold{slices.Clone(seqs), noCommit} })
}

// HoldSince keeps a commit of a table and every later one, in place of all that the holder kept of
// it before. They must be held already, as they are by an earlier HoldSince or HoldFromNow.
func (h *Holder) HoldSince(id, seq uint64) {
	h.set(id, func() hold { return hold{since: seq} })
}

// HoldFromNow is HoldSince the newest durable commit. Take the first snapshot after it.
func (h *Holder) HoldFromNow(id uint64) {
	h.set(id, func() hold { return hold{since: h.store.visible} })
}

func (h *Holder) set(id uint64, to func() hold) {
	h.store.mu.Lock()
	defer h.store.mu.Unlock()
	if t := h.store.catalog.byID[id].table; t != nil {
		t.holds[h] = to()
	}
}

// Inherit keeps, of each table, every commit that Remembers could now vouch for. It is for an owner
// that cannot tell before StartUpkeep which of them it needs.
func (h *Holder) Inherit() {
	for _, def := range h.store.Catalog().Tables() {
		t := h.store.table(def.Id)
		t.mu.Lock()
		pins := h.store.pinsOf(t, t.sealed.lastChange)
		t.mu.Unlock()
		h.set(def.Id, func() hold { return hold{pins.Commits, pins.From} })
	}
}

// Release lets go of every table.
func (h *Holder) Release() { h.store.dropHolds(h) }

// recovered owns the holds that the manifest names.
var recovered = new(Holder)

func (s *Store) dropHolds(h *Holder) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.catalog.byID {
		delete(e.table.holds, h)
	}
}

// Remembers reports whether a table can still be read at a commit, and so the changes after it.
// Ask before StartUpkeep or after Inherit, and Hold the commit to keep it so.
func (s *Store) Remembers(id, seq uint64) bool {
	t := s.table(id)
	if t == nil {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return seq >= t.sealed.lastChange || s.pinsOf(t, noCommit).Within(seq, seq+1)
}

// pinsOf returns the commits at which a table may still be read, counting all those after from.
func (s *Store) pinsOf(t *table, from uint64) tombstone.Pins {
	s.mu.Lock()
	defer s.mu.Unlock()
	pins := tombstone.Pins{Commits: slices.Collect(maps.Keys(s.pins)), From: min(from, s.visible), Horizon: t.horizon}
	for _, held := range t.holds {
		pins.Commits, pins.From = append(pins.Commits, held.commits...), min(pins.From, held.since)
	}
	slices.Sort(pins.Commits)
	return pins
}

// At pins an earlier commit, under this snapshot's catalog. Only the tables for which that commit
// is pinned or held may be read through it.
func (s *Snapshot) At(seq uint64) *Snapshot {
	s.store.mu.Lock()
	defer s.store.mu.Unlock()
	earlier := s.store.pin(seq)
	earlier.catalog = s.catalog
	return earlier
}

// Eves returns the commits, between one that is under HoldSince and the snapshot's, that came just
// before a change to a table. A run of commits to that table alone counts as one change.
func (s *Snapshot) Eves(id, after uint64) []uint64 {
	t := s.catalog.byID[id].table
	t.mu.Lock()
	defer t.mu.Unlock()
	return between(t.eves, after, s.SeqOf(id))
}

// between returns the part of an ascending list that lies strictly between two numbers.
func between(seqs []uint64, lo, hi uint64) []uint64 {
	first, _ := slices.BinarySearch(seqs, lo+1)
	end, _ := slices.BinarySearch(seqs, hi)
	return slices.Clip(seqs[first:max(first, end)])
}

// noteEve follows the apply of a change, in a commit of that many changes that came after eve.
func (t *table) noteEve(eve uint64, changes int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if changes > 1 || t.lastAlone != eve {
		t.eves = append(t.eves, eve)
	}
	if changes == 1 {
		t.lastAlone = t.lastChange
	}
}
