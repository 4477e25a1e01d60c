package lakehouse

import (
	"context"

	"github.com/apache/iceberg-go"

	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/lakehouse/parquetscan"
	"freshet/proto/catalogpb"
)

// Rows returns the reader of the lake's data files. It needs no metadata, and so no open Lake.
func (o Options) Rows() scan.Lake { return rowReader{o} }

type rowReader struct{ Options }

// Column undoes what shapeOf does to a column.
func (r rowReader) Column(ctx context.Context, named scan.LakeFile, column *catalogpb.Column) (scan.LakeColumn, error) {
	file, t := r.Cache.File(r.Dir+"/"+named.Name, named.Size, r.Store), column.ValueType()
	field := parquetscan.Field{ID: fieldID(column.Id), Type: t}
	if column.Id == catalogpb.SeqColumn {
		field.ID = seqFieldID
	}
	if hasNanos(t) {
		field.Type = types.Timestamp
	}
	open := func(field parquetscan.Field) (*parquetscan.Column, error) {
		values, err := file.Column(ctx, field)
		// The file was written with this type, so only damage to its footer can give it another.
		if err != nil && sqlerr.CodeOf(err) == sqlerr.DatatypeMismatch {
			err = sqlerr.New(sqlerr.Corrupt, "a footer is damaged: %v", err)
		}
		return values, err
	}
	values, err := open(field)
	if values == nil {
		return nil, err
	}
	if !hasNanos(t) {
		return values, nil
	}
	remainders, err := open(parquetscan.Field{ID: remainderID(column.Id), Type: types.Int32})
	if remainders == nil {
		return nil, err
	}
	return &nanoColumn{micros: values, remainders: remainders, as: t}, nil
}

// nanoColumn joins the two fields of a nanosecond timestamp.
type nanoColumn struct {
	micros, remainders *parquetscan.Column
	as                 types.Type
	times, rests       vector.Vector
}

func (c *nanoColumn) View(lo, hi int64) (vector.Vector, error) {
	micros, err := c.micros.View(lo, hi)
	if err != nil {
		return micros, err
	}
	c.times.Reset(c.as)
	c.times.AppendRange(&micros, 0, micros.Len)
	c.rests.Reset(types.Int32)
	if err := c.remainders.Append(&c.rests, lo, lo+int64(micros.Len)); err != nil {
		return micros, err
	}
	times := vector.Values[int64](&c.times)
	for i, rest := range vector.Values[int32](&c.rests) {
		times[i] = 1000*times[i] + int64(rest)
	}
	return c.times, nil
}

// Contents returns a table's current data files, and false if the lake lacks the table.
func (l *Lake) Contents(id uint64) (contents scan.Export, ok bool) {
	v := l.current(id)
	if v == nil {
		return contents, false
	}
	contents = scan.Export{Seq: v.seq, Files: make([]scan.ExportedFile, len(v.files))}
	for i, file := range v.files {
		seqs, _ := spanOf(file, seqFieldID)
		contents.Files[i] = scan.ExportedFile{
			LakeFile: l.lakeFile(file), Rows: file.Count(), MinSeq: uint64(seqs.lo), MaxSeq: uint64(seqs.hi),
			Deleted: func(ctx context.Context) ([]int64, error) { return l.deletedPositions(ctx, file) },
		}
	}
	return contents, true
}

func (l *Lake) lakeFile(file iceberg.DataFile) scan.LakeFile {
	return scan.LakeFile{Name: l.relative(file.FilePath()), Size: file.FileSizeBytes()}
}

func (l *Lake) deletedPositions(ctx context.Context, file dataFile) ([]int64, error) {
	if file.deletes == nil {
		return nil, nil
	}
	path := file.deletes.FilePath()
	positions, err := l.options.Cache.File(path, file.deletes.FileSizeBytes(), l.options.Store).DeletedPositions(ctx, "")
	if n := len(positions); err == nil && (int64(n) != file.deletes.Count() || n > 0 && (positions[0] < 0 || positions[n-1] >= file.Count())) {
		return nil, sqlerr.Damaged(path, 0, "its positions are not the %d rows of %s that its manifest says", file.deletes.Count(), file.FilePath())
	}
	return positions, err
}

// readIntegers returns the _seq or the time column of a data file, with scan.NullTime for NULL.
func (x *exporter) readIntegers(ctx context.Context, file dataFile, id uint32) ([]int64, error) {
	column := x.shape.def.Column(id)
	source, err := x.lake.options.Rows().Column(ctx, x.lake.lakeFile(file), column)
	if err != nil {
		return nil, err
	}
	if source == nil {
		return nil, sqlerr.Damaged(file.FilePath(), file.FileSizeBytes(), "it lacks the column %q", column.Name)
	}
	values := vector.New(column.ValueType())
	for values.Reserve(int(file.Count())); int64(values.Len) < file.Count(); {
		view, err := source.View(int64(values.Len), file.Count())
		if err != nil {
			return nil, err
		}
		values.AppendRange(&view, 0, view.Len)
	}
	numbers := vector.Values[int64](values)
	for row, null := range values.Nulls {
		if null {
			numbers[row] = scan.NullTime
		}
	}
	return numbers, nil
}
