package group

import (
	"freshet/exec/aggregate"
	"freshet/internal/keymap"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// seenValues lets each value of a DISTINCT measure into its group's state once.
type seenValues struct {
	// pairs numbers the arguments, with the group as a last column if there can be several.
	pairs   *keymap.Map
	grouped bool

	// If counted, rows can be taken back and groups cleared. A pair's count holds only while
	// its era is its group's, so clearing a group does not have to find its pairs.
	counted bool
	counts  []pairCount
	eras    []uint32

	keys                     []*vector.Vector
	groupColumn              vector.Vector
	groupOfRow               []uint32
	ids, keptSel, keptGroups []uint32
}

type pairCount struct {
	rows int64
	era  uint32
}

func newSeenValues(args []types.Type, grouped bool) *seenValues {
	if grouped {
		args = append(args[:len(args):len(args)], types.Int32)
	}
	return &seenValues{pairs: keymap.New(args), grouped: grouped}
}

func (s *seenValues) footprint() int64 {
	return s.pairs.Footprint() + int64(16*cap(s.counts)+4*cap(s.eras))
}

// keepNew narrows rows, which have no runs, to those that bring a value to their group.
func (s *seenValues) keepNew(rows *aggregate.Rows) {
	next := uint32(s.pairs.Len())
	s.identify(rows)
	s.keep(rows, func(i int) bool {
		if s.counted {
			return s.count(s.ids[i], rows.Groups[i], 1) == 1
		}
		if s.ids[i] != next {
			return false
		}
		next++
		return true
	})
}

// keepGone narrows rows that are taken back to those that were their group's last with a value.
func (s *seenValues) keepGone(rows *aggregate.Rows) {
	s.identify(rows)
	s.keep(rows, func(i int) bool { return s.count(s.ids[i], rows.Groups[i], -1) == 0 })
}

// identify applies the filter of rows, and sets ids to the pair of each that is left.
func (s *seenValues) identify(rows *aggregate.Rows) {
	if filter := rows.Filter; filter != nil {
		s.keep(rows, func(i int) bool {
			stored, at := filter.Locate(int(rowAt(rows.Sel, i)))
			return !stored.IsNull(at) && vector.Values[bool](stored)[at]
		})
		rows.Filter = nil
	}
	s.keys = append(s.keys[:0], rows.Args...)
	if s.grouped {
		s.groupOfRow = vector.Sized(s.groupOfRow, rows.Len)
		for i, g := range rows.Groups {
			s.groupOfRow[rowAt(rows.Sel, i)] = g
		}
		s.groupColumn = vector.Vector{Type: types.Int32, Len: rows.Len, Data: vector.Cast[byte](s.groupOfRow)}
		s.keys = append(s.keys, &s.groupColumn)
	}
	s.ids = s.pairs.Insert(s.keys, rows.Len, rows.Sel, s.ids)
}

// keep narrows rows by their place among those selected. It may work in place.
func (s *seenValues) keep(rows *aggregate.Rows, passes func(i int) bool) {
	sel, groups := vector.Sized(s.keptSel, rows.Len)[:0], s.keptGroups[:0]
	for i, g := range rows.Groups {
		if passes(i) {
			sel, groups = append(sel, rowAt(rows.Sel, i)), append(groups, g)
		}
	}
	s.keptSel, s.keptGroups, rows.Sel, rows.Groups = sel, groups, sel, groups
}

func rowAt(sel []uint32, i int) uint32 {
	if sel == nil {
		return uint32(i)
	}
	return sel[i]
}

// count changes the number of rows that have a pair, and returns it.
func (s *seenValues) count(pair, group uint32, change int64) int64 {
	if int(pair) == len(s.counts) {
		s.counts = append(s.counts, pairCount{})
	}
	count := &s.counts[pair]
	if era := *s.era(group); count.era != era {
		*count = pairCount{era: era}
	}
	count.rows += change
	return count.rows
}

func (s *seenValues) era(group uint32) *uint32 {
	for int(group) >= len(s.eras) {
		s.eras = append(s.eras, 0)
	}
	return &s.eras[group]
}

func (s *seenValues) clear(groups []uint32) {
	for _, g := range groups {
		*s.era(g)++
	}
}

// each gives visit every pair, a batch at a time, with group g renumbered as groups[g].
func (s *seenValues) each(groups []uint32, visit func(*aggregate.Rows)) {
	args := s.pairs.Keys()
	var owners []uint32
	if s.grouped {
		args, owners = args[:len(args)-1], vector.Values[uint32](args[len(args)-1])
	}
	renumbered := make([]uint32, min(vector.BatchRows, s.pairs.Len()))
	for lo := 0; lo < s.pairs.Len(); lo += vector.BatchRows {
		hi := min(lo+vector.BatchRows, s.pairs.Len())
		rows := aggregate.Rows{Len: hi - lo, Groups: renumbered[:hi-lo]}
		if s.grouped {
			vector.Gather(renumbered, groups, owners[lo:hi])
		}
		for _, arg := range args {
			rows.Args = append(rows.Args, new(arg.Slice(lo, hi)))
		}
		visit(&rows)
	}
}
