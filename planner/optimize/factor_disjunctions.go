package optimize

import (
	"slices"

	"freshet/planner/logical"
)

// maxFactoredSize bounds the conditions whose parts are each compared with the others.
const maxFactoredSize = 2000

// factorDisjunctions finds what every branch of an OR demands, so that it can be hashed or pushed
// down. From (k AND a1 AND b1) OR (k AND a2 AND b2), where the a's read one table and the b's
// another, it takes out k, and adds a1 OR a2, and b1 OR b2.
func factorDisjunctions(plan *logical.Plan, _ Env) {
	logical.Walk(&plan.Root, func(place *logical.Node) {
		switch node := (*place).(type) {
		case *logical.Filter:
			node.Conditions = factorEach(node.Conditions)
		case *logical.Join:
			node.Conditions = factorEach(node.Conditions)
		}
	})
}

func factorEach(conditions []*logical.Expr) (factored []*logical.Expr) {
	for _, condition := range conjuncts(conditions) {
		if condition.Calls("or") && condition.Size <= maxFactoredSize && !condition.IsVolatile() {
			factored = append(factored, factor(condition)...)
		} else {
			factored = append(factored, condition)
		}
	}
	return factored
}

// branches is an OR of ANDs.
type branches [][]*logical.Expr

func (b branches) add(e *logical.Expr) branches {
	if !e.Calls("or") {
		return append(b, e.Conjuncts(nil))
	}
	for _, arg := range e.Args {
		b = b.add(arg)
	}
	return b
}

// where returns the OR of the conjuncts that are kept, or nil if some branch keeps none.
func (b branches) where(keep func(*logical.Expr) bool) *logical.Expr {
	terms := make([]*logical.Expr, len(b))
	for i, branch := range b {
		kept := slices.DeleteFunc(slices.Clone(branch), func(e *logical.Expr) bool { return !keep(e) })
		if len(kept) == 0 {
			return nil
		}
		terms[i] = logical.And(kept...)
	}
	return logical.Builtin("or", terms...)
}

// factor moves nothing that may fail, since its branch may be what guards it.
func factor(or *logical.Expr) (conditions []*logical.Expr) {
	all := branches{}.add(or)
	for _, candidate := range all[0] {
		lacks := func(branch []*logical.Expr) bool { return !slices.ContainsFunc(branch, candidate.Equal) }
		if !candidate.MayFail() && !slices.ContainsFunc(all, lacks) {
			conditions = append(conditions, candidate)
		}
	}
	common := conditions
	isOwn := func(e *logical.Expr) bool { return !slices.ContainsFunc(common, e.Equal) }
	if len(common) > 0 {
		if or = all.where(isOwn); or == nil {
			return common
		}
	}
	var scans []*logical.Scan
	or.EachColumn(func(column *logical.Column) {
		if !slices.Contains(scans, column.Scan) {
			scans = append(scans, column.Scan)
		}
	})
	for _, scan := range scans {
		if scan == nil || len(scans) == 1 {
			continue
		}
		if implied := all.where(func(e *logical.Expr) bool { return isOwn(e) && e.Within(scan.All) && !e.MayFail() }); implied != nil {
			conditions = append(conditions, implied)
		}
	}
	return append(conditions, or)
}
