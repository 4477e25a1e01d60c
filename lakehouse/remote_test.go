package lakehouse

import (
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"freshet/exec/exectest" //nolint:depguard // It is the model of the scan contract.
	"freshet/lakehouse/restclient"
)

// A history on an object store, with an outside catalog, meets a fault at each call to either in
// turn. The step that failed is then repeated, by the same process or by a new one.
func TestEveryRemoteCallFails(t *testing.T) {
	long := os.Getenv("FRESHET_TEST_LONG") != ""
	for call, reached := 1, true; reached; call++ {
		require.Less(t, call, 500)
		for variant := range 5 {
			if long || variant == call%15 {
				// A request does not outlast a restart.
				reached = survivesRemoteFault(t, call, failure(variant%3), variant >= 3)
			}
		}
	}
}

func survivesRemoteFault(t *testing.T, call int, how failure, restart bool) (reached bool) {
	store := newObjectStore()
	catalog := newModelCatalog(t, store.network)
	client, err := restclient.New(restclient.Config{URL: catalog.url})
	require.NoError(t, err)
	defer client.Close()
	h := newHarness(t, uint64(call), readings())
	options := h.options()
	options.Store, options.Catalog = store, client
	open := func() (err error) {
		h.lake, err = load(h.Context(), options)
		return err
	}
	// Reading the table to check it is not among the calls that fail.
	aside := func(check func()) {
		calls, failAt := store.calls, store.failAt
		store.failAt = -overtakenBy
		check()
		store.calls, store.failAt = calls, failAt
	}
	states, dropping := map[uint64][]string{}, false
	step := func(do func() error) {
		states[h.model.Seq()] = spell(h.expected())
		if do() == nil {
			return
		}
		require.GreaterOrEqual(t, store.calls, call, "only the fault may fail a step")
		if restart && h.lake != nil {
			positions := h.lake.Positions(1)
			require.NoError(t, open())
			if exported, ok := h.lake.Exported(1); ok {
				require.True(t, dropping || slices.Contains(positions, exported))
				aside(func() { require.Equal(t, states[exported], spell(h.scan())) })
			}
		}
		require.NoError(t, do(), "call %d, failure %d", call, how)
	}
	check := func() {
		aside(func() { require.Equal(t, spell(h.expected()), spell(h.scanOf(catalog.tables[h.model.Def.Name]))) })
		require.Len(t, catalog.tables, 1)
		require.Len(t, catalog.tables[h.model.Def.Name].Snapshots(), len(h.version().metadata.Snapshots()))
	}

	store.failAt, store.how = call, how
	step(open)
	for round := range 3 {
		h.model.Delete(func(row exectest.Row) bool { return row[3].(int64) == 2 })
		h.appendReadings(4, 1)
		h.model.Def = proto.CloneOf(h.model.Def)
		h.model.Def.Name += "x"[:round%2]
		step(func() error { return h.tryExport(round == 1) })
		check()
	}
	step(open)
	step(func() error { return h.lake.Tidy(h.Context(), 1, time.Now().Add(2*snapshotGrace)) })
	check()
	step(func() error { return h.lake.Purge(h.Context(), 1) })
	check()
	dropping = true
	step(func() error { return h.lake.Drop(h.Context(), 1) })
	require.Empty(t, catalog.tables)
	if how != overtaken {
		require.Empty(t, slices.Collect(maps.Keys(store.objects)))
	}
	return store.calls >= call
}

func TestASecondWriterRemovesNothing(t *testing.T) {
	h, store, now := newHarness(t, 1, readings()), newObjectStore(), time.Now()
	h.onObjectStore(store, &now)
	h.export()
	stale := h.lake
	h.onObjectStore(store, &now)
	h.appendReadings(5, 1)
	h.export()
	require.ErrorContains(t, stale.Tidy(h.Context(), 1, now), "two writers")
	require.ErrorContains(t, stale.Drop(h.Context(), 1), "two writers")
	require.ErrorContains(t, stale.Purge(h.Context(), 1), "two writers")
	h.check()
}
