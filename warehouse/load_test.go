package warehouse

import (
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func (h *harness) load(options LoadOptions, fields []types.Field, batches ...*vector.Batch) error {
	load, err := h.BeginLoad(h.Context(), options, fields)
	if err != nil {
		return err
	}
	defer load.Abort()
	for _, batch := range batches {
		if err := load.Append(h.Context(), batch); err != nil {
			return err
		}
	}
	_, err = load.Commit(h.Context())
	return err
}

func TestLoadModes(t *testing.T) {
	h := newHarness(t, Tuning{}, "SELECT 1")
	numbers, one := []types.Field{bigint("N")}, batchOf(ints(1))
	requireError(t, h.load(LoadOptions{Table: "t", IfMissing: FailIfMissing, IfPresent: AppendIfPresent}, numbers, one), sqlerr.UndefinedTable)
	require.NoError(t, h.load(LoadOptions{Table: "t"}, numbers, one, one))
	requireError(t, h.load(LoadOptions{Table: "t"}, numbers, one), sqlerr.DuplicateTable)
	require.NoError(t, h.load(LoadOptions{Table: "T", IfPresent: AppendIfPresent}, []types.Field{text("n")}, batchOf(texts("2"))))
	require.NoError(t, h.load(LoadOptions{Table: "T", IfPresent: ReplaceIfPresent}, numbers))
	h.expect("SELECT n FROM t", "1", "1", "2")
	h.expect(`SELECT n FROM "T"`)
	require.NoError(t, h.load(LoadOptions{Table: "t", IfPresent: ReplaceIfPresent}, []types.Field{text("s")}, batchOf(texts("new"))))
	h.expect("SELECT * FROM t", "new")
	requireError(t, h.load(LoadOptions{Schema: SystemSchema, Table: "files", IfPresent: ReplaceIfPresent}, numbers), sqlerr.NotSupported)
}

func TestABadLoadStoresNothingAndNamesItsCause(t *testing.T) {
	h := newHarness(t, tiny, "CREATE TABLE t (n SMALLINT NOT NULL CHECK (n <> 13), ts TIMESTAMP DEFAULT now())")
	into, numbers := LoadOptions{Table: "t", IfPresent: AppendIfPresent}, []types.Field{bigint("n")}
	good, withNull := batchOf(ints(make([]int64, 1000)...)), ints(1).Clone()
	withNull.AppendNulls(1)
	requireError(t, h.load(into, numbers, good, batchOf(ints(1, 70000))), sqlerr.OutOfRange, "row 1002", `column "n"`, "70000")
	requireError(t, h.load(into, numbers, good, batchOf(ints(1, 13))), sqlerr.CheckViolation, "row 1002", `column "n" = 13`)
	requireError(t, h.load(into, numbers, good, batchOf(withNull)), sqlerr.NotNullViolation, "row 1002", `column "n"`)
	requireError(t, h.load(into, []types.Field{bigint("m")}), sqlerr.UndefinedColumn, `"m"`, "n, ts")
	requireError(t, h.load(into, []types.Field{bigint("n"), bigint("N")}), sqlerr.DuplicateColumn)
	requireError(t, h.load(into, []types.Field{bigint("ts")}), sqlerr.DatatypeMismatch, "timestamp", "bigint")
	requireError(t, h.load(into, []types.Field{bigint("n"), {Name: "ts", Type: types.TimestampNano}},
		batchOf(ints(1), vector.Of(types.TimestampNano, int64(1001)))), sqlerr.DatetimeOverflow, "row 1", `column "ts"`)
	h.expect("SELECT count(*) FROM t", "0")

	require.NoError(t, h.load(into, numbers, good, good))
	h.restart()
	h.expect("SELECT count(ts), count(DISTINCT ts) FROM t", "2000 1")
}

func TestAReplacingLoadShowsNothingUntilItCommits(t *testing.T) {
	h := newHarness(t, tiny, "CREATE TABLE t (old INT); INSERT INTO t VALUES (1)")
	load, err := h.BeginLoad(t.Context(), LoadOptions{Table: "t", IfPresent: ReplaceIfPresent}, []types.Field{bigint("n")})
	require.NoError(t, err)
	require.NoError(t, load.Append(t.Context(), batchOf(ints(make([]int64, 5000)...))))
	h.exec("INSERT INTO t VALUES (2)")
	load.Abort()
	h.restart()
	h.expect("SELECT old FROM t", "1", "2")
}

func (h *harness) produce(w *Writer, value int64, mark *ProducerMark) (Receipt, error) {
	receipt, err := w.Write(h.Context(), batchOf(ints(value)), mark)
	if err == nil {
		err = receipt.Wait()
	}
	return receipt, err
}

func (h *harness) openWriter() *Writer {
	w, err := h.OpenWriter(h.Context(), "", "s", []types.Field{bigint("v")})
	require.NoError(h, err)
	return w
}

func TestAReplayedBatchIsDropped(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE STREAM s (v INT)")
	for round := range 3 {
		receipt, err := h.produce(h.openWriter(), 1, &ProducerMark{Producer: "p", Offset: 9})
		require.NoError(t, err)
		require.Equal(t, round > 0, receipt.Duplicate)
		if round == 1 {
			h.exec("CHECKPOINT")
		}
		h.restart()
	}
	h.expect("SELECT * FROM system.producers", "s p 9 public")
	w := h.openWriter()
	_, err := h.produce(w, 2, &ProducerMark{Producer: "p", FirstOffset: new(int64(5)), Offset: 12})
	require.ErrorContains(t, err, "9")
	_, again := h.produce(w, 3, nil)
	require.Equal(t, err, again)
	h.expect("SELECT v FROM s", "1")
}

func TestAWriterFollowsItsTable(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE STREAM s (v INT)")
	w := h.openWriter()
	first, err := h.produce(w, 1, nil)
	require.NoError(t, err)
	h.exec("ALTER TABLE s ADD note TEXT DEFAULT 'none'")
	second, err := h.produce(w, 2, nil)
	require.NoError(t, err)
	require.Greater(t, second.Cursor, first.Cursor)
	h.expect("SELECT * FROM s", "1 none", "2 none")
	h.exec("DROP TABLE s; CREATE STREAM s (v INT)")
	_, err = h.produce(w, 3, nil)
	requireError(t, err, sqlerr.UndefinedTable, "dropped")
}
