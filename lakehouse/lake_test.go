package lakehouse

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"freshet/exec/exectest" //nolint:depguard // It is the model of the scan contract.
	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
	"freshet/lakehouse/filestore"
)

// A history of a first export, deletes, compaction and tidying meets a fault at each call in turn.
func TestEveryCallFails(t *testing.T) {
	for _, powerOff := range []bool{true, false} {
		stride := 1
		if os.Getenv("FRESHET_TEST_LONG") == "" {
			stride = 3
		}
		for call := 1; survivesFault(t, call, powerOff); call += stride {
			require.Less(t, call, 2000)
		}
	}
}

// survivesFault reports whether the history was long enough to reach the fault.
func survivesFault(t *testing.T, call int, powerOff bool) bool {
	h := newHarness(t, uint64(call), readings())
	fault := h.fs.Calls() + call
	if powerOff {
		h.fs.PowerOffAt(fault)
	} else {
		h.fs.FailAt(fault)
	}
	states, acknowledged := map[uint64][]string{}, uint64(0)
	for round := range 2 {
		h.model.Delete(func(row exectest.Row) bool { return row[3].(int64) == 2 })
		h.appendReadings(4, 1)
		states[h.model.Seq()] = spell(h.expected())
		err := h.tryExport(round == 1)
		if err == nil {
			acknowledged, err = h.model.Seq(), h.lake.Tidy(h.Context(), 1, time.Now().Add(2*snapshotGrace))
		}
		if err == nil {
			continue
		}
		require.Equal(t, sqlerr.IO, sqlerr.CodeOf(err), err)
		if powerOff {
			h.crash()
		}
		exported, ok := h.lake.Exported(1)
		require.GreaterOrEqual(t, exported, acknowledged)
		if ok {
			require.Equal(t, states[exported], spell(h.scanOf(h.version().metadata)))
			// The hint may be at a commit that is still in doubt.
			byHint := spell(h.scan())
			require.True(t, slices.ContainsFunc(h.lake.Positions(1), func(seq uint64) bool { return slices.Equal(states[seq], byHint) }))
		}
		h.export()
		h.crash()
		h.check()
		return true
	}
	return h.fs.Calls() > fault
}

func TestAFailedExportGivesItsSpaceBack(t *testing.T) {
	h := newHarness(t, 1, readings())
	h.appendReadings(10, 1)
	h.export()
	used := h.fs.BytesUsed()
	h.fs.SetCapacity(used + 10_000)
	h.appendReadings(3000, 10)
	require.Equal(t, sqlerr.DiskFull, sqlerr.CodeOf(h.tryExport(false)))
	require.Equal(t, used, h.fs.BytesUsed())
	h.fs.SetCapacity(1 << 30)
	h.export()
	h.check()
}

func TestOldSnapshotsStayForTheirGrace(t *testing.T) {
	h := newHarness(t, 1, readings())
	h.appendReadings(10, 1)
	h.export()
	first := h.iceberg().CurrentSnapshot().SnapshotID
	h.truncate()
	h.appendReadings(1, 1)
	h.export()
	require.NoError(t, h.lake.Tidy(h.Context(), 1, time.Now()))
	require.Len(t, h.scan(table.WithSnapshotID(first)), 10)

	require.NoError(t, h.lake.Tidy(h.Context(), 1, time.Now().Add(2*snapshotGrace)))
	require.Len(t, h.iceberg().Metadata().Snapshots(), 1)
	names, err := h.fs.List(h.version().home.dataDir())
	require.NoError(t, err)
	require.Len(t, names, 1)
	h.check()
}

func TestAnInterruptedDropLeavesAllOrNothing(t *testing.T) {
	for call, done := 0, false; !done; call++ {
		h := newHarness(t, uint64(call), readings())
		h.appendReadings(2, 1)
		h.export()
		h.fs.PowerOffAt(h.fs.Calls() + call + 1)
		done = h.lake.Drop(h.Context(), 1) == nil
		if h.crash(); len(h.lake.Tables()) > 0 {
			require.False(t, done)
			h.check()
		} else {
			require.NoError(t, h.lake.Drop(h.Context(), 1))
			require.Zero(t, h.fs.BytesUsed())
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	h := newHarness(t, 1, readings())
	h.export()
	path := h.version().home.versionPath(1)
	require.NoError(t, h.fs.Corrupt(path, 0))
	h.fs = h.fs.Restart()
	_, err := load(h.Context(), h.options())
	require.Equal(t, sqlerr.Corrupt, sqlerr.CodeOf(err))
	require.ErrorContains(t, err, path)
}

func TestOnlyItsOwnFilesAreTouched(t *testing.T) {
	h := newHarness(t, 1, readings())
	h.appendReadings(2, 1)
	original, duplicate := t.TempDir(), filepath.Join(t.TempDir(), "copy")
	open := func(dir, owner string) *Lake {
		l, err := load(t.Context(), Options{Store: filestore.Local(vfs.OS), Dir: dir, Owner: owner, Budget: h.budget})
		require.NoError(t, err)
		t.Cleanup(func() { l.Close() })
		return l
	}
	h.lake = open(original, "owner")
	h.export()
	require.Empty(t, open(original, "another").Tables())
	require.NoError(t, os.CopyFS(duplicate, os.DirFS(original)))
	require.Empty(t, open(duplicate, "owner").Tables(), "the copy names the original's files")
	h.check()

	_, err := load(t.Context(), Options{Store: filestore.Local(vfs.OS), Dir: original, Owner: "owner"})
	require.Equal(t, sqlerr.InUse, sqlerr.CodeOf(err))
}

func TestStrayFoldersAreRemovedAndLinksAreNotFollowed(t *testing.T) {
	h, elsewhere := newHarness(t, 1, readings()), t.TempDir()
	options := h.options()
	options.Store, options.Dir = filestore.Local(vfs.OS), t.TempDir()
	var err error
	h.lake, err = load(t.Context(), options)
	require.NoError(t, err)
	defer h.lake.Close()
	h.export()
	home := h.version().home
	require.NoError(t, os.WriteFile(elsewhere+"/kept", nil, 0o600))
	require.NoError(t, os.MkdirAll(home.dataDir()+"/_day=2024-01-01/deeper", 0o750))
	require.NoError(t, os.MkdirAll(home.path+"/_temporary/0", 0o750))
	require.NoError(t, os.Symlink(elsewhere, home.dataDir()+"/_day=2024-01-01/link"))
	require.NoError(t, h.lake.Tidy(t.Context(), 1, time.Now()))
	require.NoDirExists(t, home.dataDir()+"/_day=2024-01-01")
	require.NoError(t, h.lake.Drop(t.Context(), 1))
	require.NoDirExists(t, home.path)
	require.FileExists(t, elsewhere+"/kept")
}
