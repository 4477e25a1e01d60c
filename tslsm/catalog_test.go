package tslsm

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"freshet/internal/vfs/faultfs"
	"freshet/proto/catalogpb"
)

func named(def *catalogpb.Table, name string) *catalogpb.Table {
	def = proto.CloneOf(def)
	def.Name = name
	return def
}

func TestEveryCatalogKeepsItsOwnTablesInOrder(t *testing.T) {
	s, first, _ := newStore(t, newDef())
	random, ids := rand.New(rand.NewPCG(1, 1)), map[string]uint64{first.Name: first.Id}
	history := map[*Catalog]map[string]uint64{}
	for range 200 {
		name, other := fmt.Sprint(random.IntN(20)), fmt.Sprint(random.IntN(20))
		old := s.Catalog().Find("public", name)
		require.NoError(t, write(s, func(tx *Tx) error {
			if delete(ids, name); old != nil && ids[other] == 0 && random.IntN(2) == 0 {
				ids[other] = old.Id
				return tx.Alter(ctx, old, named(old, other))
			}
			if old != nil {
				tx.Drop(old)
			}
			if old == nil || random.IntN(2) == 0 {
				ids[name] = tx.Create(named(newDef(), name)).Id
			}
			return nil
		}))
		history[s.Catalog()] = maps.Clone(ids)
	}
	for catalog, ids := range history {
		require.Len(t, catalog.Tables(), len(ids))
		for i, name := range slices.Sorted(maps.Keys(ids)) {
			def := catalog.Tables()[i]
			require.True(t, def.Name == name && def == catalog.Table(ids[name]) && def == catalog.Find("public", name))
		}
	}
}

func TestATableThatIsDroppedDuringItsSealFailsNoOther(t *testing.T) {
	s, doomed, _ := newStore(t, keyed(true))
	other := create(t, s, named(newDef(), "other"))
	require.NoError(t, errors.Join(insert(s, doomed, row(0, "a", 1, 1)), insert(s, other, row(0, "a", 1, 1))))
	table, sealed := s.table(doomed.Id), make(chan error)
	hasBegun := func() bool {
		table.mu.Lock()
		defer table.mu.Unlock()
		return len(table.trees[0].memory.Closed()) > 0
	}
	table.settling.Lock()
	go func() { sealed <- s.Seal(ctx, doomed.Id, other.Id) }()
	require.Eventually(t, hasBegun, time.Minute, time.Millisecond)
	require.NoError(t, write(s, func(tx *Tx) error { tx.Drop(doomed); return nil }))
	s.releaseDropped()
	table.settling.Unlock()
	require.NoError(t, <-sealed)
	require.Len(t, describe(t, s, other.Id).Files, 1)
}

func TestSealingManyTablesWritesInProportion(t *testing.T) {
	writtenFor := func(tables int) int64 {
		fs := faultfs.New(1)
		s := open(t, testOptions(fs))
		var ids []uint64
		for i := range tables {
			def := create(t, s, named(newDef(), fmt.Sprint(i)))
			require.NoError(t, insert(s, def, row(0, "a", 1, 1)))
			ids = append(ids, def.Id)
		}
		before := fs.BytesWritten()
		require.NoError(t, s.Seal(ctx, ids...))
		written := fs.BytesWritten() - before
		restarted := open(t, testOptions(fs.Restart()))
		defer restarted.Close()
		s.Close()
		for _, id := range ids {
			require.Len(t, describe(t, restarted, id).Files, 1)
			require.Len(t, mustRows(t, restarted, id), 1)
		}
		return written
	}
	require.Less(t, writtenFor(50), 12*writtenFor(5))
}
