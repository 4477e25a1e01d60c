package window

import (
	"slices"

	"freshet/internal/types"
	"freshet/internal/vector"
)

// NoDefault is the default column of a Lag or Lead that has none.
const NoDefault = -1

// Lag is a column, of type t, some rows earlier. Where the partition has no such row it is the
// present row's value in another column of that type, or NULL.
func Lag(column int, t types.Type, rows int64, defaultColumn int) Call {
	return shifted(column, t, -clamp(rows), defaultColumn)
}

// Lead is Lag in the other direction.
func Lead(column int, t types.Type, rows int64, defaultColumn int) Call {
	return shifted(column, t, clamp(rows), defaultColumn)
}

func shifted(column int, t types.Type, shift, defaultColumn int) Call {
	call := Call{result: t, columns: []int{column}, reach: reach{back: max(0, -shift), ahead: max(0, shift)}}
	if defaultColumn != NoDefault {
		call.columns = append(call.columns, defaultColumn)
	}
	call.newEvaluator = func() evaluator { return shifter{column, shift, defaultColumn} }
	return call
}

type shifter struct{ column, shift, defaultColumn int }

func (shifter) footprint() int64 { return 0 }

func (e shifter) evaluate(out *vector.Vector, s *stretch) error {
	for _, p := range s.parts {
		lo, hi := min(max(p.first-e.shift, p.lo), p.hi), min(max(p.end-e.shift, p.lo), p.hi)
		e.appendDefault(out, s, p.lo, lo)
		if err := s.appendRange(out, e.column, lo+e.shift, hi+e.shift); err != nil {
			return err
		}
		e.appendDefault(out, s, hi, p.hi)
	}
	return nil
}

func (e shifter) appendDefault(out *vector.Vector, s *stretch, lo, hi int) {
	if e.defaultColumn != NoDefault {
		out.AppendRange(s.cols[e.defaultColumn], lo-s.base, hi-s.base)
	} else if lo < hi {
		out.AppendNulls(hi - lo)
	}
}

// Null is the NULL of a type, which is what a NULL offset, position or number of tiles gives.
func Null(t types.Type) Call {
	return Call{result: t, newEvaluator: stateless(func(out *vector.Vector, s *stretch) { out.AppendNulls(s.hi - s.lo) }).new}
}

const noRow = -1

// NthValue is a column, of type t, at the nth row of the frame, counting from 1.
func NthValue(column int, t types.Type, n int64, frame Frame) Call {
	return picked(column, t, frame, func(pieces []piece, i int) int {
		skip := clamp(n) - 1
		for _, p := range pieces {
			if skip < p.hi[i]-p.lo[i] {
				return p.lo[i] + skip
			}
			skip -= max(0, p.hi[i]-p.lo[i])
		}
		return noRow
	})
}

// LastValue is a column, of type t, at the last row of the frame.
func LastValue(column int, t types.Type, frame Frame) Call {
	return picked(column, t, frame, func(pieces []piece, i int) int {
		for _, p := range slices.Backward(pieces) {
			if p.lo[i] < p.hi[i] {
				return p.hi[i] - 1
			}
		}
		return noRow
	})
}

// picked is a column at one row of each frame, and NULL if the ith frame has noRow.
func picked(column int, t types.Type, frame Frame, pick func(pieces []piece, i int) int) Call {
	return Call{result: t, columns: []int{column}, reach: frame.reach(), newEvaluator: func() evaluator {
		return &picker{column: column, frame: frame, pick: pick}
	}}
}

type picker struct {
	column int
	frame  Frame
	pick   func(pieces []piece, i int) int
	bounds bounds
	rows   []uint32
}

func (p *picker) footprint() int64 { return p.bounds.footprint() + 4*int64(cap(p.rows)) }

func (p *picker) evaluate(out *vector.Vector, s *stretch) error {
	err := p.bounds.set(p.frame, s)
	// rows are those of page that have been picked and not yet appended.
	page, rows := s.rowsAt, p.rows[:0]
	for i := 0; err == nil && i < s.hi-s.lo; i++ {
		row := p.pick(p.bounds.pieces, i)
		if row < page.base || row >= page.limit {
			out.AppendRows(page.cols[p.column], rows)
			if rows = rows[:0]; row == noRow {
				out.AppendNulls(1)
				continue
			}
			page, err = s.page(row)
		}
		rows = append(rows, uint32(row-page.base))
	}
	if p.rows = rows; err == nil {
		out.AppendRows(page.cols[p.column], rows)
	}
	return err
}
