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
	// A window is values, or else coded, which is a dictionary over entries.
	values, coded, entries vector.Vector
}

func (c *blockReader) Window(row uint32) (*vector.Vector, error) {
	block := int(row / part.BlockRows)
	if block < c.first || block >= c.end {
		if err := c.fetch(block); err != nil {
			return nil, err
		}
	}
	c.values.Reset(c.values.Type)
	data, err := checked(c.raw[c.offsets[block]-c.offsets[c.first]:][:c.sizes[block]])
	values, rows := &c.values, min(part.BlockRows, c.file.info.Rows-block*part.BlockRows)
	switch {
	case err != nil:
	case values.Type.Kind == types.KindText && encoding.IsCoded(data):
		values, c.entries.Type = &c.coded, values.Type
		c.coded, err = c.decoder.DecodeCoded(&c.entries, data, rows)
	default:
		err = c.decoder.Decode(values, data, rows)
	}
	if err != nil {
		return nil, c.file.damage(c.offsets[block], err)
	}
	if c.id == catalogpb.SeqColumn {
		c.file.rebase(&c.values)
	}
	return values, nil
}

// readAheadBytes is what the first read fetches at least: about as costly as the call itself.
const readAheadBytes = 2 << 10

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
	for end < len(c.offsets) && c.offsets[end] == c.offsets[block]+size && (end-block < c.ahead || size < readAheadBytes) {
		end, size = end+1, size+c.sizes[end]
	}
	c.raw, c.first, c.end = vector.Sized(c.raw, int(size)), 0, 0
	if err := c.file.read(c.raw, c.offsets[block]); err != nil {
		return err
	}
	c.first, c.end = block, end
	return nil
}

func (c *blockReader) Close() {
	c.file, c.offsets, c.sizes = nil, nil, nil
	blockReaders.Put(c)
}

// Lasts returns each series' last row as a part of its own, whose rows are numbered as the
// directory's entries; or nil if the file keeps no such copy. It shares the file's Index.
func (f *File) Lasts() part.Part {
	if f.column(catalogpb.SeqColumn).GetLasts() == nil {
		return nil
	}
	info := f.info
	info.Rows, info.Whole = int(f.footer.Directory.Rows), true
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

func (lastValues) Close() {}
