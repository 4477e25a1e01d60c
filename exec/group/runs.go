package group

import (
	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/simd"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Rows that follow one another into a group each wait for the last to be stored in its state,
// whereas a run is added up in vector registers. So runs are looked for in any input, and made
// where groups are few.

const (
	// leastFoundRun is the mean length of run that repays the search.
	leastFoundRun = 8
	// restBatches is how many batches pass unsearched after one that had no such runs.
	restBatches = 16
	// Sorting takes a pass over a batch for each group, and saves about so many for each measure.
	passesPerMeasure = 3
	// leastSortedRun is the mean rows of a group in a batch, below which vector kernels do not start.
	leastSortedRun = 128
)

// runMaker is one worker's means of cutting batches into runs. Its results last until its next call.
type runMaker struct {
	rest                 int
	words                []int64
	changes, mask        []uint64
	firsts, ends         []uint32
	order, groups, found []uint32
}

// ofEqualKeys returns the first row of each run of rows that count and have the same keys, and the
// ends as aggregate.Rows has them. They are nil if the runs are short, or dear to find.
func (m *runMaker) ofEqualKeys(keys []*vector.Vector, b *op.Batch) (firsts, ends []uint32) {
	count := b.Count()
	if m.rest--; m.rest >= 0 || count < leastFoundRun {
		return nil, nil
	}
	m.changes, m.mask = vector.Sized(m.changes, simd.MaskWords(count-1)), vector.Sized(m.mask, simd.MaskWords(count-1))
	clear(m.changes)
	for _, key := range keys {
		if !m.markChanges(key, b) || leastFoundRun*(1+simd.Count(m.changes)) > count {
			m.rest = restBatches
			return nil, nil
		}
	}
	m.ends, m.firsts = simd.Select(m.ends, m.changes), append(m.firsts[:0], uint32(b.Row(0)))
	for i := range m.ends {
		m.ends[i]++
		m.firsts = append(m.firsts, uint32(b.Row(int(m.ends[i]))))
	}
	m.ends = append(m.ends, uint32(count))
	return m.firsts, m.ends
}

// markChanges sets the bit of each row that counts and may differ from the next, if a word can tell.
func (m *runMaker) markChanges(key *vector.Vector, b *op.Batch) bool {
	switch {
	case key.Const:
		return true
	case key.Dict != nil:
		key = &vector.Vector{Type: types.Int32, Len: b.Len, Data: vector.Cast[byte](key.Codes)}
	case compare.Words(key.Type) != 1 || key.MayHaveNulls():
		return false
	}
	words := compare.ViewOrdinals(&m.words, key, b.Sel)[:b.Count()]
	simd.Differ(m.mask, words[1:], words, true, true)
	for i, word := range m.mask {
		m.changes[i] |= word
	}
	return true
}

func sortingPays(groups, measures, rows int) bool {
	return groups <= passesPerMeasure*measures && groups*leastSortedRun <= rows
}

// sorted makes one run of the rows of each group. The selected rows have ids below groups.
func (m *runMaker) sorted(ids []uint32, groups int, sel []uint32) placement {
	m.mask = vector.Sized(m.mask, simd.MaskWords(len(ids)))
	m.order, m.groups, m.ends = m.order[:0], m.groups[:0], m.ends[:0]
	for group := range groups {
		simd.Compare(m.mask, vector.Cast[int32](ids), simd.Equal, int32(group))
		if m.found = simd.Select(m.found, m.mask); len(m.found) > 0 {
			m.order = append(m.order, m.found...)
			m.groups, m.ends = append(m.groups, uint32(group)), append(m.ends, uint32(len(m.order)))
		}
	}
	if sel != nil {
		vector.Gather(m.order, sel, m.order)
	}
	return placement{groups: m.groups, ends: m.ends, order: m.order}
}
