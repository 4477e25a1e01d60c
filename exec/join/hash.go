package join

import (
	"slices"

	"freshet/exec/expr"
	"freshet/exec/op"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Pair is a column of each input, both of one type.
type Pair struct{ Left, Right int }

// Key is a pair of columns that must be equal.
type Key struct {
	Pair
	// NullsMatch makes NULL a value like any other.
	NullsMatch bool
}

// Hash describes a join on equal keys. With none, every pair of rows is a candidate.
// Its expressions read the left columns and then the right.
type Hash struct {
	Kind Kind
	Keys []Key
	// Residual, unless nil, is a further condition that a match must meet.
	Residual *expr.Expr
	// AtMost and AtLeast, unless nil, say that Residual holds only where the right column is at
	// most, or at least, the left. Their types have one ordinal.
	AtMost, AtLeast *Pair

	// Test, unless nil, makes a Mark TRUE if it is for some match, or else NULL if it is for some
	// match, or else FALSE. If it is just the equality of some pairs, TestPairs may list them.
	Test      *expr.Expr
	TestPairs []Pair
}

// NewHash returns the join that holds its right input and streams the left past it.
func NewHash(left, right op.Operator, spec Hash) op.Operator {
	h := &hashJoin{inputs: inputs{left: left, right: right, kind: spec.Kind}, spec: spec}
	for _, key := range spec.Keys {
		h.addKey(key)
	}
	for _, pair := range spec.TestPairs {
		h.addKey(Key{Pair: pair})
	}
	return h
}

// hashJoin's keys are those of spec and then its TestPairs, so that a TRUE mark is found by hash.
type hashJoin struct {
	inputs
	spec Hash
}

func (h *hashJoin) Types() []types.Type {
	switch {
	case h.kind == Mark:
		return append(slices.Clip(h.left.Types()), types.Bool)
	case !h.kind.givesRight():
		return h.left.Types()
	case !h.kind.givesLeft():
		return h.right.Types()
	}
	return h.inputs.Types()
}

// Narrowed passes a wish on to the side that it concerns, unless NULLs would take the place of the
// rows dropped there. One about a key holds for the other side's too.
func (h *hashJoin) Narrowed(w op.Wanted) op.Operator {
	narrowed, onLeft := *h, h.kind.givesLeft() && w.Column < len(h.left.Types())
	if !onLeft && h.kind.givesLeft() {
		w.Column -= len(h.left.Types())
	}
	switch {
	case onLeft && !h.kind.padsLeft():
		narrowed.left = op.Narrow(h.left, w)
		if key := slices.Index(h.leftKeys[:len(h.spec.Keys)], w.Column); key >= 0 && !h.kind.keepsLeft() {
			narrowed.right = op.Narrow(h.right, w.At(h.rightKeys[key]))
		}
	case !onLeft && h.kind.givesRight() && !h.kind.padsRight():
		narrowed.right = op.Narrow(h.right, w)
	}
	return &narrowed
}

// conditions lists what a candidate must meet besides equal keys.
func (h *hashJoin) conditions() (list []*expr.Expr) {
	if h.spec.Residual != nil {
		list = append(list, h.spec.Residual)
	}
	if h.spec.Test != nil && len(h.spec.TestPairs) == 0 {
		list = append(list, h.spec.Test)
	}
	return list
}

// readBy flags the columns of both inputs that a join's expressions read.
func (h *hashJoin) readBy() []bool {
	read := op.Need{Columns: make([]bool, len(h.inputs.Types()))}
	for _, e := range []*expr.Expr{h.spec.Residual, h.spec.Test} {
		if e != nil {
			read.Add(e.Columns()...)
		}
	}
	// An expression that a constant decides no longer reads the pairs that were found in it.
	pairs := slices.Clone(h.spec.TestPairs)
	for _, bound := range []*Pair{h.spec.AtMost, h.spec.AtLeast} {
		if bound != nil {
			pairs = append(pairs, *bound)
		}
	}
	for _, pair := range pairs {
		read.Add(pair.Left, len(h.left.Types())+pair.Right)
	}
	return read.Columns
}

// wanted flags the columns of both inputs that are read, by the join or by its consumer.
func (h *hashJoin) wanted(need op.Need) []bool {
	wanted, given := h.readBy(), need.Columns
	place := wanted
	if h.kind == Mark {
		given = given[:len(given)-1]
	} else if !h.kind.givesLeft() {
		place = wanted[len(h.left.Types()):]
	}
	for i, needed := range given {
		place[i] = place[i] || needed
	}
	return wanted
}

func (h *hashJoin) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	wanted := h.wanted(need)
	leftNeed, rightNeed := h.needs(wanted)
	right, overflow, err := h.collect(ctx, rightNeed, h.holding())
	switch {
	case err != nil:
		return nil, err
	case overflow != nil:
		return overflow.join(ctx, leftNeed, need, h.joinsOf)
	}
	p := &probe{hashJoin: h, ctx: ctx, held: right, wanted: wanted, given: need.Columns}
	stream, err := p.open(leftNeed)
	if err != nil {
		right.release()
	}
	return stream, err
}

// holding says how the right input may be thinned and divided.
func (h *hashJoin) holding() holding {
	keysAlone := len(h.conditions()) == 0
	how := holding{distinct: keysAlone && !h.kind.givesRight(), keys: len(h.spec.Keys)}
	if how.keys == 0 && keysAlone && len(h.spec.TestPairs) == 1 {
		how.keys, how.witnesses = 1, true
	}
	return how
}

// probe is one opening of a hash join. Its cursors share it.
type probe struct {
	*hashJoin
	ctx    *op.Context
	held   *table
	wanted []bool
	// given flags the columns of the output that its consumer reads.
	given  []bool
	finder finder
	// band, doubts and met are nil unless the join uses them.
	band   *band
	doubts *doubts
	met    flags
}

func (p *probe) open(leftNeed op.Need) (op.Stream, error) {
	if err := p.arrange(); err != nil {
		return nil, err
	}
	input := p.left
	if !p.kind.keepsLeft() {
		if p.held.keyed == 0 && !p.kind.keepsRight() {
			return op.StreamOf(p.ctx, &vector.Batch{}, nil, p.held.release), nil
		}
		for i, values := range p.held.keys.Keys() {
			if values.Len > 0 && !p.nullsMatch[i] {
				input = op.Narrow(input, op.Wanted{Column: p.leftKeys[i], Values: values})
			}
		}
	}
	left, err := input.Open(p.ctx, leftNeed)
	if err != nil {
		return nil, err
	}
	p.finder = newFinder(left, p.leftKeys, p.held.keys)
	if p.kind.keepsRight() || p.kind == RightSemi {
		p.met = newFlags(p.held.Len)
	}
	switch {
	case !p.kind.givesLeft():
		defer left.Close()
		return p.rightRowsAfter(left)
	case p.kind.padsLeft():
		return p.withLeftovers(left), nil
	}
	return &stream{left: left, given: p.given, release: p.held.release, newCursor: p.newCursor}, nil
}

// arrange builds the indexes over the right rows.
func (p *probe) arrange() (err error) {
	required := p.strictKeys(len(p.rightKeys))
	for _, bound := range []*Pair{p.spec.AtMost, p.spec.AtLeast} {
		if bound != nil {
			required = append(required, bound.Right)
		}
	}
	if err = p.held.build(p.ctx, &p.inputs, required, len(p.conditions()) > 0); err != nil {
		return err
	}
	if p.band, err = newBand(p.ctx, p.held, p.spec.AtMost, p.spec.AtLeast); err != nil {
		return err
	}
	if len(p.spec.TestPairs) > 0 {
		p.doubts, err = p.newDoubts()
	}
	return err
}

func (p *probe) newCursor(left op.Cursor) op.Cursor {
	switch {
	case !p.kind.givesRight():
		return &existsCursor{Cursor: left, searcher: p.newSearcher()}
	case len(p.conditions()) == 0 && p.held.isUnique():
		return &lookupCursor{Cursor: left, probe: p, finder: p.finder, out: p.newOutput(p.wanted)}
	}
	return &pairCursor{Cursor: left, matcher: p.newMatcher(p.wanted)}
}
