package warehouse

import (
	"context"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/vfs"
	"freshet/internal/vfs/faultfs"
	"freshet/lakehouse/filestore"
	"freshet/proto/catalogpb"
	"freshet/warehouse/inflow"
)

// The sample store has every kind of file and record. sampleSealed leaves files, and sampleLogged
// only records in the log.
const (
	sampleDir    = "/data"
	sampleSealed = `
		CREATE STREAM readings (ts TIMESTAMP, sid TEXT, val DOUBLE PRECISION) WITH (series = 'sid');
		INSERT INTO readings SELECT TIMESTAMP '2024-01-10' + i / 3 * INTERVAL '10 seconds', 's' || i % 3, i % 1000 FROM generate_series(0, 5999) g(i);
		CREATE MATERIALIZED VIEW hourly AS SELECT sid, date_trunc('hour', ts) AS h, sum(val), count(*) FROM readings GROUP BY 1, 2;
		CREATE MATERIALIZED VIEW totals AS SELECT sid, sum(count) AS n FROM hourly GROUP BY 1;
		CREATE STREAM alarms AS SELECT * FROM readings WHERE val = 999 EMIT CHANGES;
		CREATE STREAM archive (ts TIMESTAMP, sid INT, n BIGINT) WITH (series = 'sid', hot = '0');
		INSERT INTO archive SELECT TIMESTAMP '2023-05-01' + i * INTERVAL '1 second', i % 2, i FROM generate_series(0, 9999) g(i);
		CREATE INDEX ON archive (n);
		CREATE TABLE sensors (id BIGSERIAL PRIMARY KEY, name TEXT UNIQUE, region INT CHECK (region >= 0));
		CREATE INDEX ON sensors (region);
		INSERT INTO sensors (name, region) SELECT 'n' || i, i % 50 FROM generate_series(1, 1500) g(i);
		CREATE TABLE latest (k INT PRIMARY KEY, v INT) WITH (on_conflict = 'replace');
		INSERT INTO latest VALUES (1, 1), (2, 2), (3, 3);
		CREATE SCHEMA other;
		CREATE TABLE other.kinds (b BOOLEAN, s SMALLINT, r REAL, short NUMERIC(9, 2), wide NUMERIC(30, 4), raw BYTEA, d DATE, t TIME,
			nanos TIMESTAMPTZ(9), span INTERVAL, u UUID, j JSONB, list INT[], long TEXT);
		INSERT INTO other.kinds VALUES (true, -3, 1.5, 12.34, 12345678901234567890.1234, '\x00ff', '2024-02-29', '09:05:00.25',
			'2024-01-01 00:00:00.123456789+00', '1 year 2 days', '00112233-4455-6677-8899-aabbccddeeff', '{"a": [1, null]}', '{1,NULL}', repeat('x', 200));
		INSERT INTO other.kinds DEFAULT VALUES;
		CREATE TABLE emptied (n INT);
		INSERT INTO emptied VALUES (1);
		CREATE FUNCTION twice(n INT) RETURNS INT LANGUAGE sql RETURN 2 * n;
		CREATE VIEW doubled AS SELECT k, twice(v) FROM latest;
		CREATE USER admin SUPERUSER PASSWORD 'sample admin';
		CREATE USER reader PASSWORD 'sample reader';
		GRANT SELECT ON latest TO reader;
		CREATE SOURCE feed INTO latest WITH (connector = 'any');
		CREATE SINK pager FROM alarms WITH (connector = 'any');
		CHECKPOINT;
		INSERT INTO readings VALUES ('2023-12-01', 'late', 1), (NULL, 's0', 2);
		DELETE FROM readings WHERE val = 500;
		DELETE FROM archive WHERE n % 1000 = 7;
		UPDATE sensors SET region = 99 WHERE id <= 5;
		DELETE FROM sensors WHERE id = 700;
		CHECKPOINT`
	sampleLogged = `
		INSERT INTO readings VALUES ('2024-01-10 06:00', 'new', 999);
		DELETE FROM sensors WHERE id = 701;
		INSERT INTO sensors (name, region) VALUES ('logged', 7);
		INSERT INTO latest VALUES (2, 20), (4, 4);
		ALTER TABLE latest ADD COLUMN note TEXT DEFAULT 'none';
		TRUNCATE emptied;
		CREATE TABLE young AS SELECT 1 AS n;
		CREATE TABLE gone (n INT);
		DROP TABLE gone`
)

var sampleTables = []string{"readings", "hourly", "totals", "alarms", "archive", "sensors", "latest", "other.kinds", "emptied", "young", "doubled"}

// idleConnectors admits any link, and runs none.
type idleConnectors struct{}

func (idleConnectors) Follow()                             {}
func (idleConnectors) Status(*catalogpb.Object) LinkStatus { return LinkStatus{} }

func (idleConnectors) Admit(_ context.Context, _, link *catalogpb.Object, table *LinkTable) (*LinkTable, error) {
	link.GetLink().CleansUp = true
	return table, nil
}

// openAt opens a warehouse that the test's end closes.
func openAt(t testing.TB, config Config) *harness {
	h := &harness{TB: t, config: config}
	h.open()
	h.w.Connect(idleConnectors{})
	t.Cleanup(func() { require.NoError(t, h.w.Close()) })
	return h
}

var madeSample struct {
	sync.Once
	fs       *faultfs.FS
	contents map[string][]string
}

// sampleStore returns a copy of the sample, closed and at sampleDir, and what it holds.
func sampleStore(t testing.TB) (*faultfs.FS, map[string][]string) {
	madeSample.Do(func() {
		fs := faultfs.New(1)
		h := openAt(t, Config{FS: fs, Dir: sampleDir})
		h.exec(sampleSealed)
		h.exec(sampleLogged)
		target, err := h.w.OpenSource(t.Context(), h.link("feed"))
		require.NoError(t, err)
		commit := target.Begin()
		commit.Advance("partition 0", "42")
		commit.Reject("line 1", []byte("bad"), io.ErrUnexpectedEOF)
		_, err = commit.Finish(t.Context())
		require.NoError(t, err)
		tx := h.w.store.Begin()
		tx.Produce(h.w.store.Catalog().Find(DefaultSchema, "readings").Id, "gateway", nil, 17)
		require.NoError(t, commitAndWait(t.Context(), tx))
		madeSample.fs, madeSample.contents = fs, h.contents()
		require.NoError(t, h.w.Close())
	})
	require.NotNil(t, madeSample.fs, "the sample could not be made")
	copied := faultfs.New(1)
	copyFolder(t, madeSample.fs, sampleDir, copied, sampleDir)
	return copied, madeSample.contents
}

func (h *harness) link(name string) *catalogpb.Object {
	for _, link := range h.w.Links() {
		if link.Name == name {
			return link
		}
	}
	require.FailNow(h, "there is no link "+name)
	return nil
}

// contents returns all that a user can learn of the sample.
func (h *harness) contents() map[string][]string {
	contents := map[string][]string{}
	for _, table := range sampleTables {
		contents[table] = h.exec("SELECT * FROM " + table)
	}
	for _, sql := range []string{
		"SELECT sid, count(*), sum(val), max(val) FROM readings GROUP BY 1", "SELECT id FROM sensors WHERE region = 99",
		"SELECT * FROM system.producers WHERE table_name = 'readings'", "SELECT source, place, message FROM system.rejects",
	} {
		contents[sql] = h.exec(sql)
	}
	snapshot := h.w.store.Snapshot()
	defer snapshot.Release()
	contents["position"] = []string{inflow.ProgressOf(snapshot, h.link("feed")).Position["partition 0"]}
	return contents
}

// filesIn returns the contents of each file under a folder, by its name within that.
func filesIn(t testing.TB, fs vfs.FS, dir string) map[string]string {
	files := map[string]string{}
	var walk func(name string)
	walk = func(name string) {
		if names, err := fs.List(filepath.Join(dir, name)); err == nil {
			for _, inner := range names {
				walk(filepath.Join(name, inner))
			}
			return
		}
		contents, err := filestore.Local(fs).ReadAll(t.Context(), filepath.Join(dir, name))
		require.NoError(t, err)
		files[name] = string(contents)
	}
	walk("")
	return files
}

func copyFolder(t testing.TB, from vfs.FS, fromDir string, to vfs.FS, toDir string) {
	for name, contents := range filesIn(t, from, fromDir) {
		if !strings.HasPrefix(filepath.Base(name), "LOCK") {
			require.NoError(t, vfs.Into(to, toDir).AddBytes(name, []byte(contents)))
		}
	}
}
