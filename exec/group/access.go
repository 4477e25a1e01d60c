package group

import (
	"slices"

	"freshet/exec/aggregate"
	"freshet/exec/op"
	"freshet/internal/scan"
	"freshet/internal/vector"
)

// access is the cheapest way to read a stored table for some keys and measures.
type access struct {
	// edges, unless empty, are the only rows of each series that matter. Each is read in turn.
	edges []scan.Edge
	// time is the input's time column, if a measure picks by it.
	time int
	// summaries, unless nil, lets nodes stand for rows.
	summaries *scan.SummaryRequest
}

// chooseAccess also notes in each measure how it takes stored rows and nodes.
func chooseAccess(stored *op.Stored, keys []int, measures []Measure) (a access) {
	if stored == nil {
		return a
	}
	for i, m := range measures {
		picks := m.Function.Pick == aggregate.First || m.Function.Pick == aggregate.Last
		measures[i].byStoredOrder = picks && len(m.Args) == 3 && hasRoles(stored, m.Args[1:2], op.Time) && hasRoles(stored, m.Args[2:], op.Seq)
	}
	if !stored.Exact || slices.ContainsFunc(measures, func(m Measure) bool { return m.Filter >= 0 }) {
		return a
	}
	if a.edges, a.time = chooseEdges(stored, keys, measures); len(a.edges) == 0 {
		a.summaries = chooseSummaries(stored, keys, measures)
	}
	return a
}

func hasRoles(stored *op.Stored, columns []int, roles ...op.Role) bool {
	return !slices.ContainsFunc(columns, func(column int) bool { return !slices.Contains(roles, stored.Columns[column].Role) })
}

// oneRowWillDo reports whether a measure gains nothing from a second row that is equal in the
// columns of the given roles.
func (m Measure) oneRowWillDo(stored *op.Stored, roles ...op.Role) bool {
	return (m.Distinct || m.Function.IgnoresRepeats) && hasRoles(stored, m.Args, roles...)
}

func chooseEdges(stored *op.Stored, keys []int, measures []Measure) (edges []scan.Edge, time int) {
	if !stored.Ordered || !hasRoles(stored, keys, op.Series) {
		return nil, 0
	}
	var first, last bool
	for _, m := range measures {
		switch pick := m.Function.Pick; {
		case m.oneRowWillDo(stored, op.Series):
		case m.byStoredOrder && !m.Distinct:
			first, last, time = first || pick == aggregate.First, last || pick == aggregate.Last, m.Args[1]
		case (pick == aggregate.Least || pick == aggregate.Greatest) && hasRoles(stored, m.Args, op.Time):
			first, last, time = first || pick == aggregate.Least, last || pick == aggregate.Greatest, m.Args[0]
		default:
			return nil, 0
		}
	}
	if first || !last {
		edges = append(edges, scan.FirstRow)
	}
	if last {
		edges = append(edges, scan.LastRow)
	}
	return edges, time
}

func chooseSummaries(stored *op.Stored, keys []int, measures []Measure) *scan.SummaryRequest {
	request := new(scan.SummaryRequest)
	for _, key := range keys {
		origin := stored.Columns[key]
		switch steps := (scan.SummaryRequest{Width: origin.Width, Origin: origin.Start}); {
		case origin.Role == op.Series:
		case origin.Role != op.Bucket && origin.Role != op.Period:
			return nil
		case request.Width == 0 || divides(steps, *request):
			*request = steps
		case !divides(*request, steps):
			return nil
		}
	}
	for _, m := range measures {
		if !m.oneRowWillDo(stored, op.Series) && !m.takesNodes(stored) {
			return nil
		}
	}
	request.Totals = hasRoles(stored, keys, op.Bucket, op.Period) && !slices.ContainsFunc(measures, func(m Measure) bool {
		return m.Function.Pick == aggregate.First || m.Function.Pick == aggregate.Last || len(m.Args) > 0 && hasRoles(stored, m.Args[:1], op.Series)
	})
	return request
}

// divides reports whether each of fine's buckets lies within one of coarse's.
func divides(fine, coarse scan.SummaryRequest) bool {
	return coarse.Width%fine.Width == 0 && (coarse.Origin-fine.Origin)%fine.Width == 0
}

func (m Measure) takesNodes(stored *op.Stored) bool {
	if len(m.Args) == 0 {
		return true
	}
	return !m.NeedsEachOnce() &&
		hasRoles(stored, m.Args[:1], op.Value, op.Time, op.Seq) &&
		m.Function.InNodes(stored.Source.Table().Column(stored.Columns[m.Args[0]].ID)) &&
		(len(m.Args) == 1 || m.byStoredOrder || m.fraction(stored) != nil)
}

// fraction returns the second argument of approx_quantile, if the measure is that and it is known.
func (m Measure) fraction(stored *op.Stored) *vector.Vector {
	if len(m.Args) != 2 || !m.Function.HasSetting {
		return nil
	}
	return stored.Columns[m.Args[1]].Constant
}
