package lakehouse

import (
	"context"
	"io"
	"maps"
	"path"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"freshet/internal/vfs"
)

// Renamed returns what Adopt calls a folder of another owner's, or a file in one.
func (l *Lake) Renamed(name string) string {
	folder, file, _ := strings.Cut(name, "/")
	return path.Join(folderName.ReplaceAllString(folder, "-${1}-"+l.mark), file)
}

// Adopt copies a table of another owner's, and takes the place of Load. The files of rows stay as
// they are. Metadata and position deletes spell out paths, so they are written anew, as one snapshot
// of a new Iceberg table.
func (l *Lake) Adopt(ctx context.Context, from *Stored) error {
	if len(from.Damage) > 0 {
		return from.Damage[0]
	}
	home := l.folder(l.Renamed(from.Folder))
	if err := home.create(); err != nil {
		return vfs.Failure(err)
	}
	holdsRows := func(file string) bool { return !strings.HasSuffix(file, deleteFile.suffix) }
	err := from.eachFile(ctx, from.home.dataDir(), holdsRows, func(file string, contents []byte) error {
		_, err := home.store.Write(ctx, home.dataDir()+"/"+path.Base(file), func(out io.Writer) error {
			_, err := out.Write(contents)
			return err
		})
		return err
	})
	if err == nil {
		err = home.store.SyncDir(home.dataDir())
	}
	if err == nil && from.version != nil {
		err = l.adoptSnapshot(ctx, from, home)
	}
	return vfs.Failure(err)
}

func (l *Lake) adoptSnapshot(ctx context.Context, from *Stored, home folder) error {
	v := from.version
	properties := maps.Clone(v.metadata.Properties())
	delete(properties, formerNamesProperty)
	x := &exporter{lake: l, table: &lakeTable{home: home}, shape: shapeOf(v.def)}
	e := newEdit(&version{home: home}, x.shape)
	return l.commit(ctx, x.table, e, properties, func() (table.Operation, error) {
		for _, file := range v.files {
			copied, err := x.describeCopy(file, home.dataDir()+"/"+path.Base(file.FilePath()))
			if err != nil {
				return "", err
			}
			if e.added = append(e.added, copied); file.deletes == nil {
				continue
			}
			dead, err := from.lake.deadRows(ctx, file)
			if err != nil {
				return "", err
			}
			if err := x.recordDeletes(ctx, e, dataFile{DataFile: copied}, dead); err != nil {
				return "", err
			}
		}
		return e.operation(), nil
	})
}

// describeCopy returns a data file's entry under another path.
func (x *exporter) describeCopy(file iceberg.DataFile, path string) (iceberg.DataFile, error) {
	spec, values := partitionOf(file).spec(x.shape.def.TimeColumn)
	builder, err := iceberg.NewDataFileBuilder(spec, iceberg.EntryContentData, path, iceberg.ParquetFile, values, nil, nil, file.Count(), file.FileSizeBytes())
	if err != nil {
		return nil, err
	}
	measured := metrics{
		sizes: file.ColumnSizes(), values: file.ValueCounts(), nulls: file.NullValueCounts(), nans: file.NaNValueCounts(),
		lower: file.LowerBoundValues(), upper: file.UpperBoundValues(), rowGroupOffsets: file.SplitOffsets(),
	}
	if measured.applyTo(builder); file.SortOrderID() != nil {
		builder.SortOrderID(*file.SortOrderID())
	}
	return builder.Build(), nil
}
