package group

import (
	"freshet/exec/aggregate"
	"freshet/internal/keymap"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// seenValues lets each value of a DISTINCT measure into its group's state once, in a Table
// whose rows can also be taken back.
type seenValues struct {
	// pairs numbers the arguments, with the group as a last column if there can be several.
	pairs   *keymap.Map
	grouped bool

	// A pair's count holds only while its era is its group's, so clearing a group does not have
	// to find its pairs.
	counts []pairCount
	eras   []uint32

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
	s.identify(rows)
	s.keep(rows, func(i int) bool { return s.count(s.ids[i], rows.Groups[i], 1) == 1 })
}

// keepGone narrows rows that are taken back to those that were their group's last with a value.
func (s *seenValues) keepGone(rows *aggregate.Rows) {
	s.identify(rows)
	s.keep(rows, func(i int) bool { return s.count(s.ids[i], rows.Groups[i], -1) == 0 })
}

// identify applies the filter of rows, and sets ids to the pair of each that is left.
func (s *seenValues) identify(rows *aggregate.Rows) {
	if filter := rows.Filter; filter != nil {
		s.keep(rows, func(i int) bool { return isTrue(filter, int(rowAt(rows.Sel, i))) })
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

func isTrue(v *vector.Vector, row int) bool {
	stored, at := v.Locate(row)
	return !stored.IsNull(at) && vector.Values[bool](stored)[at]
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
