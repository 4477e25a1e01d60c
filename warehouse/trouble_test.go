package warehouse

import (
	"context"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/internal/vfs"
	"freshet/internal/vfs/faultfs"
)

// troubledDisk is a disk in memory that goes wrong in chosen ways.
type troubledDisk struct {
	*faultfs.FS
	sstablesPanic, sstablesFail, lakeFails, syncsFail atomic.Bool
	// syncs hang while this is locked.
	syncs sync.RWMutex
}

type troubledFile struct {
	vfs.File
	disk      *troubledDisk
	isSSTable bool
}

func (d *troubledDisk) wrap(name string, open func(string) (vfs.File, error)) (vfs.File, error) {
	file, err := open(name)
	if err != nil {
		return nil, err
	}
	return troubledFile{file, d, strings.HasSuffix(name, ".sst")}, nil
}

func (d *troubledDisk) Open(name string) (vfs.File, error)      { return d.wrap(name, d.FS.Open) }
func (d *troubledDisk) OpenWrite(name string) (vfs.File, error) { return d.wrap(name, d.FS.OpenWrite) }

func (d *troubledDisk) Create(name string) (vfs.File, error) {
	if d.lakeFails.Load() && strings.Contains(name, "/lake/") || d.sstablesFail.Load() && strings.HasSuffix(name, ".sst") {
		return nil, faultfs.ErrInjected
	}
	return d.wrap(name, d.FS.Create)
}

func (f troubledFile) ReadAt(p []byte, offset int64) (int, error) {
	if f.isSSTable && f.disk.sstablesPanic.Load() {
		panic("a bug")
	}
	return f.File.ReadAt(p, offset)
}

func (f troubledFile) Sync() error {
	f.disk.syncs.RLock()
	defer f.disk.syncs.RUnlock()
	if f.disk.syncsFail.Load() {
		return faultfs.ErrInjected
	}
	return f.File.Sync()
}

const troubledDiskBytes = 1 << 30

func onTroubledDisk(t *testing.T, config Config, setUp string) (*harness, *troubledDisk) {
	disk := &troubledDisk{FS: faultfs.New(1)}
	disk.SetCapacity(troubledDiskBytes)
	config.Dir, config.FS = "/data", disk
	h := &harness{TB: t, config: config}
	h.open()
	logger := slog.Default()
	slog.SetDefault(slog.New(slog.DiscardHandler))
	t.Cleanup(func() {
		defer slog.SetDefault(logger)
		if err := h.w.Close(); !disk.syncsFail.Load() {
			require.NoError(t, err)
		}
	})
	h.exec(setUp)
	return h, disk
}

// stall runs a query up to its first batch, and keeps it there until it is released.
func (h *harness) stall(sql string) (release func()) {
	result, err := h.start(sql)
	require.NoError(h, err)
	ctx, cancel := context.WithCancel(h.Context())
	stalled, ended := make(chan struct{}), make(chan error, 1)
	go func() {
		ended <- result.Stream(ctx, func(*vector.Batch) error {
			close(stalled)
			<-ctx.Done()
			return ctx.Err()
		})
	}()
	select {
	case <-stalled:
	case err := <-ended:
		require.Fail(h, "the query ended", err)
	}
	return func() {
		cancel()
		require.ErrorIs(h, <-ended, context.Canceled)
	}
}

const manyRows = `CREATE STREAM r (ts TIMESTAMP, k INT, x BIGINT) WITH (series = 'k');
	INSERT INTO r SELECT TIMESTAMP '2024-01-01' + g * INTERVAL '1 second', g % 10, g::bigint * 7919 % 100003 FROM generate_series(1, 400000) g;
	CHECKPOINT r`

func TestAPanicFailsItsStatementAlone(t *testing.T) {
	h, disk := onTroubledDisk(t, Config{}, manyRows+"; CREATE STREAM other (x BIGINT)")
	bystander, before := h.subscribe("SELECT x FROM other EMIT CHANGES"), h.exec("SELECT sum(x % 7) FROM r")
	disk.sstablesPanic.Store(true)
	for _, sql := range []string{
		"SELECT x FROM r",
		"SELECT sum(x % 7) FROM r",
		"SELECT x FROM r ORDER BY x",
		"SELECT count(*) FROM r a JOIN r b USING (x)",
		"SELECT lag(x) OVER (PARTITION BY k ORDER BY ts) FROM r",
		"SELECT (SELECT max(x % 7) FROM r)",
		"EXPLAIN ANALYZE SELECT x FROM r",
		"SELECT x % 7, count(*) FROM r GROUP BY 1 EMIT CHANGES",
		"INSERT INTO other SELECT x FROM r",
		"UPDATE r SET x = 0 WHERE x % 7 = 0",
		"CREATE MATERIALIZED VIEW v AS SELECT x % 7 AS m, count(*) FROM r GROUP BY 1",
	} {
		h.refuses(sql, sqlerr.Internal, "a bug")
	}
	disk.sstablesPanic.Store(false)
	for _, sql := range []string{"SELECT x FROM r", "INSERT INTO other VALUES (1) RETURNING x"} {
		result, err := h.start(sql)
		require.NoError(t, err)
		requireError(t, result.Stream(t.Context(), func(*vector.Batch) error { panic("a door's bug") }), sqlerr.Internal, "a door's bug")
	}
	require.Equal(t, []string{"1 insert"}, bystander.step())
	h.exec("UPDATE r SET x = x + 7 WHERE x = 1")
	h.expect("SELECT sum(x % 7) FROM r", before...)
	h.expect("SELECT count(*) FROM system.queries", "2")
}

func TestWritesStopAndGoOn(t *testing.T) {
	const setUp, insert = "CREATE STREAM s (x BIGINT)", "INSERT INTO s VALUES (1)"
	t.Run("a failed sync", func(t *testing.T) {
		h, disk := onTroubledDisk(t, Config{}, setUp)
		h.expect("SELECT writes_stopped FROM system.server", "NULL")
		disk.syncsFail.Store(true)
		h.refuses(insert, sqlerr.IO)
		h.expect("SELECT writes_stopped LIKE '%injected fault%' FROM system.server", "t")
	})
	t.Run("no room for a commit", func(t *testing.T) {
		h, disk := onTroubledDisk(t, Config{}, setUp)
		disk.SetCapacity(disk.BytesUsed() + 2*fullDiskBytes)
		h.refuses("INSERT INTO s SELECT ('1' || translate(left(md5(g::text), 17), 'abcdef', '012345'))::bigint FROM generate_series(1, 600000) g", sqlerr.DiskFull)
		requireError(t, h.w.WritesStopped(), sqlerr.DiskFull)
		require.NoError(t, h.w.store.WritesStopped(time.Now().Add(time.Minute)))
		h.exec(insert)
		require.NoError(t, h.w.WritesStopped())
	})
	t.Run("no seal", func(t *testing.T) {
		h, disk := onTroubledDisk(t, Config{Tuning: tiny}, setUp)
		disk.sstablesFail.Store(true)
		require.Eventually(t, func() bool {
			_, err := h.try(insert)
			return err != nil && h.w.WritesStopped() != nil
		}, patience, time.Millisecond)
		disk.sstablesFail.Store(false)
		h.eventually("SELECT writes_stopped FROM system.server", "NULL")
	})
	t.Run("a hanging sync", func(t *testing.T) {
		h, disk := onTroubledDisk(t, Config{}, setUp)
		prepared, err := h.Prepare(t.Context(), insert)
		require.NoError(t, err)
		disk.syncs.Lock()
		_, err = h.Submit(t.Context(), prepared, nil)
		atFirst, later := h.w.WritesStopped(), h.w.store.WritesStopped(time.Now().Add(time.Minute))
		disk.syncs.Unlock()
		require.NoError(t, err)
		require.NoError(t, atFirst)
		require.ErrorContains(t, later, "has waited for the disk")
		require.NoError(t, h.Settle())
		require.NoError(t, h.w.store.WritesStopped(time.Now().Add(time.Hour)))
	})
}

func TestEachDocumentedAlertStartsAndEnds(t *testing.T) {
	const subscriptions = 10
	h, disk := onTroubledDisk(t, Config{Memory: 64 << 20, MaxSubscriptions: subscriptions},
		"CREATE STREAM s (x BIGINT); CREATE MATERIALIZED VIEW v AS SELECT sum(100 / x) FROM s; CREATE STREAM growing (x TEXT)")
	// Each causes some trouble, and returns its cure.
	troubles := map[string]func() func(){
		"Writes have stopped": func() func() {
			disk.SetCapacity(disk.BytesUsed())
			return func() { disk.SetCapacity(troubledDiskBytes) }
		},
		"The disk is filling": func() func() {
			h.eventually("SELECT growth_bytes_per_day IS NULL FROM system.tables WHERE table_name = 'growing'", "f")
			h.exec("INSERT INTO growing SELECT md5(g::text) FROM generate_series(1, 50000) g")
			h.expect("SELECT days_until_full * growth_bytes_per_day BETWEEN 0.9 * 2^30 AND 2^30 FROM system.tables WHERE table_name = 'growing'", "t")
			return func() { disk.SetCapacity(1 << 50) }
		},
		"The lake is behind": func() func() {
			disk.lakeFails.Store(true)
			h.refuses("INSERT INTO growing VALUES ('a'); CHECKPOINT growing", sqlerr.IO)
			return func() { disk.lakeFails.Store(false) }
		},
		"A view is failing": func() func() {
			h.exec("INSERT INTO s VALUES (0)")
			return func() { h.exec("DELETE FROM s") }
		},
		"A query is heavy": func() func() {
			return h.stall("SELECT g, g + 1 FROM generate_series(1::bigint, 400000) g ORDER BY -g")
		},
		"A limit is near": func() func() {
			var others []*subscriber
			for range subscriptions - 2 {
				others = append(others, h.subscribe("SELECT x FROM s EMIT CHANGES"))
			}
			return others[0].stop
		},
	}
	page, err := os.ReadFile("../docs/operating.md")
	require.NoError(t, err)
	alerts := regexp.MustCompile(`(?m)^-- (.*)\n([^;]*);`).FindAllStringSubmatch(string(page), -1)
	require.Len(t, alerts, len(troubles))
	for _, alert := range alerts {
		t.Log(alert[1])
		watcher := h.subscribe(alert[2])
		cure := troubles[alert[1]]()
		require.Regexp(t, " insert$", watcher.step()[0])
		cure()
		for !strings.HasSuffix(watcher.step()[0], " delete") {
			continue
		}
		watcher.stop()
	}
}
