package vfs

import "golang.org/x/sys/unix"

// Sync leaves out the modification time, which would cost a journal commit for each overwrite.
func (f osFile) Sync() error { return f.call("sync", unix.Fdatasync) }

func (f osFile) Allocate(size int64) error {
	if size == 0 {
		return nil
	}
	return f.call("allocate", func(fd int) error { return unix.Fallocate(fd, 0, 0, size) })
}
