// Package tablefiles reads the metadata files and manifests of an Iceberg table, whoever wrote it.
package tablefiles

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"golang.org/x/sync/errgroup"

	"freshet/internal/sqlerr"
)

// readsAtOnce hides the latency of an object store.
const readsAtOnce = 16

// Reader returns a whole file.
type Reader interface {
	ReadAll(ctx context.Context, path string) ([]byte, error)
}

// Manifest is a manifest file, with the entries that are not deleted.
type Manifest struct {
	iceberg.ManifestFile
	Entries []iceberg.ManifestEntry
}

// read hands a file's contents to parse. What that cannot make out is damage, and named as such.
func read[T any](ctx context.Context, store Reader, path string, parse func([]byte) (T, error)) (parsed T, err error) {
	contents, err := store.ReadAll(ctx, path)
	if err != nil {
		return parsed, err
	}
	defer func() {
		if err != nil {
			err = sqlerr.New(sqlerr.Corrupt, "%s is not what Iceberg writes there: %v", path, err)
		}
	}()
	defer sqlerr.Recover(&err)
	return parse(contents)
}

// ReadMetadata returns a metadata file, parsed and as text.
func ReadMetadata(ctx context.Context, store Reader, path string) (metadata table.Metadata, text []byte, err error) {
	metadata, err = read(ctx, store, path, func(contents []byte) (_ table.Metadata, err error) {
		if text = contents; strings.HasSuffix(path, ".gz.metadata.json") || strings.HasSuffix(path, ".metadata.json.gz") {
			if text, err = gunzip(contents); err != nil {
				return nil, err
			}
		}
		return table.ParseMetadataBytes(text)
	})
	return metadata, text, err
}

const maxMetadataBytes = 256 << 20

func gunzip(packed []byte) ([]byte, error) {
	in, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(in, maxMetadataBytes))
	if len(text) == maxMetadataBytes {
		return nil, errors.New("it holds more than 256 MiB")
	}
	return text, err
}

// ReadManifestList returns the manifest files of a snapshot.
func ReadManifestList(ctx context.Context, store Reader, snapshot *table.Snapshot) ([]iceberg.ManifestFile, error) {
	return read(ctx, store, snapshot.ManifestList, func(contents []byte) ([]iceberg.ManifestFile, error) {
		return iceberg.ReadManifestList(bytes.NewReader(contents))
	})
}

// ReadManifests returns the entries of each file.
func ReadManifests(ctx context.Context, store Reader, files []iceberg.ManifestFile) ([]Manifest, error) {
	manifests := make([]Manifest, len(files))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readsAtOnce)
	for i, file := range files {
		group.Go(func() (err error) {
			manifests[i].ManifestFile = file
			manifests[i].Entries, err = read(ctx, store, file.FilePath(), func(contents []byte) ([]iceberg.ManifestEntry, error) {
				return iceberg.ReadManifest(file, bytes.NewReader(contents), true)
			})
			return err
		})
	}
	return manifests, group.Wait()
}

// ReadSnapshot returns all the manifests of a snapshot.
func ReadSnapshot(ctx context.Context, store Reader, snapshot *table.Snapshot) ([]Manifest, error) {
	files, err := ReadManifestList(ctx, store, snapshot)
	if err != nil {
		return nil, err
	}
	return ReadManifests(ctx, store, files)
}
