package views

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"freshet/exec"
	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/internal/vfs"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

func openStore(t *testing.T, budget *memory.Budget) *tslsm.Store {
	store, err := tslsm.Open(tslsm.Options{FS: vfs.OS, Dir: t.TempDir(), Budget: budget})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

func TestDeletesFromAnUnkeyedTableStopScanningIt(t *testing.T) {
	for name, indexBytes := range map[string]int64{"with room for an index": 1 << 30, "with none": 1} {
		t.Run(name, func(t *testing.T) {
			ctx, store, random := t.Context(), openStore(t, memory.NewBudget(1<<30)), rand.New(rand.NewPCG(1, 1))
			tx := store.Begin()
			def := catalogpb.Unstored("public", "t", types.Field{Name: "n", Type: types.Int64})
			def.Layout = catalogpb.Layout_LAYOUT_TIME
			def = tx.Create(def)
			var committed *tslsm.Snapshot
			s := newSink(def, false, func(id uint64) (scan.Source, error) { return committed.Source(id), nil })
			s.finder.memory = memory.NewBudget(indexBytes).NewAccount()
			write := func(op exec.ChangeOp, values ...int64) {
				require.NoError(t, s.write(ctx, tx, exec.Changes{Op: op, Rows: &vector.Batch{Len: len(values), Cols: []*vector.Vector{vector.Of(types.Int64, values...)}}}))
			}
			commit := func() {
				_, err := s.finish(ctx, tx)
				require.NoError(t, err)
				receipt, err := tx.Commit(ctx)
				require.NoError(t, err)
				require.NoError(t, receipt.Wait())
				tx, committed = store.Begin(), store.Snapshot()
			}
			model := make([]int64, 3000)
			for i := range model {
				model[i] = random.Int64N(500)
			}
			write(exec.Insert, model...)
			commit()
			require.Nil(t, s.finder.index)
			for range 60 {
				write(exec.Delete, model[:3]...)
				model = append(model[3:], random.Int64N(500), model[0])
				write(exec.Insert, model[len(model)-2:]...)
				commit()
			}
			require.Equal(t, indexBytes > 1, s.finder.index != nil)
			require.Less(t, s.finder.scanned, int64(2*scansPerIndex*len(model)))

			var stored []int64
			_, err := s.finder.each(ctx, committed.Source(def.Id), scan.Request{}, func(cols []*vector.Vector, _ []int64) error {
				stored = append(stored, vector.Values[int64](cols[0].Clone())...)
				return nil
			})
			require.NoError(t, err)
			require.Equal(t, slices.Sorted(slices.Values(model)), slices.Sorted(slices.Values(stored)))
		})
	}
}

func TestWritersWaitOnlyForAViewThatLosesGround(t *testing.T) {
	const input, other = 1, 2
	budget := memory.NewBudget(1 << 30)
	k := &Keeper{Options: Options{Store: openStore(t, budget), Budget: budget}}
	v := &view{Keeper: k, id: 3, inputs: []uint64{input}}
	v.lineage = []*view{v}
	k.roster.Store(&roster{version: k.Store.Catalog().Version(), byID: map[uint64]*view{v.id: v}})
	synctest.Test(t, func(t *testing.T) {
		// written is the rows that come during a step.
		var written int64
		// waitAfter returns how long a writer waits who comes a second before the end of a step.
		waitAfter := func(step time.Duration, table uint64) time.Duration {
			done := make(chan error)
			go func() {
				done <- v.braked(v.takeBacklog(), func() error {
					v.taken.Add(-written)
					time.Sleep(step)
					return nil
				})
			}()
			time.Sleep(step - time.Second)
			came := time.Now()
			require.NoError(t, k.Admit(context.Background(), table))
			waited := time.Since(came)
			require.NoError(t, <-done)
			return waited
		}
		require.Zero(t, waitAfter(longestStep, input))
		require.Zero(t, waitAfter(2*longestStep, other))
		require.Equal(t, time.Second, waitAfter(2*longestStep, input))
		v.patience = 10 * longestStep
		require.Zero(t, waitAfter(6*longestStep, input))
		require.Zero(t, waitAfter(4*longestStep, input))
		require.Equal(t, time.Second, waitAfter(4*longestStep, input))

		resting := &standing{restUntil: time.Now().Add(time.Hour)}
		for _, step := range []struct {
			eighths int64
			wait    time.Duration
		}{{7, 0}, {80, time.Second}, {50, 0}, {40, time.Second}, {7, 0}, {8, time.Second}} {
			written = step.eighths * k.largestStep() / 8
			require.Equal(t, step.wait, waitAfter(2*time.Second, input), step)
			require.Equal(t, step.eighths >= 8, v.restLeft(resting) == 0, step)
		}
	})
}

func TestAPanicBetweenStepsCostsAViewOnlyItsRunner(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.DiscardHandler))
	k := &Keeper{Options: Options{Store: openStore(t, memory.NewBudget(1<<30))}}
	v := &view{Keeper: k, id: 1, life: t.Context(), turn: make(chan struct{}, 1), def: &catalogpb.Table{Derivation: new(catalogpb.Derivation)}}
	v.lineage = []*view{v}
	v.standing.Store(new(standing))
	k.roster.Store(&roster{version: k.Store.Catalog().Version(), byID: map[uint64]*view{v.id: v}})
	snapshot := k.Store.Snapshot()
	defer snapshot.Release()

	// A runner with no feed panics when it is asked anything, and again when it is closed.
	v.runner = new(runner)
	require.Equal(t, sqlerr.Internal, sqlerr.CodeOf(v.attempt(snapshot, func() error { return nil })))
	require.ErrorContains(t, v.standing.Load().failure, "nil pointer")
	require.Nil(t, v.runner)

	v.runner = new(runner)
	require.ErrorContains(t, k.exclusively(t.Context(), []uint64{v.id}, func(*roster, reading) error { panic("a bug") }), "a bug")
	require.Nil(t, v.runner)
	require.Empty(t, v.turn)
}
