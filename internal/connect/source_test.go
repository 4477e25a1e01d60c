package connect

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/message"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/internal/wait"
)

const byHand = "; CREATE SOURCE s INTO t WITH (connector = 'hand')"

func TestBadMessagesAreSetAsideAndTheRestFlowOn(t *testing.T) {
	h := newHarness(t, `CREATE TABLE t (id INT PRIMARY KEY, n SERIAL, v INT NOT NULL DEFAULT 7 CHECK (100 / v > 1), u TEXT UNIQUE)`+byHand)
	bad := map[string]string{
		`{"id": 1}`: "id = 1", `{"id": 3, "u": "a"}`: "u = a", `{"id": 4, "v": null}`: `column "v": NULL is not allowed`, `{"id": 5, "v": 0}`: "division by zero",
		`{"id": 6, "v": 99}`: "violates check", `{"v": 1}`: `column "id"`, `{"id": "x"}`: "invalid input", `{"id": `: "not valid JSON", `{"v": 1, "_op": "delete"}`: "lacks the column",
	}
	require.NoError(t, h.feed(`{"id": 1, "u": "a"}`))
	require.NoError(t, h.feed(slices.Concat([]string{`{"id": 2, "n": 50, "colour": 1}`}, slices.Collect(maps.Keys(bad)), []string{`{"id": 9, "n": 0, "v": 2}`, `{"id": 9, "n": 0}`})...))
	bad[`{"id": 9, "n": 0}`] = "id = 9"
	h.expect("SELECT ignored_keys FROM system.sources", "colour")
	h.restart()
	h.expect("SELECT * FROM t ORDER BY id", "1 1 7 a", "2 50 7 NULL", "9 0 2 NULL")
	h.expect("SELECT rows, rejects FROM system.sources", "3 10")
	for text, reason := range bad {
		got := h.rows(fmt.Sprintf("SELECT reason FROM system.rejects WHERE message = '%s'::bytea", text))
		require.Len(t, got, 1, text)
		require.Contains(t, got[0], reason)
		require.NotContains(t, got[0], "row 1")
	}
}

func TestRejectsAreBounded(t *testing.T) {
	h := newHarness(t, "CREATE STREAM t (v INT)"+byHand)
	for round := range 3 {
		messages := make([]string, 6000)
		for i := range messages {
			messages[i] = fmt.Sprint(round*6000 + i)
		}
		require.NoError(t, h.feed(messages...))
		h.restart()
	}
	h.expect("SELECT count(*), min(encode(message, 'escape')::int) FROM system.rejects", "10000 8000")
	require.NoError(t, h.feed(slices.Repeat([]string{strings.Repeat("x", 2<<20)}, 20)...))
	h.expect("VACUUM t; SELECT sum(length(message))::int / 1048576, max(length(message)), max(size) FROM system.rejects", "15 1048576 2097152")
	h.expect("SELECT rejects FROM system.sources", "18020")
	h.expect("DROP SOURCE s" + byHand + "; SELECT * FROM system.rejects")
	h.expect("SELECT rejects FROM system.sources", "0")
}

// model is a table (k, a, b), of which a change may keep b.
type model struct {
	rows    map[int64][2]int64
	rejects int
}

func (m *model) randomChanges(random *rand.Rand, replaces bool) *message.Rows {
	rows := &message.Rows{Batch: *vector.NewBatch([]types.Type{types.Int64, types.Int64, types.Int64}), Kept: make(message.Flags, 3)}
	rows.Fields = []types.Field{{Name: "K", Type: types.Int64}, {Name: "a", Type: types.Int64}, {Name: "b", Type: types.Int64}}
	add := func(op message.Op, key int64, values [2]int64, kept bool) {
		vector.Append(rows.Cols[0], key)
		if vector.Append(rows.Cols[1], values[0]); kept || op == message.Delete {
			rows.Cols[2].AppendNulls(1)
		} else {
			vector.Append(rows.Cols[2], values[1])
		}
		rows.Len, rows.Ops, rows.Kept[2] = rows.Len+1, append(rows.Ops, op), append(rows.Kept[2], kept)
	}
	for range random.IntN(12) {
		op, key, values := message.Op(random.IntN(4)), random.Int64N(16), [2]int64{random.Int64N(1000), random.Int64N(1000)}
		old, present := m.rows[key]
		kept := op != message.Insert && op != message.Delete && random.IntN(2) == 0
		if op == message.Rekey {
			add(message.Delete, key, values, false)
			delete(m.rows, key)
			key = random.Int64N(16)
		}
		switch add(op, key, values, kept); {
		case op == message.Delete:
			delete(m.rows, key)
		case op == message.Insert && present && !replaces, kept && !present:
			m.rejects++
		case kept:
			m.rows[key] = [2]int64{values[0], old[1]}
		default:
			m.rows[key] = values
		}
	}
	return rows
}

func TestRandomChangesAgreeWithAModel(t *testing.T) {
	for seed, table := range []string{
		"TABLE t (k INT PRIMARY KEY, a INT, b INT NOT NULL)", "TABLE t (k INT PRIMARY KEY, a INT, b INT NOT NULL) WITH (on_conflict = 'replace')",
		"STREAM t (k INT PRIMARY KEY, a INT, b INT NOT NULL)",
	} {
		h := newHarness(t, "CREATE "+table+"; CREATE MATERIALIZED VIEW total AS SELECT count(*), sum(b) FROM t"+byHand)
		random, m := rand.New(rand.NewPCG(uint64(seed), 1)), &model{rows: map[int64][2]int64{}}
		for round := range 120 {
			require.NoError(t, h.do(func(ctx context.Context, s *Source) error {
				commit := s.Begin()
				defer commit.Abort()
				for range 1 + random.IntN(3) {
					if err := commit.Write(ctx, m.randomChanges(random, seed == 1), nil); err != nil {
						return err
					}
				}
				commit.Advance("round", fmt.Sprint(round))
				if err := finish(ctx, commit); err != nil || random.IntN(15) > 0 {
					return err
				}
				commit = s.Begin()
				if err := commit.Write(ctx, new(model{rows: map[int64][2]int64{}}).randomChanges(random, true), nil); err != nil {
					return err
				}
				commit.Truncate()
				clear(m.rows)
				return errors.Join(commit.Write(ctx, m.randomChanges(random, seed == 1), nil), finish(ctx, commit))
			}))
			if round%40 == 39 {
				h.rows("CHECKPOINT")
				h.restart()
			}
			var want []string
			for _, key := range slices.Sorted(maps.Keys(m.rows)) {
				want = append(want, fmt.Sprint(key, m.rows[key][0], m.rows[key][1]))
			}
			h.expect("SELECT * FROM t ORDER BY k", want...)
			h.expect("SELECT * FROM total", h.rows("SELECT count(*), sum(b) FROM t")...)
			h.expect("SELECT position, rejects FROM system.sources", fmt.Sprintf(`{"round":"%d"} %d`, round, m.rejects))
		}
	}
}

func TestAKeptValueComesOnlyFromItsOwnRow(t *testing.T) {
	h := newHarness(t, "CREATE TABLE t (k INT PRIMARY KEY, ts TIMESTAMP(9)); INSERT INTO t VALUES (1, 'epoch'), (2, NULL); CHECKPOINT"+byHand)
	rows := &message.Rows{
		Batch:  vector.Batch{Len: 5, Cols: []*vector.Vector{vector.OfStrings(types.Text, "1", "x", "3", "2", "4"), vector.New(types.TimestampNano)}},
		Fields: []types.Field{{Name: "k", Type: types.Text}, {Name: "ts", Type: types.TimestampNano}},
		Ops:    []message.Op{message.Delete, message.Delete, message.Rekey, message.Upsert, message.Insert},
		Kept:   message.Flags{nil, {false, false, true, true, false}},
	}
	rows.Cols[1].AppendNulls(4)
	vector.Append[int64](rows.Cols[1], math.MaxInt64)
	require.NoError(t, h.do(func(ctx context.Context, s *Source) error {
		commit := s.Begin()
		return errors.Join(commit.Write(ctx, rows, nil), finish(ctx, commit))
	}))
	h.expect("SELECT * FROM t", "2 NULL")
	h.expect("SELECT rows, rejects FROM system.sources", "2 3")
}

func TestAnErrorIsRetriedOrPauses(t *testing.T) {
	var failure atomic.Pointer[error]
	var runs atomic.Int64
	failure.Store(new(errors.New("cannot reach db://me:hunter2@host/x as hunter2, with k3y")))
	flaky := Connector{Name: "flaky", Options: []Option{{Name: "url", Secrecy: Address}, {Name: "key", Secrecy: Secret}}, Read: func(context.Context, *Source) error {
		runs.Add(1)
		return *failure.Load()
	}}
	h := newHarness(t, "CREATE TABLE t (v INT); CREATE SOURCE s INTO t WITH (connector = 'flaky', url = 'db://me:hunter2@host/x', key = 'k3y')", flaky)
	h.eventually("SELECT state, last_error, options FROM system.sources", `retrying cannot reach db://host/*** as ***, with *** {"key":"***","url":"db://host/***"}`)
	failure.Store(new(Fatal(errors.New("k3y is gone"))))
	h.eventually("SELECT state, last_error FROM system.sources", "paused *** is gone")
	before := runs.Load()
	h.restart()
	h.expect("SELECT state, last_error FROM system.sources", "paused *** is gone")
	require.Equal(t, before, runs.Load())
	failure.Store(new(errors.New("again")))
	h.rows("ALTER SOURCE s RESUME")
	h.eventually("SELECT state, last_error FROM system.sources", "retrying again")
}

func TestACommitThatWasOpenAtAnAlterIsRefused(t *testing.T) {
	h := newHarness(t, "CREATE TABLE t (v INT)"+byHand)
	for _, alter := range []string{"ALTER TABLE t RENAME TO u", "ALTER SOURCE s SET (epoch = 'ms')"} {
		var commit *Commit
		require.NoError(t, h.do(func(_ context.Context, s *Source) error {
			commit = s.Begin()
			commit.Advance("at", "1")
			return nil
		}))
		h.rows(alter)
		require.Equal(t, sqlerr.ConcurrentChange, sqlerr.CodeOf(finish(t.Context(), commit)))
		h.expect("SELECT table_name, position FROM system.sources", "u {}")
	}
	require.NoError(t, h.feed(`{"v": 1}`))
	h.expect("SELECT * FROM u", "1")
}

func TestAMissingTableIsMadeAndADropIsCleanedUpAfter(t *testing.T) {
	var down atomic.Bool
	var dropped atomic.Int64
	mirror := Connector{
		Name: "mirror",
		Describe: func(context.Context, Link) (Table, error) {
			return Table{Fields: []types.Field{{Name: "a", Type: types.Text}, {Name: "Id", Type: types.Int32}}, Key: []int{1}}, nil
		},
		Read: func(ctx context.Context, _ *Source) error { return wait.Sleep(ctx, 1<<62) },
		Drop: func(context.Context, Link) error {
			if down.Load() {
				return errors.New("it is down")
			}
			dropped.Add(1)
			return nil
		},
	}
	const create = "CREATE SOURCE s INTO t WITH (connector = 'mirror')"
	h := newHarness(t, create+"; INSERT INTO t VALUES ('x', 1)", mirror)
	_, err := h.try("INSERT INTO t VALUES ('y', 1)")
	require.Equal(t, sqlerr.UniqueViolation, sqlerr.CodeOf(err))
	h.expect("DROP SOURCE s; SELECT name FROM system.sources")
	require.EqualValues(t, 1, dropped.Load())

	down.Store(true)
	_, err = h.try(create + "; DROP TABLE t")
	require.ErrorContains(t, err, `source "s" depends on it`)
	h.rows("DROP TABLE t CASCADE")
	h.restart()
	h.eventually("SELECT name, state, last_error FROM system.sources", "s dropping it is down")
	down.Store(false)
	h.eventually("SELECT name FROM system.sources")
	require.EqualValues(t, 2, dropped.Load())
}
