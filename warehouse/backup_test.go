package warehouse

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"freshet/internal/access"
	"freshet/internal/memory"
	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
	"freshet/internal/vfs/faultfs"
	"freshet/warehouse/backup"
)

const backupDir = "/backup"

// hookedWriter runs a function ahead of each write, and fails if that does.
type hookedWriter struct {
	io.Writer
	before func() error
}

func (w hookedWriter) Write(p []byte) (int, error) {
	if w.before != nil {
		if err := w.before(); err != nil {
			return 0, err
		}
	}
	return w.Writer.Write(p)
}

func (h *harness) backUp(to vfs.FS, meanwhile func() error) (backup.Summary, error) {
	var sending sync.WaitGroup
	defer sending.Wait()
	in, out := io.Pipe()
	defer in.Close()
	return backup.Take(h.Context(), to, backupDir, memory.NewBudget(DefaultMemory), func(has []string) (io.Reader, error) {
		sending.Go(func() {
			out.CloseWithError(h.Backup(h.Context(), has, hookedWriter{out, meanwhile}, func(cause error) { out.CloseWithError(cause) }))
		})
		return in, nil
	})
}

func (h *harness) mustBackUp(meanwhile func() error) backup.Summary {
	summary, err := h.backUp(h.config.FS, meanwhile)
	require.NoError(h, err)
	return summary
}

func restore(t testing.TB, to Config) error {
	folder, err := backup.Open(t.Context(), to.FS, backupDir)
	if err == nil {
		_, err = folder.Restore(t.Context(), siteOf(t, to))
	}
	return err
}

func restored(t testing.TB, to Config) *harness {
	require.NoError(t, restore(t, to))
	requireWhole(t, to)
	return openAt(t, to)
}

func openSample(t *testing.T) (*harness, map[string][]string) {
	fs, contents := sampleStore(t)
	return openAt(t, Config{FS: fs, Dir: sampleDir}), contents
}

func TestABackupIsOfItsStartWhateverHappensMeanwhile(t *testing.T) {
	h, want := openSample(t)
	h.mustBackUp(sync.OnceValue(func() error {
		_, err := h.try(`DELETE FROM readings WHERE val < 600; DELETE FROM archive WHERE n < 5000; TRUNCATE latest; DROP TABLE sensors; VACUUM`)
		for _, id := range h.w.lake.Tables() {
			err = errors.Join(err, h.w.tiers.Tidy(t.Context(), id, time.Now().Add(24*time.Hour)))
		}
		return err
	}))
	h.exec("VACUUM (PURGE)")
	require.NoError(t, h.w.Close())
	stored := len(namesIn(t, h.config.FS.(*faultfs.FS), "tables/*"))
	require.NoError(t, openAt(t, h.config).w.Close())
	require.Len(t, namesIn(t, h.config.FS.(*faultfs.FS), "tables/*"), stored, "the backup left nothing for a start to sweep up")

	duplicate := restored(t, Config{FS: h.config.FS, Dir: "/copy"})
	require.Equal(t, want, duplicate.contents())
	duplicate.requireCoherent()
}

func TestBackupsUnderWritesHaveWholeCommits(t *testing.T) {
	h := openAt(t, Config{FS: faultfs.New(1), Dir: sampleDir, Tuning: Tuning{MemtableBytes: 4 << 10, NothingHot: true}})
	h.exec(`CREATE STREAM a (n BIGINT); CREATE TABLE b (n BIGINT PRIMARY KEY); CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM a`)
	writing, stop := context.WithCancel(t.Context())
	acknowledged, failure := make(chan int), make(chan error, 1)
	go func() {
		defer close(acknowledged)
		for n := 1; writing.Err() == nil; n++ {
			sql := fmt.Sprintf("WITH first AS (INSERT INTO a VALUES (%d)) INSERT INTO b VALUES (%d)", n, n)
			if n%25 == 0 {
				sql += "; VACUUM"
			}
			if _, err := h.try(sql); err != nil {
				failure <- err
				return
			}
			if n%10 == 0 {
				acknowledged <- n
			}
		}
		failure <- nil
	}()
	for i := range 8 {
		least := <-acknowledged
		h.mustBackUp(nil)
		duplicate := restored(t, Config{FS: h.config.FS, Dir: fmt.Sprint("/copy", i)})
		duplicate.expect(fmt.Sprintf(`SELECT count(*) >= %d, count(*) = max(n), count(*) = (SELECT count(*) FROM b), count(*) = (SELECT * FROM total) FROM a`, least),
			"t t t t")
		require.NoError(t, duplicate.w.Close())
	}
	stop()
	for n := range acknowledged {
		t.Log("acknowledged after the last backup:", n)
	}
	require.NoError(t, <-failure)
}

func TestARestoredCopyLeavesTheOriginalAlone(t *testing.T) {
	h, want := openSample(t)
	h.mustBackUp(nil)
	sink, sent := h.link("pager").GetLink().Id, h.w.counter(h.link("pager").Key()).Value-h.w.store.Cursor(0)
	cursor := h.w.store.Cursor(h.w.store.Snapshot().Seq())
	require.NoError(t, h.w.Close())
	before := filesIn(t, h.config.FS, sampleDir+"/lake")

	duplicate := restored(t, Config{FS: h.config.FS, Dir: "/copy", LakeURL: sampleDir + "/lake"})
	require.Equal(t, want, duplicate.contents())
	for _, link := range duplicate.w.Links() {
		require.True(t, link.GetLink().Paused)
	}
	require.NotEqual(t, sink, duplicate.link("pager").GetLink().Id)
	require.Equal(t, sent, duplicate.w.counter(duplicate.link("pager").Key()).Value-duplicate.w.store.Cursor(0))
	_, err := duplicate.try(fmt.Sprintf("SELECT * FROM readings EMIT CHANGES FROM %d", cursor))
	requireError(t, err, sqlerr.InvalidParameterValue, "not from this database")

	duplicate.exec("DROP SOURCE feed")
	require.Len(t, duplicate.w.Links(), 1, "what the source has at the other side is still the original's")
	duplicate.exec("ALTER SINK pager RESUME; DROP SINK pager")
	require.True(t, duplicate.w.Links()[0].GetLink().IsDropped(), "a link that was resumed is cleaned up after")

	duplicate.exec("DELETE FROM readings; DROP TABLE archive; VACUUM (PURGE)")
	after := filesIn(t, h.config.FS, sampleDir+"/lake")
	for name, contents := range before {
		require.Equal(t, contents, after[name], name)
	}
}

func TestAnUnfinishedBackupLeavesTheEarlierOne(t *testing.T) {
	h, want := openSample(t)
	cutAt := func(writes int) func() error {
		return func() error {
			if writes--; writes < 0 {
				return io.ErrClosedPipe
			}
			return nil
		}
	}
	_, err := h.backUp(h.config.FS, cutAt(9))
	require.ErrorIs(t, err, io.ErrClosedPipe)
	requireError(t, restore(t, Config{FS: h.config.FS, Dir: "/none"}), sqlerr.InvalidParameterValue, "no finished backup")

	disk := faultfs.New(1)
	first, err := h.backUp(disk, nil)
	require.NoError(t, err)
	require.Zero(t, first.Reused)
	h.exec("INSERT INTO young VALUES (2)")
	start, trial := disk.Calls(), faultfs.New(1)
	copyFolder(t, disk, backupDir, trial, backupDir)
	copied := trial.Calls()
	second, err := h.backUp(trial, nil)
	require.NoError(t, err)
	require.Positive(t, second.Reused)
	calls := trial.Calls() - copied
	for _, call := range []int{calls / 8, calls / 2, calls - 14, calls - 11, calls - 8, calls - 5, calls - 2} {
		fs := faultfs.New(uint64(start + call))
		copyFolder(t, disk, backupDir, fs, backupDir)
		fs.PowerOffAt(fs.Calls() + call)
		_, _ = h.backUp(fs, nil)
		have := restored(t, Config{FS: fs.Restart(), Dir: "/copy"}).contents()
		require.Contains(t, [][]string{{"1"}, {"1", "2"}}, have["young"])
		have["young"] = want["young"]
		require.Equal(t, want, have)
	}
}

func TestAGoodBackupIsNotReplacedByABadOne(t *testing.T) {
	h, _ := openSample(t)
	h.mustBackUp(nil)
	fs := h.config.FS.(*faultfs.FS)
	good := filesIn(t, fs, backupDir)

	_, err := openAt(t, Config{FS: fs, Dir: "/empty"}).backUp(fs, nil)
	requireError(t, err, sqlerr.InvalidParameterValue, "the backup of another data folder")
	require.NoError(t, fs.Corrupt(sampleDir+"/"+namesIn(t, fs, "tables/*.sst")[0], 13))
	_, err = h.backUp(fs, nil)
	requireError(t, err, sqlerr.Corrupt, "no backup was made", ".sst is damaged")
	require.Equal(t, good, filesIn(t, fs, backupDir))
}

func TestRestoreRefusesWhatItCannotDoRight(t *testing.T) {
	h, _ := openSample(t)
	h.mustBackUp(nil)
	fs := h.config.FS.(*faultfs.FS)
	requireError(t, restore(t, h.config), sqlerr.InvalidParameterValue, "/data is not empty")

	for name := range filesIn(t, fs, backupDir) {
		if name != "LOCK" {
			require.NoError(t, fs.Corrupt(backupDir+"/"+name, 20))
			requireError(t, restore(t, Config{FS: fs, Dir: "/copy"}), sqlerr.Corrupt, name)
			require.NoError(t, fs.Corrupt(backupDir+"/"+name, 20))
		}
	}

	require.NoError(t, h.w.Close())
	fs.SetCapacity(fs.BytesUsed() + 30<<10)
	requireError(t, restore(t, Config{FS: fs, Dir: "/copy"}), sqlerr.DiskFull)
	_, err := Open(Config{FS: fs, Dir: "/copy"})
	requireError(t, err, sqlerr.Corrupt, "the restore into /copy has not finished")
}

func TestOnlyAnAdminGetsABackup(t *testing.T) {
	h, _ := openSample(t)
	reader, err := h.w.LogIn(t.Context(), access.Credentials{User: "reader", Password: "sample reader"}, "")
	require.NoError(t, err)
	var sent strings.Builder
	requireError(t, reader.Backup(t.Context(), nil, &sent, func(error) {}), sqlerr.PermissionDenied, "not an admin")
	require.Zero(t, sent.Len())

	h.exec("ALTER USER reader SUPERUSER")
	demote := sync.OnceValue(func() error {
		_, err := h.try("ALTER USER reader NOSUPERUSER")
		return err
	})
	requireError(t, reader.Backup(t.Context(), nil, hookedWriter{io.Discard, demote}, func(error) {}), sqlerr.PermissionDenied)
}
