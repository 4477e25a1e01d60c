package optimize

import "freshet/planner/logical"

// pushIntoUnion gives each branch the conditions, restated for its own columns.
func pushIntoUnion(union *logical.Union, conditions []*logical.Expr) logical.Node {
	for i, branch := range union.Branches {
		restated := make([]*logical.Expr, len(conditions))
		for j, condition := range conditions {
			for k, column := range union.Output {
				condition = condition.Substitute(column, logical.Ref(branch.Source[k]))
			}
			restated[j] = condition
		}
		union.Branches[i].Input = push(branch.Input, restated)
	}
	return union
}
