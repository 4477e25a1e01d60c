package lakehouse

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/google/uuid"

	"freshet/internal/vfs"
)

// folder is the home of one table, laid out as Iceberg's file-system tables are:
//
//	data/*.parquet                rows, and lists of deleted positions
//	metadata/*.avro               manifests and manifest lists
//	metadata/vN.metadata.json     version N of the table
//	metadata/version-hint.text    N; replacing this file is the commit
type folder struct {
	fs   vfs.FS
	path string
}

func (f folder) dataDir() string     { return filepath.Join(f.path, "data") }
func (f folder) metadataDir() string { return filepath.Join(f.path, "metadata") }
func (f folder) hintPath() string    { return filepath.Join(f.metadataDir(), "version-hint.text") }

func (f folder) versionPath(number int) string {
	return filepath.Join(f.metadataDir(), fmt.Sprintf("v%d.metadata.json", number))
}

func uniquePath(dir, suffix string) string { return filepath.Join(dir, uuid.NewString()+suffix) }

func (f folder) create() error {
	return errors.Join(f.fs.MkdirAll(f.dataDir()), f.fs.MkdirAll(f.metadataDir()))
}

// write makes a file whose contents, though not yet its name, are durable.
func (f folder) write(path string, fill func(io.Writer) error) (size int64, err error) {
	file, err := f.fs.Create(path)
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

// replace is write for a file that readers look for by name, and so must never see half done.
func (f folder) replace(path string, contents []byte) error {
	_, err := f.write(path+".tmp", func(out io.Writer) error {
		_, err := out.Write(contents)
		return err
	})
	if err != nil {
		return err
	}
	return f.fs.Rename(path+".tmp", path)
}

// read hands an open file to parse, and names the file in its error.
func read[T any](f folder, path string, parse func(*io.SectionReader) (T, error)) (parsed T, err error) {
	file, err := f.fs.Open(path)
	if err != nil {
		return parsed, err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return parsed, err
	}
	if parsed, err = parse(io.NewSectionReader(file, 0, size)); err != nil {
		return parsed, fmt.Errorf("reading %s: %w", path, err)
	}
	return parsed, nil
}

func readAll(in *io.SectionReader) ([]byte, error) { return io.ReadAll(in) }

// removeExcept removes every file whose path is not in keep.
func (f folder) removeExcept(keep map[string]bool) error {
	for _, dir := range []string{f.metadataDir(), f.dataDir()} {
		names, err := f.fs.List(dir)
		if ignoreMissing(err) != nil {
			return err
		}
		for _, name := range names {
			if path := filepath.Join(dir, name); !keep[path] {
				if err := f.fs.Remove(path); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// destroy removes the hint first, so that what a crash leaves is no table and not a broken one.
func (f folder) destroy() error {
	if err := ignoreMissing(f.fs.Remove(f.hintPath())); err != nil {
		return err
	}
	if err := ignoreMissing(f.fs.SyncDir(f.metadataDir())); err != nil {
		return err
	}
	if err := f.removeExcept(nil); err != nil {
		return err
	}
	for _, dir := range []string{f.dataDir(), f.metadataDir(), f.path} {
		if err := ignoreMissing(f.fs.Remove(dir)); err != nil {
			return err
		}
	}
	return nil
}
