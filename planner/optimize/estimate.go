package optimize

import "freshet/planner/logical"

// The share of rows that is taken to pass, as there are no statistics on values.
const (
	equalityShare  = 0.1
	conditionShare = 0.5
	groupingShare  = 0.1
)

// estimate guesses how many rows a node gives.
func estimate(node logical.Node, env Env) float64 {
	switch node := node.(type) {
	case *logical.Scan:
		return float64(env.EstimateRows(node.Table)) * share(node.Conditions)
	case *logical.Values:
		return float64(node.Rows)
	case *logical.Filter:
		return estimate(node.Input, env) * share(node.Conditions)
	case *logical.Aggregate:
		if len(node.Keys) == 0 {
			return 1
		}
		return estimate(node.Input, env) * groupingShare
	case *logical.Limit:
		if node.Count == nil {
			break
		}
		if count, ok := node.Count.Int64(); ok {
			return min(estimate(node.Input, env), float64(count))
		}
	case *logical.Join:
		return max(estimate(node.Left, env), estimate(node.Right, env))
	}
	return estimate(*node.Inputs()[0], env)
}

func share(conditions []*logical.Expr) float64 {
	passing := 1.0
	for _, condition := range conditions {
		if isEquality(condition) {
			passing *= equalityShare
		} else {
			passing *= conditionShare
		}
	}
	return passing
}

func isEquality(condition *logical.Expr) bool {
	return condition.Calls("equal") || condition.Op == logical.OpIn
}
