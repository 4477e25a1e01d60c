package lakehouse

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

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
	Positions map[string]string
	Sequences []Sequence
	// Vacuum asks for every delete to be applied, and every small file joined, whatever it costs.
	Vacuum bool
	// Cores is how many may encode at once; 0 means one.
	Cores int
	// Copied, unless nil, is told of the rows of each data file once it is written.
	Copied func(rows int64)
}

// exporter is one call of Export.
type exporter struct {
	Export
	lake   *Lake
	table  *lakeTable
	shape  *shape
	memory *memory.Account
}

// Export creates, renames or evolves the Iceberg table to match its source, and brings its rows
// up to date, all in one commit. If its files then need compacting, a second commit follows.
// After an error, Positions tells how far it may have got, and it is safe to call again.
func (l *Lake) Export(ctx context.Context, export Export) error {
	def := export.Source.Table()
	x := &exporter{Export: export, lake: l, table: l.tableFor(def), shape: shapeOf(def), memory: l.options.Budget.NewAccount()}
	defer x.memory.Close()
	err := x.run(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return vfs.Failure(err)
}

func (x *exporter) run(ctx context.Context) error {
	if err := x.lake.settle(ctx, x.table); err != nil {
		return err
	}
	if err := x.catchUp(ctx); err != nil {
		return err
	}
	// Readers get the rows before compaction starts, and a catalog that is down does not stop it.
	unlisted := x.lake.list(ctx, x.table)
	if err := cmp.Or(x.compact(ctx), unlisted); err != nil {
		return err
	}
	return x.lake.list(ctx, x.table)
}

func (x *exporter) catchUp(ctx context.Context) error {
	base := x.table.current
	if base == nil {
		base = &version{home: x.table.home}
		// What a move or an unfinished removal left must not be taken for a version of this table.
		if err := cmp.Or(base.home.removeMetadata(ctx), base.home.create()); err != nil {
			return err
		}
	} else if base.seq == x.Seq {
		return nil
	}
	return x.commit(ctx, base, func(e *edit) (table.Operation, error) {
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
func (x *exporter) commit(ctx context.Context, base *version, change func(*edit) (table.Operation, error)) error {
	// A reader of the rows has no right to more than their shape.
	def := proto.CloneOf(x.shape.def)
	def.Acl, def.Derivation = nil, nil
	definition, err := protojson.Marshal(def)
	if err != nil {
		return err
	}
	properties := iceberg.Properties{seqProperty: strconv.FormatUint(x.Seq, 10), definitionProperty: string(definition)}
	producers, positions := map[string]int64{}, map[string]string{}
	maps.Copy(producers, x.Producers)
	maps.Copy(positions, x.Positions)
	for name, value := range map[string]any{
		producersProperty: producers, positionsProperty: positions,
		sequencesProperty: append([]Sequence{}, x.Sequences...), formerNamesProperty: x.lake.formerNames(x.table, nameOf(def)),
	} {
		text, err := json.Marshal(value)
		if err != nil {
			return err
		}
		properties[name] = string(text)
	}
	e := newEdit(base, x.shape)
	return x.lake.commit(ctx, x.table, e, properties, func() (table.Operation, error) { return change(e) })
}

// fileKind is what a Parquet file holds, and how its name ends.
type fileKind struct {
	content iceberg.ManifestEntryContent
	suffix  string
}

var (
	rowFile = fileKind{iceberg.EntryContentData, ".parquet"}
	// A fullFile is near the most that can be sorted at once, so joining it would gain nothing.
	// No figure in a manifest shows that, since wide rows may compress to very little.
	fullFile   = fileKind{iceberg.EntryContentData, "-full.parquet"}
	deleteFile = fileKind{iceberg.EntryContentPosDeletes, "-deletes.parquet"}
)

// addFile writes rows, or deleted positions, to a new file of the edit.
func (x *exporter) addFile(ctx context.Context, e *edit, file parquetFile, day partition, kind fileKind) (*iceberg.DataFileBuilder, error) {
	file.cores = max(1, x.Cores)
	var measured *metrics
	path, size, err := e.write(ctx, e.base.home.dataDir(), kind.suffix, func(out io.Writer) (err error) {
		measured, err = file.write(ctx, out)
		return err
	})
	if err != nil {
		return nil, err
	}
	spec, values := day.spec(x.shape.def.TimeColumn)
	builder, err := iceberg.NewDataFileBuilder(spec, kind.content, path, iceberg.ParquetFile, values, nil, nil, int64(len(file.rows)), size)
	if err != nil {
		return nil, err
	}
	measured.applyTo(builder)
	return builder, nil
}
