package lakehouse

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/vfs"
)

// Export asks for a table to be brought up to a commit.
type Export struct {
	// Source is the table at commit Seq. It must be able to scan the changes since Lake.Exported.
	Source scan.Source
	Seq    uint64
	// Cuts are the truncations and expiries since Lake.Exported.
	Cuts      []scan.Cut
	Producers map[string]int64
	// Vacuum asks for every delete to be applied, and every small file joined, whatever it costs.
	Vacuum bool
	// Cores is how many may encode at once; 0 means one.
	Cores int
}

// exporter is one call of Export.
type exporter struct {
	Export
	lake   *Lake
	shape  *shape
	memory *memory.Account
}

// Export creates, renames or evolves the Iceberg table to match its source, and brings its rows
// up to date, all in one commit. If its files then need compacting, a second commit follows.
// After an error, Exported tells how far it got, and it is safe to call again.
func (l *Lake) Export(ctx context.Context, export Export) error {
	x := &exporter{Export: export, lake: l, shape: shapeOf(export.Source.Table()), memory: l.options.Budget.NewAccount()}
	defer x.memory.Close()
	err := x.catchUp(ctx)
	if err == nil {
		err = x.compact(ctx)
	}
	if id := x.shape.def.Id; err == nil && len(l.current(id).metadata.Snapshots()) >= 2*keptSnapshots {
		err = l.Tidy(id, time.Now())
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return vfs.Failure(err)
}

func (x *exporter) catchUp(ctx context.Context) error {
	base := x.lake.current(x.shape.def.Id)
	if base == nil {
		base = &version{home: x.lake.newFolder(x.shape.def)}
		if err := base.home.create(); err != nil {
			return err
		}
	} else if base.seq == x.Seq {
		// The attempt that got here may have failed at its last step.
		return base.home.fs.SyncDir(base.home.metadataDir())
	}
	return x.commit(base, func(e *edit) (table.Operation, error) {
		cuts := slices.DeleteFunc(slices.Clone(x.Cuts), func(cut scan.Cut) bool { return cut.Seq <= base.seq })
		truncated := slices.ContainsFunc(cuts, func(cut scan.Cut) bool { return cut.Before == scan.NullTime })
		var rows selection
		if base.metadata == nil || truncated || !x.shape.fitsFilesOf(base.metadata.CurrentSchema()) {
			for _, file := range base.files {
				e.remove(file)
			}
		} else {
			rows.after = base.seq
			if err := x.applyDeletes(ctx, e, cuts); err != nil {
				return "", err
			}
		}
		_, err := x.copyRows(ctx, e, rows)
		return e.operation(), err
	})
}

// commit publishes the snapshot that change describes.
func (x *exporter) commit(base *version, change func(*edit) (table.Operation, error)) error {
	def, e := x.shape.def, newEdit(base, x.shape)
	defer func() {
		if now := x.lake.current(def.Id); now == nil || now == base {
			e.abandon()
		}
	}()
	operation, err := change(e)
	if err != nil {
		return err
	}
	properties := iceberg.Properties{seqProperty: strconv.FormatUint(x.Seq, 10), namespaceProperty: def.Schema, nameProperty: def.Name}
	if len(x.Producers) > 0 {
		producers, err := json.Marshal(x.Producers)
		if err != nil {
			return err
		}
		properties[producersProperty] = string(producers)
	}
	next, err := e.prepare(operation, properties, time.Now())
	if err != nil {
		return err
	}
	return x.lake.publish(def.Id, next)
}

// addFile writes rows, or deleted positions, to a new file of the edit.
func (x *exporter) addFile(ctx context.Context, e *edit, file parquetFile, day partition, content iceberg.ManifestEntryContent) (*iceberg.DataFileBuilder, error) {
	suffix := ".parquet"
	if content != iceberg.EntryContentData {
		suffix = "-deletes.parquet"
	}
	file.cores = max(1, x.Cores)
	var measured *metrics
	path, size, err := e.write(e.base.home.dataDir(), suffix, func(out io.Writer) (err error) {
		measured, err = file.write(ctx, out)
		return err
	})
	if err != nil {
		return nil, err
	}
	spec, values := day.spec(x.shape.def.TimeColumn)
	builder, err := iceberg.NewDataFileBuilder(spec, content, path, iceberg.ParquetFile, values, nil, nil, int64(len(file.rows)), size)
	if err != nil {
		return nil, err
	}
	measured.applyTo(builder)
	return builder, nil
}
