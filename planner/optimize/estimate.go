package optimize

import (
	"cmp"
	"math"
	"slices"

	"freshet/planner/logical"
	"freshet/planner/substrait"
)

// The shares of rows that are assumed where no sample tells.
const (
	equalityShare  = 0.1
	conditionShare = 0.4
	distinctShare  = 0.1
	// leastAntiShare keeps an anti join from being taken to drop every row.
	leastAntiShare = 0.1
)

// estimator guesses the sizes of nodes. It remembers them, so it must not outlive a change in the
// rows that a node gives.
//
// It takes conditions to be independent, and the side of an equality that has fewer distinct
// values to have none that the other lacks, as with a foreign key.
type estimator struct {
	Env
	known map[logical.Node]float64
	// sources leads from the columns of the References that have been estimated to those of their plans.
	sources map[*logical.Column]*logical.Column
}

func newEstimator(env Env) *estimator {
	return &estimator{env, map[logical.Node]float64{}, map[*logical.Column]*logical.Column{}}
}

// rows is at least 1, so that a product never loses its other factors.
func (e *estimator) rows(node logical.Node) float64 {
	rows, ok := e.known[node]
	if !ok {
		rows = bounded(e.count(node))
		e.known[node] = rows
	}
	return rows
}

// assumedGrowth is the rows that a table function or a recursion is taken to make of each one.
const assumedGrowth = 100

// bounded also keeps the product of any two estimates finite.
func bounded(rows float64) float64 { return min(max(rows, 1), 1e100) }

func (e *estimator) count(node logical.Node) (rows float64) {
	switch node := node.(type) {
	case *logical.Scan:
		return float64(e.EstimateRows(node.Table)) * e.scanShare(node)
	case *logical.Values:
		return float64(node.Rows)
	case *logical.Reference:
		rows = e.rows(node.Plan.Root)
		for i, column := range node.Output {
			e.sources[column] = e.stored(logical.Ref(node.Source[i]))
		}
		return rows
	case *logical.Filter:
		return e.rows(node.Input) * assumedShare(node.Conditions)
	case *logical.Aggregate:
		return e.groups(node)
	case *logical.Limit:
		if node.Count == nil {
			break
		}
		if count, ok := node.Count.Int64(); ok {
			return min(e.rows(node.Input), float64(count))
		}
	case *logical.Join:
		return e.joinRows(node)
	case *logical.AsofJoin:
		return e.rows(node.Left)
	case *logical.Expand:
		return e.rows(node.Input) * assumedGrowth
	case *logical.Recursion:
		return e.rows(node.Branches[0].Input) * assumedGrowth
	}
	for _, input := range node.Inputs() {
		rows += e.rows(*input)
	}
	return rows
}

// scanShare tries on the table's sample those conditions that are the same in every execution.
func (e *estimator) scanShare(scan *logical.Scan) float64 {
	var tried, assumed []*logical.Expr
	for _, condition := range scan.Conditions {
		if e.Sample != nil && isSelfContained(condition) {
			tried = append(tried, condition)
		} else {
			assumed = append(assumed, condition)
		}
	}
	share := 1.0
	if len(tried) > 0 {
		var writer substrait.Writer
		condition := writer.Expr(logical.And(tried...), scan.All)
		var ok bool
		if share, ok = e.Sample(scan.Table).Share(condition, writer.Functions(), e.Zone); !ok {
			share, assumed = 1, scan.Conditions
		}
	}
	for _, condition := range assumed {
		if column := restricted(condition); column != nil && isEquality(condition) {
			share *= min(1, float64(len(condition.Args)-1)/e.distinct(logical.Ref(column), math.Inf(1)))
		} else {
			share *= assumedShare([]*logical.Expr{condition})
		}
	}
	return share
}

// isSelfContained reports whether a stored row is all that an expression depends on, the clock aside.
func isSelfContained(e *logical.Expr) bool {
	return !e.IsVolatile() && e.Find(func(part *logical.Expr) bool {
		return len(part.Args) == 0 && !slices.Contains([]logical.Op{logical.OpColumn, logical.OpConstant, logical.OpCall}, part.Op)
	}) == nil
}

func assumedShare(conditions []*logical.Expr) float64 {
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

// stored returns the stored column that an expression is, widened or not, or else one with no Scan.
func (e *estimator) stored(value *logical.Expr) *logical.Column {
	column := value.Unwidened().Column
	if column == nil {
		return new(logical.Column)
	}
	return cmp.Or(e.sources[column], column)
}

// distinct guesses how many values a stored column has in its whole table. Of any other
// expression nothing is known, and it returns otherwise.
func (e *estimator) distinct(value *logical.Expr, otherwise float64) float64 {
	column := e.stored(value)
	scan := column.Scan
	if scan == nil {
		return otherwise
	}
	rows := float64(e.EstimateRows(scan.Table))
	switch {
	case column == scan.Seq() || slices.Equal(scan.Key(), []*logical.Column{column}):
		return bounded(rows)
	case e.Sample == nil:
		return bounded(rows * distinctShare)
	}
	return bounded(e.Sample(scan.Table).Distinct(column.Def.Id))
}

func (e *estimator) groups(node *logical.Aggregate) float64 {
	rows, possible := e.rows(node.Input), 1.0
	for _, key := range node.Keys {
		possible = bounded(possible * e.distinct(logical.Ref(key), rows*distinctShare))
	}
	return -possible * math.Expm1(-rows/possible)
}

// equality is a condition that a join can hash, with each side's number of values.
type equality struct {
	sides    [2]*logical.Expr
	distinct [2]float64
}

// hashedSides takes apart an equality between the inputs of a join.
func hashedSides(condition *logical.Expr, leftColumns, rightColumns []*logical.Column) (left, right *logical.Expr, ok bool) {
	left, right, _, ok = condition.Sides(leftColumns, rightColumns)
	return left, right, ok && isHashable(condition)
}

func isHashable(condition *logical.Expr) bool {
	return condition.Calls("equal", "is_not_distinct_from") && condition.Args[0].Type == condition.Args[1].Type
}

// matchShare is the share of all pairs of rows that meet some equalities. Several between the same
// two tables are taken for one key, which has no more values than the smaller table has rows.
func (e *estimator) matchShare(equalities []equality) float64 {
	type tablePair [2]*logical.Scan
	var pairs []tablePair
	var values []float64
	for _, eq := range equalities {
		pair, count := tablePair{e.stored(eq.sides[0]).Scan, e.stored(eq.sides[1]).Scan}, max(eq.distinct[0], eq.distinct[1])
		if at := slices.Index(pairs, pair); at >= 0 && pair[0] != nil && pair[1] != nil {
			smaller := float64(min(e.EstimateRows(pair[0].Table), e.EstimateRows(pair[1].Table)))
			values[at] = max(values[at], count, min(values[at]*count, smaller))
		} else {
			pairs, values = append(pairs, pair), append(values, count)
		}
	}
	share := 1.0
	for _, count := range values {
		share /= count
	}
	return share
}

func (e *estimator) joinRows(join *logical.Join) float64 {
	left, right := e.rows(join.Left), e.rows(join.Right)
	leftColumns, rightColumns := join.Left.Columns(), join.Right.Columns()
	var equalities []equality
	var others []*logical.Expr
	for _, condition := range join.Conditions {
		if l, r, ok := hashedSides(condition, leftColumns, rightColumns); ok {
			equalities = append(equalities, equality{[2]*logical.Expr{l, r}, [2]float64{e.distinct(l, left), e.distinct(r, right)}})
		} else {
			others = append(others, condition)
		}
	}
	pairs := left * right * e.matchShare(equalities) * assumedShare(others)
	// Matches are taken to fall on rows at random.
	unmatched := func(rows float64) float64 { return rows * math.Exp(-pairs/rows) }
	switch join.Kind {
	case logical.InnerJoin:
		return pairs
	case logical.LeftJoin:
		return max(pairs, left)
	case logical.RightJoin:
		return max(pairs, right)
	case logical.FullJoin:
		return max(pairs, left, right)
	case logical.SemiJoin:
		return left - unmatched(left)
	case logical.RightSemiJoin:
		return right - unmatched(right)
	case logical.AntiJoin:
		return max(unmatched(left), left*leastAntiShare)
	case logical.RightAntiJoin:
		return max(unmatched(right), right*leastAntiShare)
	}
	return left
}
