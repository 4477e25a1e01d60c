package connect

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/message"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// The model judges one change at a time, so the outcome does not depend on where commits end.
func TestAChangeThatBreaksAConstraintIsRejectedAlone(t *testing.T) {
	const table = "CREATE TABLE t (a INT UNIQUE, k INT PRIMARY KEY, b INT, c INT, UNIQUE (b, c), CHECK (a + b <> 7))"
	fields := []types.Field{{Name: "k", Type: types.Int64}, {Name: "a", Type: types.Int64}, {Name: "b", Type: types.Int64}, {Name: "c", Type: types.Int64}}
	for seed, mirrors := range []bool{false, true} {
		h, random := newHarness(t, table+byHand), rand.New(rand.NewPCG(uint64(seed), 2))
		stored, applied, rejects := map[int64][3]int64{}, 0, 0
		for round := range 100 {
			rows := &message.Rows{Batch: *vector.NewBatch(slices.Repeat([]types.Type{types.Int64}, 4)), Fields: fields, Kept: make(message.Flags, 4), Mirrors: mirrors}
			for range 1 + random.IntN(8) {
				op := []message.Op{message.Insert, message.Delete, message.Upsert, message.Upsert, message.Upsert}[random.IntN(5)]
				key, values := random.Int64N(8), [3]int64{random.Int64N(12), random.Int64N(3), random.Int64N(4)}
				old, present := stored[key]
				vector.Append(rows.Cols[0], key)
				breaks := op == message.Insert && present
				for i := range values {
					kept := op == message.Upsert && random.IntN(4) == 0
					vector.Append(rows.Cols[i+1], values[i])
					if rows.Kept[i+1] = append(rows.Kept[i+1], kept); kept {
						values[i], breaks = old[i], breaks || !present
					}
				}
				rows.Len, rows.Ops = rows.Len+1, append(rows.Ops, op)
				for k, other := range stored {
					breaks = breaks || k != key && (other[0] == values[0] || other[1] == values[1] && other[2] == values[2])
				}
				switch {
				case op == message.Delete:
					delete(stored, key)
					applied++
				case breaks || values[0]+values[1] == 7:
					if rejects++; mirrors && op == message.Upsert {
						delete(stored, key)
					}
				default:
					stored[key], applied = values, applied+1
				}
			}
			require.NoError(t, h.do(func(ctx context.Context, s *Source) error {
				commit := s.Begin()
				return errors.Join(commit.Write(ctx, rows, nil), finish(ctx, commit))
			}))
			if round%25 == 24 {
				h.rows("CHECKPOINT")
			}
			var want []string
			for _, key := range slices.Sorted(maps.Keys(stored)) {
				want = append(want, fmt.Sprint(key, stored[key][0], stored[key][1], stored[key][2]))
			}
			h.expect("SELECT k, a, b, c FROM t ORDER BY k", want...)
			h.expect("SELECT rows, rejects FROM system.sources", fmt.Sprint(applied, rejects))
		}
	}
}

func TestARejectOfAMirrorRemovesOnlyTheRowOfItsOwnKey(t *testing.T) {
	h := newHarness(t, "CREATE TABLE t (k SERIAL PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1), (2, 2)"+byHand)
	require.NoError(t, h.do(func(ctx context.Context, s *Source) error {
		decoder, err := s.NewDecoder("json")
		if err != nil {
			return err
		}
		rows, commit := decoder.Decode([][]byte{[]byte(`{"k": `), []byte(`{"k": 2, "v": "x"}`)}), s.Begin()
		rows.Ops, rows.Mirrors = []message.Op{message.Upsert, message.Upsert}, true
		return errors.Join(commit.Write(ctx, rows, nil), finish(ctx, commit))
	}))
	h.expect("SELECT * FROM t", "1 1")
	h.expect("SELECT rows, rejects FROM system.sources", "0 2")
}
