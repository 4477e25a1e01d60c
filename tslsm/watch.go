package tslsm

import "slices"

// Watcher learns of commits without ever slowing them: those that come while it is not
// listening leave one signal.
type Watcher struct {
	// C receives after a commit to a watched table has become visible.
	C     chan struct{}
	store *Store
	ids   []uint64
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
	defer w.store.mu.Unlock()
	delete(w.store.watchers, w)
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
