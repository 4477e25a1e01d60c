package tslsm

import "maps"

// With pins the snapshot again, with some tables, by id, at other commits. Each of those must be
// pinned or held already, or be its table's newest.
func (s *Snapshot) With(seqs map[uint64]uint64) *Snapshot {
	apart := s.apart
	if len(seqs) > 0 {
		apart = make(map[uint64]uint64, len(s.apart)+len(seqs))
		maps.Copy(apart, s.apart)
		maps.Copy(apart, seqs)
	}
	s.store.mu.Lock()
	defer s.store.mu.Unlock()
	other := s.store.pin(s.seq)
	other.catalog, other.apart = s.catalog, apart
	for _, seq := range apart {
		s.store.pins[seq]++
	}
	return other
}

// Clone pins the snapshot again.
func (s *Snapshot) Clone() *Snapshot { return s.With(nil) }

// SeqOf is the commit at which a table is read: Seq, unless With has named another.
func (s *Snapshot) SeqOf(id uint64) uint64 {
	if seq, ok := s.apart[id]; ok {
		return seq
	}
	return s.seq
}

// Newest is the latest commit at which any table is read.
func (s *Snapshot) Newest() uint64 {
	newest := s.seq
	for _, seq := range s.apart {
		newest = max(newest, seq)
	}
	return newest
}

// Sync returns when every commit that has been logged is durable and visible.
func (s *Store) Sync() error { return s.emptyReceipt(false).Wait() }
