package window

import (
	"slices"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// What a pick gives in place of a row.
const (
	noRow      = -1 - iota // the value is NULL
	defaultRow             // it is the present row's, in the default column
	badRow                 // the position that was asked for is not positive
)

// pick chooses a row for the ith row of a stretch, whose frame is the ith of pieces.
type pick func(s *stretch, pieces []piece, i int) int

// NthValue is a column, of type t, at the nth row of the frame, counting from 1.
func NthValue(column int, t types.Type, n int64, frame Frame) Call {
	return picked(t, picker{column: column, frame: frame, pick: func(_ *stretch, pieces []piece, i int) int { return nthRow(pieces, i, n) }})
}

// NthValueBy is NthValue with each row's n in a BIGINT column.
func NthValueBy(column int, t types.Type, positions int, frame Frame) Call {
	return picked(t, picker{column: column, frame: frame, pick: func(s *stretch, pieces []piece, i int) int {
		n, known := s.count(positions, i)
		switch {
		case !known:
			return noRow
		case n < 1:
			return badRow
		}
		return nthRow(pieces, i, n)
	}}, positions)
}

func nthRow(pieces []piece, i int, n int64) int {
	skip := clamp(n) - 1
	for _, p := range pieces {
		if skip < p.hi[i]-p.lo[i] {
			return p.lo[i] + skip
		}
		skip -= max(0, p.hi[i]-p.lo[i])
	}
	return noRow
}

// LastValue is a column, of type t, at the last row of the frame.
func LastValue(column int, t types.Type, frame Frame) Call {
	return picked(t, picker{column: column, frame: frame, pick: func(_ *stretch, pieces []piece, i int) int {
		for _, p := range slices.Backward(pieces) {
			if p.lo[i] < p.hi[i] {
				return p.hi[i] - 1
			}
		}
		return noRow
	}})
}

// ShiftBy is Lead, or with a direction of -1 Lag, with each row's offset in a BIGINT column.
func ShiftBy(column int, t types.Type, direction, offsets, defaultColumn int) Call {
	read, outside := []int{offsets}, noRow
	if defaultColumn != NoDefault {
		read, outside = append(read, defaultColumn), defaultRow
	}
	return picked(t, picker{column: column, defaultColumn: defaultColumn, frame: Rows(-Unbounded, Unbounded), pick: func(s *stretch, pieces []piece, i int) int {
		offset, known := s.count(offsets, i)
		switch row := s.lo + i + direction*clamp(offset); {
		case !known:
			return noRow
		case row >= pieces[0].lo[i] && row < pieces[0].hi[i]:
			return row
		}
		return outside
	}}, read...)
}

// count reads a BIGINT column at the ith row of the stretch.
func (s *stretch) count(column, i int) (n int64, known bool) {
	values, row := s.cols[column], s.lo+i-s.base
	if values.IsNull(row) {
		return 0, false
	}
	if values.Dict != nil {
		values, row = values.Dict, int(values.Codes[row])
	}
	return vector.Values[int64](values)[row], true
}

// picked is a column at one row of each frame.
func picked(t types.Type, p picker, alsoRead ...int) Call {
	return Call{result: t, columns: append(alsoRead, p.column), reach: p.frame.reach(), vicinity: p.frame.vicinity(), newEvaluator: func() evaluator { return new(p) }}
}

type picker struct {
	column, defaultColumn int
	frame                 Frame
	pick                  pick
	bounds                bounds
	rows                  []uint32
}

func (p *picker) footprint() int64 { return p.bounds.footprint() + 4*int64(cap(p.rows)) }

func (p *picker) evaluate(out *vector.Vector, s *stretch) error {
	err := p.bounds.set(p.frame, s)
	// rows are those of page that have been picked and not yet appended.
	page, rows := s.rowsAt, p.rows[:0]
	for i := 0; err == nil && i < s.hi-s.lo; i++ {
		row := p.pick(s, p.bounds.pieces, i)
		if row < page.base || row >= page.limit {
			out.AppendRows(page.cols[p.column], rows)
			switch rows = rows[:0]; row {
			case noRow:
				out.AppendNulls(1)
				continue
			case defaultRow:
				out.AppendRange(s.cols[p.defaultColumn], s.lo+i-s.base, s.lo+i-s.base+1)
				continue
			case badRow:
				return sqlerr.New(sqlerr.InvalidParameterValue, "the position of nth_value must be greater than zero")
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
