// Package part defines the sorted, immutable runs of rows that a tree is made of, whether they
// lie in memory or in an SSTable, and the small indexes that both kinds share.
//
// In the time layout a part is sorted by series, time and _seq; in the key layout by _key and
// _seq. Parts are safe for concurrent use, and a Column belongs to one goroutine.
package part

import (
	"context"

	"freshet/internal/scan"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// Part is a sorted run of at least one row.
type Part interface {
	Info() *Info
	Index() (*Index, error)
	// Open returns nil for a column that was added after the part was made.
	Open(ctx context.Context, column *catalogpb.Column) Column
}

// Info is what is known of a part without reading it.
type Info struct {
	Rows int
	// Bytes is the size of the rows once they are decoded.
	Bytes int64
	// Times ends at scan.NullTime if a row's time is NULL, which is stored as that value.
	Times          scan.TimeRange
	MinSeq, MaxSeq uint64
	// Whole says that a column's one window is all its rows. Otherwise each block is a window.
	Whole bool
	// Starts has each block's first row and then Rows. It is nil if all but the last have BlockRows.
	Starts []uint32
}

// Estimate returns the part's size.
func (i *Info) Estimate() scan.Estimate {
	return scan.Estimate{Rows: int64(i.Rows), Bytes: i.Bytes, Times: i.Times}
}

// Column reads one column of a part.
type Column interface {
	// Window returns the values around a row, valid until the next call. They are flat, except that
	// text may be a dictionary.
	Window(row uint32) (*vector.Vector, error)
	// Footprint is the memory that Close would let go.
	Footprint() int64
	// Close lets others reuse its buffers.
	Close()
}

// Index finds rows in a part.
type Index struct {
	// Series is set in the time layout, and Keys in the key layout.
	Series *Directory
	Keys   Bloom
	// Chains takes the place of Keys in the one kind of part that is not sorted, and serves only lookups.
	Chains *Chains
	// Firsts is the time, or the key, of each block's first row. A Whole part needs none.
	Firsts *vector.Vector
}

// Select returns those of the selected keys that a part of the key layout may have, in out, which must
// have room for all.
func (x *Index) Select(keys []Probe, sel, out []uint32) []uint32 {
	if x.Chains != nil {
		return x.Chains.selected(keys, sel, out)
	}
	return x.Keys.selected(keys, sel, out)
}

// Footprint is the memory that the index takes.
func (x *Index) Footprint() int64 {
	bytes := int64(8 * len(x.Keys))
	if x.Series != nil {
		bytes += int64(24*len(x.Series.IDs) + 12*len(x.Series.present))
	}
	if x.Firsts != nil {
		bytes += x.Firsts.Footprint()
	}
	return bytes
}
