package lakehouse

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
)

// Commits are built from iceberg-go's manifest writers and metadata builder. Its transactions
// would neither sync what they write nor remove files and add deletes in one snapshot.

const (
	formatVersion = 2
	// A kind of manifest is joined into one when it has this many.
	maxManifests = 16
	// keptVersions is the number of earlier metadata files that stay.
	keptVersions = 10
)

// edit is one commit in the making.
type edit struct {
	// base has no metadata if this commit creates the table.
	base  *version
	shape *shape
	added []iceberg.DataFile
	// removed and full hold paths.
	removed, full map[string]bool
	// written is every path created so far, finished or not.
	written []string
}

func newEdit(base *version, shape *shape) *edit {
	return &edit{base: base, shape: shape, removed: map[string]bool{}, full: map[string]bool{}}
}

func (e *edit) remove(file dataFile) {
	e.removed[file.FilePath()] = true
	if file.deletes != nil {
		e.removed[file.deletes.FilePath()] = true
	}
}

func (e *edit) write(dir, suffix string, fill func(io.Writer) error) (path string, size int64, err error) {
	path = uniquePath(dir, suffix)
	e.written = append(e.written, path)
	size, err = e.base.home.write(path, fill)
	return path, size, err
}

// abandon removes the files of an edit that was not published. A sweep finds any that it misses.
func (e *edit) abandon() {
	for _, path := range e.written {
		_ = e.base.home.fs.Remove(path)
	}
}

// operation names what an export did.
func (e *edit) operation() table.Operation {
	isData := func(file iceberg.DataFile) bool { return file.ContentType() == iceberg.EntryContentData }
	switch {
	case len(e.removed) == 0 && !slices.ContainsFunc(e.added, func(file iceberg.DataFile) bool { return !isData(file) }):
		return table.OpAppend
	case slices.ContainsFunc(e.added, isData):
		return table.OpOverwrite
	}
	return table.OpDelete
}

// prepare writes the manifests of a new snapshot, and returns the version that would hold it.
func (e *edit) prepare(operation table.Operation, properties iceberg.Properties, now time.Time) (*version, error) {
	builder, err := e.builder()
	if err != nil {
		return nil, err
	}
	schema := builder.CurrentSchema()
	snapshot := &table.Snapshot{SnapshotID: rand.Int64(), SequenceNumber: 1, TimestampMs: now.UnixMilli(), SchemaID: &schema.ID}
	if before := e.base.metadata; before != nil {
		snapshot.ParentSnapshotID = &before.CurrentSnapshot().SnapshotID
		snapshot.SequenceNumber = before.LastSequenceNumber() + 1
		// Readers refuse a history that goes backwards, as the clock may.
		snapshot.TimestampMs = max(snapshot.TimestampMs, before.LastUpdatedMillis())
	}
	next := &version{home: e.base.home, number: e.base.number + 1, full: e.full}
	maps.Copy(next.full, e.base.full)
	maps.DeleteFunc(next.full, func(path string, _ bool) bool { return e.removed[path] })
	if next.manifests, err = e.writeManifests(builder, snapshot); err != nil {
		return nil, err
	}
	if err := e.writeManifestList(next.manifests, snapshot); err != nil {
		return nil, err
	}
	snapshot.Summary = &table.Summary{Operation: operation, Properties: e.summary(next.manifests)}
	snapshot.Summary.Properties[seqProperty] = properties[seqProperty]
	if err := errors.Join(
		builder.SetProperties(properties),
		builder.AddSnapshot(snapshot),
		builder.SetSnapshotRef(table.MainBranch, snapshot.SnapshotID, table.BranchRef),
	); err != nil {
		return nil, err
	}
	return next, next.build(builder)
}

func (v *version) build(builder *table.MetadataBuilder) (err error) {
	if v.metadata, err = builder.Build(); err != nil {
		return err
	}
	if v.text, err = json.Marshal(v.metadata); err != nil {
		return err
	}
	return v.index()
}

func (v *version) builder() (*table.MetadataBuilder, error) {
	return table.MetadataBuilderFromBase(v.metadata, v.home.versionPath(v.number))
}

// builder returns the table's metadata with its schema up to date.
func (e *edit) builder() (*table.MetadataBuilder, error) {
	if e.base.metadata != nil {
		builder, err := e.base.builder()
		if err != nil {
			return nil, err
		}
		return builder, errors.Join(builder.AddSchema(e.shape.schema()), builder.SetCurrentSchemaID(lastAdded))
	}
	builder, err := table.NewMetadataBuilder(formatVersion)
	if err != nil {
		return nil, err
	}
	order, err := e.shape.sortOrder()
	if err != nil {
		return nil, err
	}
	err = errors.Join(
		builder.SetUUID(uuid.New()), builder.SetLoc(e.base.home.path),
		builder.SetProperties(iceberg.Properties{table.MetadataPreviousVersionsMaxKey: strconv.Itoa(keptVersions)}),
		builder.AddSchema(e.shape.schema()), builder.SetCurrentSchemaID(lastAdded),
		builder.AddSortOrder(&order), builder.SetDefaultSortOrderID(lastAdded),
		builder.AddPartitionSpec(iceberg.UnpartitionedSpec, true),
	)
	if err == nil && e.shape.byDay() {
		spec := daySpec(e.shape.def.TimeColumn)
		err = builder.AddPartitionSpec(&spec, false)
	}
	return builder, errors.Join(err, builder.SetDefaultSpecID(lastAdded))
}

// lastAdded is how a metadata builder names the schema, spec or order that it was just given.
const lastAdded = -1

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

// writeManifests writes at most one manifest of each kind, and returns all of the snapshot's.
func (e *edit) writeManifests(builder *table.MetadataBuilder, snapshot *table.Snapshot) (all []manifest, err error) {
	isRemoved := func(entry iceberg.ManifestEntry) bool { return e.removed[entry.DataFile().FilePath()] }
	for _, kind := range manifestKinds {
		old := slices.DeleteFunc(slices.Clone(e.base.manifests), func(m manifest) bool {
			return len(m.entries) == 0 || !kind.holds(m.entries[0].DataFile())
		})
		var entries []iceberg.ManifestEntry
		for _, m := range old {
			if len(old) >= maxManifests || slices.ContainsFunc(m.entries, isRemoved) {
				entries = append(entries, m.entries...)
			} else {
				all = append(all, m)
			}
		}
		for _, file := range e.added {
			if kind.holds(file) {
				entries = append(entries, iceberg.NewManifestEntry(iceberg.EntryStatusADDED,
					&snapshot.SnapshotID, &snapshot.SequenceNumber, &snapshot.SequenceNumber, file))
			}
		}
		if len(entries) == 0 {
			continue
		}
		file, err := e.writeManifest(kind, entries, builder, snapshot.SnapshotID)
		if err != nil {
			return nil, err
		}
		all = append(all, manifest{file, slices.DeleteFunc(entries, isRemoved)})
	}
	return all, nil
}

func (e *edit) writeManifest(kind manifestKind, entries []iceberg.ManifestEntry, builder *table.MetadataBuilder, snapshotID int64) (iceberg.ManifestFile, error) {
	spec, err := builder.GetSpecByID(int(kind.specID))
	if err != nil {
		return nil, err
	}
	var w *iceberg.ManifestWriter
	path, size, err := e.write(e.base.home.metadataDir(), ".avro", func(out io.Writer) (err error) {
		w, err = iceberg.NewManifestWriter(formatVersion, out, *spec, builder.CurrentSchema(), snapshotID, iceberg.WithManifestWriterContent(kind.content))
		if err != nil {
			return err
		}
		for _, entry := range entries {
			add := w.Existing
			if e.removed[entry.DataFile().FilePath()] {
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
func (e *edit) writeManifestList(manifests []manifest, snapshot *table.Snapshot) (err error) {
	files := make([]iceberg.ManifestFile, len(manifests))
	for i, m := range manifests {
		files[i] = m.ManifestFile
	}
	snapshot.ManifestList, _, err = e.write(e.base.home.metadataDir(), "-list.avro", func(out io.Writer) error {
		return iceberg.WriteManifestList(formatVersion, out, snapshot.SnapshotID, snapshot.ParentSnapshotID, &snapshot.SequenceNumber, 0, files)
	})
	if err != nil {
		return err
	}
	files, err = readManifestList(e.base.home, snapshot)
	for i, file := range files {
		manifests[i].ManifestFile = file
	}
	return err
}

// summary gives the counts that engines show, and plan joins by.
func (e *edit) summary(manifests []manifest) iceberg.Properties {
	counts := map[string]int64{"total-records": 0, "total-data-files": 0, "total-files-size": 0,
		"total-delete-files": 0, "total-position-deletes": 0, "total-equality-deletes": 0}
	count := func(prefix string, file iceberg.DataFile) {
		files, rows := "-data-files", "-records"
		if file.ContentType() != iceberg.EntryContentData {
			files, rows = "-delete-files", "-position-deletes"
		}
		counts[prefix+files]++
		counts[prefix+rows] += file.Count()
		counts[prefix+"-files-size"] += file.FileSizeBytes()
	}
	for _, file := range e.added {
		count("added", file)
	}
	for _, m := range manifests {
		for _, entry := range m.entries {
			count("total", entry.DataFile())
		}
	}
	summary := iceberg.Properties{}
	for name, n := range counts {
		summary[name] = strconv.FormatInt(n, 10)
	}
	return summary
}

// publish makes a version current. An error leaves the one before it current, unless the hint was
// replaced and only its sync failed: a crash may then bring back either, and both are whole.
func (l *Lake) publish(id uint64, v *version) error {
	home := v.home
	if err := home.fs.SyncDir(home.dataDir()); err != nil {
		return err
	}
	if err := home.replace(home.versionPath(v.number), v.text); err != nil {
		return err
	}
	if err := home.fs.SyncDir(home.metadataDir()); err != nil {
		return err
	}
	if err := home.replace(home.hintPath(), []byte(strconv.Itoa(v.number))); err != nil {
		return err
	}
	l.setCurrent(id, v)
	return home.fs.SyncDir(home.metadataDir())
}
