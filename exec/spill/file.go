package spill

import (
	"fmt"
	"hash/crc32"
	"sync"
	"sync/atomic"

	"freshet/exec/op"
	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
)

// File holds the blocks of any number of runs. It is safe for concurrent use, and touches the
// disk only once a block is written.
type File struct {
	ctx *op.Context
	end atomic.Int64

	create sync.Once
	disk   vfs.File
	err    error
}

// NewFile returns an empty file, which must be closed.
func NewFile(ctx *op.Context) *File { return &File{ctx: ctx} }

// Close gives the file's space back, after the last use of its writers and runs.
func (f *File) Close() {
	if f.disk != nil {
		f.disk.Close()
		f.disk = nil
	}
}

// block is where some rows lie in a file. It is kept in memory alone.
type block struct {
	offset     int64
	size, rows int
	checksum   uint32
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (f *File) write(data []byte, rows int) (block, error) {
	f.create.Do(func() { f.disk, f.err = f.ctx.Spill.Create() })
	if f.err != nil {
		return block{}, failure(f.err)
	}
	size := int64(len(data))
	b := block{offset: f.end.Add(size) - size, size: len(data), rows: rows, checksum: crc32.Checksum(data, castagnoli)}
	f.ctx.Spilled.Add(size)
	_, err := f.disk.WriteAt(data, b.offset)
	return b, failure(err)
}

func (f *File) read(data []byte, b block) error {
	if b.size == 0 {
		return nil
	}
	if _, err := f.disk.ReadAt(data, b.offset); err != nil {
		return failure(err)
	}
	if crc32.Checksum(data, castagnoli) != b.checksum {
		return sqlerr.New(sqlerr.Corrupt, "a temporary file did not return what was written at offset %d", b.offset)
	}
	return nil
}

func failure(err error) error {
	if err == nil {
		return nil
	}
	return vfs.Failure(fmt.Errorf("keeping rows that outgrew memory in a temporary file: %w", err))
}
