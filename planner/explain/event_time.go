package explain

import (
	"time"

	"freshet/planner/logical"
	"freshet/proto/catalogpb"
	"freshet/proto/planpb"
)

func (p *printer) eventWindow(node *logical.EventWindow) string {
	size := (time.Duration(node.Windowing.SizeMicros) * time.Microsecond).String()
	switch node.Windowing.Kind {
	case planpb.Windowing_TUMBLE:
		return "Tumble " + p.column(node.Time) + " every " + size
	case planpb.Windowing_HOP:
		return "Hop " + p.column(node.Time) + " for " + size + " every " + (time.Duration(node.Windowing.SlideMicros) * time.Microsecond).String()
	}
	return "Session " + p.column(node.Time) + " with gaps of " + size
}

func (p *printer) gate(node *logical.Gate) string {
	text := "Hold until the event clock of " + list(node.Tables, (*catalogpb.Table).GetName) + " reaches " + p.column(node.Time) + " + " + node.Delay.String()
	if node.Idle != nil {
		text += ", or the server's after " + node.Idle.String() + " idle"
	}
	return text
}
