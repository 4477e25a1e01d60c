// Package parquetscan reads Parquet files into vectors, by Iceberg field id and with ranged reads.
//
// A Column gives any rows of one field, and decodes only the pages that hold them. Scan builds the
// scan contract on that, for files of which nothing else is known. parquet-go decodes the bytes;
// its own readers are not used, since they hold a file open and know no cache.
//
// Caches and files are safe for concurrent use, and a Column belongs to one goroutine.
package parquetscan

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vfs"
	"freshet/lakehouse/filestore"
)

// File stands for a Parquet file. It holds nothing open.
type File struct {
	cache *Cache
	store filestore.Reader
	path  string
	size  int64
}

// File reads nothing yet. No other bytes may ever be found under the same path.
func (c *Cache) File(path string, size int64, store filestore.Reader) *File {
	return &File{cache: c, store: store, path: path, size: size}
}

// Field says which values to read, and as what.
type Field struct {
	// ID is that of a primitive field, or of a list of them.
	ID   int
	Type types.Type
	// Names finds the field in a file that has no ids.
	Names []string
}

func (f *File) damaged(offset int64, format string, args ...any) error {
	return sqlerr.Damaged(f.path, offset, format, args...)
}

func (f *File) read(ctx context.Context, offset, size int64) ([]byte, error) {
	if offset < 0 || size < 0 || size > f.size-offset {
		return nil, f.damaged(offset, "%d bytes are said to lie here, in a file of %d", size, f.size)
	}
	opened, err := f.store.Open(ctx, f.path)
	if err != nil {
		return nil, vfs.Failure(err)
	}
	defer opened.Close()
	data := make([]byte, size)
	n, err := opened.ReadAt(data, offset)
	switch {
	case n == len(data):
		return data, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, io.EOF):
		return nil, f.damaged(offset, "the file ends early")
	}
	return nil, vfs.Failure(err)
}

// readKept is read for bytes of which more will be wanted. One offset always goes with one size.
func (f *File) readKept(ctx context.Context, offset, size int64) ([]byte, error) {
	return cached(f.cache, itemKey{path: f.path, kind: bytesItem, offset: offset}, func() ([]byte, int64, error) {
		data, err := f.read(ctx, offset, size)
		return data, size, err
	})
}

// footer is a file's metadata.
type footer struct {
	*format.FileMetaData
	// starts is the first row of each row group, and then the number of rows.
	starts []int64
	leaves []leaf
	hasIDs bool
}

// leaf is a column as the file stores it.
type leaf struct {
	*format.SchemaElement
	// at is its place in a row group.
	at int
	// owner is the field that it gives: itself, or the list that it is the element of.
	owner *format.SchemaElement
	// depth counts the groups around the owner, and repeats the lists around the leaf.
	depth, repeats int
	// defined is the definition level of a value, and listed that of a list's element, NULL or not.
	defined, listed uint8
}

const (
	magic       = "PAR1"
	trailerSize = 4 + int64(len(magic))
	// tailBytes takes in most footers with the first read.
	tailBytes = 16 << 10
	// decodedPerByte is about how much larger metadata is in memory than in a file.
	decodedPerByte = 8
)

func (f *File) footer(ctx context.Context) (*footer, error) {
	return cached(f.cache, itemKey{path: f.path, kind: footerItem}, func() (*footer, int64, error) {
		data, err := f.footerBytes(ctx)
		if err != nil {
			return nil, 0, err
		}
		decoded := &footer{starts: []int64{0}}
		if decoded.FileMetaData, _, err = new(format.FooterDecoder).Decode(data); err == nil {
			err = decoded.index()
		}
		if err != nil {
			return nil, 0, f.damaged(f.size-trailerSize-int64(len(data)), "%v", err)
		}
		return decoded, decodedPerByte * int64(len(data)), nil
	})
}

func (f *File) footerBytes(ctx context.Context) ([]byte, error) {
	size := max(trailerSize, min(f.size, tailBytes))
	tail, err := f.read(ctx, f.size-size, size)
	if err != nil {
		return nil, err
	}
	end := size - trailerSize
	if string(tail[end+4:]) != magic {
		return nil, f.damaged(f.size-trailerSize, "it does not end as a Parquet file that is not encrypted does")
	}
	length := int64(binary.LittleEndian.Uint32(tail[end:]))
	if length <= end {
		return tail[end-length : end], nil
	}
	head, err := f.read(ctx, f.size-trailerSize-length, length-end)
	return append(head, tail[:end]...), err
}

func (m *footer) index() error {
	if len(m.Schema) == 0 {
		return errors.New("it has no schema")
	}
	if _, err := m.addChildren(&m.Schema[0], m.Schema[1:], leaf{}); err != nil {
		return err
	}
	for i, group := range m.RowGroups {
		if len(group.Columns) != len(m.leaves) || group.NumRows < 0 {
			return errors.New("a row group does not match the schema")
		}
		m.starts = append(m.starts, m.starts[i]+group.NumRows)
	}
	return nil
}

// maxDepth keeps levels within a byte.
const maxDepth = 100

// addChildren walks the schema, which is stored depth first, and returns the elements that follow.
func (m *footer) addChildren(parent *format.SchemaElement, rest []format.SchemaElement, around leaf) (_ []format.SchemaElement, err error) {
	for range parent.NumChildren.V {
		if len(rest) == 0 || around.depth+around.repeats > maxDepth {
			return nil, errors.New("its schema is cut short, or nested too deeply")
		}
		l := around
		l.SchemaElement, rest = &rest[0], rest[1:]
		m.hasIDs = m.hasIDs || l.FieldID != 0
		if l.RepetitionType.V != format.Required {
			l.defined++
		}
		switch {
		case l.RepetitionType.V == format.Repeated:
			l.repeats, l.listed = l.repeats+1, l.defined
			if l.owner == nil {
				l.owner, l.depth = l.SchemaElement, l.depth+1
			}
		case l.repeats == 0:
			l.owner, l.depth = l.SchemaElement, l.depth+1
		}
		if l.Type.Valid {
			l.at = len(m.leaves)
			m.leaves = append(m.leaves, l)
		} else if rest, err = m.addChildren(l.SchemaElement, rest, l); err != nil {
			return nil, err
		}
	}
	return rest, nil
}

// find returns nil if the file lacks a field.
func (m *footer) find(field Field) *leaf {
	at := slices.IndexFunc(m.leaves, func(l leaf) bool {
		if m.hasIDs {
			return int(l.owner.FieldID) == field.ID
		}
		return l.depth == 1 && slices.Contains(field.Names, l.owner.Name)
	})
	if at < 0 {
		return nil
	}
	return &m.leaves[at]
}

func (m *footer) rows() int64 { return m.starts[len(m.starts)-1] }

// holding returns the piece that holds a row, given where each starts.
func holding(starts []int64, row int64) int {
	after, _ := slices.BinarySearch(starts, row+1)
	return after - 1
}
