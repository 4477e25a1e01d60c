package sstable

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/internal/vfs"
	"freshet/proto/catalogpb"
	"freshet/proto/storepb"
	"freshet/tslsm/part"
)

// File is an open SSTable. It implements part.Part, and keeps each section that it has decoded
// until Shed.
type File struct {
	name    string
	handle  handle
	size    int64
	footer  *storepb.Footer
	info    part.Info
	seqBase uint64
	lake    scan.Lake
	// footerStart is where the blocks and the sections end.
	footerStart int64

	// sections maps a *storepb.Section to what was made of it.
	sections    sync.Map
	cachedBytes atomic.Int64
	used        atomic.Bool
	kept        keptBlocks
}

// Open reads a file's footer. seqBase is added to every _seq in it. Only an outline needs the
// lake, and not until its rows are read.
func Open(fs vfs.FS, name string, seqBase uint64, lake scan.Lake) (*File, error) {
	file, err := fs.Open(name)
	if err != nil {
		return nil, vfs.Failure(err)
	}
	f := &File{name: name, handle: handle{fs: fs, name: name, file: file}, lake: lake, footer: new(storepb.Footer)}
	if err := f.readFooter(); err != nil {
		file.Close()
		return nil, err
	}
	f.Rebase(seqBase)
	return f, nil
}

func (f *File) readFooter() (err error) {
	if f.size, err = f.handle.file.Size(); err != nil {
		return vfs.Failure(err)
	}
	header := make([]byte, headerSize+trailerSize)
	if err := f.read(header, 0); err != nil {
		return err
	}
	if string(header[:len(magic)]) != magic {
		return sqlerr.Damaged(f.name, 0, "it does not start as an SSTable")
	}
	if found := binary.LittleEndian.Uint32(header[len(magic):]); found != version {
		return sqlerr.OtherFormat(f.name, int(found), version)
	}
	trailer, end := header[:trailerSize], f.size-trailerSize
	if err := f.read(trailer, end); err != nil {
		return err
	}
	start := end - int64(binary.LittleEndian.Uint32(trailer))
	if start < int64(headerSize) {
		return sqlerr.Damaged(f.name, end, "the footer is longer than the file")
	}
	data := make([]byte, f.size-start)
	if err := f.read(data, start); err != nil {
		return err
	}
	if _, err = checked(data); err == nil {
		err = proto.Unmarshal(data[:end-start], f.footer)
	}
	if f.footerStart = start; err == nil {
		err = checkFooter(f.footer, start)
	}
	shareTypes(f.footer)
	return f.damage(start, err)
}

// shareTypes keeps one record of each type. They are most of a wide table's footer.
func shareTypes(footer *storepb.Footer) {
	known := map[types.Type]*catalogpb.Type{}
	for _, column := range footer.Columns {
		for _, section := range sectionsOf(column) {
			for i, t := range section.GetTypes() {
				section.Types[i] = cmp.Or(known[t.Value()], t)
				known[t.Value()] = section.Types[i]
			}
		}
	}
}

func (f *File) read(dst []byte, offset int64) error {
	_, err := f.handle.ReadAt(dst, offset)
	if errors.Is(err, io.EOF) {
		return sqlerr.Damaged(f.name, offset, "the file ends early")
	}
	return vfs.Failure(err)
}

func (f *File) damage(offset int64, cause error) error {
	if cause == nil {
		return nil
	}
	return sqlerr.Damaged(f.name, offset, "%v", cause)
}

// Rebase sets what is added to every _seq, in a file that nobody is reading. A load is written
// before it knows its numbers.
func (f *File) Rebase(seqBase uint64) {
	f.seqBase = seqBase
	f.info = part.Info{
		Rows: int(f.footer.Rows), Bytes: f.footer.Bytes, Starts: f.footer.BlockStarts,
		Times:  scan.TimeRange{Min: f.footer.MinTime, Max: f.footer.MaxTime},
		MinSeq: f.footer.MinSeq + seqBase, MaxSeq: f.footer.MaxSeq + seqBase,
	}
	f.Shed()
}

func (f *File) rebase(seqs *vector.Vector) {
	if f.seqBase != 0 {
		values := vector.Values[uint64](seqs)
		for i := range values {
			values[i] += f.seqBase
		}
	}
}

// SeqBase is what is added to every _seq.
func (f *File) SeqBase() uint64 { return f.seqBase }

// Size is the file's bytes.
func (f *File) Size() int64 { return f.size }

// ReadBytes is about the memory that reading every column takes: a stripe that is read ahead, and a
// block as it is decoded. A larger block is one row, which nobody holds on to.
func (f *File) ReadBytes() int64 {
	return min(f.size, stripeBytes) + 3*min(f.info.Bytes/int64(f.info.Blocks()), part.BlockBytes)
}

// IndexBytes is about the memory that a writer takes for the file's blocks: a place and a zone for each.
func (f *File) IndexBytes() int64 {
	const perBlock = 36
	return perBlock * int64(f.info.Blocks()) * int64(len(f.footer.Columns))
}

// Info implements part.Part.
func (f *File) Info() *part.Info { return &f.info }

// ColumnIDs lists the stored columns.
func (f *File) ColumnIDs() (ids []uint32) {
	for _, column := range f.footer.Columns {
		ids = append(ids, column.Id)
	}
	return ids
}

// Has reports whether the file stores a column.
func (f *File) Has(column uint32) bool { return f.column(column) != nil }

func (f *File) column(id uint32) *storepb.StoredColumn {
	for _, column := range f.footer.Columns {
		if column.Id == id {
			return column
		}
	}
	return nil
}

// Cached is the memory that decoded sections take.
func (f *File) Cached() int64 { return f.cachedBytes.Load() }

// Used reports whether any of them was asked for since the last call.
func (f *File) Used() bool { return f.used.Swap(false) }

// Shed forgets the decoded sections. Those who hold one keep it.
func (f *File) Shed() {
	f.sections.Clear()
	f.cachedBytes.Store(0)
}

func (f *File) readSection(section *storepb.Section) ([]*vector.Vector, error) {
	data := make([]byte, section.Size)
	if err := f.read(data, int64(section.Offset)); err != nil {
		return nil, err
	}
	cols, err := decodeSection(section, data)
	for _, col := range cols {
		f.cachedBytes.Add(col.Footprint())
	}
	return cols, f.damage(int64(section.Offset), err)
}

// cached returns what build makes of a section's columns.
func cached[T any](f *File, section *storepb.Section, build func([]*vector.Vector) (T, error)) (built T, err error) {
	if !f.used.Load() {
		f.used.Store(true)
	}
	if found, ok := f.sections.Load(section); ok {
		return found.(T), nil
	}
	cols, err := f.readSection(section)
	if err != nil {
		return built, err
	}
	if built, err = build(cols); err == nil {
		f.sections.Store(section, built)
	}
	return built, err
}

// valuesOf returns a section of a column, or nil. For _seq, its first seqs columns are rebased,
// or all of them if that is negative.
func (f *File) valuesOf(column uint32, which func(*storepb.StoredColumn) *storepb.Section, seqs int) ([]*vector.Vector, error) {
	section := which(f.column(column))
	if section == nil {
		return nil, nil
	}
	return cached(f, section, func(cols []*vector.Vector) ([]*vector.Vector, error) {
		for i, col := range cols {
			if column == catalogpb.SeqColumn && (seqs < 0 || i < seqs) {
				f.rebase(col)
			}
		}
		return cols, nil
	})
}

// Index implements part.Part.
func (f *File) Index() (*part.Index, error) {
	return cached(f, f.footer.Firsts, func(cols []*vector.Vector) (index *part.Index, err error) {
		index = &part.Index{Firsts: cols[0]}
		if f.footer.Bloom == nil {
			index.Series, err = f.readDirectory()
		} else if cols, err = f.readSection(f.footer.Bloom); err == nil {
			index.Keys = vector.Values[uint64](cols[0])
		}
		return index, err
	})
}

func (f *File) readDirectory() (*part.Directory, error) {
	hashed, err := f.readSection(f.footer.Series)
	if err != nil {
		return nil, err
	}
	cols, err := f.readSection(f.footer.Directory)
	if err != nil {
		return nil, err
	}
	directory := &part.Directory{Ends: vector.Values[uint32](cols[0]), First: vector.Values[int64](cols[1]), Last: vector.Values[int64](cols[2])}
	directory.SetHashed(vector.Values[uint64](hashed[0]))
	return directory, nil
}

// Zones bounds the values of each block of one column.
type Zones struct {
	// Lowest and Highest are NULL for a block that has only NULLs, or a bound too long to keep.
	Lowest, Highest *vector.Vector
	Nulls           []int32
}

// Zones returns nil for a column that the file lacks.
func (f *File) Zones(column uint32) (*Zones, error) {
	cols, err := f.valuesOf(column, (*storepb.StoredColumn).GetZones, 2)
	if cols == nil {
		return nil, err
	}
	return &Zones{Lowest: cols[0], Highest: cols[1], Nulls: vector.Values[int32](cols[2])}, nil
}

// ShortText is the length that no value passes in a column without Lengths.
const ShortText = 32

// Lengths measures the text in each block of one column.
type Lengths struct{ Total, Longest []int32 }

// Bound is no less than the text of any so many rows of a block.
func (l *Lengths) Bound(block, rows int) int {
	return min(int(l.Total[block]), rows*int(l.Longest[block]))
}

// Lengths returns nil for a column that has only short values, or none.
func (f *File) Lengths(column uint32) (*Lengths, error) {
	section := f.column(column).GetLengths()
	if section == nil {
		return nil, nil
	}
	return cached(f, section, func(cols []*vector.Vector) (*Lengths, error) {
		return &Lengths{vector.Values[int32](cols[0]), vector.Values[int32](cols[1])}, nil
	})
}
