package join

import (
	"slices"

	"freshet/exec/op"
	"freshet/internal/keymap"
	"freshet/internal/vector"
)

// maxMappedSeries bounds the series that are looked up in advance, whether the scan gives any of
// their rows or not.
const maxMappedSeries = 1 << 14

// finder gives left rows the ids of their keys in the right input. Each cursor has its own copy.
type finder struct {
	keys    *keymap.Map
	columns []int
	// idOfSeries is set if the keys are series columns, whose codes then stand for the whole key.
	idOfSeries []uint32

	cols []*vector.Vector
	ids  []uint32
}

func newFinder(left op.Stream, columns []int, keys *keymap.Map) finder {
	f := finder{keys: keys, columns: columns}
	if tags := tagsOf(left, columns); len(tags) > 0 && !slices.Contains(tags, nil) && tags[0].Len <= maxMappedSeries {
		f.idOfSeries = keys.Find(tags, tags[0].Len, nil, nil)
	}
	return f
}

// find returns an id, or unmatched, for each row that counts. The caller may change them, and
// they last until the next call.
func (f *finder) find(left *op.Batch) []uint32 {
	if f.idOfSeries == nil {
		f.cols = vector.Pick(f.cols, left.Cols, f.columns)
		f.ids = f.keys.Find(f.cols, left.Len, left.Sel, f.ids)
		return f.ids
	}
	series := left.Cols[f.columns[0]].Codes[:left.Len]
	f.ids = vector.Sized(f.ids, left.Count())
	if left.Sel != nil {
		vector.Gather(f.ids, series, left.Sel)
		series = f.ids
	}
	vector.Gather(f.ids, f.idOfSeries, series)
	return f.ids
}

// tagsOf returns some columns of a stream by series id, with nil for any that is not a series column.
func tagsOf(stream op.Stream, columns []int) (tags []*vector.Vector) {
	for _, column := range columns {
		tags = append(tags, op.Tags(stream, column))
	}
	return tags
}
