package lakehouse

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/iceberg-go"

	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// Deleted rows are recorded by position, which every reader applies; PyIceberg refuses a table
// that has equality deletes. A data file has at most one delete file, replaced when it grows.

// The fields of a delete file, with the ids that Iceberg reserves for them.
const (
	pathFieldID     = 2147483546
	positionFieldID = 2147483545
)

var deleteFields = []field{
	{id: pathFieldID, name: "file_path", required: true, source: 0, sourceType: types.Text},
	{id: positionFieldID, name: "pos", required: true, source: 1, sourceType: types.Int64},
}

// targetOf returns the path of the data file that a delete file applies to. Its bounds say it,
// since iceberg-go does not write referenced_data_file in version 2.
func targetOf(deletes iceberg.DataFile) string {
	return string(deletes.LowerBoundValues()[pathFieldID])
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
	dead, err := deadRows(ctx, e.base.home, file)
	if err != nil {
		return err
	}
	if hasDeleted {
		seqs, err := readIntegers(ctx, e.base.home, file, seqFieldID)
		if err != nil {
			return err
		}
		for i, seq := range seqs {
			dead[i] = dead[i] || gone.seqs.Contains(uint64(seq))
		}
	}
	if hasExpired {
		times, err := x.readTimes(ctx, e.base.home, file)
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

func (x *exporter) readTimes(ctx context.Context, home folder, file dataFile) ([]int64, error) {
	column := x.shape.def.TimeColumn
	times, err := readIntegers(ctx, home, file, fieldID(column))
	if err != nil || !hasNanos(x.shape.timeType()) {
		return times, err
	}
	remainders, err := readIntegers(ctx, home, file, remainderID(column))
	for i, nanos := range remainders {
		if nanos != scan.NullTime {
			times[i] = 1000*times[i] + nanos
		}
	}
	return times, err
}

// deadRows flags the positions that are already deleted.
func deadRows(ctx context.Context, home folder, file dataFile) ([]bool, error) {
	dead := make([]bool, file.Count())
	if file.deletes == nil {
		return dead, nil
	}
	positions, err := readIntegers(ctx, home, file.deletes, positionFieldID)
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
	}, partitionOf(file), iceberg.EntryContentPosDeletes)
	if err != nil {
		return err
	}
	e.added = append(e.added, builder.Build())
	if file.deletes != nil {
		e.removed[file.deletes.FilePath()] = true
	}
	return nil
}
