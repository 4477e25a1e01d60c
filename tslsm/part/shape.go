package part

import (
	"math"
	"slices"

	"freshet/internal/compare"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// The ids of the columns that storage adds to a table's own.
const (
	// SeriesColumn is a row's series id. It stands in for all the series columns.
	SeriesColumn uint32 = math.MaxUint32 - 1
	// KeyColumn is the key of the key layout, as bytes that sort as its columns do.
	KeyColumn uint32 = math.MaxUint32
)

// The places of the columns that lead a Shape. Only the key layout has KeyAt.
const (
	SeqAt = iota
	SeriesAt
	TimeAt
	KeyAt
)

var (
	seriesColumn = &catalogpb.Column{Id: SeriesColumn, Name: "_series", Type: catalogpb.TypeOf(types.Int32)}
	keyColumn    = &catalogpb.Column{Id: KeyColumn, Name: "_key", Type: catalogpb.TypeOf(types.Bytes)}
)

// Shape is the columns and the order of one tree, under one definition of its table.
type Shape struct {
	Table   *catalogpb.Table
	Columns []*catalogpb.Column
	// Key lists the columns that _key is made of, and is nil in the time layout.
	Key []uint32
}

// NewShape returns the shape that is sorted by key, or by series and time if that is nil, and
// stores the columns that keep accepts.
func NewShape(table *catalogpb.Table, key []uint32, keep func(id uint32) bool) *Shape {
	s := &Shape{Table: table, Key: key}
	s.Columns = []*catalogpb.Column{table.Column(catalogpb.SeqColumn), seriesColumn, table.Column(table.TimeColumn)}
	if key != nil {
		s.Columns = append(s.Columns, keyColumn)
	}
	for _, column := range table.Columns {
		if column.Id != table.TimeColumn && !table.IsSeries(column.Id) && keep(column.Id) {
			s.Columns = append(s.Columns, column)
		}
	}
	return s
}

// Keyed reports whether the shape has the key layout.
func (s *Shape) Keyed() bool { return s.Key != nil }

// SortAt is the place of the column that orders the rows of a series, or of a keyed part.
func (s *Shape) SortAt() int {
	if s.Keyed() {
		return KeyAt
	}
	return TimeAt
}

// Stores reports whether a part holds the column at a place. In the time layout the series ids
// are in the directory instead.
func (s *Shape) Stores(at int) bool { return at != SeriesAt || s.Keyed() }

// Position returns the place of a column id, or -1.
func (s *Shape) Position(id uint32) int {
	return slices.IndexFunc(s.Columns, func(c *catalogpb.Column) bool { return c.Id == id })
}

// IDs lists the ids of the columns.
func (s *Shape) IDs() []uint32 {
	ids := make([]uint32, len(s.Columns))
	for i, column := range s.Columns {
		ids[i] = column.Id
	}
	return ids
}

// Rows is some rows of a shape, as flat vectors. A NULL time is scan.NullTime, with no flag.
type Rows struct {
	Shape *Shape
	Cols  []*vector.Vector
}

// NewRows returns no rows.
func NewRows(shape *Shape) Rows {
	rows := Rows{Shape: shape, Cols: make([]*vector.Vector, len(shape.Columns))}
	for i, column := range shape.Columns {
		rows.Cols[i] = vector.New(column.ValueType())
	}
	return rows
}

// Len is the number of rows.
func (r Rows) Len() int { return r.Cols[TimeAt].Len }

// Seqs is each row's _seq.
func (r Rows) Seqs() []int64 { return vector.Values[int64](r.Cols[SeqAt]) }

// Series is each row's series id.
func (r Rows) Series() []uint32 { return vector.Values[uint32](r.Cols[SeriesAt]) }

// Times is each row's time.
func (r Rows) Times() []int64 { return vector.Values[int64](r.Cols[TimeAt]) }

// Append adds rows [lo, hi) of columns that have the same shape.
func (r Rows) Append(cols []*vector.Vector, lo, hi int) {
	for i, col := range r.Cols {
		col.AppendRange(cols[i], lo, hi)
	}
}

// Slice returns a view of rows [lo, hi), which later appends leave unchanged.
func (r Rows) Slice(lo, hi int) Rows {
	views := make([]vector.Vector, len(r.Cols))
	slice := Rows{Shape: r.Shape, Cols: make([]*vector.Vector, len(r.Cols))}
	for i, col := range r.Cols {
		views[i] = col.Slice(lo, hi)
		slice.Cols[i] = &views[i]
	}
	return slice
}

// Reserve makes room for more rows.
func (r Rows) Reserve(rows int) {
	for _, col := range r.Cols {
		col.Reserve(rows)
	}
}

// Reset empties the rows and keeps their buffers.
func (r Rows) Reset() {
	for _, col := range r.Cols {
		col.Reuse(col.Type)
	}
}

// Number gives the rows consecutive values of _seq.
func (r Rows) Number(first uint64) {
	r.Cols[SeqAt].Reset(types.Int64)
	seqs := vector.Extend[int64](r.Cols[SeqAt], r.Len())
	for i := range seqs {
		seqs[i] = int64(first) + int64(i)
	}
}

// Size is the bytes of the values.
func (r Rows) Size() (bytes int64) {
	for _, col := range r.Cols {
		if bytes += int64(len(col.Data)); len(col.Offsets) > 0 {
			bytes += int64(4*len(col.Offsets)) - int64(col.Offsets[0])
		}
	}
	return bytes
}

// Footprint is the memory that the rows' buffers take.
func (r Rows) Footprint() int64 { return vector.Footprint(r.Cols) }

// Tags gives a series column by series id.
type Tags func(column uint32) *vector.Vector

// As returns the rows in another shape of the same table, sharing every column but _key.
func (r Rows) As(shape *Shape, tags Tags) Rows {
	rows := Rows{Shape: shape, Cols: make([]*vector.Vector, len(shape.Columns))}
	for i, column := range shape.Columns {
		if column.Id != KeyColumn {
			rows.Cols[i] = r.Cols[r.Shape.Position(column.Id)]
		}
	}
	if shape.Keyed() {
		key := make([]*vector.Vector, len(shape.Key))
		for i, id := range shape.Key {
			key[i] = r.Column(id, tags)
		}
		rows.Cols[KeyAt] = vector.New(types.Bytes)
		compare.AppendKeys(rows.Cols[KeyAt], key, nil, r.Len())
	}
	return rows
}

// Column returns one of the table's columns as users see it.
func (r Rows) Column(id uint32, tags Tags) *vector.Vector {
	switch table := r.Shape.Table; {
	case table.IsSeries(id):
		values := tags(id)
		return &vector.Vector{Type: values.Type, Len: r.Len(), Dict: values, Codes: r.Series()}
	case id == table.TimeColumn:
		times := r.Cols[TimeAt].Slice(0, r.Len())
		FlagNullTimes(&times, nil)
		return &times
	}
	return r.Cols[r.Shape.Position(id)]
}
