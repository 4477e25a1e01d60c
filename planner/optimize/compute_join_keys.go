package optimize

import "freshet/planner/logical"

// computeJoinKeys turns each comparison between a join's sides into one between two columns,
// computed below the join, since only those can be hashed or searched.
func computeJoinKeys(plan *logical.Plan, _ Env) {
	logical.Walk(&plan.Root, func(place *logical.Node) {
		join, ok := (*place).(*logical.Join)
		if !ok {
			return
		}
		leftColumns, rightColumns := join.Left.Columns(), join.Right.Columns()
		var leftKeys, rightKeys logical.Compute
		// guarded says that an earlier condition may be what keeps an inequality from failing.
		guarded := false
		rewrite := func(condition *logical.Expr) *logical.Expr {
			left, right, swapped, ok := condition.Sides(leftColumns, rightColumns)
			if !ok || left.Type != right.Type || condition.Calls("not_equal") || !isHashable(condition) && guarded && condition.MayFail() {
				guarded = true
				return condition
			}
			left, right = logical.Ref(leftKeys.Column(left)), logical.Ref(rightKeys.Column(right))
			if swapped && !isHashable(condition) {
				left, right = right, left
			}
			return logical.Call(condition.Function, left, right)
		}
		for i, condition := range join.Conditions {
			join.Conditions[i] = rewrite(condition)
		}
		if join.Test != nil {
			tests := join.Test.Conjuncts(nil)
			for i, test := range tests {
				tests[i] = rewrite(test)
			}
			join.Test = logical.And(tests...)
		}
		join.Left, join.Right = leftKeys.Over(join.Left), rightKeys.Over(join.Right)
	})
}
