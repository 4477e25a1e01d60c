package consume

import (
	"slices"

	"freshet/planner/logical"
	"freshet/proto/planpb"
)

// eventWindow computes the panes anew, so that they are right whatever the plan has.
func (r *reader) eventWindow(detail *planpb.EventWindow, in relation) relation {
	time := picked(r, in.fields, detail.Time)[0]
	if err := detail.Windowing.Check(); err != nil {
		r.malformed("%v", err)
	} else if r.err == nil && (!time.Type.IsTimestamp() || detail.Windowing.Kind == planpb.Windowing_TUMBLE || detail.Cutoff != nil) {
		r.malformed("an event-time window is not a HOP or a SESSION over a timestamp, without a cutoff")
	}
	if r.err != nil {
		return failed()
	}
	var compute logical.Compute
	node := &logical.EventWindow{
		Windowing: detail.Windowing, Time: time, Pane: compute.Column(logical.PaneOf(logical.Ref(time), detail.Windowing)),
		Begin: &logical.Column{Type: time.Type}, End: &logical.Column{Type: time.Type},
	}
	node.Input = compute.Over(in.node)
	return relation{node, slices.Concat(in.fields, node.Added())}
}
