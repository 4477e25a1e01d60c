// Package backup copies a running warehouse to a folder of a client's, and makes a new data folder
// of such a copy. docs/backup.md has the promises and the format.
//
// A copy is what a crash at one moment would have left: an image of the store, and one of the lake
// from within that moment. It travels as a tar stream. In the client's folder each file is named by
// its digest, and one index, replaced last and at once, says which files make the backup.
package backup

import (
	"archive/tar"
	"bufio"
	"context"
	"io"
	"path"

	"freshet/internal/vfs"
	"freshet/lakehouse"
	"freshet/tslsm"
)

// lakeDir has the lake's files among a backup's names, wherever the lake itself lies.
const lakeDir = "lake"

// readBytes is read of a file at once. In S3 each read is a request.
const readBytes = 4 << 20

// isReusable holds for files whose names are random, and so stand for their contents.
func isReusable(name string) bool { return path.Ext(name) == ".parquet" }

// Send writes a copy to out, with a link to itself in place of each file that the receiver has. One
// call may run at a time.
func Send(ctx context.Context, store *tslsm.Store, lake *lakehouse.Lake, has []string, out io.Writer) error {
	var lakeImage *lakehouse.Image
	// The lake is then no older than the outlines in the manifest, and no newer than the log.
	storeImage, err := store.Image(func() { lakeImage = lake.Image() })
	if lakeImage != nil {
		defer lakeImage.Release()
	}
	if err != nil {
		return err
	}
	defer storeImage.Release()

	archive, kept := tar.NewWriter(out), map[string]bool{}
	for _, name := range has {
		kept[name] = isReusable(name)
	}
	contents := bufio.NewWriterSize(archive, readBytes)
	var sink vfs.Sink = func(name string, size int64, fill func(io.Writer) error) error {
		if kept[name] {
			return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: name})
		}
		if err := archive.WriteHeader(&tar.Header{Name: name, Size: size}); err != nil {
			return err
		}
		if err := fill(contents); err != nil {
			return err
		}
		return contents.Flush()
	}
	evicted, err := storeImage.CopyTo(sink)
	if err != nil {
		return err
	}
	inLake := func(name string, size int64, fill func(io.Writer) error) error {
		return sink(path.Join(lakeDir, name), size, fill)
	}
	if err := lakeImage.CopyTo(ctx, inLake, evicted, storeImage.Has); err != nil {
		return err
	}
	return archive.Close()
}
