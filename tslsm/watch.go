package tslsm

import (
	"slices"

	"freshet/internal/scan"
)

// Watcher learns of commits without ever slowing them: those that come while it is not
// listening leave one signal.
type Watcher struct {
	// C receives after a commit to a watched table has become visible.
	C     chan struct{}
	store *Store
	ids   []uint64
	// expiring, which is under Store.mu, pins the eves of expiries.
	expiring []*Snapshot
}

// Watch starts watching some tables, or all if none is named. The watcher must be closed.
func (s *Store) Watch(ids ...uint64) *Watcher {
	w := &Watcher{C: make(chan struct{}, 1), store: s, ids: ids}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers[w] = struct{}{}
	return w
}

// Close stops the signals.
func (w *Watcher) Close() {
	w.store.mu.Lock()
	delete(w.store.watchers, w)
	w.store.mu.Unlock()
	for _, snapshot := range w.BeforeExpiries(noCommit) {
		snapshot.Release()
	}
}

// maxExpiring is how many expiries a watcher may fall behind by, and still see every row.
const maxExpiring = 8

// BeforeExpiries hands over snapshots, in order and older than a commit, from just before the
// expiries of the tables that were named. A row that expires at once is found only there.
func (w *Watcher) BeforeExpiries(below uint64) (snapshots []*Snapshot) {
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	for ; len(w.expiring) > 0 && w.expiring[0].seq < below; w.expiring = w.expiring[1:] {
		snapshots = append(snapshots, w.expiring[0])
	}
	return snapshots
}

// pinExpiring needs s.mu, and a commit that is not visible yet.
func (s *Store) pinExpiring(changes []*change, eve uint64) {
	for _, c := range changes {
		if !slices.ContainsFunc(c.cuts, func(cut scan.Cut) bool { return cut.Expiry }) {
			continue
		}
		for w := range s.watchers {
			if len(w.expiring) < maxExpiring && slices.Contains(w.ids, c.table.id) {
				w.expiring = append(w.expiring, s.pin(eve))
			}
		}
	}
}

func (w *Watcher) notify(changed []uint64) {
	if len(w.ids) == 0 || slices.ContainsFunc(w.ids, func(id uint64) bool { return slices.Contains(changed, id) }) {
		signal(w.C)
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
