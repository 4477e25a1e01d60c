// Package spill keeps rows on disk for the operators that have outgrown their memory; see
// op.Context.MustSpill. An operator makes one File, and fills it through Writers, or through a
// Partitioner that divides rows among Writers by hash. Each yields a Run, which is an operator
// that reads the rows back.
//
// A file has no name while it is in use, so it vanishes with the process. Nothing is synced.
package spill

import (
	"path/filepath"
	"strconv"
	"sync/atomic"

	"freshet/internal/vfs"
)

// Folder makes temporary files. It is safe for concurrent use.
type Folder struct {
	fs   vfs.FS
	dir  string
	made atomic.Int64
}

// OpenFolder creates dir if need be, and removes what a crash left there. No other process may use it.
func OpenFolder(fs vfs.FS, dir string) (*Folder, error) {
	if err := fs.MkdirAll(dir); err != nil {
		return nil, vfs.Failure(err)
	}
	names, err := fs.List(dir)
	for i := 0; err == nil && i < len(names); i++ {
		err = fs.Remove(filepath.Join(dir, names[i]))
	}
	return &Folder{fs: fs, dir: dir}, vfs.Failure(err)
}

// Create returns an empty file, whose space is given back when it is closed.
func (f *Folder) Create() (vfs.File, error) {
	name := filepath.Join(f.dir, strconv.FormatInt(f.made.Add(1), 10))
	file, err := f.fs.Create(name)
	if err != nil {
		return nil, err
	}
	if err := f.fs.Remove(name); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// Made is the number of files created so far.
func (f *Folder) Made() int64 { return f.made.Load() }
