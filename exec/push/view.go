package push

import (
	"context"
	"slices"

	"freshet/exec/op"
	"freshet/internal/types"
)

// view is the rows that the leaves of a flow show. It travels down with the context of an Open.
type view uint8

const (
	// present is the rows after the step, which are those kept and those added.
	present view = iota
	kept
	removed
	added
)

type viewKey struct{}

func viewOf(ctx context.Context) view {
	v, _ := ctx.Value(viewKey{}).(view)
	return v
}

// inView returns one view of an operator that stands over a flow's leaves.
func inView(o op.Operator, v view) op.Operator { return &viewed{o, v} }

// Present returns the rows of an operator after the step, whichever view is asked for.
func Present(o op.Operator) op.Operator { return inView(o, present) }

type viewed struct {
	op.Operator
	view view
}

func (v *viewed) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	inner := *ctx
	inner.Context = context.WithValue(ctx.Context, viewKey{}, v.view)
	return v.Operator.Open(&inner, need)
}

func (v *viewed) Narrowed(w op.Wanted) op.Operator { return inView(op.Narrow(v.Operator, w), v.view) }

// leaf is a node as an operator.
type leaf struct {
	flow  *Flow
	types []types.Type
	node  node
	// removed and added are the step's changes, once the node has advanced.
	removed, added rows
}

// keeper is a node that knows its kept rows without taking the added from those present.
type keeper interface {
	kept(ctx *op.Context, wanted []op.Wanted, added rows) (op.Operator, error)
}

func (f *Flow) newLeaf(columnTypes []types.Type, n node) *leaf {
	l := &leaf{flow: f, types: columnTypes, node: n}
	f.leaves = append(f.leaves, l)
	return l
}

func (l *leaf) Types() []types.Type { return l.types }
func (l *leaf) Stored() *op.Stored  { return nil }

func (l *leaf) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	return narrowedLeaf{leaf: l}.Open(ctx, need)
}

func (l *leaf) Narrowed(w op.Wanted) op.Operator { return narrowedLeaf{leaf: l}.Narrowed(w) }

type narrowedLeaf struct {
	*leaf
	wanted []op.Wanted
}

func (l narrowedLeaf) Narrowed(w op.Wanted) op.Operator {
	return narrowedLeaf{l.leaf, append(slices.Clip(l.wanted), w)}
}

func (l narrowedLeaf) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	shown, err := l.shown(ctx)
	if err != nil {
		return nil, err
	}
	return shown.Open(ctx, op.Need{Columns: need.Columns})
}

func (l narrowedLeaf) shown(ctx *op.Context) (op.Operator, error) {
	switch v := viewOf(ctx); {
	case v == removed:
		return l.removed.or(l.types), nil
	case v == added:
		return l.added.or(l.types), nil
	case v == present || l.added.none():
		return l.node.present(ctx, l.wanted)
	}
	if node, ok := l.node.(keeper); ok {
		return node.kept(ctx, l.wanted, l.added)
	}
	return l.flow.presentWithout(ctx, l.node, l.wanted, l.added)
}

func (f *Flow) presentWithout(ctx *op.Context, n node, wanted []op.Wanted, fresh rows) (op.Operator, error) {
	all, err := n.present(ctx, wanted)
	if err != nil {
		return nil, err
	}
	for _, w := range wanted {
		all, fresh.Operator = passing(all, w.Column, w.Predicate()), passing(fresh.Operator, w.Column, w.Predicate())
	}
	_, rest, err := f.difference(ctx, uncounted(fresh.Operator), uncounted(all))
	return rest.or(all.Types()), err
}

// Unchanging returns the leaf for rows that no commit changes.
func (f *Flow) Unchanging(values op.Operator) op.Operator {
	return f.newLeaf(values.Types(), unchanging{values})
}

type unchanging struct{ values op.Operator }

func (unchanging) advance(*op.Context) (_, _ rows, _ error)                { return }
func (u unchanging) present(*op.Context, []op.Wanted) (op.Operator, error) { return u.values, nil }
func (unchanging) release()                                                {}

// narrowed applies wishes to an operator.
func narrowed(o op.Operator, wanted []op.Wanted) op.Operator {
	for _, w := range wanted {
		o = op.Narrow(o, w)
	}
	return o
}
