package explain

import (
	"slices"
	"strconv"

	"freshet/planner/logical"
)

// part names a plan that is evaluated once.
func (p *printer) part(plan *logical.Plan) string {
	return "shared" + strconv.Itoa(slices.Index(p.parts, plan)+1)
}

func (p *printer) union(node *logical.Union) string {
	sources := list(node.Branches, func(branch logical.Branch) string { return "(" + list(branch.Source, p.column) + ")" })
	return "(" + list(node.Output, p.column) + ") := " + sources
}

func (p *printer) recursion(node *logical.Recursion) string {
	if node.Distinct {
		return "Recursion distinct " + p.union(&node.Union)
	}
	return "Recursion " + p.union(&node.Union)
}

func (p *printer) expand(node *logical.Expand) string {
	text := "Expand " + list(node.Calls, func(call logical.Expansion) string {
		name := "generate_series"
		if len(call.Args) == 1 {
			name = "unnest"
		}
		return p.column(call.Result) + " := " + name + "(" + list(call.Args, p.column) + ")"
	})
	if node.Ordinal != nil {
		text += " numbered by " + p.column(node.Ordinal)
	}
	return text
}
