package memtable

import (
	"context"
	"slices"
	"sync"

	"freshet/internal/scan"
	"freshet/internal/simd"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/tslsm/part"
)

// Chunk is a part in memory.
type Chunk struct {
	info  part.Info
	index part.Index
	shape *part.Shape
	// columns gives each stored column in order.
	columns []func() *vector.Vector
	bytes   int64
}

// View sorts at least one row, and puts a column in order only when it is first read. The rows
// must ascend by _seq, and never change.
func View(rows part.Rows) *Chunk {
	c, order := describe(rows)
	inOrder := slices.IsSorted(order)
	for at, col := range rows.Cols {
		c.columns[at] = sync.OnceValue(func() *vector.Vector {
			if inOrder {
				return col
			}
			sorted := vector.New(col.Type)
			sorted.AppendRows(col, order)
			return sorted
		})
	}
	c.noteTimes()
	return c
}

// Freeze sorts at least one row in place. They must ascend by _seq, and be no one else's.
func Freeze(rows part.Rows) *Chunk {
	c, order := describe(rows)
	c.take(rows, order)
	return c
}

// take puts the rows that the chunk describes in order, in place.
func (c *Chunk) take(rows part.Rows, order []uint32) {
	inOrder := slices.IsSorted(order)
	for at, col := range rows.Cols {
		if !rows.Shape.Stores(at) {
			continue
		}
		if !inOrder {
			reorder(col, order)
		}
		c.columns[at], c.bytes = func() *vector.Vector { return col }, c.bytes+col.Footprint()
	}
	c.noteTimes()
	c.bytes += c.index.Footprint()
}

// noteTimes completes the directory from the sorted times. Among the unsorted, each series would miss the cache.
func (c *Chunk) noteTimes() {
	d := c.index.Series
	if d == nil {
		return
	}
	times, start := vector.Values[int64](c.columns[part.TimeAt]()), uint32(0)
	d.First, d.Last = vector.Sized(d.First, len(d.Ends)), vector.Sized(d.Last, len(d.Ends))
	for entry, end := range d.Ends {
		d.First[entry], d.Last[entry], start = times[start], times[end-1], end
	}
}

func describe(rows part.Rows) (c *Chunk, order []uint32) {
	seqs := rows.Seqs()
	c = &Chunk{shape: rows.Shape, columns: make([]func() *vector.Vector, len(rows.Cols))}
	c.info = part.Info{Rows: len(seqs), Bytes: rows.Size(), MinSeq: uint64(seqs[0]), MaxSeq: uint64(seqs[len(seqs)-1]), Whole: true}
	lowest, highest := simd.MinMax(rows.Times())
	c.info.Times = scan.TimeRange{Min: lowest, Max: highest}
	if rows.Shape.Keyed() {
		order = orderByKey(rows.Cols[part.KeyAt])
		c.index.Keys = part.NewBloom(len(seqs))
		c.index.Keys.Add(rows.Cols[part.KeyAt])
	} else {
		order, c.index.Series = orderBySeries(rows.Cols[part.SeriesAt], rows.Times())
	}
	return c, order
}

// Info implements part.Part.
func (c *Chunk) Info() *part.Info { return &c.info }

// Index implements part.Part.
func (c *Chunk) Index() (*part.Index, error) { return &c.index, nil }

// Open implements part.Part.
func (c *Chunk) Open(_ context.Context, column *catalogpb.Column) part.Column {
	if at := c.shape.Position(column.Id); at >= 0 {
		return (*wholeColumn)(c.columns[at]())
	}
	return nil
}

// Footprint is the memory that a frozen chunk takes.
func (c *Chunk) Footprint() int64 { return c.bytes }

type wholeColumn vector.Vector

func (c *wholeColumn) Window(uint32) (*vector.Vector, error) { return (*vector.Vector)(c), nil }

func (*wholeColumn) Footprint() int64 { return 0 }

func (*wholeColumn) Close() {}
