package join

import (
	"freshet/exec/op"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// A join that keeps its left rows cannot meet its right input a slice at a time, since no slice
// knows whether another had a match. Where keys cannot divide that input either, the two change
// places: the mirrored kind keeps the rows that it holds, and so can be sliced.

// mirrors has the kind that gives the same rows with the inputs exchanged. For Full it gives all
// but the right rows that match nothing.
var mirrors = map[Kind]Kind{Left: Right, Full: Right, Semi: RightSemi, Anti: RightAnti}

// joinsOf returns the joins that together give the rows of a part.
func (h *hashJoin) joinsOf(in inputs) []op.Operator {
	part := &hashJoin{in, h.spec}
	if !in.part.whole {
		return []op.Operator{part}
	}
	part.part.whole, part.part.skewed = false, true
	if in.kind != Full {
		return []op.Operator{part.mirrored()}
	}
	unmet := *part
	unmet.kind, unmet.spec.Kind = RightAnti, RightAnti
	return []op.Operator{part.mirrored(), &shifted{&unmet, part.Types(), len(in.left.Types())}}
}

func (h *hashJoin) mirrored() op.Operator {
	leftWidth, rightWidth := len(h.left.Types()), len(h.right.Types())
	m := *h
	m.left, m.right, m.leftKeys, m.rightKeys, m.kind = h.right, h.left, h.rightKeys, h.leftKeys, mirrors[h.kind]
	m.spec = Hash{Kind: m.kind, AtMost: h.spec.AtLeast.exchanged(), AtLeast: h.spec.AtMost.exchanged()}
	for _, key := range h.spec.Keys {
		m.spec.Keys = append(m.spec.Keys, Key{*key.exchanged(), key.NullsMatch})
	}
	if h.spec.Residual != nil {
		m.spec.Residual = h.spec.Residual.Moved(func(column int) int { return (column + rightWidth) % (leftWidth + rightWidth) })
	}
	if !h.kind.givesRight() {
		return &m
	}
	return &shifted{&m, h.Types(), leftWidth}
}

func (p *Pair) exchanged() *Pair {
	if p == nil {
		return nil
	}
	return &Pair{Left: p.Right, Right: p.Left}
}

// shifted moves its input's columns some places to the right, round the end. Those that it lacks are NULL.
type shifted struct {
	input  op.Operator
	types  []types.Type
	places int
}

func (s *shifted) Types() []types.Type { return s.types }
func (s *shifted) Stored() *op.Stored  { return nil }

func (s *shifted) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	place := func(column int) int { return (column + s.places) % len(s.types) }
	below := op.Need{Columns: make([]bool, len(s.input.Types()))}
	for i := range below.Columns {
		below.Columns[i] = need.Columns[place(i)]
	}
	input, err := s.input.Open(ctx, below)
	if err != nil {
		return nil, err
	}
	nulls := make([]*vector.Vector, len(s.types))
	for i, t := range s.types {
		nulls[i] = vector.Null(t)
	}
	return op.Transform(input, func() op.Step {
		var out op.Batch
		cols, padding := make([]*vector.Vector, len(s.types)), make([]vector.Vector, len(s.types))
		return func(b *op.Batch) (*op.Batch, error) {
			for i, null := range nulls {
				padding[i], cols[i] = null.Repeat(0, b.Len), &padding[i]
			}
			for i, col := range b.Cols {
				cols[place(i)] = col
			}
			out = *b
			out.Cols = cols
			return &out, nil
		}
	}), nil
}
