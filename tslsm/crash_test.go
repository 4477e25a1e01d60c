package tslsm

import (
	"fmt"
	"reflect"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"freshet/exec/exectest"
	"freshet/internal/sqlerr"
	"freshet/internal/vfs/faultfs"
)

const crashSteps = 25

// runUntilFailure plays a seed's history, and returns it with the store closed.
func runUntilFailure(t *testing.T, seed uint64, fs *faultfs.FS) (h *history, err error) {
	h = newHistory(t, seed, fs, 40)
	if err = h.open(); err != nil {
		return h, err
	}
	defer h.store.Close()
	for i := 0; i < crashSteps && err == nil; i++ {
		err = h.step()
	}
	return h, err
}

// requireWhole opens what survived. It has every acknowledged commit, and the one that was under
// way whole or not at all; and it goes on working.
func (h *history) requireWhole(fs *faultfs.FS) {
	h.options.FS = fs
	require.NoError(h.t, h.open())
	defer h.store.Close()
	holds := func(m model) bool {
		def := h.store.Catalog().Find("public", "t")
		if def == nil || m.def == nil {
			return def == nil && m.def == nil
		}
		snapshot := h.store.Snapshot()
		defer snapshot.Release()
		rows := mustRows(h.t, h.store, def.Id)
		return def.LastId == m.def.LastId && snapshot.Producers(def.Id)["p"] == m.offset &&
			len(rows) == len(m.rows) && (len(rows) == 0 || reflect.DeepEqual(rows, m.rows))
	}
	if !holds(h.model) {
		require.True(h.t, holds(h.intended), "the store holds neither the acknowledged state nor the next")
		h.model = h.intended
	}
	h.adoptDefinition()
	for range 3 {
		require.NoError(h.t, h.step())
	}
	if h.model.def != nil {
		require.NoError(h.t, h.store.Compact(ctx, h.model.def.Id))
		h.verify(pinned{h.model, h.store.Snapshot()})
	}
}

// eachCall runs try for each call to the file system that a seed's history makes.
func eachCall(t *testing.T, try func(t *testing.T, seed uint64, call int)) {
	for seed := range exectest.Trials(5) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				fs := faultfs.New(seed)
				_, err := runUntilFailure(t, seed, fs)
				require.NoError(t, err)
				for call := 1; call <= fs.Calls(); call++ {
					try(t, seed, call)
				}
			})
		})
	}
}

func TestPowerLossAtEachCall(t *testing.T) {
	eachCall(t, func(t *testing.T, seed uint64, call int) {
		fs := faultfs.New(seed + uint64(call))
		fs.PowerOffAt(call)
		h, _ := runUntilFailure(t, seed, fs)
		h.requireWhole(fs.Restart())
	})
}

func TestFailureOfEachCall(t *testing.T) {
	eachCall(t, func(t *testing.T, seed uint64, call int) {
		fs := faultfs.New(seed + uint64(call))
		fs.FailAt(call)
		h, err := runUntilFailure(t, seed, fs)
		if err != nil {
			require.Equal(t, sqlerr.IO, sqlerr.CodeOf(err), "%v", err)
		}
		h.requireWhole(fs.Restart())
	})
}

func TestPowerLossAtEachCallOfRecovery(t *testing.T) {
	for seed := range exectest.Trials(8) {
		synctest.Test(t, func(t *testing.T) {
			for call, interrupted := 1, true; interrupted; call++ {
				fs := faultfs.New(seed)
				fs.PowerOffAt(60 + 17*int(seed%20))
				h, _ := runUntilFailure(t, seed, fs)
				fs = fs.Restart()
				fs.PowerOffAt(fs.Calls() + call)
				h.options.FS = fs
				s, err := Open(h.options)
				if interrupted = err != nil; !interrupted {
					s.Close()
				}
				h.requireWhole(fs.Restart())
			}
		})
	}
}

// A statement that meets a full disk changes nothing, and the store never needs reopening.
func TestFullDisk(t *testing.T) {
	for seed := range exectest.Trials(30) {
		fs := faultfs.New(seed)
		h := newHistory(t, seed, fs, 400)
		require.NoError(t, h.open())
		refusals := 0
		for i := 0; i < 40 || refusals == 0; i++ {
			fs.SetCapacity(fs.BytesUsed() + h.Int64N(3000))
			if err := h.step(); err != nil {
				require.Equal(t, sqlerr.DiskFull, sqlerr.CodeOf(err), "%v", err)
				refusals, h.intended = refusals+1, h.model
				fs.SetCapacity(1 << 40)
				require.NoError(t, h.step())
			}
		}
		fs.SetCapacity(1 << 40)
		fs = fs.Restart()
		h.store.Close()
		h.requireWhole(fs)
	}
}
