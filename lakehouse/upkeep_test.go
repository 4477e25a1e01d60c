package lakehouse

import (
	"bytes"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"freshet/exec/exectest" //nolint:depguard // It is the model of the scan contract.
	"freshet/internal/memory"
	"freshet/internal/sqlerr"
	"freshet/lakehouse/tablefiles"
)

// onObjectStore moves the lake to a store that counts its calls, with a clock that the test sets.
func (h *harness) onObjectStore(store *objectStore, now *time.Time) {
	options := h.options()
	options.Store = store
	var err error
	h.lake, err = load(h.Context(), options)
	require.NoError(h, err)
	h.lake.now = func() time.Time { return *now }
}

func TestAWeekOfCommitsLeavesATableThatIsQuickToOpen(t *testing.T) {
	// The last two hours have a commit each minute in the short run too.
	period := 2 * time.Hour
	if os.Getenv("FRESHET_TEST_LONG") != "" {
		period = time.Minute
	}
	h, store := newHarness(t, 1, readings()), newObjectStore()
	now := time.Now().Truncate(24 * time.Hour).Add(24 * time.Hour)
	h.onObjectStore(store, &now)
	end := now.Add(7 * 24 * time.Hour)
	for commit := 0; now.Before(end); commit++ {
		if end.Sub(now) <= 2*time.Hour {
			period = time.Minute
		}
		h.model.Append(exectest.Row{now.UnixMicro(), "a", float64(commit)})
		if commit%100 == 99 {
			h.model.Delete(func(row exectest.Row) bool { return row[2] == float64(commit/2) })
		}
		if h.export(); commit%10 == 0 {
			require.NoError(t, h.lake.Tidy(h.Context(), 1, now))
		}
		now = now.Add(period)
	}
	v := h.version()
	t.Logf("%d snapshots, %d bytes of metadata, %d manifests, %d data files, %d objects", len(v.metadata.Snapshots()), len(v.text), len(v.manifests), len(v.files), len(store.objects))
	require.LessOrEqual(t, len(v.metadata.Snapshots()), keptSnapshots)
	require.Less(t, len(v.text), 64<<10)
	require.Less(t, len(v.files), 7+3*minJoined)
	require.Less(t, len(store.objects), 400)

	// A table that is left alone comes down to one snapshot, and one file for each day.
	for range 2 {
		now = now.Add(2 * snapshotGrace)
		h.export()
	}
	require.Len(t, h.version().files, 7)
	require.False(t, slices.ContainsFunc(h.version().files, func(f dataFile) bool { return f.deletes != nil }))
	before := store.calls
	h.onObjectStore(store, &now)
	require.LessOrEqual(t, store.calls-before, 6+maxSmallManifests)
	h.check()
}

func TestFilesOutliveTheirSnapshotForItsGrace(t *testing.T) {
	for _, restart := range []bool{false, true} {
		h, store, now := newHarness(t, 1, readings()), newObjectStore(), time.Now().Add(-3*snapshotGrace)
		h.onObjectStore(store, &now)
		h.appendReadings(10, 1)
		h.export()
		reader, rows := h.version().metadata, spell(h.expected())
		for range keptSnapshots {
			h.truncate()
			h.export()
		}
		require.Nil(t, h.version().metadata.SnapshotByID(reader.CurrentSnapshot().SnapshotID))
		if restart {
			h.onObjectStore(store, &now)
		}
		require.NoError(t, h.lake.Tidy(h.Context(), 1, now.Add(snapshotGrace/2)))
		require.Equal(t, rows, spell(h.scanOf(reader)))

		require.NoError(t, h.lake.Tidy(h.Context(), 1, time.Now()))
		require.Len(t, store.objects, 1+keptVersions+2, "the versions, the hint and one manifest list")
	}
}

func TestOrphansGoAndNeededFilesStay(t *testing.T) {
	h, store, now := newHarness(t, 1, readings()), newObjectStore(), time.Now()
	h.onObjectStore(store, &now)
	h.appendReadings(10, 1)
	h.export()
	needed, home := h.lake.Files(1)[0].Name, h.version().home
	orphan := home.dataDir() + "/orphan.parquet"
	store.objects[orphan] = []byte("left by a crash")
	h.truncate()
	h.export()
	h.onObjectStore(store, &now)
	require.NoError(t, h.lake.Tidy(h.Context(), 1, now))
	require.NotContains(t, store.objects, orphan)
	require.Contains(t, store.objects, "/lake/"+needed)

	h.lake.options.Needed = func() map[string]bool { return map[string]bool{needed: true} }
	require.NoError(t, h.lake.Purge(h.Context(), 1))
	require.NoError(t, h.lake.Drop(h.Context(), 1))
	require.Len(t, store.objects, 1)
	require.Empty(t, h.lake.Tables())
	h.lake.options.Needed = nil
	require.NoError(t, h.lake.Drop(h.Context(), 1))
	require.Empty(t, store.objects)
	require.Empty(t, h.lake.Folders())
}

func TestPurgeLeavesNoBoundsOfADeletedRow(t *testing.T) {
	h := newHarness(t, 1, readings())
	h.appendReadings(10, 1)
	h.model.Append(exectest.Row{int64(0), "secret", 0.0})
	h.export()
	h.model.Delete(func(row exectest.Row) bool { return row[1] == "secret" })
	h.vacuum()
	require.NoError(t, h.lake.Purge(h.Context(), 1))
	v := h.version()
	require.Len(t, v.metadata.Snapshots(), 1)
	for _, m := range v.manifests {
		require.Zero(t, m.DeletedDataFiles())
		require.False(t, bytes.Equal(m.Entries[0].DataFile().UpperBoundValues()[fieldID(2)], []byte("secret")))
	}
	names, err := h.fs.List(v.home.metadataDir())
	require.NoError(t, err)
	names = slices.DeleteFunc(names, func(name string) bool { return name == tablefiles.HintName || tablefiles.VersionNumber(name) > 0 })
	require.Len(t, names, len(v.manifests)+1)
	h.check()
}

func TestACommitRewritesLittleOfALargeTable(t *testing.T) {
	h, store, now := newHarness(t, 1, readings()), newObjectStore(), time.Now()
	h.onObjectStore(store, &now)
	for days := int64(0); days < 2*manifestEntries; h.export() {
		for range maxThinDays {
			h.model.Append(exectest.Row{days * day, "a", 0.0})
			days++
		}
	}
	require.Less(t, len(h.version().manifests), 4+maxSmallManifests)
	h.model.Delete(func(row exectest.Row) bool { return row[0] == int64(0) })
	h.export()
	var rewritten int
	for _, m := range h.version().manifests {
		if m.SnapshotID() == h.version().metadata.CurrentSnapshot().SnapshotID {
			rewritten += len(m.Entries)
		}
	}
	require.Positive(t, rewritten)
	require.LessOrEqual(t, rewritten, manifestEntries)
}

// A reader that fell back to the version before would lose rows without a word.
func TestALostOrEmptyNewestVersionIsDamage(t *testing.T) {
	for _, contents := range [][]byte{nil, {}} {
		h, store, now := newHarness(t, 1, readings()), newObjectStore(), time.Now()
		h.onObjectStore(store, &now)
		for range 2 {
			h.appendReadings(1, 1)
			h.export()
		}
		path := h.version().home.versionPath(2)
		if store.objects[path] = contents; contents == nil {
			delete(store.objects, path)
		}
		_, err := load(h.Context(), h.lake.options)
		require.Equal(t, sqlerr.Corrupt, sqlerr.CodeOf(err))
		require.ErrorContains(t, err, path)
	}
}

func TestARestartRewritesNoFullFile(t *testing.T) {
	h := newHarness(t, 1, readings())
	h.budget = memory.NewBudget(1 << 20)
	h.crash()
	h.appendReadings(5000, 1)
	h.vacuum()
	files := h.lake.Files(1)
	require.Greater(t, len(files), 2)
	h.crash()
	h.vacuum()
	require.ElementsMatch(t, files, h.lake.Files(1))
}
