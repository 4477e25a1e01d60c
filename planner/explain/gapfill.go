package explain

import (
	"strings"

	"freshet/planner/logical"
)

func (p *printer) gapFill(node *logical.GapFill) string {
	text := "GapFill " + p.column(node.Bucket) + " every " + p.column(node.Width)
	if node.Zone != nil {
		text += " in " + p.column(node.Zone)
	}
	limits := list(node.Limits, func(limit logical.GapLimit) string {
		comparison := ">"
		if limit.Upper {
			comparison = "<"
		}
		if limit.Inclusive {
			comparison += "="
		}
		return comparison + " " + p.column(limit.Value)
	})
	neighbors := list(node.Neighbors, func(neighbor logical.Neighbor) string {
		return p.column(neighbor.Result) + " := " + strings.ToLower(neighbor.Kind.String()) + "(" + p.column(neighbor.Of) + ")"
	})
	return text + " for times " + limits + clause(" by ", list(node.Keys, p.column)) + clause(" with ", neighbors)
}
