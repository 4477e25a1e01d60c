package sstable

import (
	"io/fs"
	"sync"

	"freshet/internal/vfs"
)

// handle reads a file through a descriptor that it may give up at any time, and opens again by name.
// A store can so have more files than a process may open.
type handle struct {
	fs   vfs.FS
	name string

	// mu is held for reading while file is read. That is nil while the handle rests.
	mu             sync.RWMutex
	file           vfs.File
	pinned, closed bool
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
	}
	return err
}

func (h *handle) release() (err error) {
	if h.file != nil {
		err, h.file = h.file.Close(), nil
	}
	return err
}

// Rest gives up the file's descriptor until it is next read, unless it is being read or is pinned.
func (f *File) Rest() {
	if h := &f.handle; h.mu.TryLock() {
		defer h.mu.Unlock()
		if !h.pinned {
			// Nothing was written through it, so nothing can be lost.
			_ = h.release()
		}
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
	h := &f.handle
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	return h.release()
}
