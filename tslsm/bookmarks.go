package tslsm

import (
	"maps"
	"slices"

	"freshet/tslsm/tombstone"
)

// bookmarks say how far a table's writers have come, as of each pinned commit. They commit with
// the rows: each producer's highest offset, and each part of a source's position.
type bookmarks[V comparable] map[string][]mark[V]

type mark[V comparable] struct {
	seq   uint64
	value V
}

func (b *bookmarks[V]) add(values map[string]V, seq uint64) {
	for name, value := range values {
		if *b == nil {
			*b = bookmarks[V]{}
		}
		(*b)[name] = append((*b)[name], mark[V]{seq, value})
	}
}

func (b bookmarks[V]) at(seq uint64) map[string]V {
	values := make(map[string]V, len(b))
	for name, marks := range b {
		for _, m := range slices.Backward(marks) {
			if m.seq <= seq {
				values[name] = m.value
				break
			}
		}
	}
	return values
}

func (b bookmarks[V]) prune(pins tombstone.Pins) {
	for name, marks := range b {
		if len(marks) == 1 {
			continue
		}
		kept := marks[:0]
		for i, m := range marks {
			if i == len(marks)-1 || pins.Within(m.seq, marks[i+1].seq) {
				kept = append(kept, m)
			}
		}
		b[name] = kept
	}
}

// positionsAt needs t.mu. It leaves out the parts that have been removed, which no seal stores.
func (t *table) positionsAt(seq uint64) map[string]string {
	positions := t.positions.at(seq)
	maps.DeleteFunc(positions, func(_, value string) bool { return value == "" })
	return positions
}

// SetPositions changes some parts of the positions of a table's sources. An empty value removes one.
func (tx *Tx) SetPositions(id uint64, parts map[string]string) { tx.change(id, nil).positions = parts }

// Positions returns the positions that a table's sources had committed.
func (s *Snapshot) Positions(id uint64) map[string]string {
	t := s.catalog.byID[id].table
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.positionsAt(s.SeqOf(id))
}
