package vfs

import (
	"bufio"
	"errors"
	"io"
	"path/filepath"
)

// Sink takes the files of a copy, one at a time. Unless it has a file already, it calls fill, which
// writes size bytes.
type Sink func(name string, size int64, fill func(io.Writer) error) error

// AddBytes gives the sink a file that is in memory.
func (s Sink) AddBytes(name string, contents []byte) error {
	return s(name, int64(len(contents)), func(out io.Writer) error {
		_, err := out.Write(contents)
		return err
	})
}

// AddFile gives the sink the file at a path, under a name.
func (s Sink) AddFile(name string, files Reader, path string) error {
	file, err := files.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return err
	}
	return s(name, size, func(out io.Writer) error {
		_, err := io.CopyN(out, io.NewSectionReader(file, 0, size), size)
		return err
	})
}

// WriteFile makes a file whose contents are durable at once, and its name after SyncDir.
func WriteFile(files FS, path string, fill func(io.Writer) error) (size int64, err error) {
	file, err := files.Create(path)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	out := bufio.NewWriterSize(io.NewOffsetWriter(file, 0), 64<<10)
	if err := fill(out); err != nil {
		return 0, err
	}
	if err := out.Flush(); err != nil {
		return 0, err
	}
	if err := file.Sync(); err != nil {
		return 0, err
	}
	return file.Size()
}

// Into returns the sink that writes durable files under a folder.
func Into(files FS, root string) Sink {
	return func(name string, _ int64, fill func(io.Writer) error) error {
		path := filepath.Join(root, name)
		if err := files.MkdirAll(filepath.Dir(path)); err != nil {
			return err
		}
		if _, err := WriteFile(files, path, fill); err != nil {
			return err
		}
		return files.SyncDir(filepath.Dir(path))
	}
}
