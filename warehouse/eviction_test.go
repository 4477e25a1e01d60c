package warehouse

import (
	"bytes"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"freshet/exec/exectest"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/warehouse/tiering"
)

const localRows = "SELECT coalesce(sum(rows), 0) FROM system.files WHERE table_name = 't' AND tier <> 'lake'"

// A twin that never evicts is the oracle.
func TestEvictionChangesNoAnswer(t *testing.T) {
	questions := []string{
		"SELECT * FROM t",
		"SELECT k, count(*), sum(v), min(ts) FROM t WHERE ts < '2024-01-03' GROUP BY k",
		"SELECT DISTINCT ON (k) k, ts FROM t ORDER BY k, ts DESC",
		"SELECT k, ts, lag(ts) OVER (PARTITION BY k ORDER BY ts) FROM t WHERE v > 20",
		"SELECT rows FROM system.tables",
	}
	for _, kind := range []string{"stream", "keyed stream"} {
		for seed := range exectest.Trials(2) {
			t.Run(fmt.Sprint(kind, seed), func(t *testing.T) {
				t.Parallel()
				create, rng := tableKinds[kind]+"; ALTER TABLE t SET (hot = '%s')", exectest.Rand(t, seed)
				h, twin := newHarness(t, tiny, fmt.Sprintf(create, "0")), newHarness(t, tiny, fmt.Sprintf(create, "1 day"))
				for step := range 50 {
					change := randomChange(rng)
					switch rng.IntN(12) {
					case 0:
						h.restart()
					case 1, 2, 3:
						h.checkLake()
					case 4:
						change = "VACUUM (PURGE) t"
					case 5:
						change = fmt.Sprintf("ALTER TABLE t ADD c INT DEFAULT %d; CHECKPOINT; UPDATE t SET v = (v + c) %% 100; ALTER TABLE t DROP c", step)
					}
					h.exec(change)
					twin.exec(change)
					for _, sql := range questions {
						require.Equal(t, twin.exec(sql), h.exec(sql), sql)
					}
				}
				h.exec("VACUUM (PURGE)")
				h.expect(localRows, "0")
				h.checkLake()
			})
		}
	}
}

func TestEveryTypeComesBackFromTheLake(t *testing.T) {
	values := map[string][]string{
		"BOOLEAN": {"true", "false"}, "SMALLINT": {"-32768", "32767"}, "INT": {"-2147483648", "7"},
		"BIGINT": {"-9223372036854775808", "9223372036854775807"},
		"REAL":   {"-0", "0", "NaN", "-Infinity", "1e-45"}, "DOUBLE PRECISION": {"0", "-0", "NaN", "Infinity", "5e-324"},
		"NUMERIC(9,2)": {"-9999999.99", "0.01"}, "NUMERIC(18,0)": {"-999999999999999999", "1"},
		"NUMERIC(19,4)": {"-999999999999999.9999", "-0.0001", "1"}, "NUMERIC(38,9)": {"-99999999999999999999999999999.999999999", "1"},
		"TEXT": {"", "東京", strings.Repeat("é", 3000)}, "VARCHAR(3)": {"abc", " "}, "BYTEA": {`\x`, `\x00ff`},
		"DATE":      {"0001-01-01", "9999-12-31", "1969-12-31"},
		"TIMESTAMP": {"0001-01-01", "9999-12-31 23:59:59.999999"}, "TIMESTAMPTZ": {"1969-12-31 23:59:59.999999+05"},
		"TIMESTAMP(9)": {"1969-12-31 23:59:59.999999001", "1677-09-22", "2262-04-10 01:02:03.000000999"}, "TIMESTAMPTZ(9)": {"2024-01-01 00:00:00.000000001+01"},
		"INTERVAL": {"0", "1 day", "24 hours", "-1 year 2 mons -3 days 04:05:06.000007", "-1 mons", "178000000 years", "-2562047788:00:54.775807", "1 day -1 microsecond"},
		"TIME":     {"00:00", "24:00", "09:05:00.000001"},
		"UUID":     {"00000000-0000-0000-0000-000000000001", "ffffffff-0000-4000-8000-0123456789ab"},
		"JSON":     {` {"b" : 1, "b":[ ]} `, "null"}, "JSONB": {`{"b":1.50,"a":"\u00e9"}`, "null"},
	}
	h := newHarness(t, Tuning{}, "SELECT 1")
	for kind, spellings := range values {
		var rows, elements []string
		for _, value := range spellings {
			rows, elements = append(rows, fmt.Sprintf("('%s', ARRAY['%[1]s']::%s[])", value, kind)), append(elements, "'"+value+"'")
		}
		list := fmt.Sprintf("ARRAY[NULL, %s]::%s[]", strings.Join(elements, ", "), kind)
		h.exec(fmt.Sprintf("DROP TABLE IF EXISTS t; CREATE TABLE t (v %s, l %[1]s[]) WITH (hot = '0'); INSERT INTO t VALUES %s, (NULL, NULL), (NULL, '{}'), (NULL, %s)",
			kind, strings.Join(rows, ", "), list))
		before := h.exec("SELECT _seq, v, l FROM t")
		h.exec("CHECKPOINT")
		h.expect(localRows, "0")
		require.Equal(t, before, h.exec("SELECT _seq, v, l FROM t"), kind)
		if strings.HasPrefix(kind, "JSON") || kind == "REAL" || kind == "DOUBLE PRECISION" || kind == "INTERVAL" {
			continue
		}
		h.exec("DROP TABLE IF EXISTS tagged; CREATE TABLE tagged (ts TIMESTAMP, v " + kind + ", l " + kind + "[]) WITH (time = 'ts', series = 'v, l', hot = '0'); INSERT INTO tagged SELECT '2024-01-01', * FROM t; CHECKPOINT")
		require.Equal(t, h.exec("SELECT * FROM t"), h.exec("SELECT v, l FROM tagged"), kind)
	}
}

func TestTotalsHoldWhileEvicting(t *testing.T) {
	h := newHarness(t, tiny, `CREATE STREAM t (ts TIMESTAMP, k INT, v INT) WITH (series = 'k', hot = '0', lake_lag = '0', change_retention = '0');
		INSERT INTO t SELECT TIMESTAMP '2024-01-01' + n * INTERVAL '1 hour', n % 10, 0 FROM generate_series(0, 99) n`)
	var group errgroup.Group
	var done atomic.Bool
	group.Go(func() (err error) {
		for i := 0; !done.Load() && err == nil; i++ {
			_, err = h.try(fmt.Sprintf("UPDATE t SET v = v + k %% 2 * 2 - 1 WHERE k / 2 = %d", i%5))
		}
		return err
	})
	group.Go(func() (err error) {
		defer done.Store(true)
		for i := 0; i < 12 && err == nil; i++ {
			_, err = h.try([]string{"CHECKPOINT", "VACUUM", "VACUUM (PURGE)"}[i%3])
		}
		return err
	})
	for !done.Load() {
		h.expect("SELECT count(*), sum(v) FROM t", "100 0")
	}
	require.NoError(t, group.Wait())
}

const someDays = `CREATE STREAM t (ts TIMESTAMP, k INT, v INT) WITH (series = 'k', hot = '0');
	INSERT INTO t SELECT TIMESTAMP '2024-01-01' + n * INTERVAL '10 seconds', n % 3, n FROM generate_series(1, 30000) n; CHECKPOINT`

func TestHotIsCountedFromTheWrite(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE STREAM t (ts TIMESTAMP, k INT, v INT); INSERT INTO t VALUES ('2000-01-01', 1, 1), ('2000-01-01', 2, 2); CHECKPOINT")
	h.expect(localRows, "2")
	time.Sleep(200 * time.Millisecond)
	between := time.Now()
	h.exec("INSERT INTO t VALUES ('1999-01-01', 3, 3); VACUUM")
	h.restart()
	def := h.w.store.Catalog().Find(DefaultSchema, "t")
	require.NoError(t, h.w.tiers.EvictCooled(t.Context(), def.Id, between.Add(tiering.DefaultHot)))
	h.expect(localRows, "1")
	h.expect("SELECT rows, evicted_rows FROM system.tables", "3 2")
	h.exec("ALTER TABLE t SET (hot = '1 millisecond')")
	h.eventually(localRows, "0")
	h.expect("SELECT k FROM t", "1", "2", "3")

	h.exec("CREATE TABLE kept (k INT PRIMARY KEY) WITH (hot = '0'); INSERT INTO kept VALUES (1); CHECKPOINT")
	h.expect("SELECT evicted_rows FROM system.tables WHERE table_name = 'kept'", "0")
}

func TestAShortDiskEvictsHotRows(t *testing.T) {
	h := newHarness(t, Tuning{LowDiskBytes: math.MaxUint64}, "CREATE STREAM t (k INT) WITH (lake_lag = '0'); INSERT INTO t VALUES (1)")
	h.eventually(localRows, "0")
	h.expect("SELECT k FROM t", "1")
}

func (h *harness) lakeDataFiles() []string {
	files, err := filepath.Glob(filepath.Join(h.config.Dir, "lake", "*", "data", "*"))
	require.NoError(h, err)
	return files
}

func (h *harness) restartWithoutLakeFiles() {
	for _, file := range h.lakeDataFiles() {
		require.NoError(h, os.Remove(file))
	}
	h.restart()
}

func TestOnlyTheRowsThatAreNeededAreReadFromTheLake(t *testing.T) {
	h := newHarness(t, Tuning{}, strings.Replace(someDays, "v INT", "v INT, UNIQUE (k, ts)", 1))
	h.restartWithoutLakeFiles()
	h.exec("INSERT INTO t VALUES ('2024-01-01 00:00:01', 1, -1)")
	_, err := h.try("INSERT INTO t VALUES ('2024-01-01 00:00:10', 1, -1)")
	requireError(t, err, sqlerr.UniqueViolation)
	h.expect("SELECT v FROM t WHERE v < 0", "-1")
	h.expect("SELECT sum(v) FROM t WHERE ts >= '2024-01-02' AND ts < '2024-01-03'", "111970080")
	h.expect("SELECT last(v, ts) FROM t GROUP BY k", "29998", "29999", "30000")
	_, err = h.try("SELECT k FROM t WHERE v = 77")
	requireError(t, err, sqlerr.IO, ".parquet")
}

func TestAKeyAddedAfterEvictionIsCheckedWithoutTheLake(t *testing.T) {
	h := newHarness(t, Tuning{}, someDays+"; CREATE UNIQUE INDEX ON t (k, ts); CHECKPOINT")
	h.restartWithoutLakeFiles()
	h.exec("INSERT INTO t VALUES ('2024-01-01 00:00:11', 1, -1)")
	_, err := h.try("INSERT INTO t VALUES ('2024-01-01 00:00:10', 1, -1)")
	requireError(t, err, sqlerr.UniqueViolation)
}

func TestAFailedEvictionIsForgottenOnceNoneIsDue(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE STREAM t (k INT); INSERT INTO t VALUES (1); CHECKPOINT")
	require.NoError(t, os.Remove(h.lakeDataFiles()[0]))
	_, err := h.try("ALTER TABLE t SET (hot = '0'); CHECKPOINT")
	requireError(t, err, sqlerr.IO, ".parquet")
	h.exec("ALTER TABLE t SET (hot = '1 day'); CHECKPOINT")
	h.expect("SELECT last_error, evicted_rows FROM system.tables", "NULL 0")
}

func TestATableIsDescribedWithoutTheLake(t *testing.T) {
	h := newHarness(t, Tuning{}, someDays)
	h.restartWithoutLakeFiles()
	tx := h.w.store.Begin()
	tx.Expire(h.w.store.Catalog().Find(DefaultSchema, "t").Id, time.Date(2024, 1, 2, 12, 0, 0, 0, time.UTC).UnixMicro())
	receipt, err := tx.Commit(t.Context())
	require.NoError(t, err)
	require.NoError(t, receipt.Wait())
	h.expect("SELECT rows, evicted_rows FROM system.tables", "NULL 30000")
}

func TestDamageInTheLakeIsAnError(t *testing.T) {
	h := newHarness(t, Tuning{}, someDays)
	const question = "SELECT sum(v * k), max(ts + v * INTERVAL '1 second'), sum(_seq % 7) FROM t"
	answer, rng, failures := h.exec(question), exectest.Rand(t, 1), 0
	file := h.lakeDataFiles()[0]
	sound, err := os.ReadFile(file)
	require.NoError(t, err)
	for trial := range int(exectest.Trials(60)) {
		// Half of the trials hit the footer and the page indexes.
		damaged, at := bytes.Clone(sound), len(sound)-1-rng.IntN([]int{len(sound), 900}[trial%2])
		damaged[at] ^= 1 << rng.IntN(8)
		require.NoError(t, os.WriteFile(file, damaged, 0o600))
		h.restart()
		if got, err := h.try(question); err != nil {
			requireError(t, err, sqlerr.Corrupt, filepath.Base(file))
			failures++
		} else {
			require.Equal(t, answer, got, "byte %d of %d", at, len(sound))
		}
	}
	require.Positive(t, failures)
}

func TestEvictedRowsOutliveTheLakesMetadata(t *testing.T) {
	h := newHarness(t, Tuning{}, someDays+"; ALTER TABLE t RENAME TO was; DELETE FROM was WHERE v > 100; ALTER TABLE was RENAME TO t")
	require.NoError(t, h.w.Close())
	moved := filepath.Join(t.TempDir(), "moved")
	require.NoError(t, os.Rename(h.config.Dir, moved))
	h.config.Dir = moved
	h.open()
	h.expect("SELECT sum(v) FROM t", "5050")
	h.checkLake()
	h.exec("VACUUM (PURGE)")
	require.Len(t, h.lakeDataFiles(), 1)
}

func TestARunningQueryKeepsItsFiles(t *testing.T) {
	for _, change := range []string{"DELETE FROM t WHERE v % 2 = 0; VACUUM", "TRUNCATE t; VACUUM", "DROP TABLE t; CHECKPOINT"} {
		h := newHarness(t, Tuning{}, someDays+"; ALTER TABLE t SET (change_retention = '0')")
		h.restart()
		id := h.w.store.Catalog().Find(DefaultSchema, "t").Id
		running, err := h.start("SELECT sum(v % 1000) FROM t")
		require.NoError(t, err)
		h.exec(change)
		require.NoError(t, h.w.tiers.InTurn(t.Context(), id, func() error { return h.w.lake.Purge(t.Context(), id) }))
		rows, err := h.stream(running)
		require.NoError(t, err, change)
		require.Equal(t, []string{"14985000"}, rows, change)
		h.exec("DROP TABLE IF EXISTS t; CHECKPOINT")
		require.Eventually(t, func() bool { return len(h.lakeDataFiles()) == 0 }, patience, 10*time.Millisecond)
	}
}

func TestRetentionReachesEvictedDays(t *testing.T) {
	h := newHarness(t, Tuning{}, `CREATE STREAM t (ts TIMESTAMPTZ(9), k INT, v INT) WITH (hot = '0');
		INSERT INTO t SELECT now() - n * INTERVAL '1 hour', n, n FROM generate_series(1, 200) n; CHECKPOINT;
		ALTER TABLE t SET (retention = '100 hours 30 minutes')`)
	h.checkLake()
	h.expect("SELECT count(*), max(k) FROM t", "100 100")
	h.exec("VACUUM")
	h.expect("SELECT rows, evicted_rows FROM system.tables", "100 100")
}

func TestPurgeWaitsForAScanOfAReplacedFile(t *testing.T) {
	h := newHarness(t, Tuning{}, someDays)
	replaced := h.lakeDataFiles()
	h.exec("DELETE FROM t WHERE v % 1000 = 0")
	def, snapshot := h.w.store.Catalog().Find(DefaultSchema, "t"), h.w.store.Snapshot()
	defer snapshot.Release()
	running, err := snapshot.Source(def.Id).Scan(t.Context(), scan.Request{Columns: []uint32{def.TimeColumn}})
	require.NoError(t, err)
	h.exec("VACUUM")
	// A purge that does not wait is over long before this.
	time.AfterFunc(300*time.Millisecond, running.Close)
	h.exec("VACUUM (PURGE)")
	for _, file := range replaced {
		require.NoFileExists(t, file)
	}
}

func TestPurgeReachesTheLastTableThatWasDropped(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE TABLE t (v TEXT); INSERT INTO t VALUES ('"+secret+"'); DROP TABLE t")
	require.NotEmpty(t, h.filesWithSecret())
	h.exec("VACUUM (PURGE)")
	require.Empty(t, h.filesWithSecret())
}

const secret = "zq7Kx2pW"

// filesWithSecret lists the files that hold its bytes as they are.
func (h *harness) filesWithSecret() (found []string) {
	require.NoError(h, fs.WalkDir(os.DirFS(h.config.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(h.config.Dir, name))
		if bytes.Contains(data, []byte(secret)) {
			found = append(found, name)
		}
		return err
	}))
	return found
}

// The secret is the greatest of its column, and so is also in every bound of it.
func TestPurgeLeavesADeletedRowInNoFile(t *testing.T) {
	for _, create := range []string{
		"CREATE STREAM t (k INT, v TEXT) WITH (hot = '0'); CREATE INDEX ON t (v)",
		"CREATE STREAM t (k INT, v TEXT) WITH (series = 'k')",
		"CREATE STREAM t (k INT, v TEXT) WITH (series = 'k, v', hot = '0')",
		"CREATE TABLE t (k INT PRIMARY KEY, v TEXT)",
	} {
		for _, removal := range []string{"DELETE FROM t WHERE k = 0", "UPDATE t SET v = 'b' WHERE k = 0", "TRUNCATE t"} {
			h := newHarness(t, Tuning{}, create+"; CREATE TABLE other (k INT); INSERT INTO other VALUES (1)")
			h.exec("INSERT INTO t VALUES (0, '" + secret + "'), (1, 'a'); CHECKPOINT t; INSERT INTO t SELECT n, 'a' FROM generate_series(2, 50) n; CHECKPOINT t")
			h.exec(removal)
			require.NotEmpty(t, h.filesWithSecret())
			left := h.exec("SELECT * FROM t")
			h.exec("VACUUM (PURGE) t")
			require.Empty(t, h.filesWithSecret(), "%s; %s", create, removal)
			h.exec("INSERT INTO t VALUES (-1, 'c'), (-2, '" + secret + "')")
			h.restart()
			h.expect("SELECT * FROM t WHERE k < 0", "-1 c", "-2 "+secret)
			require.Equal(t, left, h.exec("SELECT * FROM t WHERE k >= 0"))
			h.checkLake()
		}
	}
}
