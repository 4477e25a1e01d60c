package group

import (
	"freshet/exec/aggregate"
	"freshet/exec/op"
	"freshet/internal/halt"
	"freshet/internal/keymap"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Table maps keys to groups, numbered in order of first sight, and holds the state of each
// measure for each. With no keys there is always the one group 0. It belongs to one goroutine.
//
// States lie in an array per measure rather than beside the key. A loop over one array has no
// load that waits for another, so its cache misses overlap.
type Table struct {
	// keys is nil if there are none.
	keys     keyIndex
	measures []measureStates
	// position counts the rows that came before, for the ties of first and last.
	position int64

	picked []*vector.Vector
	rows   aggregate.Rows
}

// keyIndex numbers keys as a keymap.Map does.
type keyIndex interface {
	Insert(keys []*vector.Vector, rows int, sel, out []uint32) []uint32
	Reset()
	Len() int
	Keys() []*vector.Vector
	Footprint() int64
}

type measureStates struct {
	Measure
	states *aggregate.States
}

// newTable returns an empty table, which leaves DISTINCT to its user.
func newTable(keyTypes []types.Type, measures []Measure, watch halt.Watch) *Table {
	t := &Table{measures: make([]measureStates, len(measures))}
	if len(keyTypes) > 0 {
		t.keys = keymap.Watched(keyTypes, watch)
	}
	for i, m := range measures {
		t.measures[i] = measureStates{Measure: m, states: m.Function.NewStates()}
		t.measures[i].states.Watch(watch)
	}
	t.grow()
	return t
}

// reset empties a table that has keys, and keeps its memory.
func (t *Table) reset() {
	t.keys.Reset()
	for _, m := range t.measures {
		m.states.Reset(0)
	}
}

// Len is the number of groups. None is ever removed.
func (t *Table) Len() int {
	if t.keys == nil {
		return 1
	}
	return t.keys.Len()
}

// Keys returns the key columns, flat and indexed by group.
func (t *Table) Keys() []*vector.Vector {
	if t.keys == nil {
		return nil
	}
	return t.keys.Keys()
}

func (t *Table) insert(keys []*vector.Vector, rows int, sel, out []uint32) []uint32 {
	if t.keys == nil {
		if sel != nil {
			rows = len(sel)
		}
		out = vector.Sized(out, rows)
		clear(out)
		return out
	}
	out = t.keys.Insert(keys, rows, sel, out)
	t.grow()
	return out
}

func (t *Table) grow() {
	for _, m := range t.measures {
		m.states.Grow(t.Len())
	}
}

// placement is the groups of a batch's rows, as in aggregate.Rows.
type placement struct {
	groups, ends []uint32
	// order, unless nil, lists the rows that count as the runs have them.
	order []uint32
	// stored says that each run is in the table's stored order.
	stored bool
}

func (t *Table) updateMeasure(m *measureStates, b *op.Batch, at placement) {
	rows := t.rowsFor(m, b, at.groups)
	rows.Ends, rows.Ordered = at.ends, at.stored && m.byStoredOrder
	if at.order != nil {
		rows.Sel = at.order
	}
	m.states.Update(rows)
}

func (t *Table) rowsFor(m *measureStates, b *op.Batch, groups []uint32) *aggregate.Rows {
	t.picked = vector.Pick(t.picked, b.Cols, m.Args)
	t.rows = aggregate.Rows{Args: t.picked, Len: b.Len, Sel: b.Sel, Groups: groups, Position: t.position}
	if m.Filter >= 0 {
		t.rows.Filter = b.Cols[m.Filter]
	}
	return &t.rows
}

// Footprint is the memory that the table takes.
func (t *Table) Footprint() (bytes int64) {
	if t.keys != nil {
		bytes = t.keys.Footprint()
	}
	for _, m := range t.measures {
		bytes += m.states.Footprint()
	}
	return bytes
}
