package optimize

import (
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/logical"
)

// maxHashedBranches bounds the copies that hashDisjunctions makes of each row.
const maxHashedBranches = 8

// hashDisjunctions gives keys to an inner join ON a.x = b.x OR a.y = b.y, which would otherwise try
// every pair. Each side is repeated once for each branch. A copy's keys are its branch's number and
// operand, and a pair counts only in the first branch that it meets.
func hashDisjunctions(plan *logical.Plan, env Env) {
	// A join that runs on changes fetches stored rows by its conditions.
	if env.continuous {
		return
	}
	e := newEstimator(env)
	logical.Walk(&plan.Root, func(place *logical.Node) {
		join, ok := (*place).(*logical.Join)
		// A second condition could be a key already, or guard an operand.
		if !ok || join.Kind != logical.InnerJoin || len(join.Conditions) != 1 || !join.Conditions[0].Calls("or") {
			return
		}
		or := join.Conditions[0]
		all := branches{}.add(or)
		if or.IsVolatile() || len(all) > maxHashedBranches || or.Size > maxFactoredSize {
			return
		}
		left, right := all.keys(join.Left.Columns(), join.Right.Columns())
		// Against a few rows, trying each is quicker than hashing a copy for each branch.
		if left != nil && min(e.rows(join.Left), e.rows(join.Right)) > float64(4*len(all)) {
			hashBranches(join, all, left, right)
		}
	})
}

// keys returns the operands of one equality in each branch, or nil if some branch has none.
func (b branches) keys(leftColumns, rightColumns []*logical.Column) (left, right []*logical.Expr) {
	for i, branch := range b {
		for at, condition := range branch {
			l, r, _, ok := condition.Sides(leftColumns, rightColumns)
			// An operand is computed for every row, so it must not be one that its branch guards.
			if ok && condition.Calls("equal") && l.Type == r.Type && filler(l.Type) != nil && (at == 0 || !condition.MayFail()) {
				left, right = append(left, l), append(right, r)
				break
			}
		}
		if len(left) == i {
			return nil, nil
		}
	}
	return left, right
}

// filler returns some value of a type that is not NULL, or nil if none is at hand.
func filler(t types.Type) *logical.Expr {
	value := vector.New(t)
	switch {
	case t.Width() > 0:
		clear(vector.Extend[uint8](value, 1))
	case t.Kind == types.KindText && !t.IsArray():
		value.AppendBytes(nil)
	default:
		return nil
	}
	return logical.Constant(value)
}

func hashBranches(join *logical.Join, all branches, left, right []*logical.Expr) {
	leftBranch, rightBranch := repeat(&join.Left, len(all)), repeat(&join.Right, len(all))
	join.Conditions = []*logical.Expr{logical.Builtin("equal", leftBranch, rightBranch)}
	var firstMet []*logical.Expr
	for i, branch := range all {
		number := logical.Int64(int64(i))
		key := func(branch, operand *logical.Expr) *logical.Expr {
			return logical.Case(logical.Builtin("equal", branch, number), operand, filler(operand.Type))
		}
		join.Conditions = append(join.Conditions, logical.Builtin("equal", key(leftBranch, left[i]), key(rightBranch, right[i])))
		firstMet = append(firstMet, logical.And(branch...), number)
	}
	join.Conditions = append(join.Conditions, logical.Builtin("equal", logical.Case(append(firstMet, logical.Null(types.Int64))...), leftBranch))
}

// repeat makes a node give each row so many times, and returns the number of a copy.
func repeat(place *logical.Node, times int) *logical.Expr {
	numbers := &logical.Values{Output: []*logical.Column{{Name: "branch", Type: types.Int64}}, Rows: times}
	for i := range times {
		numbers.Cells = append(numbers.Cells, logical.Int64(int64(i)))
	}
	*place = &logical.Join{Binary: logical.Binary{Left: *place, Right: numbers}}
	return logical.Ref(numbers.Output[0])
}
