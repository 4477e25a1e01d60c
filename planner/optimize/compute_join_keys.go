package optimize

import "freshet/planner/logical"

// computeJoinKeys turns each equality between a join's sides into one between two columns,
// computed below the join, since only those can be hashed.
func computeJoinKeys(plan *logical.Plan, _ Env) {
	logical.Walk(&plan.Root, func(place *logical.Node) {
		join, ok := (*place).(*logical.Join)
		if !ok {
			return
		}
		leftColumns, rightColumns := join.Left.Columns(), join.Right.Columns()
		var leftKeys, rightKeys logical.Compute
		for i, condition := range join.Conditions {
			if left, right, _, ok := condition.Sides(leftColumns, rightColumns); ok && condition.Calls("equal") && left.Type == right.Type {
				join.Conditions[i] = logical.Call(condition.Function, logical.Ref(leftKeys.Column(left)), logical.Ref(rightKeys.Column(right)))
			}
		}
		join.Left, join.Right = leftKeys.Over(join.Left), rightKeys.Over(join.Right)
	})
}
