package exec

import (
	"slices"
	"time"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"
	"google.golang.org/protobuf/proto"

	"freshet/exec/eventwindow"
	"freshet/exec/expr"
	"freshet/exec/group"
	"freshet/exec/op"
	"freshet/exec/push"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/planpb"
)

// A batch query may be given the plan of a push query. It then holds no row and drops none.

// unwrap returns the input of a relation if it is our extension of detail's kind, and fills detail.
func unwrap(rel *pb.Rel, detail proto.Message) (input *pb.Rel, ok bool) {
	single := rel.GetExtensionSingle()
	if !single.GetDetail().MessageIs(detail) || single.GetDetail().UnmarshalTo(detail) != nil {
		return rel, false
	}
	return single.GetInput(), true
}

func isWindowed(rel *pb.AggregateRel) bool {
	return rel.GetInput().GetExtensionSingle().GetDetail().MessageIs((*planpb.EventWindow)(nil))
}

var errLooseWindow = sqlerr.Unsupported("an event-time window that is not right under a plain aggregate by both its bounds")

// checkTimes fails unless some columns are timestamps of one type.
func checkTimes(input op.Operator, columns ...uint32) error {
	all := input.Types()
	for _, column := range columns {
		if err := checkColumn(int(column), len(all)); err != nil {
			return err
		}
		if !all[column].IsTimestamp() || all[column] != all[columns[0]] {
			return plan.Malformed("an event time has the type %s", all[column])
		}
	}
	return nil
}

// eventWindows builds an aggregate over HOP or SESSION windows. gate may be nil.
func (b *builder) eventWindows(rel *pb.AggregateRel, gate *planpb.Gate) (relation, error) {
	window := new(planpb.EventWindow)
	inputRel, _ := unwrap(rel.GetInput(), window)
	if err := window.Windowing.Check(); err != nil {
		return relation{}, plan.Malformed("%v", err)
	}
	input, err := b.rel(inputRel, allRows)
	if err != nil {
		return relation{}, err
	}
	spec, chosen, err := b.windowSpec(rel, window, input)
	if err != nil {
		return relation{}, err
	}
	if spec.Sessions && spec.Cutoff != eventwindow.None {
		// Of two late rows in a pane, only one may touch a session that is closed.
		spec.Apart = []int{len(input.Types())}
		input.Operator = push.WithLateTimes(input.Operator, spec.Time, spec.Cutoff)
	}
	keys, measures, layout, err := spec.Panes(input.Types())
	if err != nil {
		return relation{}, err
	}
	if b.flow != nil {
		return b.choose(b.measured(b.flow.EventWindows(b.flow.Group(input.Operator, keys, measures), layout, gate), ""), nil, chosen)
	}
	panes := b.measured(group.New(input.Operator, keys, measures), "Aggregate panes", input)
	return b.choose(b.measured(eventwindow.New(panes.Operator, layout), "Merge windows", panes), nil, chosen)
}

// windowSpec also returns the place of each of the aggregate's columns among those of the windows.
func (b *builder) windowSpec(rel *pb.AggregateRel, window *planpb.EventWindow, input op.Operator) (spec eventwindow.Spec, chosen []int32, err error) {
	spec = eventwindow.Spec{Time: int(window.Time), Pane: int(window.Pane), Cutoff: eventwindow.None}
	times := []uint32{window.Time, window.Pane}
	if window.Cutoff != nil {
		spec.Cutoff, times = int(*window.Cutoff), append(times, *window.Cutoff)
	}
	if err := checkTimes(input, times...); err != nil {
		return spec, nil, err
	}
	timeType, begin := input.Types()[spec.Time], len(input.Types())
	spec.Grid = eventwindow.NewGrid(window.Windowing, timeType)
	keys, sets, err := groupingKeys(rel, op.NewValues(vector.NewBatch(append(slices.Clip(input.Types()), timeType, timeType))))
	if err != nil {
		return spec, nil, err
	}
	if len(sets) != 1 || !slices.Contains(keys, begin) || !slices.Contains(keys, begin+1) {
		return spec, nil, errLooseWindow
	}
	spec.Keys = slices.DeleteFunc(slices.Clone(keys), func(key int) bool { return key >= begin })
	for _, key := range keys {
		chosen = append(chosen, int32(slices.Index(append(slices.Clip(spec.Keys), begin, begin+1), key)))
	}
	spec.Measures = make([]group.Measure, len(rel.GetMeasures()))
	for i, measure := range rel.GetMeasures() {
		if spec.Measures[i], err = b.measure(measure, input); err != nil {
			return spec, nil, err
		}
		chosen = append(chosen, int32(len(spec.Keys)+2+i))
	}
	return spec, chosen, nil
}

func (b *builder) gate(rel *pb.Rel, spec *planpb.Gate) (relation, error) {
	if windowed := rel.GetAggregate(); isWindowed(windowed) {
		return b.eventWindows(windowed, spec)
	}
	input, err := b.rel(rel, allRows)
	if err == nil {
		err = checkTimes(input, spec.Time)
	}
	if err != nil || b.flow == nil {
		return input, err
	}
	return b.measured(b.flow.Gate(input.Operator, spec), ""), nil
}

func (b *builder) admission(rel *pb.Rel, spec *planpb.Admission) (relation, error) {
	input, err := b.rel(rel, allRows)
	if err == nil {
		err = checkTimes(input, spec.Time)
	}
	if err != nil {
		return relation{}, err
	}
	if b.flow != nil {
		return b.measured(b.flow.Admit(input.Operator, spec), ""), nil
	}
	noCutoff, err := expr.Compile(plan.Literal(vector.Null(input.Types()[spec.Time]), 0), nil, &b.exprs)
	if err != nil {
		return relation{}, err
	}
	return b.emit(input, []*expr.Expr{noCutoff}, nil)
}

// clocked builds a filter or a projection that compares rows with the clock.
func (b *builder) clocked(rel *pb.Rel) (relation, error) {
	if b.flow == nil {
		return b.rel(rel, allRows)
	}
	inputRel, test := rel.GetFilter().GetInput(), rel.GetFilter().GetCondition()
	if project := rel.GetProject(); len(project.GetExpressions()) == 1 {
		inputRel, test = project.Input, project.Expressions[0]
	}
	input, err := b.rel(inputRel, allRows)
	if err != nil {
		return relation{}, err
	}
	env := b.exprs
	env.Subquery = nil
	compile := func(now time.Time) (*expr.Expr, error) {
		env.Now = now
		compiled, err := expr.Compile(test, input.Types(), &env)
		if err == nil && compiled.Type() != types.Bool {
			err = plan.Malformed("a comparison with the clock has the type %s", compiled.Type())
		}
		return compiled, err
	}
	return b.measured(b.flow.Clocked(input.Operator, compile, rel.GetFilter() != nil), ""), nil
}
