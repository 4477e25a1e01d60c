package tslsm

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/exec/exectest"
	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/internal/vfs/faultfs"
)

// history drives a store and a model with the same random statements.
type history struct {
	*generator
	t       *testing.T
	options Options
	store   *Store
	maxRows int
	// Two histories in three evict rows to the lake.
	lake   *modelLake
	evicts bool
	// model has what was acknowledged, and intended that and the statement under way.
	model, intended model
}

func newHistory(t *testing.T, seed uint64, fs *faultfs.FS, maxRows int) *history {
	h := &history{generator: newGenerator(exectest.Rand(t, seed)), t: t, options: testOptions(fs), maxRows: maxRows}
	h.options.MemtableBytes = pick[int64](h.Rand, 40, 400, 40000) * int64(maxRows)
	h.options.ChunkRows, h.options.Policy = pick(h.Rand, maxRows/20+1, maxRows, 0), tinyPolicy
	if h.IntN(4) == 0 {
		h.options.Summarizer = nil
	}
	h.lake, h.evicts = &modelLake{files: map[string]map[uint32]*vector.Vector{}}, seed%3 > 0
	h.options.Lake = h.lake
	return h
}

func (h *history) open() (err error) {
	if h.store, err = Open(h.options); err == nil {
		h.lake.hold(h.store)
	}
	return err
}

// commit returns only an error that the model did not foresee.
func (h *history) commit(next model, build func(*Tx) error) error {
	refused := next.hasDuplicate()
	if !refused {
		h.intended = next
	}
	err := write(h.store, build)
	if refused && (err == nil || sqlerr.CodeOf(err) == sqlerr.UniqueViolation) {
		require.Error(h.t, err, "a duplicate key was stored")
		return nil
	}
	if err == nil {
		h.model = h.intended
	}
	return err
}

// recreate replaces the table, if there is one, with a loaded one.
func (h *history) recreate() error {
	old, def := h.model.def, h.def()
	rows := h.someRows(model{def: def})
	err := h.commit(model{def: def}.with(rows), func(tx *Tx) error {
		if old != nil {
			tx.Drop(old)
		}
		return tx.Append(ctx, tx.Create(def), batchOf(def, rows))
	})
	if err == nil {
		h.adoptDefinition()
	}
	return err
}

func (h *history) adoptDefinition() {
	if h.model.def != nil {
		h.model.def = h.store.Catalog().Find("public", "t")
	}
	h.intended = h.model
}

// someRows mostly avoids the keys that would have a write refused.
func (h *history) someRows(m model) []exectest.Row {
	rows := h.rows(m.def, 1+h.IntN(pick(h.Rand, 3, h.maxRows/10+1, h.maxRows)))
	if replaces(m.def) || h.IntN(8) == 0 {
		return rows
	}
	for _, index := range uniqueIndexes(m.def) {
		seen := map[string]bool{}
		taken := func(row exectest.Row) bool {
			key := m.keyOf(row, index)
			defer func() { seen[key] = key != "" }()
			return seen[key]
		}
		for _, row := range m.rows {
			taken(row)
		}
		rows = slices.DeleteFunc(rows, taken)
	}
	return rows
}

// change appends rows, perhaps after deleting, truncating or expiring others.
func (h *history) change() error {
	next, def := h.model, h.model.def
	var doomed []scan.Filter
	cut := func(*Tx) {}
	switch choice := h.IntN(40); {
	case choice < 8:
		doomed = h.filters(next, 1+h.IntN(3))
		next.rows = next.where(doomed, false)
	case choice == 8:
		next.rows, next.truncations = nil, next.truncations+1
		cut = func(tx *Tx) { tx.Truncate(def.Id) }
	case choice < 12:
		before := h.clock - h.stride*h.Int64N(int64(4*h.maxRows))
		expires := []scan.Filter{scan.Where(tsColumn, compare.Less, vector.Of(types.Timestamp, before))}
		for _, row := range next.where(expires, true) {
			next.expired = append(slices.Clip(next.expired), next.value(row, idColumn).(int64))
		}
		next.rows, cut = next.where(expires, false), func(tx *Tx) { tx.Expire(def.Id, before) }
	}
	var rows []exectest.Row
	if h.IntN(8) > 0 {
		rows = h.someRows(next)
	}
	next.offset++
	return h.commit(next.with(rows), func(tx *Tx) (err error) {
		tx.Produce(def.Id, "p", nil, next.offset)
		if cut(tx); doomed != nil {
			err = deleteWhere(tx, def, doomed...)
		}
		for part := range slices.Chunk(rows, 1+h.maxRows/3) {
			if err == nil {
				err = tx.Append(ctx, def, batchOf(def, part))
			}
		}
		return err
	})
}

func (h *history) step() error {
	if h.model.def == nil {
		return h.recreate()
	}
	t := h.store.table(h.model.def.Id)
	switch choice := h.IntN(100); {
	case choice < 1:
		return h.recreate()
	case choice < 9:
		old, def := h.model.def, h.altered(h.model.def)
		return h.commit(h.model.redefined(def), func(tx *Tx) error { return tx.Alter(ctx, old, def) })
	case choice < 25:
		return t.seal(ctx)
	case choice < 33:
		return t.compact(ctx, false)
	case choice < 36:
		return t.compact(ctx, true)
	case choice < 39:
		return h.store.Compact(ctx, t.id)
	case choice < 45:
		return h.store.tidy(ctx)
	case choice < 48:
		return h.store.sealDue(ctx)
	case choice < 64 && h.evicts:
		return h.evict()
	case choice == 64 || choice == 65:
		if err := h.store.Purge(ctx, t.id); err != nil {
			return err
		}
		return h.store.PurgeLog(ctx)
	}
	return h.change()
}

// pinned is a commit and what the model held at it.
type pinned struct {
	model
	snapshot *Snapshot
}

func TestRandomHistories(t *testing.T) {
	for seed := range exectest.Trials(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			fs := faultfs.New(seed)
			h := newHistory(t, seed, fs, []int{30, 30, 300, 2500}[seed%4])
			require.NoError(t, h.open())
			var pins []pinned
			for range 70 {
				require.NoError(t, h.step())
				if h.model.def == nil {
					continue
				}
				now := pinned{h.model, h.store.Snapshot()}
				if h.IntN(3) == 0 {
					h.verify(now)
				}
				if len(pins) > 0 && h.IntN(3) == 0 {
					old := pick(h.Rand, pins...)
					h.verify(old)
					h.verifyChanges(old, now)
				}
				if pins = append(pins, now); len(pins) > h.IntN(5) {
					at := h.IntN(len(pins))
					pins[at].snapshot.Release()
					pins = slices.Delete(pins, at, at+1)
				}
				if h.IntN(15) == 0 {
					fs, pins = h.restart(fs, pins)
				}
			}
			require.NoError(t, h.store.Close())
			require.Zero(t, fs.OpenFiles())
			require.Zero(t, h.options.Budget.Used())
		})
	}
}

// restart cuts the power or closes the store. What was pinned stays readable through a hold.
func (h *history) restart(fs *faultfs.FS, pins []pinned) (*faultfs.FS, []pinned) {
	if h.IntN(2) == 0 {
		fs = fs.Restart()
	}
	_ = h.store.Close() // It fails if the power is off.
	h.options.FS = fs
	require.NoError(h.t, h.open())
	h.adoptDefinition()
	pins = slices.DeleteFunc(pins, func(p pinned) bool { return p.def.Id != h.model.def.Id })
	var held []uint64
	for i, p := range pins {
		held = append(held, p.snapshot.seq)
		require.True(h.t, h.store.Remembers(p.def.Id, p.snapshot.seq))
		pins[i].snapshot = &Snapshot{store: h.store, seq: p.snapshot.seq}
		pins[i].snapshot.released.Store(true)
	}
	h.store.NewHolder().Hold(h.model.def.Id, held...)
	h.store.dropHolds(recovered)
	return fs, pins
}
