// Package vfs is the way storage reaches the disk, so that tests can put a failing disk in its
// place. File systems and files are safe for concurrent use.
//
// Nothing is durable until it is synced: a file's bytes and size by File.Sync, and the creation,
// renaming or removal of a name by FS.SyncDir on its directory.
package vfs

import (
	"errors"
	"io"
	"io/fs"
	"syscall"

	"freshet/internal/sqlerr"
)

// FS is a file system. Its errors match io/fs.ErrNotExist and syscall.ENOSPC where those apply.
type FS interface {
	// Create opens a file for reading and writing, and empties it if it exists.
	Create(name string) (File, error)
	// Open opens a file for reading.
	Open(name string) (File, error)
	// OpenWrite opens an existing file for reading and writing.
	OpenWrite(name string) (File, error)
	// Remove takes a name away. Those who have the file open keep its contents.
	Remove(name string) error
	// Rename replaces newName, if it exists, in one step.
	Rename(oldName, newName string) error
	// MkdirAll makes a directory and its missing parents, durably.
	MkdirAll(dir string) error
	// List returns the sorted names in a directory.
	List(dir string) ([]string, error)
	SyncDir(dir string) error
	// Space returns how many bytes are free on the disk that holds a directory, and its size.
	Space(dir string) (free, total uint64, err error)
	// Lock creates the file if need be and holds it until Close or the end of the process. It
	// fails at once, with sqlerr.InUse, if another holds it.
	Lock(name string) (io.Closer, error)
}

// File is an open file.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	// Sync makes the bytes and the size durable. After it fails, what was written since the
	// last success may be lost even though reads still return it and a later Sync succeeds.
	Sync() error
	Size() (int64, error)
	// Allocate secures disk space for the first size bytes, growing the file with zeros.
	Allocate(size int64) error
	Truncate(size int64) error
}

// Failure turns a file system's error into one for users. It keeps nil, and an error that
// already has a code.
func Failure(err error) error {
	if _, coded := errors.AsType[*sqlerr.Error](err); coded || err == nil {
		return err
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return sqlerr.New(sqlerr.DiskFull, "the disk is full: %w", err)
	}
	return sqlerr.New(sqlerr.IO, "%w", err)
}

// IsDamage tells a file that is missing, unreadable or wrong from a failure that says nothing
// against it, such as a lack of permission, a store that is down, or a newer format.
func IsDamage(err error) bool {
	if err == nil || errors.Is(err, sqlerr.ErrOtherFormat) {
		return false
	}
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EIO) || sqlerr.CodeOf(err) == sqlerr.Corrupt
}

// Locked is the error of a Lock that another holds.
func Locked(name string) error {
	return sqlerr.New(sqlerr.InUse, "%s is locked by another process", name).
		WithHint("only one server can use a data folder at a time")
}
