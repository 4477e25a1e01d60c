package tslsm

import (
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"freshet/exec/exectest"
	"freshet/internal/compare"
	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/internal/vfs"
	"freshet/internal/vfs/faultfs"
	"freshet/proto/catalogpb"
)

func newStore(t *testing.T, def *catalogpb.Table, tune ...func(*Options)) (*Store, *catalogpb.Table, *faultfs.FS) {
	fs := faultfs.New(1)
	options := testOptions(fs)
	for _, change := range tune {
		change(&options)
	}
	s := open(t, options)
	t.Cleanup(func() { s.Close() })
	return s, create(t, s, def), fs
}

func keyed(replace bool) *catalogpb.Table {
	def := newDef(keyColumn)
	def.Layout, def.ReplaceOnConflict = catalogpb.Layout_LAYOUT_KEY, replace
	return def
}

func row(ts int64, tag string, k, v int64) exectest.Row { return exectest.Row{ts, tag, k, v, k} }

func equals(column uint32, value int64) scan.Filter {
	return scan.Where(column, compare.Equal, vector.Of(types.Int64, value))
}

// ticks returns rows [lo, hi) of a feed in which each of some series reports every second.
func ticks(lo, hi, series int) *vector.Batch {
	ts, k := vector.New(types.Timestamp), vector.New(types.Int64)
	tags := &vector.Vector{Type: types.Text, Len: hi - lo, Dict: vector.New(types.Text)}
	for i := lo; i < hi; i++ {
		if i-lo < series {
			tags.Dict.AppendBytes(fmt.Append(nil, "s", i%series))
		}
		tags.Codes = append(tags.Codes, uint32((i-lo)%series))
		vector.Append(ts, int64(i/series)*second)
		vector.Append(k, int64(i))
	}
	return &vector.Batch{Len: hi - lo, Cols: []*vector.Vector{ts, tags, k, k, k}}
}

func feed(t *testing.T, s *Store, def *catalogpb.Table, rows, series int) {
	for lo := 0; lo < rows; lo += 10000 {
		require.NoError(t, write(s, func(tx *Tx) error { return tx.Append(ctx, def, ticks(lo, min(rows, lo+10000), series)) }))
	}
}

func work(t *testing.T, s *Store, id uint64, request scan.Request) (rows int64, counters scan.Counters) {
	snapshot := s.Snapshot()
	defer snapshot.Release()
	counters, err := eachBatch(snapshot.Source(id), request, func(batch *scan.Batch) {
		if batch.Nodes == nil {
			rows += int64(batch.Len)
		}
		for _, n := range batch.NodeRows {
			rows += n
		}
	})
	require.NoError(t, err)
	return rows, counters
}

func TestSecondServerIsRefused(t *testing.T) {
	options := testOptions(vfs.OS)
	options.Dir = t.TempDir()
	s := open(t, options)
	_, err := Open(options)
	require.Equal(t, sqlerr.InUse, sqlerr.CodeOf(err))
	require.NoError(t, s.Close())
	require.NoError(t, open(t, options).Close())
}

func TestDuplicateKeyIsNamed(t *testing.T) {
	s, def, _ := newStore(t, newDef(tagColumn, tsColumn))
	require.NoError(t, insert(s, def, row(0, "a", 1, 1)))
	require.ErrorContains(t, insert(s, def, row(1, "a", 2, 2), row(0, "a", 3, 3)), `"t_key" of table "t": (tag, ts)=(a, 1970-01-01 00:00:00)`)
	require.Len(t, mustRows(t, s, def.Id), 1)
}

func TestProducers(t *testing.T) {
	s, def, _ := newStore(t, newDef())
	produce := func(first *int64, offset int64) (Receipt, error) {
		tx := s.Begin()
		require.NoError(t, tx.Append(ctx, def, batchOf(def, []exectest.Row{row(0, "a", offset, 0)})))
		tx.Produce(def.Id, "p", first, offset)
		return tx.Commit(ctx)
	}
	for _, step := range []struct {
		offset    int64
		duplicate bool
	}{{9, false}, {9, true}, {3, true}, {19, false}} {
		receipt, err := produce(nil, step.offset)
		require.NoError(t, err)
		require.NoError(t, receipt.Wait())
		require.Equal(t, step.duplicate, receipt.Duplicate)
	}
	_, err := produce(new(int64(15)), 25)
	require.ErrorContains(t, err, "committed offset 19")
	require.Len(t, mustRows(t, s, def.Id), 2)
}

func TestDeletedKeyStaysGoneWhicheverFilesAreJoined(t *testing.T) {
	s, def, _ := newStore(t, keyed(true))
	require.NoError(t, insert(s, def, row(0, "a", 1, 1), row(0, "a", 2, 1)))
	require.NoError(t, s.Seal(ctx, def.Id))
	require.NoError(t, write(s, func(tx *Tx) error { return deleteWhere(tx, def, equals(keyColumn, 1)) }))
	require.NoError(t, insert(s, def, row(0, "a", 2, 2)))
	for i := range int64(10) {
		require.Empty(t, mustRows(t, s, def.Id, equals(valueColumn, 1)))
		require.NoError(t, insert(s, def, row(0, "a", 10+i, 3)))
		require.NoError(t, s.Seal(ctx, def.Id))
		require.NoError(t, s.compactDue(ctx))
	}
	require.NoError(t, s.Compact(ctx, def.Id))
	info := describe(t, s, def.Id)
	require.Len(t, info.Files, 1)
	require.EqualValues(t, 11, info.Files[0].Rows)
	require.Zero(t, s.table(def.Id).trees[0].dead.Rows.Len())
}

func TestAPinnedRowIsKeptUntilItIsRemovedInAnyWay(t *testing.T) {
	for name, change := range map[string]func(*Tx, *catalogpb.Table) error{
		"kept":      func(tx *Tx, def *catalogpb.Table) error { return deleteWhere(tx, def, equals(keyColumn, 2)) },
		"deleted":   func(tx *Tx, def *catalogpb.Table) error { return deleteWhere(tx, def, equals(keyColumn, 1)) },
		"truncated": func(tx *Tx, def *catalogpb.Table) error { tx.Truncate(def.Id); return tx.err },
		"replaced": func(tx *Tx, def *catalogpb.Table) error {
			return tx.Append(ctx, def, batchOf(def, []exectest.Row{row(0, "a", 1, 2)}))
		},
	} {
		s, def, _ := newStore(t, keyed(true))
		require.NoError(t, insert(s, def, row(0, "a", 2, 1), row(0, "a", 1, 1)))
		earlier := s.Snapshot()
		require.NoError(t, write(s, func(tx *Tx) error { return change(tx, def) }))
		for range 2 {
			later := s.Snapshot()
			stays, err := later.Keeps(ctx, def.Id, earlier.Seq(), earlier)
			later.Release()
			require.NoError(t, err)
			require.Equal(t, name == "kept", stays, name)
			require.NoError(t, s.Seal(ctx, def.Id))
			require.NoError(t, s.Compact(ctx, def.Id))
		}
		earlier.Release()
	}
}

func TestWritersHearOfAFailingSeal(t *testing.T) {
	s, def, fs := newStore(t, newDef(), func(o *Options) { o.MemtableBytes = 1 << 20 })
	stored := 0
	for s.usage.memtables.Load() <= 2<<20 {
		require.NoError(t, write(s, func(tx *Tx) error { return tx.Append(ctx, def, ticks(stored, stored+1000, 10)) }))
		stored += 1000
	}
	fs.SetCapacity(fs.BytesUsed())
	require.Equal(t, sqlerr.DiskFull, sqlerr.CodeOf(insert(s, def, row(0, "a", 0, 0))))
	require.Len(t, mustRows(t, s, def.Id), stored)
	fs.SetCapacity(1 << 40)
	require.NoError(t, insert(s, def, row(0, "a", 0, 0)))
}

func TestWritesStopAfterAFailedSync(t *testing.T) {
	s, def, fs := newStore(t, newDef())
	require.NoError(t, insert(s, def, row(0, "a", 0, 0)))
	require.Error(t, s.disk.create("scratch", func(vfs.File) error {
		fs.FailAt(fs.Calls() + 1)
		return nil
	}))
	require.ErrorContains(t, insert(s, def, row(0, "a", 0, 0)), "a sync failed")
	require.Len(t, mustRows(t, s, def.Id), 1)
}

func TestDamageIsNamedAndNeverRead(t *testing.T) {
	s, def, fs := newStore(t, newDef())
	feed(t, s, def, 2000, 3)
	require.NoError(t, write(s, func(tx *Tx) error { return deleteWhere(tx, def, equals(keyColumn, 7)) }))
	held := s.Snapshot()
	require.NoError(t, write(s, func(tx *Tx) error { return deleteWhere(tx, def, equals(keyColumn, 8)) }))
	require.NoError(t, s.Seal(ctx, def.Id))
	held.Release()
	want := mustRows(t, s, def.Id)
	require.NoError(t, s.Close())
	names, err := fs.List("/data/" + tablesDir)
	require.NoError(t, err)
	require.Len(t, names, 3)
	for _, name := range append(names, "../"+manifestName) {
		path := filepath.Join("/data", tablesDir, name)
		data, err := readFile(fs, path)
		require.NoError(t, err)
		noticed := 0
		for offset := int64(0); offset < int64(len(data)); offset += 1 + int64(len(data))/150 {
			require.NoError(t, fs.Corrupt(path, offset))
			var got []exectest.Row
			s, err := Open(testOptions(fs))
			if err == nil {
				got, err = allRows(s, def.Id)
				require.NoError(t, s.Close())
			}
			if err == nil {
				require.Equal(t, want, got)
			} else {
				require.Regexp(t, path+" (is damaged at offset|has format version)", err.Error())
				noticed++
			}
			require.NoError(t, fs.Corrupt(path, offset))
		}
		require.NotZero(t, noticed)
	}
	require.NoError(t, fs.Remove("/data/"+manifestName))
	_, err = Open(testOptions(fs))
	require.Equal(t, sqlerr.Corrupt, sqlerr.CodeOf(err))
}

func TestConcurrentWritersAndReaders(t *testing.T) {
	s, def, _ := newStore(t, keyed(true), func(o *Options) { o.MemtableBytes, o.ChunkRows, o.Policy = 16<<10, 50, tinyPolicy })
	s.StartUpkeep()
	var writers sync.WaitGroup
	for writer := range int64(64) {
		writers.Go(func() {
			for i := range int64(exectest.Trials(40)) {
				key := writer*10 + i%10
				assert.NoError(t, insert(s, def, row(i, "a", key, i)))
				rows, err := allRows(s, def.Id, equals(keyColumn, key))
				assert.NoError(t, err)
				assert.Equal(t, []exectest.Row{row(i, "a", key, i)}, rows)
			}
		})
	}
	writers.Wait()
	require.Len(t, mustRows(t, s, def.Id), 64*min(10, int(exectest.Trials(40))))
}

func TestWatchersAndOldSnapshotsOfADroppedTable(t *testing.T) {
	s, def, fs := newStore(t, newDef())
	feed(t, s, def, 100, 2)
	require.NoError(t, s.Seal(ctx, def.Id))
	before, watcher, other := s.Snapshot(), s.Watch(def.Id), s.Watch(def.Id+1)
	defer watcher.Close()
	defer other.Close()
	require.NoError(t, write(s, func(tx *Tx) error { tx.Drop(def); return nil }))
	require.Len(t, watcher.C, 1)
	require.Empty(t, other.C)
	require.NoError(t, s.sealDue(ctx))
	require.NoError(t, s.tidy(ctx))
	names, err := fs.List("/data/" + tablesDir)
	require.NoError(t, err)
	require.Empty(t, names)
	rows, err := scanRows(before.Source(def.Id), scan.Request{Columns: columnIDs(def)})
	require.NoError(t, err)
	require.Len(t, rows, 100)
	require.Equal(t, sqlerr.ConcurrentChange, sqlerr.CodeOf(insert(s, def, row(0, "a", 0, 0))))
	before.Release()
	require.NoError(t, s.tidy(ctx))
	require.Zero(t, s.options.Budget.Used())
}

func TestMemoryStaysWithinTheBudget(t *testing.T) {
	const budget = 32 << 20
	rows := int(exectest.Trials(10)) * 100_000
	s, def, fs := newStore(t, newDef(tagColumn, tsColumn), func(o *Options) { o.Budget = memory.NewBudget(budget) })
	require.NoError(t, write(s, func(tx *Tx) (err error) {
		for lo := rows; lo < 2*rows && err == nil; lo += 10000 {
			err = tx.Append(ctx, def, ticks(lo, lo+10000, 100))
			require.Less(t, s.options.Budget.Used(), int64(budget/4))
		}
		require.Empty(t, mustRows(t, s, def.Id))
		return err
	}))
	feed(t, s, def, rows, 100)
	require.Less(t, s.options.Budget.Used(), int64(budget/3))
	options := s.options
	options.FS, options.Budget = fs.Restart(), memory.NewBudget(budget)
	recovered := open(t, options)
	defer recovered.Close()
	require.Less(t, options.Budget.Used(), int64(budget/3))
	require.EqualValues(t, 2*rows, describe(t, recovered, def.Id).Rows)
}

func TestSeriesPastTheBudgetAreRefused(t *testing.T) {
	const budget = 8 << 20
	s, def, _ := newStore(t, newDef(), func(o *Options) { o.Budget = memory.NewBudget(budget) })
	var err error
	for lo := 0; err == nil; lo += 5000 {
		err = write(s, func(tx *Tx) error { return tx.Append(ctx, def, ticks(lo, lo+5000, 1<<30)) })
	}
	require.Equal(t, sqlerr.OutOfMemory, sqlerr.CodeOf(err))
	require.NoError(t, insert(s, def, row(0, "s1", 0, 0)))
}

func TestADeletePastTheBudgetFailsWhole(t *testing.T) {
	s, def, _ := newStore(t, newDef(), func(o *Options) { o.Budget = memory.NewBudget(4 << 20) })
	feed(t, s, def, 100_000, 1)
	require.ErrorContains(t, write(s, func(tx *Tx) error { return deleteWhere(tx, def) }), "no room to delete")
	require.NoError(t, write(s, func(tx *Tx) error { return deleteWhere(tx, def, equals(keyColumn, 1)) }))
	require.EqualValues(t, 99_999, describe(t, s, def.Id).Rows)
}

func TestAFailedLoadGivesBackItsSeries(t *testing.T) {
	s, def, _ := newStore(t, newDef())
	require.NoError(t, insert(s, def, row(0, "kept", 1, 1)))
	before, tx := s.usage.series.Load(), s.Begin()
	require.NoError(t, tx.Append(ctx, def, ticks(0, 50_000, 50_000)))
	s0 := scan.Where(tagColumn, compare.Equal, vector.OfStrings(types.Text, "s0"))
	require.Empty(t, mustRows(t, s, def.Id, s0))
	tx.Abort()
	require.Equal(t, before, s.usage.series.Load())
	require.NoError(t, write(s, func(tx *Tx) error { return tx.Append(ctx, def, ticks(700, 1400, 1000)) }))
	require.Equal(t, []exectest.Row{row(1_000_000, "s0", 1000, 1000)}, mustRows(t, s, def.Id, s0))
}

func TestALoadInFilesIsNoSmallSeal(t *testing.T) {
	s, def, _ := newStore(t, newDef(), func(o *Options) { o.MemtableBytes = 64 << 10 })
	loaded := s.table(def.Id)
	loaded.sealing.Lock()
	defer loaded.sealing.Unlock()
	require.NoError(t, insert(s, def, row(0, "kept", 1, 1)))
	require.True(t, loaded.hasLittleToSeal())
	require.NoError(t, write(s, func(tx *Tx) error { return tx.Append(ctx, def, ticks(0, 50_000, 10)) }))
	require.LessOrEqual(t, loaded.memtableBytes(), int64(smallSealBytes))
	require.False(t, loaded.hasLittleToSeal())
}

func TestLateRowsRewriteNothing(t *testing.T) {
	s, def, fs := newStore(t, newDef())
	feed(t, s, def, 500_000, 1)
	require.NoError(t, s.Compact(ctx, def.Id))
	regular, before := describe(t, s, def.Id).Files, fs.BytesWritten()
	for i := range int64(1000) {
		require.NoError(t, insert(s, def, row(i*200*second, "s0", i, i)))
		if i%100 == 99 {
			require.NoError(t, s.Seal(ctx, def.Id))
			require.NoError(t, s.compactDue(ctx))
		}
	}
	require.Less(t, fs.BytesWritten()-before, int64(1000*400))
	files := describe(t, s, def.Id).Files
	require.Equal(t, regular, files[:len(regular)])
	require.Equal(t, "late", files[len(regular)].Tier)
	require.NoError(t, s.Compact(ctx, def.Id))
	files = describe(t, s, def.Id).Files
	require.Equal(t, []FileInfo{{files[0].Name, "sstable", 501_000, files[0].Bytes}}, files)
}

func TestASparseYearSettlesIntoFewFiles(t *testing.T) {
	s, def, _ := newStore(t, newDef())
	rng := exectest.Rand(t, 1)
	for range 200 {
		rows := make([]exectest.Row, 25)
		for i := range rows {
			rows[i] = row(rng.Int64N(365*day), "a", 0, 0)
		}
		require.NoError(t, insert(s, def, rows...))
		require.NoError(t, s.Seal(ctx, def.Id))
		require.NoError(t, s.compactDue(ctx))
		require.LessOrEqual(t, len(describe(t, s, def.Id).Files), 12)
	}
}

func TestExpiryFreesWholeFiles(t *testing.T) {
	s, def, _ := newStore(t, newDef())
	feed(t, s, def, 1000, 1)
	require.NoError(t, s.Seal(ctx, def.Id))
	require.NoError(t, write(s, func(tx *Tx) error { tx.Expire(def.Id, day); return nil }))
	require.NoError(t, s.sealDue(ctx))
	require.NoError(t, s.compactDue(ctx))
	require.NoError(t, s.tidy(ctx))
	require.Empty(t, describe(t, s, def.Id).Files)
	require.Empty(t, s.table(def.Id).cuts)
}

func TestIndexesAndSummariesSaveReading(t *testing.T) {
	def := newDef()
	def.Indexes = []*catalogpb.Index{{Id: 9, Name: "by_v", Columns: []uint32{valueColumn}}}
	s, def, _ := newStore(t, def)
	const rows, series = 600_000, 3
	feed(t, s, def, rows, series)
	require.NoError(t, s.Compact(ctx, def.Id))
	all := columnIDs(def)
	from := scan.Where(tsColumn, compare.Greater, vector.Of(types.Timestamp, 1234*second))
	oneTag := scan.Where(tagColumn, compare.Equal, vector.OfStrings(types.Text, "s1"))
	for name, c := range map[string]struct {
		request      scan.Request
		rows, blocks int64
	}{
		"series":    {scan.Request{Columns: all, Filters: []scan.Filter{oneTag}}, rows / series, 198},
		"zone map":  {scan.Request{Columns: all, Filters: []scan.Filter{equals(keyColumn, 300_000)}}, 1, 5},
		"index":     {scan.Request{Columns: all, Filters: []scan.Filter{equals(valueColumn, 300_000)}, Index: 9}, 1, 1},
		"newest":    {scan.Request{Columns: all, Order: scan.SeriesOrder, Edge: scan.LastRow}, series, 1},
		"summaries": {scan.Request{Columns: all, Filters: []scan.Filter{from}, Summaries: &scan.SummaryRequest{}}, rows - series*1235, 12},
	} {
		found, counters := work(t, s, def.Id, c.request)
		assert.Equal(t, c.rows, found, name)
		assert.LessOrEqual(t, counters.Read, c.blocks, name)
	}
	require.NoError(t, write(s, func(tx *Tx) error { return deleteWhere(tx, def, equals(keyColumn, 300_000)) }))
	found, counters := work(t, s, def.Id, scan.Request{Columns: all, Summaries: &scan.SummaryRequest{}})
	require.EqualValues(t, rows-1, found)
	require.Less(t, counters.Read, int64(40))
}

func TestAScanReadsClosedFilesThatAreRemovedUnderIt(t *testing.T) {
	s, def, _ := newStore(t, newDef())
	const rows = 5000
	for range 2 {
		feed(t, s, def, rows, 3)
		require.NoError(t, s.Seal(ctx, def.Id))
	}
	snapshot := s.Snapshot()
	defer snapshot.Release()
	open, err := snapshot.Source(def.Id).Scan(ctx, scan.Request{Columns: columnIDs(def)})
	require.NoError(t, err)
	defer open.Close()
	files := s.table(def.Id).trees[0].files
	restAll := func() {
		for _, f := range files {
			f.Rest()
		}
	}
	restAll()
	require.NoError(t, s.Compact(ctx, def.Id))
	require.NotContains(t, s.disk.named, files[0].name)
	restAll()
	found := 0
	require.NoError(t, scan.Each(open, func(batch *scan.Batch) error { found += batch.Len; return nil }))
	require.Equal(t, 2*rows, found)
}

func TestAScanOfManyFilesKeepsFewOpen(t *testing.T) {
	s, def, fs := newStore(t, newDef())
	const files, limit = 12, 3
	s.disk.descriptors.Limit = limit
	for range files {
		feed(t, s, def, 10, 3)
		require.NoError(t, s.Seal(ctx, def.Id))
	}
	require.Len(t, mustRows(t, s, def.Id), 10*files)
	open := fs.OpenFiles()
	for _, f := range s.table(def.Id).trees[0].files {
		f.Rest()
	}
	require.Equal(t, open-limit, fs.OpenFiles())
	require.NoError(t, s.Compact(ctx, def.Id))
	require.Len(t, mustRows(t, s, def.Id), 10*files)
	require.Equal(t, open-limit+1, fs.OpenFiles())
}

func TestTotalsStandForFilesOfShortSeries(t *testing.T) {
	s, def, _ := newStore(t, newDef())
	const rows, series = 20_000, 10_000
	feed(t, s, def, rows, series)
	require.NoError(t, s.Compact(ctx, def.Id))
	request := scan.Request{Columns: []uint32{valueColumn}, Summaries: &scan.SummaryRequest{Totals: true}}
	found, counters := work(t, s, def.Id, request)
	require.EqualValues(t, rows, found)
	require.Zero(t, counters.Read)
	require.NoError(t, write(s, func(tx *Tx) error { return deleteWhere(tx, def, equals(keyColumn, 300)) }))
	found, _ = work(t, s, def.Id, request)
	require.EqualValues(t, rows-1, found)
}

func TestASnapshotReadsATableThatIsDroppedAfterOtherCommits(t *testing.T) {
	s, def, _ := newStore(t, keyed(false))
	require.NoError(t, write(s, func(tx *Tx) error {
		keyless := proto.CloneOf(def)
		keyless.Name, keyless.Indexes, keyless.Layout = "keyless", nil, catalogpb.Layout_LAYOUT_TIME
		def = tx.Create(keyless)
		return nil
	}))
	require.NoError(t, insert(s, def, row(1, "a", 1, 1)))
	require.NoError(t, s.PurgeLog(t.Context()))
	snapshot := s.Snapshot()
	defer snapshot.Release()
	require.NoError(t, write(s, func(tx *Tx) error {
		tx.Drop(def)
		return nil
	}))
	rows, err := scanRows(snapshot.Source(def.Id), scan.Request{Columns: columnIDs(def)})
	require.NoError(t, err)
	require.Len(t, rows, 1)
}
