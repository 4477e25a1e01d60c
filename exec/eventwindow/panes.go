// Package eventwindow is GROUP BY over HOP and SESSION windows.
//
// Rows are first grouped into panes, slices of time that no window's border cuts, by an ordinary
// GROUP BY whose results are partial states. Windows are then merged from each key's panes. So a
// row is aggregated once, however many windows it falls in.
//
// A window's value depends on its own panes alone, down to the rounding of floats. A push query
// relies on that when it computes a window again from a different part of the panes.
package eventwindow

import (
	"slices"

	"freshet/exec/aggregate"
	"freshet/exec/group"
	"freshet/exec/op"
	"freshet/internal/types"
)

// None stands for a column that is absent.
const None = -1

// Spec is a windowed GROUP BY, over the columns of its input.
type Spec struct {
	Grid
	// Time and Pane hold no NULL.
	Time, Pane int
	// Cutoff, unless None, is NULL or a time: the row does not count in windows that end by then.
	Cutoff int
	// Apart lists further columns in which the rows of a pane row must agree.
	Apart    []int
	Keys     []int
	Measures []group.Measure
}

// Layout says where the pane rows of a Spec have what. Their first column is the pane's start.
type Layout struct {
	Grid
	Keys   []int
	Cutoff int
	// Sessions need each pane's first and last time, and its number of rows.
	First, Last, Rows int
	// grouped is the number of leading columns that identify a pane row.
	grouped int
	// measures are the Spec's. One that takes each value once has its arguments and its filter
	// among those columns. Any other has one argument, its partial state.
	measures []group.Measure
}

// Panes returns the keys and measures of the GROUP BY that makes the pane rows.
func (s Spec) Panes(input []types.Type) (keys []int, measures []group.Measure, layout *Layout, err error) {
	place := func(column int) int {
		if column != None && !slices.Contains(keys, column) {
			keys = append(keys, column)
		}
		return slices.Index(keys, column)
	}
	place(s.Pane)
	layout = &Layout{Grid: s.Grid, measures: slices.Clone(s.Measures)}
	for _, key := range s.Keys {
		layout.Keys = append(layout.Keys, place(key))
	}
	layout.Cutoff = place(s.Cutoff)
	for _, column := range s.Apart {
		place(column)
	}
	for i, m := range s.Measures {
		if m.NeedsEachOnce() {
			layout.measures[i].Args, layout.measures[i].Filter = nil, place(m.Filter)
			for _, arg := range m.Args {
				layout.measures[i].Args = append(layout.measures[i].Args, place(arg))
			}
		}
	}
	layout.grouped = len(keys)
	if s.Sessions {
		layout.First, layout.Last, layout.Rows = len(keys), len(keys)+1, len(keys)+2
		for _, name := range []string{"min", "max", "count"} {
			m := group.Measure{Args: []int{s.Time}, Filter: None}
			if m.Function, err = aggregate.Resolve(name, []types.Type{input[s.Time]}); err != nil {
				return nil, nil, nil, err
			}
			measures = append(measures, m)
		}
	}
	for i, m := range s.Measures {
		if !m.NeedsEachOnce() {
			layout.measures[i].Args, m.Function = []int{len(keys) + len(measures)}, m.Function.Partial()
			measures = append(measures, m)
		}
	}
	return keys, measures, layout, nil
}

// Bounds is the layout for finding the windows without their measures.
func (l Layout) Bounds() *Layout {
	l.measures = nil
	return &l
}

// MergesAhead reports whether CommonTo can be used.
func (l *Layout) MergesAhead() bool {
	return !l.Sessions && !slices.ContainsFunc(l.measures, group.Measure.NeedsEachOnce)
}

// order puts each key's panes together and by time, and leaves no two rows tied.
func (l *Layout) order() (keys []op.SortKey) {
	columns := append(slices.Clip(l.Keys), 0)
	if l.Sessions {
		columns[len(l.Keys)] = l.First
	}
	for column := 1; column < l.grouped; column++ {
		if !slices.Contains(columns, column) {
			columns = append(columns, column)
		}
	}
	for _, column := range columns {
		keys = append(keys, op.SortKey{Column: column})
	}
	return keys
}

// need asks for the columns that the flagged measures take.
func (l *Layout) need(panes op.Operator, measures []bool) op.Need {
	need := op.NeedOnly(panes)
	for column := range l.grouped {
		need.Add(column)
	}
	if l.Sessions {
		need.Add(l.First, l.Last, l.Rows)
	}
	for i, m := range l.measures {
		if measures[i] {
			need.Add(m.Args...)
		}
	}
	return need
}
