package continuous

import (
	"cmp"
	"slices"
	"time"

	"freshet/internal/sqlerr"
	"freshet/planner/logical"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
	"freshet/proto/planpb"
)

// PlaceGates makes each window wait until it is due, and refuse rows past its lateness. With a
// WATERMARK, the left rows of ASOF joins wait too.
func PlaceGates(plan *logical.Plan, timing statement.Timing) (err error) {
	walk(plan, func(place *logical.Node) {
		switch node := (*place).(type) {
		case *logical.Aggregate:
			if window, ok := node.Input.(*logical.EventWindow); ok {
				err = cmp.Or(err, holdWindows(place, window, timing))
			}
		case *logical.AsofJoin:
			if timing.HasWatermark {
				err = cmp.Or(err, holdProbes(node, timing))
			}
		}
	})
	return err
}

func holdWindows(place *logical.Node, window *logical.EventWindow, timing statement.Timing) error {
	t := tracer{admit: &logical.Admission{Windowing: window.Windowing, Allowance: timing.Watermark + timing.Lateness}}
	cutoff := t.trace(&window.Input, window.Time)
	if t.lost {
		return notEventTime("a window")
	}
	gate := &logical.Gate{Unary: logical.Unary{Input: *place}, Tables: t.clocks(window), Time: window.End, Delay: timing.Watermark, Idle: timing.Idle}
	switch {
	case !t.derived:
		gate.Lateness = &timing.Lateness
	case timing.HasLateness && !logical.Contains(window, isGate):
		return sqlerr.Unsupported("ALLOWEDLATENESS for a window whose time is computed or grouped").WithHint("give the window the event-time column itself")
	}
	if window.Windowing.Kind == planpb.Windowing_TUMBLE {
		gate.Time, gate.Delay = window.Begin, gate.Delay+time.Duration(window.Windowing.SizeMicros)*time.Microsecond
	} else {
		window.Cutoff = cutoff
	}
	*place = gate
	return nil
}

func isGate(node logical.Node) bool {
	if reference, ok := node.(*logical.Reference); ok {
		return logical.Contains(reference.Plan.Root, isGate)
	}
	_, ok := node.(*logical.Gate)
	return ok
}

func holdProbes(join *logical.AsofJoin, timing statement.Timing) error {
	var t tracer
	t.trace(&join.Left, join.LeftTime)
	if logical.FeedingOf(join.Right) > logical.Tables {
		t.trace(&join.Right, join.RightTime)
	}
	if t.lost || !join.LeftTime.Type.IsTimestamp() {
		return notEventTime("an ASOF JOIN with WATERMARK")
	}
	// A clock that has only reached a row's time may yet bring another row with that time.
	delay := timing.Watermark + time.Microsecond
	join.Left = &logical.Gate{Unary: logical.Unary{Input: join.Left}, Tables: t.clocks(join), Time: join.LeftTime, Delay: delay, Idle: timing.Idle}
	return nil
}

func notEventTime(what string) error {
	return sqlerr.New(sqlerr.InvalidColumnRef, "in a push query, %s must go by the event-time column of a stream or table", what).
		WithHint("name that column at CREATE, as in WITH (time = 'ts'); time_bucket and materialized views take any time")
}

// tracer follows a time down to the event-time columns that it comes from.
type tracer struct {
	// admit, unless nil, is the model of the Admission to put on each table.
	admit  *logical.Admission
	tables []*catalogpb.Table
	// lost says that some of it comes from elsewhere. derived says that some is computed or grouped,
	// and so may trail the event clock by any amount without being late.
	lost, derived bool
}

// clocks adds the tables of the gates below a node, whose rows it must wait for too.
func (t *tracer) clocks(node logical.Node) []*catalogpb.Table {
	walk(&logical.Plan{Root: node}, func(place *logical.Node) {
		if gate, ok := (*place).(*logical.Gate); ok {
			for _, table := range gate.Tables {
				t.add(table)
			}
		}
	})
	return t.tables
}

func (t *tracer) add(table *catalogpb.Table) {
	if !slices.Contains(t.tables, table) {
		t.tables = append(t.tables, table)
	}
}

// trace returns the cutoff of each row, if it has placed Admissions.
func (t *tracer) trace(place *logical.Node, column *logical.Column) (cutoff *logical.Column) {
	switch node := (*place).(type) {
	case *logical.Scan:
		return t.scan(place, node, column)
	case *logical.Reference:
		// Other readers of the plan want the late rows too.
		t.withoutAdmission(&node.Plan.Root, node.Source[slices.Index(node.Output, column)])
		return nil
	case *logical.Union:
		return t.union(node, slices.Index(node.Output, column))
	case *logical.Compute:
		if at := slices.Index(node.Added, column); at >= 0 {
			return t.computed(&node.Input, node.Values[at])
		}
	case *logical.EventWindow:
		if slices.Contains(node.Added(), column) {
			column = node.Time
		}
	case *logical.Aggregate:
		if slices.Contains(node.Keys, column) {
			t.derived = true
			t.withoutAdmission(&node.Input, column)
		} else {
			t.lost = true
		}
		return nil
	}
	for _, input := range (*place).Inputs() {
		if slices.Contains((*input).Columns(), column) {
			return t.trace(input, column)
		}
	}
	t.lost = true
	return nil
}

func (t *tracer) withoutAdmission(place *logical.Node, column *logical.Column) {
	admit := t.admit
	t.admit = nil
	t.trace(place, column)
	t.admit = admit
}

func (t *tracer) scan(place *logical.Node, scan *logical.Scan, column *logical.Column) *logical.Column {
	if column.Def.Id != scan.Table.TimeColumn || statement.IsUnstored(scan.Table.Schema) {
		t.lost = true
		return nil
	}
	if t.add(scan.Table); t.admit == nil {
		return nil
	}
	admission := *t.admit
	admission.Input, admission.Table, admission.Time, admission.Seq = scan, scan.Table, column, scan.Seq()
	admission.Cutoff = &logical.Column{Name: "cutoff", Type: column.Type}
	*place = &admission
	return admission.Cutoff
}

// computed follows a time that is another one converted, rounded or moved.
func (t *tracer) computed(input *logical.Node, value *logical.Expr) *logical.Column {
	var read []*logical.Column
	value.EachColumn(func(column *logical.Column) { read = append(read, column) })
	if read = logical.Unique(read); len(read) != 1 {
		t.lost = true
	} else {
		t.derived = true
		t.withoutAdmission(input, read[0])
	}
	return nil
}

func (t *tracer) union(node *logical.Union, at int) *logical.Column {
	cutoffs := make([]*logical.Column, len(node.Branches))
	for i := range node.Branches {
		cutoffs[i] = t.trace(&node.Branches[i].Input, node.Branches[i].Source[at])
	}
	return unite(node, cutoffs)
}

// unite adds to a union the column that is made of one from each branch, unless some branch has none.
func unite(node *logical.Union, sources []*logical.Column) *logical.Column {
	if slices.Contains(sources, nil) {
		return nil
	}
	for i := range node.Branches {
		node.Branches[i].Source = append(slices.Clip(node.Branches[i].Source), sources[i])
	}
	node.Output = append(slices.Clip(node.Output), logical.Like(sources[:1])...)
	return node.Output[len(node.Output)-1]
}
