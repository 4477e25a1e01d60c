package explain

import "freshet/planner/logical"

func (p *printer) measure(measure logical.Measure) string {
	args := list(measure.Args, p.column)
	if measure.Distinct {
		args = "DISTINCT " + args
	}
	text := p.column(measure.Result) + " := " + measure.Function.Name + "(" + args + clause(" ORDER BY ", list(measure.Order, p.sortKey)) + ")"
	if measure.Filter != nil {
		text += " where " + p.column(measure.Filter)
	}
	return text
}

func (p *printer) groupingSets(node *logical.GroupingSets) string {
	sets := list(node.Sets, func(set []int) string {
		return "(" + list(set, func(key int) string { return p.column(node.Keys[key]) }) + ")"
	})
	return "Aggregate" + clause(" ", list(node.Measures, p.measure)) + " by " + p.column(node.Set) + " of " + sets +
		clause(" as ", list(node.Grouped, p.column))
}
