package filestore

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"freshet/internal/sqlerr"
)

// Confined reads the files under one absolute path, and follows no link that leads out of it.
type Confined string

// Holds reports whether a path is spelt as one under the folder.
func (c Confined) Holds(path string) bool {
	relative, err := filepath.Rel(string(c), path)
	return err == nil && filepath.IsLocal(relative)
}

// Remote is false.
func (Confined) Remote() bool { return false }

func within[T any](c Confined, path string, do func(root *os.Root, name string) (T, error)) (none T, err error) {
	name, err := filepath.Rel(string(c), path)
	if err != nil {
		return none, err
	}
	root, err := os.OpenRoot(string(c))
	if err != nil {
		return none, err
	}
	defer root.Close()
	// Opening a pipe or a device could block for ever.
	if info, err := root.Stat(name); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return none, sqlerr.New(sqlerr.IO, "%s is not a plain file", path)
	}
	return do(root, name)
}

// Open opens a file for ranged reads.
func (c Confined) Open(_ context.Context, path string) (File, error) {
	return within(c, path, func(root *os.Root, name string) (File, error) { return root.Open(name) })
}

// ReadAll returns a file's contents.
func (c Confined) ReadAll(_ context.Context, path string) ([]byte, error) {
	return within(c, path, (*os.Root).ReadFile)
}

// List returns the sorted names in a folder.
func (c Confined) List(_ context.Context, dir string) ([]string, error) {
	names, err := within(c, dir, func(root *os.Root, name string) ([]string, error) {
		folder, err := root.Open(name)
		if err != nil {
			return nil, err
		}
		defer folder.Close()
		return folder.Readdirnames(0)
	})
	slices.Sort(names)
	return names, ignoreMissing(err)
}
