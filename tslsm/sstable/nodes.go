package sstable

import (
	"slices"

	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/proto/storepb"
)

// Nodes is a file's time-partitioning tree. A node stands for consecutive rows of one series.
// Nodes are numbered level after level, narrowest first, and within a level by their rows.
type Nodes struct {
	Start, Rows []uint32
	// First and Last are the times of a node's first and last row.
	First, Last []int64
	// Levels is the number of nodes at each level.
	Levels []uint32
}

// Cover divides the rows [lo, hi) into the fewest nodes that usable accepts, and the gaps
// between them. It reports both in the order of their rows.
func (n *Nodes) Cover(lo, hi uint32, usable func(node int) bool, found func(node int), gap func(lo, hi uint32)) {
	var cover func(level, levelEnd int, lo, hi uint32)
	cover = func(level, levelEnd int, lo, hi uint32) {
		if level < 0 || hi-lo < minNodeRows {
			if lo < hi {
				gap(lo, hi)
			}
			return
		}
		levelStart := levelEnd - int(n.Levels[level])
		first, _ := slices.BinarySearch(n.Start[levelStart:levelEnd], lo)
		for node := levelStart + first; node < levelEnd && n.Start[node]+n.Rows[node] <= hi; node++ {
			if usable(node) {
				cover(level-1, levelStart, lo, n.Start[node])
				found(node)
				lo = n.Start[node] + n.Rows[node]
			}
		}
		cover(level-1, levelStart, lo, hi)
	}
	cover(len(n.Levels)-1, len(n.Start), lo, hi)
}

// Summarizes reports whether the file has nodes that span no more than some seconds, or any if
// that is 0, and that hold the given fields, by column id, in a summarizer's version.
func (f *File) Summarizes(version uint32, fields map[uint32][]types.Type, seconds int64) bool {
	level := slices.IndexFunc(f.footer.LevelNodes, func(nodes uint32) bool { return nodes > 0 })
	return level >= 0 && (seconds == 0 || seconds >= levelSeconds[level]) && f.holds((*storepb.StoredColumn).GetFields, version, fields)
}

// HasTotal is Summarizes for the one node over all of the file's rows.
func (f *File) HasTotal(version uint32, fields map[uint32][]types.Type) bool {
	return f.holds((*storepb.StoredColumn).GetTotal, version, fields)
}

func (f *File) holds(which func(*storepb.StoredColumn) *storepb.Section, version uint32, fields map[uint32][]types.Type) bool {
	for column, wanted := range fields {
		stored := which(f.column(column)).GetTypes()
		if stored == nil || !slices.EqualFunc(stored, wanted, func(a *catalogpb.Type, b types.Type) bool { return a.Value() == b }) {
			return false
		}
	}
	return f.footer.SummaryVersion == version
}

// Nodes returns the tree of a file that Summarizes.
func (f *File) Nodes() (*Nodes, error) {
	return cached(f, f.footer.Nodes, func(cols []*vector.Vector) (*Nodes, error) {
		return &Nodes{
			Start: vector.Values[uint32](cols[0]), Rows: vector.Values[uint32](cols[1]),
			First: vector.Values[int64](cols[2]), Last: vector.Values[int64](cols[3]),
			Levels: f.footer.LevelNodes,
		}, nil
	})
}

// Fields returns a column's fields, by node.
func (f *File) Fields(column uint32) ([]*vector.Vector, error) {
	return f.valuesOf(column, (*storepb.StoredColumn).GetFields, -1)
}

// Total returns a column's fields over all the rows.
func (f *File) Total(column uint32) ([]*vector.Vector, error) {
	return f.valuesOf(column, (*storepb.StoredColumn).GetTotal, -1)
}
