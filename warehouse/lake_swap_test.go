package warehouse

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/sqlerr"
)

func TestALakeThatMissedExportsIsMadeAgain(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE TABLE t (k INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1), (2, 2), (3, 3), (4, 4)")
	h.checkLake()
	h.config.LakeURL = t.TempDir()
	h.restart()
	h.exec("DELETE FROM t WHERE k = 1; VACUUM")
	h.config.LakeURL = ""
	h.restart()
	h.checkLake()
}

const evictsOneRow = "CREATE STREAM u (k INT) WITH (hot = '0'); INSERT INTO u VALUES (1); CHECKPOINT u"

func TestEvictedRowsAreNeverSpreadOverTwoLakes(t *testing.T) {
	h, other := newHarness(t, Tuning{}, someDays), t.TempDir()
	h.config.LakeURL = other
	h.restart()
	_, err := h.try(evictsOneRow)
	requireError(t, err, sqlerr.NotReady, "lacks the folder t-1-")
	h.expect("SELECT evicted_rows, last_error LIKE '%lacks the folder%' FROM system.tables WHERE table_name = 'u'", "0 t")

	h.config.LakeURL = ""
	h.restart()
	h.expect("SELECT sum(v % 1000) FROM t", "14985000")
	h.expect("CHECKPOINT; SELECT k FROM u", "1")
	h.restart()
	h.exec("DROP TABLE u; CHECKPOINT")

	h.config.LakeURL = other
	h.restart()
	h.exec("DROP TABLE t; " + evictsOneRow)
	h.expect("SELECT evicted_rows, last_error FROM system.tables", "1 NULL")
}

func TestAnOlderDataFolderLeavesANewerLakeAlone(t *testing.T) {
	h := newHarness(t, Tuning{}, someDays)
	require.NoError(t, h.w.Close())
	older, lake, copied := t.TempDir(), filepath.Join(h.config.Dir, "lake"), t.TempDir()
	require.NoError(t, os.CopyFS(older, os.DirFS(h.config.Dir)))
	h.open()
	h.exec(evictsOneRow)
	require.NoError(t, h.w.Close())
	require.NoError(t, os.CopyFS(copied, os.DirFS(lake)))
	requireRefusals := func() {
		for _, place := range []string{lake, copied} {
			_, err := Open(Config{Dir: older, LakeURL: place})
			requireError(t, err, sqlerr.Corrupt, "the lake has commit")
		}
	}
	requireRefusals()

	// Without a lake, it makes more commits than the lake has.
	restored := &harness{TB: t, config: Config{Dir: older, LakeURL: t.TempDir()}}
	for range 2 {
		restored.open()
		restored.exec("INSERT INTO t (k) SELECT generate_series(1, 100)")
		require.NoError(t, restored.w.Close())
	}
	requireRefusals()

	h.config.LakeURL = copied
	h.open()
	h.expect("CHECKPOINT; SELECT k FROM u", "1")
}
