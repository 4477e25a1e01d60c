package optimize

import (
	"slices"

	"freshet/exec/aggregate"
	"freshet/internal/types"
	"freshet/planner/logical"
)

// pickFirstElements computes (array_agg(value ORDER BY keys))[1] by keeping one row of each group.
// The array goes with the other unused columns, unless something else reads it.
func pickFirstElements(plan *logical.Plan, _ Env) {
	picked := map[*logical.Column]*logical.Column{}
	logical.Walk(&plan.Root, func(place *logical.Node) {
		var rewrite func(e *logical.Expr) *logical.Expr
		rewrite = func(e *logical.Expr) *logical.Expr {
			if !isFirstElement(e) {
				return e.MapArgs(rewrite)
			}
			array := e.Args[0].Column
			if picked[array] == nil {
				picked[array] = addFirstElement(*place, array)
			}
			for _, input := range (*place).Inputs() {
				if slices.Contains((*input).Columns(), picked[array]) {
					return logical.Ref(picked[array])
				}
			}
			return e
		}
		for _, e := range (*place).Exprs() {
			*e = rewrite(*e)
		}
	})
}

func isFirstElement(e *logical.Expr) bool {
	if !e.Calls("array_element") || e.Args[0].Op != logical.OpColumn || e.Args[1].Op != logical.OpConstant {
		return false
	}
	position, _ := logical.Cast(e.Args[1], types.Int64).Fold(nil).Int64()
	return position == 1
}

// addFirstElement returns a new measure's result, or nil if no array_agg under root makes the array.
func addFirstElement(root logical.Node, array *logical.Column) (element *logical.Column) {
	logical.Walk(&root, func(place *logical.Node) {
		node, ok := (*place).(*logical.Aggregate)
		if !ok {
			return
		}
		at := slices.IndexFunc(node.Measures, func(m logical.Measure) bool { return m.Result == array && m.Function.Name == "array_agg" })
		if at >= 0 {
			element = &logical.Column{Type: array.Type.Element()}
			node.Measures = append(node.Measures, firstElement(node.Measures[at], element, node.Input))
		}
	})
	return element
}

// firstElement prefers first and last, which are quicker and can use the stored order, but pass
// over rows whose key is NULL.
func firstElement(list logical.Measure, result *logical.Column, input logical.Node) logical.Measure {
	m := logical.Measure{Result: result, Args: list.Args, Order: list.Order, Filter: list.Filter}
	name := "first_in_order"
	if keys := list.Order; isEdgeOrder(keys, input) {
		if name = "first"; keys[0].Descending {
			name = "last"
		}
		m.Args, m.Order = slices.Clone(m.Args), nil
		for _, key := range keys {
			m.Args = append(m.Args, key.Column)
		}
	}
	argTypes := make([]types.Type, len(m.Args))
	for i, arg := range m.Args {
		argTypes[i] = arg.Type
	}
	var err error
	if m.Function, err = aggregate.Resolve(name, argTypes); err != nil {
		panic(err)
	}
	return m
}

// isEdgeOrder reports whether an order is by one stored value that is never NULL, and then at
// most by write order.
func isEdgeOrder(keys []logical.SortKey, input logical.Node) bool {
	switch node := input.(type) {
	case *logical.Filter, *logical.Compute, *logical.EventWindow, *logical.Admission:
		return isEdgeOrder(keys, *node.Inputs()[0])
	case *logical.Scan:
		if len(keys) == 2 && keys[1].Column == node.Seq() && keys[1].Descending == keys[0].Descending {
			keys = keys[:1]
		}
		return len(keys) == 1 && keys[0].Column.Scan == node && keys[0].Column.Def.NotNull
	}
	return false
}
