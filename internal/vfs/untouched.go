package vfs

import (
	"errors"
	"io"
	"io/fs"
	"syscall"
)

// Reader is the part of a file system that changes nothing.
type Reader interface {
	Open(name string) (File, error)
	List(dir string) ([]string, error)
}

// Untouched returns a file system on which recovery can be rehearsed. It pretends to make every
// change, except to create a file, and makes none.
func Untouched(files Reader) FS { return untouched{files} }

type untouched struct{ files Reader }

func (u untouched) Open(name string) (File, error) {
	file, err := u.files.Open(name)
	if err != nil {
		return nil, err
	}
	return untouchedFile{file}, nil
}

// List takes a missing directory for one that MkdirAll has pretended to make.
func (u untouched) List(dir string) ([]string, error) {
	names, err := u.files.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, err
}

func (untouched) Create(name string) (File, error) {
	return nil, &fs.PathError{Op: "create", Path: name, Err: syscall.EROFS}
}

func (u untouched) OpenWrite(name string) (File, error)        { return u.Open(name) }
func (untouched) Remove(string) error                          { return nil }
func (untouched) Rename(_, _ string) error                     { return nil }
func (untouched) MkdirAll(string) error                        { return nil }
func (untouched) SyncDir(string) error                         { return nil }
func (untouched) Space(string) (free, total uint64, err error) { return 0, 0, nil }
func (untouched) Lock(string) (io.Closer, error)               { return NoLock, nil }

// NoLock stands in for a lock that is not needed, or that someone else gives back.
var NoLock io.Closer = io.NopCloser(nil)

type untouchedFile struct{ File }

func (untouchedFile) WriteAt(p []byte, _ int64) (int, error) { return len(p), nil }
func (untouchedFile) Sync() error                            { return nil }
func (untouchedFile) Allocate(int64) error                   { return nil }
func (untouchedFile) Truncate(int64) error                   { return nil }
