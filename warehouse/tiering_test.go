package warehouse

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	iceio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"freshet/exec/exectest"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// lakeRows reads k, v and _seq through the REST catalog with iceberg-go. It returns nil if the
// catalog has no such table.
func (h *harness) lakeRows(name string) []string {
	answer := httptest.NewRecorder()
	h.w.CatalogHandler().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/v1/namespaces/public/tables/"+name, nil))
	if answer.Code == http.StatusNotFound {
		return nil
	}
	var loaded struct {
		Location string `json:"metadata-location"`
	}
	require.NoError(h, json.Unmarshal(answer.Body.Bytes(), &loaded))
	opened, err := table.NewFromLocation(h.Context(), []string{name}, loaded.Location, iceio.LoadFSFunc(nil, loaded.Location), nil)
	require.NoError(h, err)
	_, records, err := opened.Scan(table.WithSelectedFields("k", "v", "_seq")).ToArrowRecords(h.Context())
	require.NoError(h, err)
	rows := []string{}
	for record, err := range records {
		require.NoError(h, err)
		for i := range int(record.NumRows()) {
			rows = append(rows, record.Column(0).ValueStr(i)+" "+record.Column(1).ValueStr(i)+" "+record.Column(2).ValueStr(i))
		}
	}
	slices.Sort(rows)
	return rows
}

func (h *harness) checkLake() {
	h.Helper()
	h.exec("CHECKPOINT")
	require.Equal(h, h.exec("SELECT k, v, _seq FROM t"), h.lakeRows("t"))
}

// Storage is compacted behind the lake's back, and must still know what the lake has yet to delete.
func TestTheLakeFollowsAnyHistory(t *testing.T) {
	for kind, create := range tableKinds {
		for seed := range exectest.Trials(2) {
			t.Run(fmt.Sprint(kind, seed), func(t *testing.T) {
				t.Parallel()
				h, rng := newHarness(t, tiny, create), exectest.Rand(t, seed)
				id := h.w.store.Catalog().Find(DefaultSchema, "t").Id
				for range 50 {
					h.exec(randomChange(rng))
					switch rng.IntN(8) {
					case 0:
						h.restart()
					case 1:
						require.NoError(t, h.w.store.Seal(t.Context(), id))
						require.NoError(t, h.w.store.Compact(t.Context(), id))
					case 2:
						h.checkLake()
					}
				}
				h.checkLake()
			})
		}
	}
}

func TestTotalsHoldWhileExporting(t *testing.T) {
	h := newHarness(t, tiny, "CREATE TABLE t (k INT PRIMARY KEY, v INT) WITH (lake_lag = '0')")
	h.exec("INSERT INTO t VALUES (?, 0)", ints(0, 1, 2, 3, 4, 5, 6, 7, 8, 9))
	h.exec("CHECKPOINT")
	var group errgroup.Group
	group.Go(func() (err error) {
		for i := 0; i < 100 && err == nil; i++ {
			_, err = h.try(fmt.Sprintf("UPDATE t SET v = v + k %% 2 * 2 - 1 WHERE k / 2 = %d", i%5))
		}
		return err
	})
	for i := range 10 {
		h.exec([]string{"CHECKPOINT", "VACUUM"}[i%2])
		h.expect("SELECT count(*), sum(v) FROM t", "10 0")
		require.Len(t, h.lakeRows("t"), 10)
	}
	require.NoError(t, group.Wait())
	h.checkLake()
}

func TestLakeLagAndRetentionNeedNoCheckpoint(t *testing.T) {
	h := newHarness(t, Tuning{}, `CREATE STREAM t (ts TIMESTAMPTZ(9), k INT, v INT) WITH (lake_lag = '1 millisecond');
		INSERT INTO t VALUES (now() - INTERVAL '1 hour', 1, 1), (now() + INTERVAL '1 hour', 2, 2)`)
	h.eventually("SELECT sum(rows) FROM system.files WHERE tier = 'lake'", "2")
	h.exec("ALTER TABLE t SET (retention = '1 second')")
	h.eventually("SELECT sum(rows) FROM system.files WHERE tier = 'lake'", "1")
	h.expect("SELECT k FROM t", "2")
	h.checkLake()
}

func TestTheCatalogFollowsDDL(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE TABLE old (k INT, w INT); INSERT INTO old VALUES (1, 2); CHECKPOINT")
	h.exec("ALTER TABLE old RENAME TO t; ALTER TABLE t RENAME w TO v")
	h.restart()
	h.checkLake()
	require.Nil(t, h.lakeRows("old"))
	h.exec("ALTER TABLE t DROP v; ALTER TABLE t ADD v INT DEFAULT 7")
	h.checkLake()

	exported := h.exec("SELECT lake_seq FROM system.tables")
	h.exec("CREATE TABLE other (a INT); CHECKPOINT; DROP TABLE other")
	require.Equal(t, exported, h.exec("SELECT lake_seq FROM system.tables"), "an unchanged table was exported again")
	h.exec("DROP TABLE t")
	require.Nil(t, h.lakeRows("t"))
	left, err := filepath.Glob(filepath.Join(h.config.Dir, "lake", "*", "*"))
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestALostLakeIsWrittenAgainAndANewerOneRefused(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE TABLE t (k INT, v INT); INSERT INTO t VALUES (1, 1), (2, 2); CHECKPOINT; DELETE FROM t WHERE k = 1")
	require.NoError(t, h.w.Close())
	lake, older := filepath.Join(h.config.Dir, "lake"), t.TempDir()
	require.NoError(t, os.RemoveAll(lake))
	require.NoError(t, os.CopyFS(older, os.DirFS(h.config.Dir)))
	h.open()
	h.exec("INSERT INTO t VALUES (3, 3)")
	h.checkLake()
	require.NoError(t, h.w.Close())
	_, err := Open(Config{Dir: older, LakeURL: lake})
	requireError(t, err, sqlerr.Corrupt, "older copy")
}

func TestAFailingLakeHoldsUpNoWriterAndCatchesUp(t *testing.T) {
	h := newHarness(t, tiny, "CREATE TABLE t (k INT, v INT); INSERT INTO t VALUES (1, 1), (2, 2); CHECKPOINT")
	data, err := filepath.Glob(filepath.Join(h.config.Dir, "lake", "*", "data"))
	require.NoError(t, err)
	require.NoError(t, os.Rename(data[0], data[0]+".away"))
	h.exec("DELETE FROM t WHERE k = 1; INSERT INTO t VALUES (3, 3)")
	_, err = h.try("CHECKPOINT")
	requireError(t, err, sqlerr.IO, data[0])
	h.eventually("SELECT last_error IS NOT NULL, lake_lag > '0' FROM system.tables", "t t")
	require.NoError(t, h.w.store.Compact(t.Context(), h.Tables()[0].Id))
	require.NoError(t, os.Rename(data[0]+".away", data[0]))
	h.checkLake()
	h.expect("SELECT last_error IS NOT NULL, lake_lag > '0' FROM system.tables", "f f")
}

// BenchmarkCheckpoint seals and exports a million rows of ten tags and ten measurements.
func BenchmarkCheckpoint(b *testing.B) {
	const hosts, ticks, width = 1000, 1000, 10
	columns, fields := "ts TIMESTAMP", []types.Field{{Name: "ts", Type: types.Timestamp}}
	for i := range width {
		columns += fmt.Sprintf(", t%d TEXT, v%[1]d DOUBLE", i)
		fields = append(fields, text(fmt.Sprint("t", i)), types.Field{Name: fmt.Sprint("v", i), Type: types.Float64})
	}
	h, rng := newHarness(b, Tuning{}, "CREATE STREAM t ("+columns+") WITH (series = 't0,t1,t2,t3,t4,t5,t6,t7,t8,t9')"), exectest.Rand(b, 1)
	var batches []*vector.Batch
	for tick := range int64(ticks) {
		batch := batchOf(vector.Of(types.Timestamp, slices.Repeat([]int64{tick * 10e6}, hosts)...))
		for i := range width {
			tags, values := vector.New(types.Text), vector.New(types.Float64)
			for host := range hosts {
				tags.AppendBytes([]byte("tag_" + strconv.Itoa(host>>i)))
				vector.Append(values, float64(rng.IntN(10000))/100)
			}
			batch.Cols = append(batch.Cols, tags, values)
		}
		batches = append(batches, batch)
	}
	for b.Loop() {
		b.StopTimer()
		require.NoError(b, h.load(LoadOptions{Table: "t", IfPresent: AppendIfPresent}, fields, batches...))
		b.StartTimer()
		h.exec("CHECKPOINT")
	}
}

func BenchmarkPreparedInsert(b *testing.B) {
	h := newHarness(b, Tuning{}, "CREATE STREAM t (k BIGINT, v BIGINT)")
	insert, err := h.Prepare(b.Context(), "INSERT INTO t VALUES (?, ?)")
	require.NoError(b, err)
	row := batchOf(ints(1), ints(2))
	b.ReportAllocs()
	b.SetParallelism(32)
	b.RunParallel(func(pb *testing.PB) {
		for session := h.w.NewSession(); pb.Next(); {
			if _, err := session.Execute(b.Context(), insert, row); err != nil {
				b.Error(err)
			}
		}
	})
}

func TestEveryWayOfWritingCountsTowardsTheLakesBacklog(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE TABLE t (k BIGINT PRIMARY KEY, n BIGINT) WITH (lake_lag = '1 day')")
	id := h.w.store.Catalog().Find(DefaultSchema, "t").Id
	for _, write := range []string{
		"INSERT INTO t VALUES (1, 0), (2, 0)",
		"UPDATE t SET n = 1",
		"INSERT INTO t VALUES (2, 0), (3, 0), (4, 0) ON CONFLICT DO NOTHING",
		"INSERT INTO t VALUES (4, 0), (5, 0) ON CONFLICT (k) DO UPDATE SET n = t.n + 1",
	} {
		before := h.w.tiers.Backlog(id)
		h.exec(write)
		require.Equal(t, before+2, h.w.tiers.Backlog(id), write)
	}
}
