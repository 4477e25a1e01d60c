package kernel

import (
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Merger builds a vector whose rows come from several others. The last value given to a row
// wins, and a row that is given none holds zero or the empty text.
type Merger struct {
	values vector.Vector
	codes  []uint32
	view   vector.Vector
}

// Reset starts a vector of that many rows.
func (m *Merger) Reset(t types.Type, rows int) {
	m.values.Reset(t)
	if t.Width() == 0 {
		m.values.AppendBytes(nil)
	} else {
		clear(vector.Extend[uint8](&m.values, 1))
	}
	m.codes = vector.Sized(m.codes, rows)
	clear(m.codes)
}

// Take gives the listed rows the values that v, of any form, has in those rows.
func (m *Merger) Take(v *vector.Vector, rows []uint32) {
	switch {
	case len(rows) == 0:
	case v.Const:
		m.shareNext(rows)
		m.values.AppendRange(v, 0, 1)
	default:
		m.numberNext(rows)
		m.values.AppendRows(v, rows)
	}
}

// Spread gives the listed rows v's values, one after the other.
func (m *Merger) Spread(v *vector.Vector, rows []uint32) {
	m.numberNext(rows)
	m.values.AppendRange(v, 0, len(rows))
}

// SetNull makes the listed rows NULL.
func (m *Merger) SetNull(rows []uint32) {
	if len(rows) > 0 {
		m.shareNext(rows)
		m.values.AppendNulls(1)
	}
}

func (m *Merger) shareNext(rows []uint32) {
	codes, next := m.codes, uint32(m.values.Len)
	for _, row := range rows {
		codes[row] = next
	}
}

func (m *Merger) numberNext(rows []uint32) {
	codes, next := m.codes, uint32(m.values.Len)
	for i, row := range rows {
		codes[row] = next + uint32(i)
	}
}

// AppendTo appends the merged rows to out.
func (m *Merger) AppendTo(out *vector.Vector) { out.AppendRows(&m.values, m.codes) }

// Dictionary returns the merged rows without copying them. They are valid until Reset.
func (m *Merger) Dictionary() *vector.Vector {
	m.view = vector.Vector{Type: m.values.Type, Len: len(m.codes), Dict: &m.values, Codes: m.codes}
	return &m.view
}
