package optimize

import (
	"slices"

	"freshet/planner/logical"
)

// maxJoinInputs is the most inputs that are ordered together, which is as many as SQL may name.
const maxJoinInputs = 256

// inputSet has a bit for each input of a joinGraph.
type inputSet [maxJoinInputs / 64]uint64

func onlyInput(input int) (s inputSet) {
	s[input/64] = 1 << (input % 64)
	return s
}

func (s inputSet) with(t inputSet) inputSet {
	return inputSet{s[0] | t[0], s[1] | t[1], s[2] | t[2], s[3] | t[3]}
}

func (s inputSet) meets(t inputSet) bool  { return s[0]&t[0]|s[1]&t[1]|s[2]&t[2]|s[3]&t[3] != 0 }
func (s inputSet) within(t inputSet) bool { return s.with(t) == t }

// joinGraph is the inputs of adjacent inner joins, and the conditions between them.
type joinGraph struct {
	*estimator
	inputs  []logical.Node
	inputOf map[*logical.Column]int
	classes []*class
	edges   []edge
}

// class is values that must all be equal, each from one input. Any two of those inputs can be
// joined by hash, whether or not the query compares them directly.
type class struct {
	members []member
	inputs  inputSet
	// equal is one of the conditions that it stands for.
	equal *logical.Expr
}

type member struct {
	value    *logical.Expr
	input    inputSet
	distinct float64
}

// edge is any other condition. It is judged where its inputs first come together.
type edge struct {
	condition *logical.Expr
	inputs    inputSet
	// sides has the inputs of each operand, if the condition can be hashed.
	sides [2]inputSet
}

// gather adds the inputs below some inner joins, and returns their conditions.
func (g *joinGraph) gather(node logical.Node) (conditions []*logical.Expr) {
	g.inputs = []logical.Node{node}
	for i := 0; i < len(g.inputs); {
		if join, ok := g.inputs[i].(*logical.Join); ok && isReorderable(join) && len(g.inputs) < maxJoinInputs {
			g.inputs = slices.Replace(g.inputs, i, i+1, join.Left, join.Right)
			conditions = slices.Concat(join.Conditions, conditions)
		} else {
			i++
		}
	}
	return conditions
}

func isReorderable(node logical.Node) bool {
	join, ok := node.(*logical.Join)
	return ok && join.Kind == logical.InnerJoin && !slices.ContainsFunc(join.Conditions, (*logical.Expr).IsVolatile)
}

// connect sorts conditions into classes and edges.
func (g *joinGraph) connect(conditions []*logical.Expr) {
	g.inputOf = map[*logical.Column]int{}
	for i, input := range g.inputs {
		for _, column := range input.Columns() {
			g.inputOf[column] = i
		}
	}
	for _, condition := range conditions {
		inputs, _ := g.read(condition)
		e := edge{condition: condition, inputs: inputs}
		if isHashable(condition) {
			left, leftInput := g.read(condition.Args[0])
			right, rightInput := g.read(condition.Args[1])
			if condition.Calls("equal") && leftInput >= 0 && rightInput >= 0 && leftInput != rightInput {
				g.merge(g.classOf(condition, condition.Args[0], leftInput), g.classOf(condition, condition.Args[1], rightInput))
				continue
			}
			if left != (inputSet{}) && right != (inputSet{}) {
				e.sides = [2]inputSet{left, right}
			}
		}
		g.edges = append(g.edges, e)
	}
}

// read returns the inputs that an expression reads, and which it is if there is just one, or else -1.
func (g *joinGraph) read(e *logical.Expr) (inputs inputSet, only int) {
	e.EachColumn(func(column *logical.Column) {
		only = g.inputOf[column]
		inputs = inputs.with(onlyInput(only))
	})
	if inputs != onlyInput(only) {
		only = -1
	}
	return inputs, only
}

func (g *joinGraph) classOf(condition, value *logical.Expr, input int) *class {
	for _, c := range g.classes {
		if c.inputs.meets(onlyInput(input)) && slices.ContainsFunc(c.members, func(m member) bool { return m.value.Equal(value) }) {
			return c
		}
	}
	m := member{value, onlyInput(input), g.distinct(value, g.rows(g.inputs[input]))}
	g.classes = append(g.classes, &class{members: []member{m}, inputs: m.input, equal: condition})
	return g.classes[len(g.classes)-1]
}

func (g *joinGraph) merge(into, from *class) {
	if into != from {
		into.members, into.inputs = append(into.members, from.members...), into.inputs.with(from.inputs)
		g.classes = slices.DeleteFunc(g.classes, func(c *class) bool { return c == from })
	}
}

func (c *class) spans(a, b inputSet) bool { return c.inputs.meets(a) && c.inputs.meets(b) }

// narrowest returns the member among some inputs that has the fewest values. Once those inputs are
// joined, it bounds the values of the others.
func (c *class) narrowest(inputs inputSet) (best *member) {
	for i, m := range c.members {
		if m.input.meets(inputs) && (best == nil || m.distinct < best.distinct) {
			best = &c.members[i]
		}
	}
	return best
}

// isDue reports whether joining a with b is where an edge is judged. One that reads a single input
// is due when that is first joined, and one that reads none whenever the first input is.
func (e *edge) isDue(a, b *joinTree) bool {
	inputs := e.inputs
	if inputs == (inputSet{}) {
		inputs = onlyInput(0)
	}
	judgedIn := func(t *joinTree) bool { return t.left != nil && inputs.within(t.inputs) }
	return inputs.within(a.inputs.with(b.inputs)) && !judgedIn(a) && !judgedIn(b)
}

func (e *edge) hashes(a, b inputSet) bool {
	return e.sides[0] != inputSet{} && (e.sides[0].within(a) && e.sides[1].within(b) || e.sides[0].within(b) && e.sides[1].within(a))
}

// hashes reports whether there is an equality between two sets of inputs.
func (g *joinGraph) hashes(a, b inputSet) bool {
	for _, c := range g.classes {
		if c.spans(a, b) {
			return true
		}
	}
	for i := range g.edges {
		if g.edges[i].hashes(a, b) {
			return true
		}
	}
	return false
}

// joinedRows guesses the size of the join of two trees.
func (g *joinGraph) joinedRows(a, b *joinTree) float64 {
	var equalities []equality
	var spanning []*class
	for _, c := range g.classes {
		if c.spans(a.inputs, b.inputs) {
			spanning = append(spanning, c)
		}
	}
	// Where one input of a side has a member in every class, those make a key of several columns.
	sides := [2]inputSet{commonInputs(spanning, a.inputs), commonInputs(spanning, b.inputs)}
	for _, c := range spanning {
		equalities = append(equalities, equality{
			[2]*logical.Expr{c.narrowest(sides[0]).value, c.narrowest(sides[1]).value},
			[2]float64{c.narrowest(a.inputs).distinct, c.narrowest(b.inputs).distinct},
		})
	}
	var others []*logical.Expr
	for i := range g.edges {
		switch e := &g.edges[i]; {
		case e.hashes(a.inputs, b.inputs):
			left, right, smaller := e.condition.Args[0], e.condition.Args[1], min(a.rows, b.rows)
			if !e.sides[0].within(a.inputs) {
				left, right = right, left
			}
			equalities = append(equalities, equality{[2]*logical.Expr{left, right}, [2]float64{g.distinct(left, smaller), g.distinct(right, smaller)}})
		case e.isDue(a, b):
			others = append(others, e.condition)
		}
	}
	return bounded(a.rows * b.rows * g.matchShare(equalities) * assumedShare(others))
}

// commonInputs narrows inputs to those that have a member in every class, if there are any.
func commonInputs(classes []*class, inputs inputSet) inputSet {
	common := inputs
	for _, c := range classes {
		for i := range common {
			common[i] &= c.inputs[i]
		}
	}
	if common == (inputSet{}) {
		return inputs
	}
	return common
}

// conditions returns what the join of two trees must judge. The members of a class within a tree
// that is itself a join are known to be equal, if they come from more than one input.
func (g *joinGraph) conditions(left, right *joinTree) (conditions []*logical.Expr) {
	for _, c := range g.classes {
		if !c.spans(left.inputs, right.inputs) {
			continue
		}
		lefts, rights := c.unequated(left.inputs), c.unequated(right.inputs)
		for _, value := range rights {
			conditions = append(conditions, logical.Call(c.equal.Function, lefts[0], value))
		}
		for _, value := range lefts[1:] {
			conditions = append(conditions, logical.Call(c.equal.Function, value, rights[0]))
		}
	}
	for i := range g.edges {
		if g.edges[i].isDue(left, right) {
			conditions = append(conditions, g.edges[i].condition)
		}
	}
	return conditions
}

// unequated returns the members among some joined inputs, or just one if they are known to be equal.
func (c *class) unequated(inputs inputSet) (values []*logical.Expr) {
	var first inputSet
	for _, m := range c.members {
		switch {
		case !m.input.meets(inputs):
		case values != nil && m.input != first:
			return values[:1]
		default:
			values, first = append(values, m.value), m.input
		}
	}
	return values
}
