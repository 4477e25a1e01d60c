package aggregate

import (
	"math"
	"slices"

	"freshet/internal/plan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// statistic is a figure of one or more pairs, and whether they define it.
type statistic func(comoments) (value float64, defined bool)

func resolvePair(of statistic) resolver {
	return func(args []types.Type) *Function {
		if len(args) != 2 || !settle(args[0], types.Float64).IsNumber() || !settle(args[1], types.Float64).IsNumber() {
			return nil
		}
		one := []types.Type{types.Int64, types.Float64, types.Float64, types.Float64}
		return &Function{
			URN: plan.URNFreshet, Args: []types.Type{types.Float64, types.Float64}, Result: types.Float64,
			Fields: slices.Concat(one, one, []types.Type{types.Float64}), family: unsummarized,
			newKernel: func(*Function) kernel { return &regression{of: of} },
		}
	}
}

func resolvePairCount(args []types.Type) *Function {
	pair := resolvePair(nil)(args)
	if pair == nil {
		return nil
	}
	f := resolveCount(nil)
	f.URN, f.Args = pair.URN, pair.Args
	return f
}

type comoments struct {
	y, x moments
	// products is the sum of the products of each pair's distances from the two means.
	products float64
}

func (c *comoments) add(y, x float64) {
	apart := c.y.add(y)
	c.x.add(x)
	c.products += apart * ((x - c.x.pivot) - c.x.offset)
}

func (c *comoments) merge(other comoments) {
	if c.x.n > 0 && other.x.n > 0 {
		weight := float64(c.x.n) * (float64(other.x.n) / float64(c.x.n+other.x.n))
		c.products += c.y.distanceTo(other.y) * weight * c.x.distanceTo(other.x)
	}
	c.products += other.products
	c.y.merge(other.y)
	c.x.merge(other.x)
}

func (c comoments) meanX() (float64, bool)      { return c.x.mean(), true }
func (c comoments) meanY() (float64, bool)      { return c.y.mean(), true }
func (c comoments) squaresX() (float64, bool)   { return c.x.squares, true }
func (c comoments) squaresY() (float64, bool)   { return c.y.squares, true }
func (c comoments) productsXY() (float64, bool) { return c.products, true }
func (c comoments) covariance() (float64, bool) { return c.products / float64(c.x.n), true }
func (c comoments) slope() (float64, bool)      { return c.products / c.x.squares, c.x.squares != 0 }

func (c comoments) sampleCovariance() (float64, bool) {
	return c.products / float64(c.x.n-1), c.x.n > 1
}

func (c comoments) intercept() (float64, bool) {
	slope, defined := c.slope()
	return c.y.mean() - slope*c.x.mean(), defined
}

func (c comoments) correlation() (float64, bool) {
	spread := math.Sqrt(c.x.squares * c.y.squares)
	if spread == 0 || math.IsInf(spread, 0) {
		spread = math.Sqrt(c.x.squares) * math.Sqrt(c.y.squares)
	}
	return max(-1, min(c.products/spread, 1)), c.x.squares != 0 && c.y.squares != 0
}

// determination is 1 for a level line, which fits perfectly.
func (c comoments) determination() (float64, bool) {
	if c.y.squares == 0 {
		return 1, c.x.squares != 0
	}
	return min(c.products/c.x.squares*(c.products/c.y.squares), 1), c.x.squares != 0
}

type regression struct {
	array[comoments]
	of statistic
}

func (k *regression) add(groups []uint32, in *input) {
	ys, xs := vector.Values[float64](in.args[0]), vector.Values[float64](in.args[1])
	for i, g := range groups {
		k.states[g].add(ys[i], xs[i])
	}
}

func (k *regression) addRuns(groups, ends []uint32, in *input) {
	ys, xs, start := vector.Values[float64](in.args[0]), vector.Values[float64](in.args[1]), uint32(0)
	for run, end := range ends {
		c := comoments{y: momentsOf(ys[start:end]), x: momentsOf(xs[start:end])}
		for i := start; i < end; i++ {
			c.products += ((ys[i] - c.y.pivot) - c.y.offset) * ((xs[i] - c.x.pivot) - c.x.offset)
		}
		k.states[groups[run]].merge(c)
		start = end
	}
}

func (k *regression) merge(groups []uint32, from kernel, sources []uint32) {
	others := from.(*regression).states
	for i, g := range groups {
		k.states[g].merge(others[sources[i]])
	}
}

func (k *regression) finish(dst *vector.Vector, groups []uint32) error {
	out := vector.Extend[float64](dst, len(groups))
	for i, g := range groups {
		c, defined := k.states[g], false
		if math.IsInf(c.x.squares, 0) || math.IsInf(c.y.squares, 0) {
			return errSquaresOverflow
		}
		if out[i], defined = k.of(c); !defined || c.x.n == 0 {
			setNull(dst, len(groups), i)
		}
	}
	return nil
}
