package sstable

import (
	"context"
	"sync"

	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/proto/storepb"
	"freshet/tslsm/encoding"
	"freshet/tslsm/part"
)

// Open implements part.Part.
func (f *File) Open(ctx context.Context, column *catalogpb.Column) part.Column {
	switch stored := f.column(column.Id); {
	case stored == nil:
		return nil
	case stored.Blocks == nil:
		return &lakeWindows{ctx: ctx, file: f, column: column}
	}
	c := blockReaders.Get().(*blockReader)
	c.file, c.id, c.offsets, c.first, c.end, c.ahead = f, column.Id, nil, 0, 0, 0
	c.values.Reset(column.ValueType())
	return c
}

// A short query touches a block or two of several columns, and would otherwise spend more on
// allocating their buffers than on decoding them.
var blockReaders = sync.Pool{New: func() any { return new(blockReader) }}

// blockReader decodes one column's blocks. It reads further ahead the longer it is read in order.
type blockReader struct {
	file           *File
	id             uint32
	offsets, sizes []int64
	// raw holds the blocks [first, end), which a read of up to ahead blocks fetched.
	raw               []byte
	first, end, ahead int
	decoder           encoding.Decoder
	// A window is values, or else view, which is text where it was read or a dictionary over entries.
	values, view, entries vector.Vector
	// decoded is the bytes of the last window.
	decoded int
}

func (c *blockReader) Window(row uint32) (*vector.Vector, error) {
	block := c.file.info.BlockOf(row)
	if held := int(c.Footprint()); held > pooledBytes && vector.Oversized(held, len(c.raw)+c.decoded) {
		*c = blockReader{file: c.file, id: c.id, offsets: c.offsets, sizes: c.sizes, values: vector.Vector{Type: c.values.Type}}
	}
	if block < c.first || block >= c.end {
		if err := c.fetch(block); err != nil {
			return nil, err
		}
	}
	c.values.Reset(c.values.Type)
	data, err := checked(c.raw[c.offsets[block]-c.offsets[c.first]:][:c.sizes[block]])
	values, rows := &c.values, c.file.info.RowsIn(block)
	switch {
	case err != nil:
	case values.Type.Kind == types.KindText && encoding.IsCoded(data):
		values, c.entries.Type = &c.view, values.Type
		c.view, err = c.decoder.DecodeCoded(&c.entries, data, rows)
	case values.Type.Width() == 0 && encoding.IsListed(data):
		values = &c.view
		c.view, err = c.decoder.DecodeListed(c.values.Type, data, rows)
	default:
		err = c.decoder.Decode(values, data, rows)
	}
	if err != nil {
		return nil, c.file.damage(c.offsets[block], err)
	}
	stored, _ := values.Locate(0)
	if c.decoded = len(stored.Data); c.id == catalogpb.SeqColumn {
		c.file.rebase(&c.values)
	}
	return values, nil
}

const (
	// leastReadBytes is what the first read fetches at least: about as costly as the call itself.
	leastReadBytes = 2 << 10
	// mostReadBytes ends a read of several blocks. It is a stripe of 8-byte values.
	mostReadBytes = 8 * stripeRows
	// pooledBytes is more than a reader of short values grows to.
	pooledBytes = 2 * mostReadBytes
)

func (c *blockReader) fetch(block int) error {
	if c.offsets == nil {
		cols, err := c.file.valuesOf(c.id, (*storepb.StoredColumn).GetBlocks, 0)
		if err != nil {
			return err
		}
		c.offsets, c.sizes = vector.Values[int64](cols[0]), vector.Values[int64](cols[1])
	}
	if block < c.end || block > c.end+c.ahead {
		c.ahead = 0
	}
	c.ahead = min(max(1, 4*c.ahead), stripeRows/part.BlockRows)
	end, size := block+1, c.sizes[block]
	for end < len(c.offsets) && c.offsets[end] == c.offsets[block]+size && (end-block < c.ahead && size < mostReadBytes || size < leastReadBytes) {
		end, size = end+1, size+c.sizes[end]
	}
	c.raw, c.first, c.end = vector.Sized(c.raw, int(size)), 0, 0
	if err := c.file.read(c.raw, c.offsets[block]); err != nil {
		return err
	}
	c.first, c.end = block, end
	return nil
}

func (c *blockReader) Footprint() int64 {
	return int64(cap(c.raw)) + c.values.Footprint() + c.decoder.Footprint()
}

// Close keeps large buffers out of the pool, where a narrow column would come to hold them.
func (c *blockReader) Close() {
	if c.file, c.offsets, c.sizes = nil, nil, nil; c.Footprint() <= pooledBytes {
		blockReaders.Put(c)
	}
}

// Lasts returns each series' last row as a part of its own, whose rows are numbered as the
// directory's entries; or nil if the file keeps no such copy. It shares the file's Index.
func (f *File) Lasts() part.Part {
	if f.column(catalogpb.SeqColumn).GetLasts() == nil {
		return nil
	}
	info := f.info
	info.Rows, info.Whole, info.Starts = int(f.footer.Directory.Rows), true, nil
	return &lastRows{File: f, info: info}
}

type lastRows struct {
	*File
	info part.Info
}

func (l *lastRows) Info() *part.Info { return &l.info }

func (l *lastRows) Open(_ context.Context, column *catalogpb.Column) part.Column {
	if l.column(column.Id) == nil {
		return nil
	}
	return lastValues{l.File, column.Id}
}

type lastValues struct {
	file *File
	id   uint32
}

func (l lastValues) Window(uint32) (*vector.Vector, error) {
	cols, err := l.file.valuesOf(l.id, (*storepb.StoredColumn).GetLasts, 1)
	if err != nil {
		return nil, err
	}
	return cols[0], nil
}

func (lastValues) Footprint() int64 { return 0 }

func (lastValues) Close() {}
