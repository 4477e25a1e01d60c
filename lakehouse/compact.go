package lakehouse

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/iceberg-go/table"

	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

const (
	// A file below both sizes is small, and worth joining with others.
	smallRows  = 256 << 10
	smallBytes = 16 << 20
	// Small files are joined this many at a time, at least.
	minJoined = 8
	// maxGroupRows bounds the set of _seq that a rewrite keeps in memory.
	maxGroupRows = 16 << 20
)

// compact rewrites files without changing a row. The table must be at the source's commit.
func (x *exporter) compact(ctx context.Context) error {
	base := x.table.current
	groups := base.filesToRewrite(x.Vacuum, x.lake.now())
	if len(groups) == 0 {
		return nil
	}
	return x.commit(ctx, base, func(e *edit) (table.Operation, error) {
		for _, files := range groups {
			if err := x.rewrite(ctx, e, files); err != nil {
				return "", err
			}
		}
		return table.OpReplace, nil
	})
}

// filesToRewrite returns groups of files, each to be read together.
func (v *version) filesToRewrite(vacuum bool, now time.Time) (groups [][]dataFile) {
	// Thoroughness is wasted on a partition that is about to change again.
	busy := v.busyPartitions(now)
	thorough := func(day partition) bool { return vacuum || !busy[day] }
	small, worn := map[partition][]dataFile{}, map[partition][]dataFile{}
	for _, file := range v.files {
		switch day := partitionOf(file); {
		case file.deletes != nil && (thorough(day) || 3*file.deletes.Count() >= file.Count()):
			worn[day] = append(worn[day], file)
		case file.Count() < smallRows && file.FileSizeBytes() < smallBytes && !strings.HasSuffix(file.FilePath(), fullFile.suffix):
			small[day] = append(small[day], file)
		}
	}
	for day, files := range small {
		if !thorough(day) {
			files = worthJoining(files)
		}
		worn[day] = append(worn[day], files...)
	}
	if vacuum {
		poolThinDays(worn, liveRows)
	}
	maps.DeleteFunc(worn, func(_ partition, files []dataFile) bool {
		return len(files) == 0 || len(files) == 1 && files[0].deletes == nil
	})
	// Neighbouring days are read together, since the source may keep them in the same blocks.
	for _, day := range slices.Sorted(maps.Keys(worn)) {
		if last := len(groups) - 1; last >= 0 && worn[day-1] != nil && liveRows(groups[last]) < maxGroupRows {
			groups[last] = append(groups[last], worn[day]...)
		} else {
			groups = append(groups, worn[day])
		}
	}
	return groups
}

// busyPartitions returns those that have gained a file in a snapshot made within snapshotGrace.
func (v *version) busyPartitions(now time.Time) map[partition]bool {
	busy := map[partition]bool{}
	snapshots := v.metadata.Snapshots()
	first := slices.IndexFunc(snapshots, func(s table.Snapshot) bool { return now.Sub(time.UnixMilli(s.TimestampMs)) <= snapshotGrace })
	if first < 0 {
		return busy
	}
	for _, m := range v.manifests {
		for _, entry := range m.Entries {
			if entry.SequenceNum() >= snapshots[first].SequenceNumber {
				busy[partitionOf(entry.DataFile())] = true
			}
		}
	}
	return busy
}

// worthJoining picks the smallest files, stopping before one that outweighs all the smaller. Each
// rewrite of a row so at least doubles its file, which bounds how often it happens.
func worthJoining(files []dataFile) []dataFile {
	slices.SortFunc(files, func(a, b dataFile) int { return cmp.Compare(a.liveRows(), b.liveRows()) })
	for n := len(files); n >= minJoined; n-- {
		if files[n-1].liveRows() <= liveRows(files[:n-1]) {
			return files[:n]
		}
	}
	return nil
}

func liveRows(files []dataFile) (rows int64) {
	for _, file := range files {
		rows += file.liveRows()
	}
	return rows
}

// rewrite replaces files with the same rows as the source has them, which leaves out the deleted.
func (x *exporter) rewrite(ctx context.Context, e *edit, files []dataFile) error {
	held, times := roaring64.New(), span{math.MaxInt64, math.MinInt64}
	timesAreBounded := true
	for _, file := range files {
		seqs, err := x.readIntegers(ctx, file, catalogpb.SeqColumn)
		if err != nil {
			return err
		}
		slices.Sort(seqs)
		held.AddMany(vector.Cast[uint64](seqs))
		fileTimes, _, hasNulls := x.timesOf(file)
		times, timesAreBounded = times.union(fileTimes), timesAreBounded && !hasNulls
		e.remove(file)
	}
	rows := selection{only: held, filters: within(catalogpb.SeqColumn, types.Int64, span{int64(held.Minimum()), int64(held.Maximum())})}
	if timesAreBounded {
		rows.filters = append(rows.filters, within(x.shape.def.TimeColumn, x.shape.timeType(), times)...)
	}
	copied, err := x.copyRows(ctx, e, rows)
	if err == nil && copied != liveRows(files) {
		return sqlerr.New(sqlerr.Corrupt, "the Iceberg table in %s has %d rows where table %q has %d",
			e.base.home.path, liveRows(files), x.shape.def.Name, copied).
			WithHint("stop the server and remove its metadata folder, and the table will be exported again")
	}
	return err
}

func within(column uint32, t types.Type, s span) []scan.Filter {
	return []scan.Filter{
		scan.Where(column, compare.GreaterEqual, vector.Of(t, s.lo)),
		scan.Where(column, compare.LessEqual, vector.Of(t, s.hi)),
	}
}
