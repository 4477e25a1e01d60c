package lakehouse

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"freshet/lakehouse/tablefiles"
)

// Commits are built from iceberg-go's manifest writers and metadata builder. Its transactions
// would neither sync what they write nor remove files and add deletes in one snapshot.

const (
	formatVersion = 2
	// keptVersions is the number of earlier metadata files that stay.
	keptVersions = 10
	// abandonTimeout keeps a store that is down from holding up a failed export.
	abandonTimeout = 2 * time.Second
)

// edit is one commit in the making.
type edit struct {
	// base has no metadata if this commit creates the table.
	base  *version
	shape *shape
	added []iceberg.DataFile
	// removed holds paths.
	removed map[string]bool
	// written is every path created so far, finished or not.
	written []string
	// forgets leaves no trace of earlier snapshots. A manifest has the bounds of the files that it deletes.
	forgets bool
}

func newEdit(base *version, shape *shape) *edit {
	return &edit{base: base, shape: shape, removed: map[string]bool{}}
}

func (e *edit) remove(file dataFile) {
	e.removed[file.FilePath()] = true
	if file.deletes != nil {
		e.removed[file.deletes.FilePath()] = true
	}
}

func (e *edit) write(ctx context.Context, dir, suffix string, fill func(io.Writer) error) (path string, size int64, err error) {
	path = uniquePath(dir, suffix)
	e.written = append(e.written, path)
	size, err = e.base.home.store.Write(ctx, path, fill)
	return path, size, err
}

// abandon removes the files of an edit that was not published. A sweep finds any that it misses.
func (e *edit) abandon(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abandonTimeout)
	defer cancel()
	for _, path := range e.written {
		if e.base.home.store.Remove(ctx, path) != nil {
			return
		}
	}
}

// commit publishes the snapshot that change puts in an edit, and sets table properties with it.
func (l *Lake) commit(ctx context.Context, t *lakeTable, e *edit, properties iceberg.Properties, change func() (table.Operation, error)) error {
	var next *version
	defer func() {
		if next == nil {
			e.abandon(ctx)
		}
	}()
	operation, err := change()
	if err != nil {
		return err
	}
	if next, err = e.prepare(ctx, operation, properties, l.now()); err != nil {
		return err
	}
	return l.publish(ctx, t, next)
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
func (e *edit) prepare(ctx context.Context, operation table.Operation, properties iceberg.Properties, now time.Time) (*version, error) {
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
	next := &version{home: e.base.home, number: e.base.number + 1}
	if next.manifests, err = e.writeManifests(ctx, builder, snapshot); err != nil {
		return nil, err
	}
	if err := e.writeManifestList(ctx, next.manifests, snapshot); err != nil {
		return nil, err
	}
	snapshot.Summary = &table.Summary{Operation: operation, Properties: e.summary(next.manifests)}
	snapshot.Summary.Properties[seqProperty] = properties.Get(seqProperty, strconv.FormatUint(e.base.seq, 10))
	if err := errors.Join(
		builder.SetProperties(properties),
		builder.AddSnapshot(snapshot),
		builder.SetSnapshotRef(table.MainBranch, snapshot.SnapshotID, table.BranchRef),
		builder.RemoveSnapshots(e.expires(snapshot, now), false),
	); err != nil {
		return nil, err
	}
	if err := next.build(builder); err != nil {
		return nil, err
	}
	return next, nil
}

// expires lists the snapshots that go when a new one comes.
func (e *edit) expires(snapshot *table.Snapshot, now time.Time) []int64 {
	if e.base.metadata == nil {
		return nil
	}
	if e.forgets {
		now = time.UnixMilli(snapshot.TimestampMs).Add(2 * snapshotGrace)
	}
	return expiredSnapshots(append(slices.Clone(e.base.metadata.Snapshots()), *snapshot), now)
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
		builder.SetProperties(iceberg.Properties{
			table.MetadataPreviousVersionsMaxKey: strconv.Itoa(keptVersions), table.MetadataDeleteAfterCommitEnabledKey: "true",
		}),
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

// summary gives the counts that engines show, and plan joins by.
func (e *edit) summary(manifests []tablefiles.Manifest) iceberg.Properties {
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
		for _, entry := range m.Entries {
			count("total", entry.DataFile())
		}
	}
	summary := iceberg.Properties{}
	for name, n := range counts {
		summary[name] = strconv.FormatInt(n, 10)
	}
	return summary
}
