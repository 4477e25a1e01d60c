// Package series maps each value of a table's series columns to a dense id, once, and keeps the
// tags by id, so that no row carries them.
package series

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"freshet/internal/compare"
	"freshet/internal/keymap"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// Registry is the series of one table. It is safe for concurrent use.
type Registry struct {
	columns []uint32
	tags    atomic.Pointer[Tags]
	bytes   atomic.Int64

	mu      sync.Mutex
	ids     *keymap.Map
	indexes []tagIndex
	// writers is the number of writes between Enter and Leave.
	writers int
}

// Tags is the series that a table had at one moment. It never changes.
type Tags struct {
	columns []uint32
	indexes []tagIndex
	// Len is the number of series. A table with no series columns has the one series 0.
	Len int
	// Cols has a flat vector for each series column, indexed by id.
	Cols []*vector.Vector
}

// NewRegistry returns a registry for a table that has no rows.
func NewRegistry(table *catalogpb.Table) *Registry {
	r := &Registry{columns: table.SeriesColumns}
	if len(r.columns) == 0 {
		r.tags.Store(&Tags{Len: 1})
		return r
	}
	none := make([]*vector.Vector, len(r.columns))
	for i, id := range r.columns {
		none[i] = vector.New(table.Column(id).ValueType())
	}
	r.restart(none, 0)
	return r
}

// restart makes the registry anew from the first n of some series.
func (r *Registry) restart(tags []*vector.Vector, n int) {
	tagTypes := make([]types.Type, len(tags))
	for i, col := range tags {
		tagTypes[i] = col.Type
	}
	r.ids, r.indexes = keymap.New(tagTypes), make([]tagIndex, len(tags))
	r.ids.Insert(tags, n, nil, nil)
	r.publish()
}

// Enter begins a write, whose ids hold until it Leaves.
func (r *Registry) Enter() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writers++
}

// keptPerForgotten bounds the work of forgetting series by the work that added them.
const keptPerForgotten = 64

// Leave ends a write. If it was the last, the series beyond those that are stored came from
// writes that failed, and are forgotten, unless they are too few to be worth it.
func (r *Registry) Leave(stored func() int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.writers--; r.writers > 0 {
		return
	}
	if tags, kept := r.Tags(), stored(); tags.Len > kept && (tags.Len-kept)*keptPerForgotten >= kept {
		r.restart(tags.Cols, kept)
	}
}

// Assign returns the series id of each row, in out's memory, and gives new series the next ids.
// Where there is no room for them it fails.
func (r *Registry) Assign(tags []*vector.Vector, rows int, room bool, out []uint32) ([]uint32, error) {
	if r.ids == nil {
		out = vector.Sized(out, rows)
		clear(out)
		return out, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !room || r.nearLimit(rows) {
		if out = r.ids.Find(tags, rows, nil, out); slices.Contains(out, keymap.Missing) {
			return nil, sqlerr.New(sqlerr.OutOfMemory, "there is no room for a new series beside the table's %d: series may take half of the memory budget, and a column's tags 1 GiB", r.ids.Len()).
				WithHint("raise --memory, or keep columns with ever new values out of the series option")
		}
		return out, nil
	}
	out = r.ids.Insert(tags, rows, nil, out)
	if r.ids.Len() > r.Tags().Len {
		r.publish()
	}
	return out, nil
}

// Find returns the id of each of some series, or keymap.Missing.
func (r *Registry) Find(tags []*vector.Vector) []uint32 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ids.Find(tags, tags[0].Len, nil, nil)
}

// maxTagBytes leaves a text vector room for the tags of any one batch.
const maxTagBytes = 1 << 30

func (r *Registry) nearLimit(rows int) bool {
	return r.ids.Len()+rows > math.MaxInt32 || slices.ContainsFunc(r.ids.Keys(), func(col *vector.Vector) bool { return len(col.Data) > maxTagBytes })
}

func (r *Registry) publish() {
	tags := &Tags{columns: r.columns, indexes: r.indexes, Len: r.ids.Len()}
	for _, col := range r.ids.Keys() {
		view := col.Slice(0, tags.Len)
		tags.Cols = append(tags.Cols, &view)
	}
	r.tags.Store(tags)
	r.bytes.Store(r.ids.Footprint())
}

// Tags returns the series so far.
func (r *Registry) Tags() *Tags { return r.tags.Load() }

// Footprint is the memory that the registry takes.
func (r *Registry) Footprint() int64 { return r.bytes.Load() }

// Column returns one series column.
func (t *Tags) Column(id uint32) *vector.Vector { return t.Cols[slices.Index(t.columns, id)] }

// indexedFrom is the number of series at which looking a tag up beats comparing every one.
const indexedFrom = 256

// Select returns, ascending, the series that pass filters on series columns. With no filter it
// returns nil, for all.
func (t *Tags) Select(filters []scan.Filter) (ids []uint32) {
	for _, filter := range filters {
		if t.Len >= indexedFrom && (filter.Op == compare.Equal || filter.Op == compare.In) {
			at := slices.Index(t.columns, filter.Column)
			ids = t.indexes[at].find(t.Cols[at], filter.Operands)
			break
		}
	}
	for _, filter := range filters {
		ids = filter.Select(t.Column(filter.Column), ids, ids)
	}
	return ids
}
