package push

import (
	"context"
	"fmt"
	"slices"

	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/keymap"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// expiry is the rows of a table whose time is below before.
type expiry struct {
	table  uint64
	before int64
}

// Freeze takes in an expiry, at the moment just before it. It is a step that removes the expiring
// rows, but each GROUP BY and top-N that they reach puts them on its frozen shelf, and so stays as
// it is. What it holds is from then on that shelf plus the stored rows. Other window functions
// and ASOF joins shelve the rows that they still need (past.go).
func (f *Flow) Freeze(ctx *op.Context, at Moment, table uint64, before int64) error {
	defer f.endStep()
	f.freezing = &expiry{table, before}
	if err := f.advance(ctx, at.unchanged()); err != nil {
		return err
	}
	return f.remember(ctx)
}

func (m Moment) unchanged() Moment {
	tables := make(map[uint64]Input, len(m.Tables))
	for id, input := range m.Tables {
		input.Changed, input.Expired = false, false
		tables[id] = input
	}
	m.Tables = tables
	return m
}

func (t *table) scanExpiring(ctx context.Context, source scan.Source, request scan.Request, before int64) (scan.Scan, error) {
	side := compare.GreaterEqual
	switch viewOf(ctx) {
	case added:
		return scan.None{Def: t.def}, nil
	case removed:
		side = compare.Less
	}
	limit := vector.Of(t.def.Column(t.def.TimeColumn).ValueType(), before)
	request.Filters = append(request.Filters, scan.Where(t.def.TimeColumn, side, limit))
	return source.Scan(ctx, request)
}

// erasure is the keys of one leaf's rows whose frozen part is to go.
type erasure struct {
	leaf *leaf
	keys *keymap.Map
}

// Erase makes the result's rows with some keys forget what expired rows added to them. maker is
// the leaf that the key comes from, and columns are its place there.
func (f *Flow) Erase(ctx *op.Context, at Moment, maker op.Operator, columns []int, keys *vector.Batch, emit func(Changes) error) error {
	defer f.endStep()
	target, own := keyOf(maker)
	if target == nil || len(own) != len(columns) || slices.ContainsFunc(own, func(key int) bool { return !slices.Contains(columns, key) }) {
		return sqlerr.Unsupported("DELETE from a view whose key is not that of one GROUP BY or DISTINCT ON")
	}
	cols := make([]*vector.Vector, len(own))
	for i, key := range own {
		cols[i] = keys.Cols[slices.Index(columns, key)]
	}
	f.erasing = &erasure{target, keymap.New(vector.Pick(nil, target.types, own))}
	f.erasing.keys.Insert(cols, keys.Len, nil, nil)
	if err := f.advance(ctx, at.unchanged()); err != nil {
		return err
	}
	return f.sendChanges(ctx, emit)
}

// keyOf returns the leaf that an operator is, and the columns by which its frozen shelf goes. They
// are nil unless it is a GROUP BY, or a top-N that has partitions.
func keyOf(o op.Operator) (*leaf, []int) {
	if w, ok := o.(*Window); ok {
		if t, ok := w.node.(*top); ok && len(t.spec.Partition) > 0 {
			return w.leaf, t.spec.Partition
		}
	}
	if l, ok := o.(*leaf); ok {
		if g, ok := l.node.(*grouping); ok {
			return l, append([]int{}, span(0, len(g.keyTypes))...)
		}
	}
	return nil, nil
}

// erased returns the keys that the step erases from a leaf, or nil.
func (f *Flow) erased(l *leaf) *keymap.Map {
	if f.erasing == nil || f.erasing.leaf != l {
		return nil
	}
	return f.erasing.keys
}

// frozenRows is the expired rows that a node has kept. Its shelf has a partition's key, a row's
// number in it, and then the other columns.
type frozenRows struct {
	shelf *shelf
	// owner is the leaf whose erasure takes the rows, or nil.
	owner *leaf
	keys  []int
	// stored lists, for each of the shelf's columns, that of a numbered row. places is the reverse,
	// for a row without its number.
	stored, places []int
}

func (f *Flow) newFrozenRows(owner *leaf, columnTypes []types.Type, keys []int) *frozenRows {
	width, numbered := len(columnTypes), append(slices.Clip(columnTypes), types.Int64)
	others := slices.DeleteFunc(span(0, width), func(column int) bool { return slices.Contains(keys, column) })
	n := &frozenRows{owner: owner, keys: keys, stored: slices.Concat(keys, []int{width}, others)}
	for column := range width {
		n.places = append(n.places, slices.Index(n.stored, column))
	}
	tops := slices.DeleteFunc(slices.Clone(f.shelves), func(s *shelf) bool { return !slices.Contains(s.Columns, "number") })
	description := Shelf{Name: fmt.Sprintf("top%d.frozen", len(tops)), Types: vector.Pick(nil, numbered, n.stored), Keys: len(keys) + 1, Frozen: true}
	for _, column := range n.stored {
		description.Columns = append(description.Columns, fmt.Sprintf("column%d", column))
	}
	description.Columns[len(keys)] = "number"
	n.shelf = f.newShelf(description)
	return n
}

// newLeafBefore returns a leaf that advances just before another.
func (f *Flow) newLeafBefore(reader *leaf, columnTypes []types.Type, n node) *leaf {
	l := &leaf{flow: f, types: columnTypes, node: n}
	f.leaves = slices.Insert(f.leaves, slices.Index(f.leaves, reader), l)
	return l
}

// numbered returns the shelf's rows, each followed by its number.
func (n *frozenRows) numbered() (op.Operator, error) {
	all, err := n.shelf.read()
	if err != nil {
		return nil, err
	}
	return pick(all, append(slices.Clip(n.places), len(n.keys))), nil
}

func (n *frozenRows) advance(ctx *op.Context) (gone, fresh rows, err error) {
	keys := n.shelf.flow.erased(n.owner)
	if keys == nil {
		return gone, fresh, nil
	}
	all, err := n.shelf.read()
	if err != nil {
		return gone, fresh, err
	}
	erased := among(all, span(0, len(n.keys)), keys)
	err = op.Emit(ctx, erased, func(b *vector.Batch) error { return n.shelf.write(ctx, b, Delete) })
	return uncounted(pick(erased, n.places)), fresh, err
}

func (n *frozenRows) present(_ *op.Context, wanted []op.Wanted) (op.Operator, error) {
	all, err := n.shelf.read()
	if err != nil {
		return nil, err
	}
	all = narrowed(pick(all, n.places), wanted)
	if keys := n.shelf.flow.erased(n.owner); keys != nil {
		all = having(all, n.keys, keys, false)
	}
	return all, nil
}

func (n *frozenRows) within(r *region) (op.Operator, error) {
	all, err := n.shelf.read()
	if err != nil {
		return nil, err
	}
	return r.filter(pick(all, n.places), n.keys), nil
}

// write replaces or deletes rows by their partition and number.
func (n *frozenRows) write(ctx *op.Context, numbered op.Operator, change Op) error {
	return op.Emit(ctx, pick(numbered, n.stored), func(b *vector.Batch) error { return n.shelf.write(ctx, b, change) })
}

func (*frozenRows) release() {}
