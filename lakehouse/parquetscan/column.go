package parquetscan

import (
	"cmp"
	"context"
	"math"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Column reads one field of a file, in any order of rows.
type Column struct {
	ctx    context.Context
	file   *File
	footer *footer
	leaf   *leaf
	as     types.Type

	// chunk is of the row group that was last read, and page holds the rows from start on.
	chunk *chunk
	page  *vector.Vector
	start int64
	// fetches counts the pages that were not in the cache.
	fetches int
}

// chunk is a column's part of one row group.
type chunk struct {
	meta *format.ColumnMetaData
	// starts is each page's first row in the file, and offsets its first byte; each ends with the
	// chunk's end. Without an offset index the whole chunk counts as one page.
	starts, offsets []int64
	// head is the chunk's first byte. Its dictionary, if that is in no page, lies from there on.
	head int64
}

// Column returns nil if the file lacks the field.
func (f *File) Column(ctx context.Context, field Field) (*Column, error) {
	footer, err := f.footer(ctx)
	if err != nil {
		return nil, err
	}
	found := footer.find(field)
	if found == nil {
		return nil, nil
	}
	if found.repeats > 1 || field.Type.IsArray() != (found.repeats == 1) {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "field %q of %s cannot be read as %s", found.owner.Name, f.path, field.Type)
	}
	return &Column{ctx: ctx, file: f, footer: footer, leaf: found, as: field.Type}, nil
}

// Rows is the number of rows in the file.
func (c *Column) Rows() int64 { return c.footer.rows() }

// View returns the rows from lo on, as far as hi and as their page goes. It is flat or a
// dictionary, and never changes.
func (c *Column) View(lo, hi int64) (vector.Vector, error) {
	if c.page == nil || lo < c.start || lo >= c.start+int64(c.page.Len) {
		if err := c.move(lo); err != nil {
			return vector.Vector{}, err
		}
	}
	return c.page.Slice(int(lo-c.start), int(min(hi-c.start, int64(c.page.Len)))), nil
}

// Append adds rows [lo, hi) to a flat vector.
func (c *Column) Append(dst *vector.Vector, lo, hi int64) error {
	for lo < hi {
		view, err := c.View(lo, hi)
		if err != nil {
			return err
		}
		dst.AppendRange(&view, 0, view.Len)
		lo += int64(view.Len)
	}
	return nil
}

func (c *Column) move(row int64) (err error) {
	if row >= c.Rows() {
		return c.file.damaged(c.file.size, "it has %d rows, and row %d is wanted", c.Rows(), row)
	}
	if k := c.chunk; k == nil || row < k.starts[0] || row >= k.starts[len(k.starts)-1] {
		if c.chunk, err = c.chunkOf(holding(c.footer.starts, row)); err != nil {
			return err
		}
	}
	at := holding(c.chunk.starts, row)
	c.start = c.chunk.starts[at]
	c.page, err = c.decoded(c.chunk.offsets[at], c.chunk.offsets[at+1], c.chunk.starts[at+1]-c.start)
	return err
}

func (c *Column) chunkOf(group int) (*chunk, error) {
	stored := &c.footer.RowGroups[group].Columns[c.leaf.at]
	meta, first, end := &stored.MetaData, c.footer.starts[group], c.footer.starts[group+1]
	head := min(meta.DataPageOffset, cmp.Or(meta.DictionaryPageOffset, math.MaxInt64))
	return cached(c.file.cache, itemKey{path: c.file.path, kind: chunkItem, offset: head}, func() (*chunk, int64, error) {
		k := &chunk{meta: meta, head: head}
		index := format.OffsetIndex{PageLocations: []format.PageLocation{{Offset: head}}}
		if stored.OffsetIndexLength > 0 {
			if err := c.readIndex(group, &index, offsetIndexOf); err != nil {
				return nil, 0, err
			}
		}
		for _, page := range index.PageLocations {
			k.starts, k.offsets = append(k.starts, first+page.FirstRowIndex), append(k.offsets, page.Offset)
		}
		k.starts, k.offsets = append(k.starts, end), append(k.offsets, head+meta.TotalCompressedSize)
		if !k.ascends(first) {
			return nil, 0, c.file.damaged(stored.OffsetIndexOffset, "the pages of a column are out of order")
		}
		return k, 16 * int64(len(k.starts)), nil
	})
}

func (k *chunk) ascends(first int64) bool {
	for i := 1; i < len(k.starts); i++ {
		if k.starts[i] < k.starts[i-1] || k.offsets[i] <= k.offsets[i-1] {
			return false
		}
	}
	return k.starts[0] == first && k.offsets[0] >= k.head
}

func offsetIndexOf(c *format.ColumnChunk) (offset, size int64) {
	return c.OffsetIndexOffset, int64(c.OffsetIndexLength)
}

func columnIndexOf(c *format.ColumnChunk) (offset, size int64) {
	return c.ColumnIndexOffset, int64(c.ColumnIndexLength)
}

// readIndex decodes one of a chunk's two page indexes. Those of a row group lie together, and are
// fetched at once.
func (c *Column) readIndex(group int, index any, locate func(*format.ColumnChunk) (offset, size int64)) error {
	columns, start, end := c.footer.RowGroups[group].Columns, int64(math.MaxInt64), int64(0)
	for i := range columns {
		if offset, size := locate(&columns[i]); size > 0 {
			start, end = min(start, offset), max(end, offset+size)
		}
	}
	data, err := c.file.readKept(c.ctx, start, end-start)
	if err != nil {
		return err
	}
	offset, size := locate(&columns[c.leaf.at])
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), data[offset-start:][:size], index); err != nil {
		return c.file.damaged(offset, "%v", err)
	}
	return nil
}

// pagesBeforeChunks is how many pages a column fetches one by one from a remote store. After that
// it is taken to be scanning, and fetches whole chunks.
const (
	pagesBeforeChunks = 4
	maxChunkBytes     = 8 << 20
)

func (c *Column) fetch(offset, end int64) ([]byte, error) {
	k := c.chunk
	if c.fetches++; c.fetches <= pagesBeforeChunks || !c.file.store.Remote() || k.meta.TotalCompressedSize > maxChunkBytes {
		return c.file.read(c.ctx, offset, end-offset)
	}
	data, err := c.file.readKept(c.ctx, k.head, k.meta.TotalCompressedSize)
	if err != nil {
		return nil, err
	}
	return data[offset-k.head : end-k.head], nil
}

// decoded returns the rows of the pages in [offset, end).
func (c *Column) decoded(offset, end, rows int64) (*vector.Vector, error) {
	return cached(c.file.cache, itemKey{c.file.path, pageItem, offset, c.as}, func() (*vector.Vector, int64, error) {
		d := c.newDecoder()
		var err error
		if d.dictionary, err = c.dictionary(); err != nil {
			return nil, 0, err
		}
		if err := c.decode(d, offset, end); err != nil {
			return nil, 0, err
		}
		page := d.rows()
		if int64(page.Len) != rows {
			return nil, 0, c.file.damaged(offset, "a page has %d rows where its index says %d", page.Len, rows)
		}
		return page, page.Footprint(), nil
	})
}

// dictionary returns the values that come ahead of the chunk's pages, or nil.
func (c *Column) dictionary() (*dictionary, error) {
	k := c.chunk
	if k.head == k.offsets[0] {
		return nil, nil
	}
	return cached(c.file.cache, itemKey{c.file.path, pageItem, k.head, c.as}, func() (*dictionary, int64, error) {
		d := c.newDecoder()
		if err := c.decode(d, k.head, k.offsets[0]); err != nil {
			return nil, 0, err
		}
		if d.dictionary == nil {
			return nil, 0, c.file.damaged(k.head, "a column does not start with its dictionary")
		}
		return d.dictionary, d.dictionary.withNull.Footprint(), nil
	})
}

func (c *Column) decode(d *decoder, offset, end int64) error {
	data, err := c.fetch(offset, end)
	for len(data) > 0 && err == nil {
		at := end - int64(len(data))
		if data, err = d.addPage(data); err != nil && sqlerr.CodeOf(err) != sqlerr.DatatypeMismatch {
			return c.file.damaged(at, "%v", err)
		} else if err != nil {
			return sqlerr.New(sqlerr.DatatypeMismatch, "%s: %w", c.file.path, err)
		}
	}
	return err
}
