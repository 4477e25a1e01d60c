package tslsm

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"freshet/exec/exectest"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/internal/vfs/faultfs"
)

// valuesOfKey returns v of the rows that a lookup finds.
func valuesOfKey(s *Store, id uint64, key int64) ([]int64, error) {
	snapshot := s.Snapshot()
	defer snapshot.Release()
	account := s.options.Budget.NewPriorityAccount()
	defer account.Close()
	found, err := snapshot.LookUp(ctx, id, &vector.Batch{Len: 1, Cols: []*vector.Vector{vector.Of(types.Int64, key)}}, []uint32{valueColumn}, account)
	if err != nil {
		return nil, err
	}
	return vector.Values[int64](found.Cols[0]), nil
}

func TestLookupsGiveBackTheirBlocksOnceIdle(t *testing.T) {
	s := open(t, testOptions(faultfs.New(1)))
	defer s.Close()
	def := create(t, s, keyed(false))
	require.NoError(t, insert(s, def, numberedRows(3000)...))
	require.NoError(t, s.Compact(ctx, def.Id))
	held := func() int64 { return s.usage.account.Held() - s.usage.caches.Load() }
	before := held()
	for range 2 {
		for _, key := range []int64{7, 2999, 8, 1500, 7} {
			values, err := valuesOfKey(s, def.Id, key)
			require.NoError(t, err)
			require.Equal(t, []int64{key}, values)
		}
		s.trimCaches()
		require.Greater(t, held(), before)
		s.trimCaches()
		require.Equal(t, before, held())
	}
}

func TestALookupFindsOneRowWhileItsSegmentGrowsAndFreezes(t *testing.T) {
	const keys, rounds = 20, 60
	options := testOptions(faultfs.New(1))
	options.ChunkRows = 3 * keys
	s := open(t, options)
	defer s.Close()
	def := create(t, s, keyed(true))
	replaceAll := func(round int64) error {
		var rows []exectest.Row
		for key := int64(keys - 1); key >= 0; key-- {
			rows = append(rows, row(0, "a", key, round*keys+key))
		}
		return insert(s, def, rows...)
	}
	require.NoError(t, replaceAll(0))
	var group errgroup.Group
	group.Go(func() (err error) {
		for round := int64(1); round < rounds && err == nil; round++ {
			err = replaceAll(round)
			s.table(def.Id).freeze()
		}
		return err
	})
	for range 2 {
		group.Go(func() error {
			for i := range int64(keys * rounds) {
				values, err := valuesOfKey(s, def.Id, i%keys)
				if err != nil || !assert.Len(t, values, 1) || !assert.Equal(t, i%keys, values[0]%keys) {
					return err
				}
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
}
