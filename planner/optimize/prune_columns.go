package optimize

import (
	"slices"

	"freshet/planner/logical"
)

// pruneColumns stops reading and computing the columns that nothing uses.
func pruneColumns(plan *logical.Plan, _ Env) {
	used := usedColumns{}
	for _, column := range plan.Output {
		used.add(column)
	}
	used.prune(&plan.Root)
}

// usedColumns holds what the nodes above use. One node makes a column, so one set serves the whole tree.
type usedColumns map[*logical.Column]bool

func (used usedColumns) add(column *logical.Column) { used[column] = true }

func (used usedColumns) prune(place *logical.Node) {
	if !used.trim(*place) {
		*place = *(*place).Inputs()[0]
		used.prune(place)
		return
	}
	inputs := (*place).Inputs()
	if len(inputs) == 0 {
		return
	}
	for _, column := range (*place).Reads() {
		used.add(column)
	}
	for _, e := range (*place).Exprs() {
		(*e).EachColumn(used.add)
	}
	for _, input := range inputs {
		used.prune(input)
	}
}

// trim drops the unused columns that a node makes, and reports whether the node still has a job.
func (used usedColumns) trim(node logical.Node) bool {
	switch node := node.(type) {
	case *logical.Scan:
		node.Output = slices.DeleteFunc(slices.Clone(node.Output), func(column *logical.Column) bool { return !used[column] })
	case *logical.Reference:
		node.Source, node.Output = used.ofUsed(node.Source, node.Output), used.ofUsed(node.Output, node.Output)
	case *logical.Expand:
		if !used[node.Ordinal] {
			node.Ordinal = nil
		}
	case *logical.Union:
		for i, branch := range node.Branches {
			node.Branches[i].Source = used.ofUsed(branch.Source, node.Output)
		}
		node.Output = used.ofUsed(node.Output, node.Output)
	case *logical.Compute:
		added, values := node.Added, node.Values
		node.Added, node.Values = nil, nil
		for i, column := range added {
			if used[column] {
				node.Added, node.Values = append(node.Added, column), append(node.Values, values[i])
			}
		}
		return len(node.Added) > 0
	case *logical.Aggregate:
		if len(node.Keys) == 0 && !slices.ContainsFunc(node.Columns(), func(column *logical.Column) bool { return used[column] }) {
			// Substrait has no aggregate without keys or measures.
			used.add(node.Measures[0].Result)
		}
		node.Measures = slices.DeleteFunc(node.Measures, func(measure logical.Measure) bool { return !used[measure.Result] })
	case *logical.GroupingSets:
		if len(node.Keys) > 0 {
			node.Measures = slices.DeleteFunc(node.Measures, func(measure logical.Measure) bool { return !used[measure.Result] })
		}
	case *logical.Window:
		node.Calls = slices.DeleteFunc(node.Calls, func(call logical.WindowCall) bool { return !used[call.Result] })
		return len(node.Calls) > 0
	}
	return true
}
