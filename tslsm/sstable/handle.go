package sstable

import (
	"io/fs"
	"sync"
	"sync/atomic"

	"freshet/internal/vfs"
)

// Descriptors counts those that some files hold. Past Limit, a file keeps one only for a single read,
// or while it is pinned.
type Descriptors struct {
	Limit int32
	held  atomic.Int32
}

func (d *Descriptors) add(n int32) {
	if d != nil {
		d.held.Add(n)
	}
}

// handle reads a file through a descriptor that it may give up at any time, and opens again by name.
// A store can so have more files than a process may open.
type handle struct {
	fs   vfs.FS
	name string

	// mu is held for reading while file is read. That is nil while the handle rests.
	mu             sync.RWMutex
	file           vfs.File
	pinned, closed bool
	// among is nil for a file that is not counted.
	among *Descriptors
}

func (h *handle) ReadAt(dst []byte, offset int64) (int, error) {
	h.mu.RLock()
	if h.file != nil {
		defer h.mu.RUnlock()
		return h.file.ReadAt(dst, offset)
	}
	h.mu.RUnlock()
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.wake(); err != nil {
		return 0, err
	}
	defer h.keepToLimit()
	return h.file.ReadAt(dst, offset)
}

func (h *handle) wake() error {
	if h.closed {
		return fs.ErrClosed
	}
	if h.file != nil {
		return nil
	}
	file, err := h.fs.Open(h.name)
	if err == nil {
		h.file = file
		h.among.add(1)
	}
	return err
}

func (h *handle) release() (err error) {
	if h.file != nil {
		err, h.file = h.file.Close(), nil
		h.among.add(-1)
	}
	return err
}

func (h *handle) rest() {
	if !h.pinned {
		// Nothing was written through it, so nothing can be lost.
		_ = h.release()
	}
}

func (h *handle) keepToLimit() {
	if h.among != nil && h.among.held.Load() > h.among.Limit {
		h.rest()
	}
}

// CountAmong holds a file to a limit. It must follow Open at once.
func (f *File) CountAmong(d *Descriptors) {
	f.handle.among = d
	d.add(1)
	f.handle.keepToLimit()
}

// Rest gives up the file's descriptor until it is next read, unless it is being read or is pinned.
func (f *File) Rest() {
	if h := &f.handle; h.mu.TryLock() {
		defer h.mu.Unlock()
		h.rest()
	}
}

// Pin must come before the file's name is removed. It keeps the file readable until Close.
func (f *File) Pin() {
	h := &f.handle
	h.mu.Lock()
	defer h.mu.Unlock()
	// A reader gets the error, if there is still one.
	h.pinned, _ = true, h.wake()
}

// Close ends all reading.
func (f *File) Close() error {
	f.KeepBlocksIn(nil)
	h := &f.handle
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	return h.release()
}
