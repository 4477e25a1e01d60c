package lakehouse

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/iceberg-go"

	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/lakehouse/parquetscan"
	"freshet/proto/catalogpb"
)

// Deleted rows are recorded by position, which every reader applies; PyIceberg refuses a table
// that has equality deletes. A data file has at most one delete file, replaced when it grows.

var deleteFields = []field{
	{id: parquetscan.PathFieldID, name: "file_path", required: true, source: 0, sourceType: types.Text},
	{id: parquetscan.PositionFieldID, name: "pos", required: true, source: 1, sourceType: types.Int64},
}

// targetOf returns the path of the data file that a delete file applies to. Its bounds say it,
// since iceberg-go does not write referenced_data_file in version 2.
func targetOf(deletes iceberg.DataFile) string {
	return string(deletes.LowerBoundValues()[parquetscan.PathFieldID])
}

// removals is the rows of the lake that its source no longer has.
type removals struct {
	// seqs is the rows deleted or overwritten, and days the partitions that may hold them.
	seqs *roaring64.Bitmap
	days map[partition]bool
	// expiry covers the expired rows, if hasExpiry. Every exported row is older than any cut since.
	expiry    int64
	hasExpiry bool
}

func (x *exporter) applyDeletes(ctx context.Context, e *edit, expiries []scan.Cut) error {
	if len(e.base.files) == 0 {
		return nil
	}
	gone, err := x.findRemovals(ctx, e.base.seq, expiries)
	if err != nil || gone.seqs.IsEmpty() && !gone.hasExpiry {
		return err
	}
	for _, file := range e.base.files {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := x.deleteFrom(ctx, e, file, gone); err != nil {
			return err
		}
	}
	return nil
}

func (x *exporter) findRemovals(ctx context.Context, after uint64, expiries []scan.Cut) (*removals, error) {
	gone := &removals{seqs: roaring64.New(), days: map[partition]bool{anyDay: true}}
	for _, cut := range expiries {
		if !gone.hasExpiry || cut.Before > gone.expiry {
			gone.expiry, gone.hasExpiry = cut.Before, true
		}
	}
	s, err := x.Source.Scan(ctx, scan.Request{Columns: []uint32{catalogpb.SeqColumn, x.shape.def.TimeColumn}, After: after, Deleted: true})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	var flat vector.Vector
	var days []partition
	return gone, scan.Each(s, func(batch *scan.Batch) error {
		gone.seqs.AddMany(vector.Values[uint64](batch.Cols[0].Flat(&flat)))
		days = appendDays(days[:0], batch.Cols[1].Flat(&flat))
		for _, day := range slices.Compact(days) {
			gone.days[day] = true
		}
		return nil
	})
}

// deleteFrom reads no more of a file than its bounds leave in doubt.
func (x *exporter) deleteFrom(ctx context.Context, e *edit, file dataFile, gone *removals) error {
	seqs, _ := spanOf(file, seqFieldID)
	hasDeleted := gone.days[partitionOf(file)] && gone.seqs.Rank(uint64(seqs.hi)) > gone.seqs.Rank(uint64(seqs.lo-1))
	times, hasTimes, hasNulls := x.timesOf(file)
	hasExpired := gone.hasExpiry && hasTimes && times.lo < gone.expiry
	if hasExpired && times.hi < gone.expiry && !hasNulls {
		e.remove(file)
		return nil
	}
	if !hasDeleted && !hasExpired {
		return nil
	}
	dead, err := x.lake.deadRows(ctx, file)
	if err != nil {
		return err
	}
	if hasDeleted {
		seqs, err := x.readIntegers(ctx, file, catalogpb.SeqColumn)
		if err != nil {
			return err
		}
		for i, seq := range seqs {
			dead[i] = dead[i] || gone.seqs.Contains(uint64(seq))
		}
	}
	if hasExpired {
		times, err := x.readIntegers(ctx, file, x.shape.def.TimeColumn)
		if err != nil {
			return err
		}
		for i, time := range times {
			dead[i] = dead[i] || time < gone.expiry
		}
	}
	return x.recordDeletes(ctx, e, file, dead)
}

// timesOf returns bounds on a file's times, in the time column's unit.
func (x *exporter) timesOf(file dataFile) (times span, hasTimes, hasNulls bool) {
	id := fieldID(x.shape.def.TimeColumn)
	times, hasTimes = spanOf(file, id)
	return times.divided(x.shape.timeType().TicksPerSecond() / 1e6), hasTimes, file.NullValueCounts()[id] > 0
}

// deadRows flags the positions that are already deleted.
func (l *Lake) deadRows(ctx context.Context, file dataFile) ([]bool, error) {
	positions, err := l.deletedPositions(ctx, file)
	dead := make([]bool, file.Count())
	for _, position := range positions {
		dead[position] = true
	}
	return dead, err
}

func (x *exporter) recordDeletes(ctx context.Context, e *edit, file dataFile, dead []bool) error {
	var positions []int64
	for position, isDead := range dead {
		if isDead {
			positions = append(positions, int64(position))
		}
	}
	switch file.Count() - int64(len(positions)) {
	case file.liveRows():
		return nil
	case 0:
		e.remove(file)
		return nil
	}
	path := vector.OfStrings(types.Text, file.FilePath()).Repeat(0, len(positions))
	builder, err := x.addFile(ctx, e, parquetFile{
		fields: deleteFields, columns: []*vector.Vector{&path, vector.Of(types.Int64, positions...)}, rows: vector.Iota(nil, 0, len(positions)),
	}, partitionOf(file), deleteFile)
	if err != nil {
		return err
	}
	e.added = append(e.added, builder.Build())
	if file.deletes != nil {
		e.removed[file.deletes.FilePath()] = true
	}
	return nil
}
