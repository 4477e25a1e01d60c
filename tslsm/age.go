package tslsm

import (
	"slices"
	"sort"
	"time"

	"freshet/proto/storepb"
)

// ages says when a table's rows were written. A mark is a commit and a time by which it was made;
// both ascend. Marks are thinned as they grow old, so a row may be taken for an eighth younger
// than it is, and never for older.
type ages []ageMark

type ageMark struct {
	seq    uint64
	micros int64
}

const (
	markSpacing = 50 * time.Millisecond
	maxMarks    = 512
	ageSlack    = 8
)

func (a ages) with(seq uint64, micros int64) ages {
	if n := len(a); n > 0 {
		micros = max(micros, a[n-1].micros)
		if spacing := markSpacing.Microseconds(); micros/spacing == a[n-1].micros/spacing {
			a = a[:n-1]
		}
	}
	if a = append(a, ageMark{seq, micros}); len(a) <= maxMarks {
		return a
	}
	// Dropping a mark gives the rows since the one before it the time of the one after.
	kept := a[:1]
	for i := 1; i < len(a); i++ {
		if i+1 == len(a) || ageSlack*(a[i+1].micros-kept[len(kept)-1].micros) > micros-a[i+1].micros {
			kept = append(kept, a[i])
		}
	}
	return kept
}

// WrittenBy returns a commit up to which all of a table's were made by a time, or 0.
func (s *Store) WrittenBy(id uint64, when time.Time) uint64 {
	t := s.table(id)
	if t == nil {
		return 0
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if n := sort.Search(len(t.ages), func(i int) bool { return t.ages[i].micros > when.UnixMicro() }); n > 0 {
		return t.ages[n-1].seq
	}
	return 0
}

// record returns the marks as they stand for the commits up to one.
func (a ages) record(through uint64) *storepb.Ages {
	record := new(storepb.Ages)
	for _, mark := range a {
		record.Seqs, record.Micros = append(record.Seqs, min(mark.seq, through)), append(record.Micros, mark.micros)
		if mark.seq >= through {
			break
		}
	}
	return record
}

func agesOf(record *storepb.Ages) ages {
	a := slices.Grow(ages(nil), len(record.GetSeqs()))
	for i, seq := range record.GetSeqs() {
		a = append(a, ageMark{seq, record.Micros[i]})
	}
	return a
}
