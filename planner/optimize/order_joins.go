package optimize

import (
	"cmp"
	"slices"

	"freshet/planner/logical"
)

// orderJoins gives each cluster of inner joins the tree that looks cheapest, with the smaller side
// of each join held in memory. A join that cannot hash is used only where there is no other way.
func orderJoins(plan *logical.Plan, env Env) { reorder(&plan.Root, newEstimator(env)) }

func reorder(place *logical.Node, e *estimator) {
	if !isReorderable(*place) {
		for _, input := range (*place).Inputs() {
			reorder(input, e)
		}
		return
	}
	g := &joinGraph{estimator: e}
	conditions := g.gather(*place)
	trees := make([]*joinTree, len(g.inputs))
	for i := range g.inputs {
		reorder(&g.inputs[i], e)
		trees[i] = &joinTree{input: g.inputs[i], inputs: onlyInput(i), rows: e.rows(g.inputs[i])}
	}
	if g.connect(conditions); g.hasLookups() {
		*place = g.build(g.fromEvents(trees))
		return
	}
	for len(trees) > maxSearchedTrees {
		trees = g.joinSmallest(trees)
	}
	*place = g.build(g.cheapest(trees))
}

// maxSearchedTrees bounds the trees among which every order is tried, in 3^n steps.
const maxSearchedTrees = 9

// joinTree is one way to join some inputs: either one input, or the join of two trees.
type joinTree struct {
	input       logical.Node
	left, right *joinTree
	inputs      inputSet
	rows, cost  float64
	// loops counts the joins that cannot hash.
	loops int
}

// The cost of a row that a join holds, and of one that streams past, where one that it gives costs 1.
const (
	heldCost     = 2
	streamedCost = 0.25
)

// pair returns the join of two trees, with its own rows not yet counted.
func (g *joinGraph) pair(a, b *joinTree) joinTree {
	if a.rows < b.rows {
		a, b = b, a
	}
	t := joinTree{left: a, right: b, inputs: a.inputs.with(b.inputs), loops: a.loops + b.loops}
	t.cost = a.cost + b.cost + streamedCost*a.rows + heldCost*b.rows
	if !g.hashes(a.inputs, b.inputs) {
		t.loops, t.cost = t.loops+1, t.cost+a.rows*b.rows
	}
	return t
}

func (g *joinGraph) counted(t joinTree) *joinTree {
	t.rows = g.joinedRows(t.left, t.right)
	t.cost += t.rows
	return &t
}

func (t *joinTree) isCheaperThan(other *joinTree) bool {
	return t.loops < other.loops || t.loops == other.loops && t.cost < other.cost
}

// cheapest finds the best tree for each subset of some trees, from those of its halves.
func (g *joinGraph) cheapest(trees []*joinTree) *joinTree {
	best := make([]*joinTree, 1<<len(trees))
	for i, tree := range trees {
		best[1<<i] = tree
	}
	for set := 1; set < len(best); set++ {
		if best[set] != nil {
			continue
		}
		var chosen joinTree
		// The second half never has the lowest member, so each division is tried once.
		others := set & (set - 1)
		for half := others; half > 0; half = (half - 1) & others {
			if t := g.pair(best[set^half], best[half]); chosen.left == nil || t.isCheaperThan(&chosen) {
				chosen = t
			}
		}
		best[set] = g.counted(chosen)
	}
	return best[len(best)-1]
}

// joinSmallest joins the smallest tree that can be hashed with another, to the one that gives
// the fewest rows. If none can, it joins the two smallest.
func (g *joinGraph) joinSmallest(trees []*joinTree) []*joinTree {
	slices.SortStableFunc(trees, func(a, b *joinTree) int { return cmp.Compare(a.rows, b.rows) })
	var joined *joinTree
	for i := 0; i < len(trees) && joined == nil; i++ {
		for _, other := range trees[i+1:] {
			if !g.hashes(trees[i].inputs, other.inputs) {
				continue
			}
			if t := g.counted(g.pair(other, trees[i])); joined == nil || t.rows < joined.rows {
				joined = t
			}
		}
	}
	if joined == nil {
		joined = g.counted(g.pair(trees[1], trees[0]))
	}
	return append(slices.DeleteFunc(trees, func(t *joinTree) bool { return t == joined.left || t == joined.right }), joined)
}

func (g *joinGraph) build(t *joinTree) logical.Node {
	if t.input != nil {
		return t.input
	}
	join := &logical.Join{Binary: logical.Binary{Left: g.build(t.left), Right: g.build(t.right)}, Conditions: g.conditions(t.left, t.right)}
	g.known[join] = t.rows
	return join
}
