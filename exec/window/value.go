package window

import (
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
	appendDefault := func(out *vector.Vector, s *stretch, lo, hi int) {
		if defaultColumn != NoDefault {
			out.AppendRange(s.cols[defaultColumn], lo, hi)
		} else if lo < hi {
			out.AppendNulls(hi - lo)
		}
	}
	call.newEvaluator = stateless(func(out *vector.Vector, s *stretch) {
		for _, p := range s.parts {
			lo, hi := min(max(p.first-shift, p.lo), p.hi), min(max(p.end-shift, p.lo), p.hi)
			appendDefault(out, s, p.lo, lo)
			out.AppendRange(s.cols[column], lo+shift, hi+shift)
			appendDefault(out, s, hi, p.hi)
		}
	}).new
	return call
}

// NthValue is a column, of type t, at the nth row of the frame, counting from 1.
func NthValue(column int, t types.Type, n int64, frame Frame) Call {
	skip := clamp(n) - 1
	return picked(column, t, frame, func(lo, _ int) int { return lo + skip })
}

// LastValue is a column, of type t, at the last row of the frame.
func LastValue(column int, t types.Type, frame Frame) Call {
	return picked(column, t, frame, func(_, hi int) int { return hi - 1 })
}

// picked is a column at one row of each frame, and NULL if the frame has no such row.
func picked(column int, t types.Type, frame Frame, pick func(lo, hi int) int) Call {
	return Call{result: t, columns: []int{column}, reach: frame.reach(), newEvaluator: func() evaluator {
		return &picker{column: column, frame: frame, pick: pick}
	}}
}

type picker struct {
	column int
	frame  Frame
	pick   func(lo, hi int) int
	bounds bounds
	rows   []uint32
}

func (p *picker) footprint() int64 { return p.bounds.footprint() + 4*int64(cap(p.rows)) }

func (p *picker) evaluate(out *vector.Vector, s *stretch) error {
	p.bounds.set(p.frame, s)
	rows := p.rows[:0]
	for i, lo := range p.bounds.lo {
		hi := p.bounds.hi[i]
		if row := p.pick(int(lo), int(hi)); row >= int(lo) && row < int(hi) {
			rows = append(rows, uint32(row))
			continue
		}
		out.AppendRows(s.cols[p.column], rows)
		out.AppendNulls(1)
		rows = rows[:0]
	}
	out.AppendRows(s.cols[p.column], rows)
	p.rows = rows
	return nil
}
