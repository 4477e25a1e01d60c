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
	call.vicinity = &Vicinity{Back: call.reach.back, Ahead: call.reach.ahead}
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
