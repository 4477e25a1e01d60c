package tombstone

import (
	"slices"
	"sort"
)

// Tombstone says that a row is absent from commit At on.
type Tombstone struct{ Row, At uint64 }

// History is a tree's deleted rows that some part still holds.
type History struct {
	// Rows is all of them.
	Rows Set
	// Recent is those that a reader may still need to see alive, in the order of their commits.
	Recent []Tombstone
	// Final is the rows of Recent that a cursor from before their deletion needs: all but those
	// whose primary key has a later row.
	Final Set
}

// Add returns the history with the tombstones of newer commits. Only the newest history of a
// tree may be added to, since the result goes on in the same memory.
func (h History) Add(tombstones []Tombstone, final bool) History {
	if len(tombstones) > cap(h.Recent)-len(h.Recent) {
		// Left to itself, append would copy a long history five times over. Unlike slices.Grow,
		// make leaves fresh pages untouched until they are needed.
		h.Recent = append(make([]Tombstone, 0, len(h.Recent)+max(len(tombstones), len(h.Recent))), h.Recent...)
	}
	rows := rowsOf(tombstones)
	if h.Rows, h.Recent = h.Rows.With(rows), append(h.Recent, tombstones...); final {
		h.Final = h.Final.With(rows)
	}
	return h
}

func rowsOf(tombstones []Tombstone) []uint64 {
	rows := make([]uint64, len(tombstones))
	for i, tombstone := range tombstones {
		rows[i] = tombstone.Row
	}
	return rows
}

func (h History) firstAfter(commit uint64) int {
	return sort.Search(len(h.Recent), func(i int) bool { return h.Recent[i].At > commit })
}

// Until returns the history as it stood at a pinned commit.
func (h History) Until(commit uint64) History {
	n := h.firstAfter(commit)
	later := rowsOf(h.Recent[n:])
	return History{Rows: h.Rows.Without(later), Recent: h.Recent[:n:n], Final: h.Final.Without(later)}
}

// Of returns the history of just some of its rows, which it reorders.
func (h History) Of(rows []uint64) History {
	kept := History{Rows: Set{}.With(rows)}
	kept.Recent = slices.Clip(slices.DeleteFunc(slices.Clone(h.Recent), func(t Tombstone) bool { return !kept.Rows.Has(t.Row) }))
	kept.Final = Set{}.With(slices.DeleteFunc(rowsOf(kept.Recent), func(row uint64) bool { return !h.Final.Has(row) }))
	return kept
}

// Between returns the rows deleted after one pinned commit and up to another, of those that
// were present at the first.
func (h History) Between(after, commit uint64) Set {
	rows := rowsOf(h.Recent[h.firstAfter(after):h.firstAfter(commit)])
	return Set{}.With(slices.DeleteFunc(rows, func(row uint64) bool { return row > after }))
}

// Died is Between, with the rows that were written after the first commit too. It leaves out those
// that were dead as they came, for a lower version than their key had.
func (h History) Died(after, commit uint64) Set {
	var rows []uint64
	for _, t := range h.Recent[h.firstAfter(after):h.firstAfter(commit)] {
		if t.Row != t.At {
			rows = append(rows, t.Row)
		}
	}
	return Set{}.With(rows)
}

// Pruned forgets when each row died that no pinned commit can see and no cursor needs.
func (h History) Pruned(pins Pins) History {
	lo, hi := h.keptForCursors(pins.Horizon)
	var forgotten []uint64
	seen := func(some []Tombstone) (kept []Tombstone) {
		for _, t := range some {
			if t.At > pins.Horizon && h.Final.Has(t.Row) || pins.Within(t.Row, t.At) {
				kept = append(kept, t)
			} else {
				forgotten = append(forgotten, t.Row)
			}
		}
		return kept
	}
	older, newer := seen(h.Recent[:lo]), seen(h.Recent[hi:])
	if forgotten == nil {
		return h
	}
	return History{Rows: h.Rows, Recent: slices.Concat(older, h.Recent[lo:hi], newer), Final: h.Final.Without(forgotten)}
}

// keptForCursors returns a stretch of Recent that is all final and after a horizon. It does not
// look inside, since a large deletion lies there for as long as cursors last.
func (h History) keptForCursors(horizon uint64) (lo, hi int) {
	lo, hi = h.firstAfter(horizon), len(h.Recent)
	others := int64(hi) - h.Final.Len()
	for _, t := range h.Recent[:lo] {
		if !h.Final.Has(t.Row) {
			others--
		}
	}
	for ; others > 0 && hi > lo; hi-- {
		if !h.Final.Has(h.Recent[hi-1].Row) {
			others--
		}
	}
	return lo, hi
}

// Within returns a commit after which the final deletions take no more than so many bytes.
func (h History) Within(bytes int64) uint64 {
	if most := bytes / tombstoneBytes; h.Final.Len() > most {
		return h.Recent[int64(len(h.Recent))-most-1].At
	}
	return 0
}

// Forgotten returns the rows that no reader can see, which a rewrite may leave out.
func (h History) Forgotten() Set { return h.Rows.Without(rowsOf(h.Recent)) }

const tombstoneBytes = 16

// Footprint is about the memory that the history takes, if its rows are not far apart.
func (h History) Footprint() int64 { return tombstoneBytes*int64(cap(h.Recent)) + h.Rows.Len()/2 }

// CountAfter is the number of deletions after a pinned commit.
func (h History) CountAfter(commit uint64) int64 { return int64(len(h.Recent) - h.firstAfter(commit)) }

// FootprintAfter is the memory that they take.
func (h History) FootprintAfter(commit uint64) int64 { return tombstoneBytes * h.CountAfter(commit) }

// Pins is the commits that may still be read.
type Pins struct {
	// Commits ascends.
	Commits []uint64
	// From pins itself and every later commit.
	From uint64
	// Horizon is the oldest commit that a cursor may name.
	Horizon uint64
}

// Within reports whether a commit in [lo, hi) is pinned.
func (p Pins) Within(lo, hi uint64) bool {
	at, _ := slices.BinarySearch(p.Commits, lo)
	return hi > p.From || at < len(p.Commits) && p.Commits[at] < hi
}

// Oldest is the lowest pinned commit.
func (p Pins) Oldest() uint64 {
	if len(p.Commits) == 0 {
		return p.From
	}
	return min(p.Commits[0], p.From)
}
