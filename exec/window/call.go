package window

import (
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Unbounded is an offset that reaches past the end of every partition. Sums of a few such offsets
// do not overflow.
const Unbounded = 1 << 40

func clamp(offset int64) int { return int(min(max(offset, -Unbounded), Unbounded)) }

// Call is one window function with its arguments.
type Call struct {
	result  types.Type
	columns []int
	reach   reach
	// numbers says that a row's value is at least 1, depends only on the rows ahead of it, and is
	// above k if k rows that are not its peers are ahead of it.
	numbers bool
	// ranks says that its value is its place in the order, with or without gaps.
	ranks bool
	// vicinity is nil if its value may depend on rows at any distance.
	vicinity     *Vicinity
	newEvaluator func() evaluator
}

// reach is the rows, around a row, that must be held to answer for it.
type reach struct {
	back, ahead int
	// peers adds the rows that tie with it in the window's order.
	peers bool
	// values says that it depends on the first sort key, even if that is the same throughout.
	values bool
}

func (r reach) union(other reach) reach {
	return reach{max(r.back, other.back), max(r.ahead, other.ahead), r.peers || other.peers, r.values || other.values}
}

// evaluator computes one call for one cursor, which gives it a morsel's stretches in order.
type evaluator interface {
	// evaluate appends a value to out for each row of the stretch.
	evaluate(out *vector.Vector, s *stretch) error
	// footprint is its working memory.
	footprint() int64
}

// stateless is an evaluator that needs no memory and cannot fail.
type stateless func(out *vector.Vector, s *stretch)

func (f stateless) evaluate(out *vector.Vector, s *stretch) error {
	f(out, s)
	return nil
}

func (f stateless) footprint() int64 { return 0 }

func (f stateless) new() evaluator { return f }
