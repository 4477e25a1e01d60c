package spill

import (
	"bytes"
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
	// lazy files keep blocks in memory while they may, and have so many bytes there.
	lazy bool
	held atomic.Int64

	create sync.Once
	disk   vfs.File
	err    error
}

// NewFile returns an empty file, which must be closed.
func NewFile(ctx *op.Context) *File { return &File{ctx: ctx} }

// NewLazyFile is NewFile for an operator that partitions for speed, before it must. Blocks stay
// in memory for as long as that is plentiful.
func NewLazyFile(ctx *op.Context) *File { return &File{ctx: ctx, lazy: true} }

// Close gives the file's space back, after the last use of its writers and runs.
func (f *File) Close() {
	f.ctx.Memory.Charge(-f.held.Swap(0))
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
	// data is nil unless the block was not written.
	data []byte
}

const lazyShare = 2

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (f *File) write(data []byte, rows int) (block, error) {
	// What is kept cannot be given back before Close, so it takes far less than the operator may.
	if size := int64(len(data)); f.lazy && !f.ctx.MustSpill(lazyShare*(f.held.Load()+size)) && f.ctx.Memory.Grow(size) == nil {
		f.held.Add(size)
		return block{size: len(data), rows: rows, data: bytes.Clone(data)}, nil
	}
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
	if copy(data, b.data) == b.size {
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
