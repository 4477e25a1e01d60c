// Package filestore is the way to a lake's files, on a local disk or in S3. A path is what Iceberg
// calls the file: an absolute local path, or s3://bucket/key.
//
// Stores and files are safe for concurrent use. An error matches io/fs.ErrNotExist or
// io/fs.ErrExist where those apply, and holds no credential.
package filestore

import (
	"context"
	"io"
)

// Reader reads files that never change.
type Reader interface {
	// Open may leave it to the first read to find the file missing. Reads end when ctx does.
	Open(ctx context.Context, path string) (File, error)
	ReadAll(ctx context.Context, path string) ([]byte, error)
	// List returns the sorted names of the files and folders in dir, and none if it is missing.
	List(ctx context.Context, dir string) ([]string, error)
	// Remote says that every read is a request, so that reads are worth joining and caching.
	Remote() bool
}

// File is an open file. Its size is known from the manifest that names it.
type File interface {
	io.ReaderAt
	io.Closer
}

// Store also changes files. A call that fails may still have taken effect.
type Store interface {
	Reader
	// MakeDir makes a folder and its parents, durably.
	MakeDir(dir string) error
	// Write makes a file that nobody looks for yet. Its contents are durable at once, and its name
	// after SyncDir.
	Write(ctx context.Context, path string, fill func(io.Writer) error) (size int64, err error)
	// Replace makes or replaces a file in one step. That is durable after SyncDir.
	Replace(ctx context.Context, path string, contents []byte) error
	// Create is Replace for a path that must be free.
	Create(ctx context.Context, path string, contents []byte) error
	SyncDir(dir string) error
	// Remove takes away a file, if it is there.
	Remove(ctx context.Context, path string) error
	// RemoveAll also takes away a folder and all that it holds. It follows no link.
	RemoveAll(ctx context.Context, path string) error
	// Lock keeps other processes from locking the path, where the store can tell that they live.
	Lock(path string) (io.Closer, error)
}

func removeContents(ctx context.Context, store Store, dir string) error {
	names, err := store.List(ctx, dir)
	for i := 0; i < len(names) && err == nil; i++ {
		err = store.RemoveAll(ctx, dir+"/"+names[i])
	}
	return err
}
