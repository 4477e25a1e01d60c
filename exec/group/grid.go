package group

import (
	"math"
	"slices"
	"sync"

	"freshet/exec/op"
	"freshet/internal/calendar"
	"freshet/internal/keymap"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// grid stands one integer, a cell, in for the series columns and the time bucket among the keys:
//
//	cell = the bucket's number * classes + the series' class
//
// A class is a value of those series columns. If they are all that the table has it is the series
// id; otherwise each series' tags are hashed once. Cells lie close together, so the key map
// indexes an array by them, and a whole run of rows has one. A grid is shared by the workers.
type grid struct {
	// series and bucket are input columns. There may be none of the former, and -1 for the latter.
	series []int
	bucket int
	// Bucket number n starts at n*width + phase.
	width, phase int64

	tags    []*vector.Vector
	classes int64
	// classOfTags is nil where a class is a series.
	classOfTags *keymap.Map
	mu          sync.Mutex
}

// newGrid returns a grid for as many of the keys as it can take, or nil, and the other keys.
func newGrid(stored *op.Stored, stream op.Stream, keys []int) (_ *grid, others []int) {
	if stored == nil || len(keys) == 0 {
		return nil, keys
	}
	g := &grid{bucket: -1, classes: 1}
	var tagTypes []types.Type
	for _, key := range keys {
		if tags := op.Tags(stream, key); tags != nil {
			g.series, g.tags, tagTypes = append(g.series, key), append(g.tags, tags), append(tagTypes, tags.Type)
			g.classes = max(1, int64(tags.Len))
		}
	}
	if len(g.series) > 0 && !stored.IsSeries(g.series) {
		g.classOfTags = keymap.New(tagTypes)
	}
	for _, key := range keys {
		// With at most half as many classes as a bucket has ticks, no cell overflows.
		switch origin := stored.Columns[key]; {
		case origin.Role == op.Bucket && g.bucket < 0 && 2*g.classes <= origin.Width:
			g.bucket, g.width = key, origin.Width
			g.phase = origin.Start - calendar.Bucket(origin.Start, g.width)*g.width
		case !slices.Contains(g.series, key):
			others = append(others, key)
		}
	}
	if len(others) == len(keys) {
		return nil, keys
	}
	return g, others
}

// nullNumber is the number of the NULL bucket, which is beyond every other.
func (g *grid) nullNumber() int64 { return math.MaxInt64/g.width + 1 }

// classify returns, in out's memory, the classes of some series.
func (g *grid) classify(series, out []uint32) []uint32 {
	keys := make([]*vector.Vector, len(g.tags))
	for i, tags := range g.tags {
		keys[i] = &vector.Vector{Type: tags.Type, Len: len(series), Dict: tags, Codes: series}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.classOfTags.Insert(keys, len(series), nil, out)
}

// key sets dst to the values that some cells stand for in one of the grid's columns. Tags come as
// a dictionary if they repeat among so many groups in all.
func (g *grid) key(dst *vector.Vector, column int, t types.Type, cells []int64, groups int) {
	classes := dst.Codes
	dst.Reset(t)
	if column == g.bucket {
		starts, null := vector.Extend[int64](dst, len(cells)), g.nullNumber()
		for i, cell := range cells {
			number := calendar.Bucket(cell, g.classes)
			if starts[i] = number*g.width + g.phase; number == null {
				dst.NullFlags()[i] = true
			}
		}
		return
	}
	tags := g.tags
	if g.classOfTags != nil {
		tags = g.classOfTags.Keys()
	}
	classes = vector.Sized(classes, len(cells))
	for i, cell := range cells {
		classes[i] = uint32(cell - calendar.Bucket(cell, g.classes)*g.classes)
	}
	if dict := tags[slices.Index(g.series, column)]; dict.Len < groups/2 {
		*dst = vector.Vector{Type: t, Len: len(cells), Dict: dict, Codes: classes}
	} else {
		dst.AppendRows(dict, classes)
	}
}
