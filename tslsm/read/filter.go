package read

import (
	"math"

	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/vector"
)

// filter is a condition that has to be tried on rows.
type filter struct {
	scan.Filter
	column columnRef
}

// sortFilters keeps for the rows only the filters that the stored order cannot apply.
func (s *Scan) sortFilters() error {
	table, keyed := s.tree.Shape.Table, s.tree.Shape.Keyed()
	s.times = scan.AllTime
	if s.tree.Times != nil {
		s.times = *s.tree.Times
	}
	var onTags []scan.Filter
	for _, f := range s.request.Filters {
		if table.IsSeries(f.Column) && !keyed {
			onTags = append(onTags, f)
			continue
		}
		if f.Column == table.TimeColumn {
			times, exact := timesOf(f.Predicate)
			if s.times = intersect(s.times, times); exact && !keyed {
				continue
			}
		}
		column, err := s.refer(f.Column)
		if err != nil {
			return err
		}
		s.filters = append(s.filters, filter{f, column})
	}
	s.selected = s.tree.Tags.Select(onTags)
	return nil
}

var noTime = scan.TimeRange{Min: 1, Max: 0}

// timesOf bounds the stored times that pass, and says whether all those within the bounds do.
func timesOf(p compare.Predicate) (times scan.TimeRange, exact bool) {
	times = scan.TimeRange{Min: math.MinInt64, Max: scan.NullTime - 1}
	switch p.Op {
	case compare.IsNull:
		return scan.TimeRange{Min: scan.NullTime, Max: scan.NullTime}, true
	case compare.IsNotNull, compare.NotEqual:
		return times, p.Op == compare.IsNotNull
	}
	operands := vector.Values[int64](p.Operands)
	if len(operands) == 0 {
		return noTime, true
	}
	lowest, highest := compare.Bounds(p.Operands, 0, len(operands))
	wanted := scan.TimeRange{Min: operands[lowest], Max: operands[highest]}
	switch p.Op {
	case compare.Less:
		if wanted.Max == math.MinInt64 {
			return noTime, true
		}
		wanted = scan.TimeRange{Min: times.Min, Max: wanted.Max - 1}
	case compare.LessEqual:
		wanted.Min = times.Min
	case compare.Greater:
		wanted = scan.TimeRange{Min: min(wanted.Min, times.Max) + 1, Max: times.Max}
	case compare.GreaterEqual:
		wanted.Max = times.Max
	}
	return intersect(times, wanted), len(operands) == 1
}

func intersect(a, b scan.TimeRange) scan.TimeRange {
	return scan.TimeRange{Min: max(a.Min, b.Min), Max: min(a.Max, b.Max)}
}

func empty(times scan.TimeRange) bool { return times.Min > times.Max }
