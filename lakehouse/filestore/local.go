package filestore

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"syscall"

	"freshet/internal/vfs"
)

// Local returns the store of a file system. Its Create is exclusive only among holders of a Lock.
func Local(files vfs.FS) Store { return local{files} }

type local struct{ fs vfs.FS }

func (local) Remote() bool { return false }

func (l local) Open(_ context.Context, path string) (File, error) { return l.fs.Open(path) }
func (l local) MakeDir(dir string) error                          { return l.fs.MkdirAll(dir) }
func (l local) SyncDir(dir string) error                          { return l.fs.SyncDir(dir) }
func (l local) Lock(path string) (io.Closer, error)               { return l.fs.Lock(path) }

func (l local) ReadAll(_ context.Context, path string) ([]byte, error) {
	file, err := l.fs.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return nil, err
	}
	contents := make([]byte, size)
	_, err = io.ReadFull(io.NewSectionReader(file, 0, size), contents)
	return contents, err
}

func (l local) List(_ context.Context, dir string) ([]string, error) {
	names, err := l.fs.List(dir)
	return names, ignoreMissing(err)
}

func (l local) Remove(_ context.Context, path string) error { return ignoreMissing(l.fs.Remove(path)) }

func (l local) RemoveAll(ctx context.Context, path string) error {
	if err := l.Remove(ctx, path); !errors.Is(err, syscall.ENOTEMPTY) {
		return err
	}
	if err := removeContents(ctx, l, path); err != nil {
		return err
	}
	return l.Remove(ctx, path)
}

func (l local) Write(_ context.Context, path string, fill func(io.Writer) error) (size int64, err error) {
	return vfs.WriteFile(l.fs, path, fill)
}

func (l local) Replace(ctx context.Context, path string, contents []byte) error {
	_, err := l.Write(ctx, path+".tmp", func(out io.Writer) error {
		_, err := out.Write(contents)
		return err
	})
	if err != nil {
		return err
	}
	return l.fs.Rename(path+".tmp", path)
}

func (l local) Create(ctx context.Context, path string, contents []byte) error {
	file, err := l.fs.Open(path)
	switch {
	case err == nil:
		file.Close()
		return &fs.PathError{Op: "create", Path: path, Err: fs.ErrExist}
	case errors.Is(err, fs.ErrNotExist):
		return l.Replace(ctx, path, contents)
	}
	return err
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
