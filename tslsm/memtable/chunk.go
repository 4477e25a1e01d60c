package memtable

import (
	"freshet/internal/scan"
	"freshet/internal/simd"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/tslsm/part"
)

// Chunk is a part in memory. A frozen chunk holds its rows in order. A view holds only the
// order, and gathers a block at a time from rows that stay where they were written.
type Chunk struct {
	info  part.Info
	index part.Index
	rows  part.Rows
	// order is nil once the chunk is frozen.
	order []uint32
}

// View sorts at least one row without moving any. They must ascend by _seq and never change.
func View(rows part.Rows) *Chunk {
	c := describe(rows)
	firsts := make([]uint32, part.Blocks(len(c.order)))
	for block := range firsts {
		firsts[block] = c.order[block*part.BlockRows]
	}
	sortColumn := rows.Cols[rows.Shape.SortAt()]
	c.index.Firsts = vector.New(sortColumn.Type)
	c.index.Firsts.AppendRows(sortColumn, firsts)
	return c
}

// Freeze returns a sorted copy of at least one row. They must ascend by _seq.
func Freeze(rows part.Rows) *Chunk {
	c := describe(rows)
	c.rows = part.NewRows(rows.Shape)
	for at, col := range rows.Cols {
		if rows.Shape.Stores(at) {
			c.rows.Cols[at].AppendRows(col, c.order)
		}
	}
	c.order, c.info.Whole = nil, true
	return c
}

func describe(rows part.Rows) *Chunk {
	seqs := rows.Seqs()
	c := &Chunk{rows: rows}
	c.info = part.Info{Rows: len(seqs), MinSeq: uint64(seqs[0]), MaxSeq: uint64(seqs[len(seqs)-1])}
	lowest, highest := simd.MinMax(rows.Times())
	c.info.Times = scan.TimeRange{Min: lowest, Max: highest}
	if rows.Shape.Keyed() {
		c.order = orderByKey(rows.Cols[part.KeyAt])
		c.index.Keys = part.NewBloom(len(seqs))
		c.index.Keys.Add(rows.Cols[part.KeyAt])
	} else {
		c.order, c.index.Series = orderBySeries(rows.Cols[part.SeriesAt], rows.Times())
	}
	return c
}

// Info implements part.Part.
func (c *Chunk) Info() *part.Info { return &c.info }

// Index implements part.Part.
func (c *Chunk) Index() (*part.Index, error) { return &c.index, nil }

// Open implements part.Part.
func (c *Chunk) Open(column *catalogpb.Column) part.Column {
	at := c.rows.Shape.Position(column.Id)
	switch {
	case at < 0:
		return nil
	case c.order == nil:
		return (*wholeColumn)(c.rows.Cols[at])
	}
	return &gatheredColumn{values: c.rows.Cols[at], order: c.order}
}

// Footprint is the memory that a frozen chunk takes.
func (c *Chunk) Footprint() int64 { return c.rows.Footprint() + c.index.Footprint() }

type wholeColumn vector.Vector

func (c *wholeColumn) Window(uint32) (*vector.Vector, error) { return (*vector.Vector)(c), nil }

func (*wholeColumn) Close() {}

type gatheredColumn struct {
	values *vector.Vector
	order  []uint32
	block  vector.Vector
}

func (c *gatheredColumn) Window(row uint32) (*vector.Vector, error) {
	start := int(row - row%part.BlockRows)
	c.block.Reset(c.values.Type)
	c.block.AppendRows(c.values, c.order[start:min(start+part.BlockRows, len(c.order))])
	return &c.block, nil
}

func (*gatheredColumn) Close() {}
