package sstable

import (
	"context"
	"sync"
	"sync/atomic"

	"freshet/internal/memory"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/tslsm/part"
)

// BlockCache is the room that some files share for the decoded blocks of lookups, each of which would
// otherwise read and decode a block of every column for one row. It evicts nothing to take a block in:
// a file gives up all of its own once nobody looks keys up in it.
type BlockCache struct {
	Limit   int64
	Account *memory.Account
	held    atomic.Int64
}

// keptBlocks is one file's share.
type keptBlocks struct {
	// columns lines up with the footer's, and has an entry for each block. It is nil while nothing is kept.
	columns atomic.Pointer[[][]atomic.Pointer[vector.Vector]]
	used    atomic.Bool

	// mu guards all writes.
	mu    sync.Mutex
	cache *BlockCache
	bytes int64
}

// take needs k.mu.
func (k *keptBlocks) take(bytes int64) bool {
	if k.cache == nil {
		return false
	}
	if k.cache.held.Add(bytes) > k.cache.Limit {
		k.cache.held.Add(-bytes)
		return false
	}
	k.cache.Account.Charge(bytes)
	k.bytes += bytes
	return true
}

// forget needs k.mu. Those who hold a block keep it.
func (k *keptBlocks) forget() {
	if k.bytes > 0 {
		k.cache.held.Add(-k.bytes)
		k.cache.Account.Charge(-k.bytes)
		k.columns.Store(nil)
		k.bytes = 0
	}
}

// KeepBlocksIn lets a file use a cache, or with nil ends that.
func (f *File) KeepBlocksIn(cache *BlockCache) {
	f.kept.mu.Lock()
	defer f.kept.mu.Unlock()
	f.kept.forget()
	f.kept.cache = cache
}

// ForgetIdleBlocks gives up the file's blocks, unless one was asked for since the last call.
func (f *File) ForgetIdleBlocks() {
	if !f.kept.used.Swap(false) {
		f.kept.mu.Lock()
		defer f.kept.mu.Unlock()
		f.kept.forget()
	}
}

// blockOverhead is about what a vector takes beside its buffers.
const blockOverhead = 192

// keep returns a copy of a decoded block, which it has kept, or else the block itself.
func (f *File) keep(column, block int, values *vector.Vector) *vector.Vector {
	k := &f.kept
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.columns.Load() == nil {
		if !k.take(8 * int64(len(f.footer.Columns)*f.info.Blocks())) {
			return values
		}
		columns := make([][]atomic.Pointer[vector.Vector], len(f.footer.Columns))
		for i := range columns {
			columns[i] = make([]atomic.Pointer[vector.Vector], f.info.Blocks())
		}
		k.columns.Store(&columns)
	}
	slot := &(*k.columns.Load())[column][block]
	if slot.Load() != nil || !k.take(blockOverhead+int64(vector.FlatBytes([]*vector.Vector{values}, 0, values.Len)+len(values.Nulls))) {
		return values
	}
	copied := vector.New(values.Type)
	copied.Reserve(values.Len)
	copied.AppendRange(values, 0, values.Len)
	slot.Store(copied)
	return copied
}

// ThroughCache returns the file as a part that reads through its cache.
func (f *File) ThroughCache() part.Part { return cachedFile{f} }

type cachedFile struct{ *File }

func (f cachedFile) Open(ctx context.Context, column *catalogpb.Column) part.Column {
	if !f.kept.used.Load() {
		f.kept.used.Store(true)
	}
	for at, stored := range f.footer.Columns {
		if stored.Id == column.Id {
			return &cachedColumn{ctx: ctx, file: f.File, column: column, at: at}
		}
	}
	return nil
}

type cachedColumn struct {
	ctx    context.Context
	file   *File
	column *catalogpb.Column
	at     int
	// reader is nil until a block is missed.
	reader part.Column
}

func (c *cachedColumn) Window(row uint32) (*vector.Vector, error) {
	block := c.file.info.BlockOf(row)
	if columns := c.file.kept.columns.Load(); columns != nil {
		if values := (*columns)[c.at][block].Load(); values != nil {
			return values, nil
		}
	}
	if c.reader == nil {
		c.reader = c.file.Open(c.ctx, c.column)
	}
	values, err := c.reader.Window(row)
	if err != nil {
		return nil, err
	}
	return c.file.keep(c.at, block, values), nil
}

func (c *cachedColumn) Footprint() int64 {
	if c.reader == nil {
		return 0
	}
	return c.reader.Footprint()
}

func (c *cachedColumn) Close() {
	if c.reader != nil {
		c.reader.Close()
	}
}
