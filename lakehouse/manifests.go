package lakehouse

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"freshet/lakehouse/tablefiles"
)

const (
	// A manifest has at most manifestEntries entries, so that a commit rewrites little of a large
	// table's metadata. One with fewer than half is small.
	manifestEntries = 1024
	// The small manifests of a kind are joined when there are this many.
	maxSmallManifests = 8
)

// manifestKind is what the files of one manifest have in common.
type manifestKind struct {
	specID  int32
	content iceberg.ManifestContent
}

var manifestKinds = []manifestKind{
	{daySpecID, iceberg.ManifestContentData}, {anyDaySpecID, iceberg.ManifestContentData},
	{daySpecID, iceberg.ManifestContentDeletes}, {anyDaySpecID, iceberg.ManifestContentDeletes},
}

func (k manifestKind) holds(file iceberg.DataFile) bool {
	return file.SpecID() == k.specID && (file.ContentType() == iceberg.EntryContentData) == (k.content == iceberg.ManifestContentData)
}

// writeManifests returns all of the snapshot's manifests, the ones that it keeps among them.
func (e *edit) writeManifests(ctx context.Context, builder *table.MetadataBuilder, snapshot *table.Snapshot) (all []tablefiles.Manifest, err error) {
	for _, kind := range manifestKinds {
		kept, entries := e.sortOut(kind)
		all = append(all, kept...)
		for _, file := range e.added {
			if kind.holds(file) {
				entries = append(entries, iceberg.NewManifestEntry(iceberg.EntryStatusADDED,
					&snapshot.SnapshotID, &snapshot.SequenceNumber, &snapshot.SequenceNumber, file))
			}
		}
		for part := range slices.Chunk(entries, manifestEntries) {
			file, err := e.writeManifest(ctx, kind, part, builder, snapshot.SnapshotID)
			if err != nil {
				return nil, err
			}
			all = append(all, tablefiles.Manifest{ManifestFile: file, Entries: slices.DeleteFunc(part, e.removes)})
		}
	}
	return all, nil
}

func (e *edit) removes(entry iceberg.ManifestEntry) bool {
	return e.removed[entry.DataFile().FilePath()]
}

// sortOut returns the manifests of a kind that stay as they are, and the entries of the others.
func (e *edit) sortOut(kind manifestKind) (kept []tablefiles.Manifest, entries []iceberg.ManifestEntry) {
	var old []tablefiles.Manifest
	var small int
	isSmall := func(m tablefiles.Manifest) bool { return len(m.Entries) < manifestEntries/2 }
	for _, m := range e.base.manifests {
		if len(m.Entries) > 0 && kind.holds(m.Entries[0].DataFile()) {
			if old = append(old, m); isSmall(m) {
				small++
			}
		}
	}
	for _, m := range old {
		if small >= maxSmallManifests && isSmall(m) || e.forgets && m.DeletedDataFiles() > 0 || slices.ContainsFunc(m.Entries, e.removes) {
			entries = append(entries, m.Entries...)
		} else {
			kept = append(kept, m)
		}
	}
	return kept, entries
}

func (e *edit) writeManifest(ctx context.Context, kind manifestKind, entries []iceberg.ManifestEntry, builder *table.MetadataBuilder, snapshotID int64) (iceberg.ManifestFile, error) {
	spec, err := builder.GetSpecByID(int(kind.specID))
	if err != nil {
		return nil, err
	}
	var w *iceberg.ManifestWriter
	path, size, err := e.write(ctx, e.base.home.metadataDir(), ".avro", func(out io.Writer) (err error) {
		w, err = iceberg.NewManifestWriter(formatVersion, out, *spec, builder.CurrentSchema(), snapshotID, iceberg.WithManifestWriterContent(kind.content))
		if err != nil {
			return err
		}
		for _, entry := range entries {
			add := w.Existing
			if e.removes(entry) {
				add = w.Delete
			} else if entry.SnapshotID() == snapshotID {
				add = w.Add
			}
			if err := add(entry); err != nil {
				return err
			}
		}
		return w.Close()
	})
	if err != nil {
		return nil, err
	}
	return w.ToManifestFile(path, size)
}

// writeManifestList reads the list back into manifests, since writing it gives the new ones
// their sequence numbers.
func (e *edit) writeManifestList(ctx context.Context, manifests []tablefiles.Manifest, snapshot *table.Snapshot) (err error) {
	files := make([]iceberg.ManifestFile, len(manifests))
	for i, m := range manifests {
		files[i] = m.ManifestFile
	}
	var list bytes.Buffer
	snapshot.ManifestList, _, err = e.write(ctx, e.base.home.metadataDir(), "-list.avro", func(out io.Writer) error {
		return iceberg.WriteManifestList(formatVersion, io.MultiWriter(out, &list), snapshot.SnapshotID, snapshot.ParentSnapshotID, &snapshot.SequenceNumber, 0, files)
	})
	if err != nil {
		return err
	}
	files, err = iceberg.ReadManifestList(&list)
	for i, file := range files {
		manifests[i].ManifestFile = file
	}
	return err
}
