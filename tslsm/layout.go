package tslsm

import (
	"slices"

	"freshet/internal/compare"
	"freshet/internal/sqlerr"
	"freshet/proto/catalogpb"
	"freshet/tslsm/part"
)

// mainTree is the id of the tree that holds a table's own rows. Every other has its index's id.
const mainTree uint32 = 0

// layout is the trees that one definition of a table calls for.
type layout struct {
	def *catalogpb.Table
	// staged is the shape in which rows are staged and logged, from which all others derive.
	staged *part.Shape
	// trees starts with the main tree.
	trees []treeLayout
}

type treeLayout struct {
	id    uint32
	shape *part.Shape
}

// layoutOf gives a tree of its own to each index that the main tree's order does not serve. Such
// a tree has the same rows under the same _seq, with just the columns that check the key and
// find the row again.
func layoutOf(def *catalogpb.Table) *layout {
	all := func(uint32) bool { return true }
	l := &layout{def: def, staged: part.NewShape(def, nil, all)}
	main := l.staged
	if def.Layout == catalogpb.Layout_LAYOUT_KEY {
		main = part.NewShape(def, def.Indexes[0].Columns, all)
	}
	l.trees = []treeLayout{{mainTree, main}}
	for _, index := range def.Indexes {
		if treeOf(def, index) != mainTree {
			l.trees = append(l.trees, treeLayout{index.Id, part.NewShape(def, index.Columns, func(id uint32) bool {
				return slices.Contains(index.Columns, id) || slices.Contains(main.Key, id) || id == def.VersionColumn
			})})
		}
	}
	return l
}

// treeOf returns the tree in which rows with equal values of an index lie side by side.
func treeOf(def *catalogpb.Table, index *catalogpb.Index) uint32 {
	if def.Layout == catalogpb.Layout_LAYOUT_KEY {
		if slices.Equal(index.Columns, def.Indexes[0].Columns) {
			return mainTree
		}
		return index.Id
	}
	order := append(slices.Clone(def.SeriesColumns), def.TimeColumn)
	if slices.Equal(slices.Sorted(slices.Values(order)), slices.Sorted(slices.Values(index.Columns))) {
		return mainTree
	}
	return index.Id
}

func (l *layout) shape(tree uint32) *part.Shape {
	for _, t := range l.trees {
		if t.id == tree {
			return t.shape
		}
	}
	return nil
}

// keeps reports whether a tree's stored rows still serve under a newer layout. The main tree's
// always do; an index whose columns change is built again.
func (l *layout) keeps(newer treeLayout) bool {
	old := l.shape(newer.id)
	return newer.id == mainTree || old != nil && slices.Equal(old.IDs(), newer.shape.IDs())
}

// checkDefinition refuses what storage cannot keep right. old is nil for a new table.
func checkDefinition(old, def *catalogpb.Table) error {
	for _, id := range def.SeriesColumns {
		// Values of these types can be equal and yet differ, and a series keeps only one of them.
		if t := def.Column(id).ValueType(); compare.HasVariants(t) {
			return sqlerr.Unsupported("the series column %q of type %s", def.Column(id).Name, t)
		}
	}
	if def.ReplaceOnConflict && len(uniqueIndexes(def)) > 1 {
		return sqlerr.Unsupported("on_conflict = 'replace' on a table with more than one unique key")
	}
	if old != nil && old.Layout == catalogpb.Layout_LAYOUT_KEY && (len(def.Indexes) == 0 || def.Indexes[0].Id != old.Indexes[0].Id) {
		return sqlerr.Unsupported("dropping %q, the key that table %q is stored by,", old.Indexes[0].Name, old.Name)
	}
	return nil
}

func uniqueIndexes(def *catalogpb.Table) (unique []*catalogpb.Index) {
	for _, index := range def.Indexes {
		if index.Unique || index.Primary {
			unique = append(unique, index)
		}
	}
	return unique
}

// replaces reports whether a write takes the place of the row with its key.
func replaces(def *catalogpb.Table) bool { return def.ReplaceOnConflict && def.Key() != nil }
