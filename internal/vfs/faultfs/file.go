package faultfs

import (
	"io"
	"io/fs"
	"math"
	"syscall"
)

// file is an open file.
type file struct {
	fs       *FS
	name     string
	node     *inode
	writable bool
}

func (h *file) call(op string, run func() error, whenFailing func()) error {
	return h.fs.call(op, h.name, func() error {
		if !h.fs.open[h] {
			return fs.ErrClosed
		}
		return run()
	}, whenFailing)
}

// mayGrowTo refuses a change to a file that is open for reading, or for which the disk has no room.
func (h *file) mayGrowTo(size int64) error {
	growth := size - int64(len(h.node.cached))
	switch {
	case !h.writable:
		return syscall.EBADF
	case growth > 0 && h.fs.capacity < math.MaxInt64 && h.fs.used()+growth > h.fs.capacity:
		return syscall.ENOSPC
	}
	return nil
}

func (h *file) ReadAt(p []byte, offset int64) (n int, err error) {
	err = h.call("read", func() error {
		if offset < 0 {
			return syscall.EINVAL
		}
		n = copy(p, h.node.cached[min(offset, int64(len(h.node.cached))):])
		return nil
	}, nil)
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (h *file) WriteAt(p []byte, offset int64) (n int, err error) {
	write := func(data []byte) error {
		err := h.mayGrowTo(offset + int64(len(data)))
		if err == nil {
			h.node.write(data, offset)
			n = len(data)
			h.fs.written += int64(n)
		}
		return err
	}
	err = h.call("write",
		func() error { return write(p) },
		func() { _ = write(p[:h.fs.random.IntN(len(p)+1)]) }) // The injected error is the one returned.
	return n, err
}

func (h *file) Sync() error {
	return h.call("sync", func() error {
		h.node.sync(func() bool { return true })
		h.node.disk = resized(h.node.disk, int64(len(h.node.cached)))
		return nil
	}, func() { h.node.sync(h.fs.luck()) })
}

func (h *file) Size() (size int64, err error) {
	err = h.call("stat", func() error {
		size = int64(len(h.node.cached))
		return nil
	}, nil)
	return size, err
}

func (h *file) Allocate(size int64) error {
	return h.call("allocate", func() error { return h.resize(max(size, int64(len(h.node.cached)))) }, nil)
}

func (h *file) Truncate(size int64) error {
	return h.call("truncate", func() error { return h.resize(size) }, nil)
}

func (h *file) resize(size int64) error {
	err := h.mayGrowTo(size)
	if err == nil {
		h.node.resize(size)
	}
	return err
}

func (h *file) Close() error {
	h.fs.mu.Lock()
	defer h.fs.mu.Unlock()
	if !h.fs.open[h] {
		return &fs.PathError{Op: "close", Path: h.name, Err: fs.ErrClosed}
	}
	delete(h.fs.open, h)
	return nil
}
