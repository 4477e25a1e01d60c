package join

import (
	"freshet/exec/op"
	"freshet/exec/order"
	"freshet/internal/compare"
	"freshet/internal/halt"
	"freshet/internal/kernel"
	"freshet/internal/keymap"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// buildRows is how many keys are inserted at once. The slots that they look up are still in the
// cache when they are filled.
const buildRows = vector.BatchRows

const (
	// sharedBuildRows is the size from which a key map is worth building on several cores.
	sharedBuildRows = 1 << 17
	// mostBuilders bounds those, as each hashes every key.
	mostBuilders = 8
)

// sortedAloneRows is the most rows that one core sorts.
const sortedAloneRows = 1 << 18

// listBytesPerRow covers the lists of rows, ids, starts and times that a join derives.
const listBytesPerRow = 32

// table is a right input held in memory and grouped by key. Once built it is only read.
type table struct {
	rightRows
	index
	// keyed counts the rows in the index.
	keyed int

	buffer *op.Buffer
	// lists covers what is derived from the buffer, and maps is the part of it that is key maps.
	lists op.Reservation
	maps  int64
}

// index finds rows by key.
type index struct {
	keys *keymap.Map
	// The rows of key k are rows[starts[k]:starts[k+1]]. Both are nil if key k is just row k.
	starts, rows []uint32
}

func (x *index) rowsOf(id uint32) []uint32 { return x.rows[x.starts[id]:x.starts[id+1]] }

func (t *table) isUnique() bool { return t.keys.Len() == t.keyed }

// build indexes the rows that are NULL in no required column. Only if listed must it set starts and rows.
func (t *table) build(ctx *op.Context, in *inputs, required []int, listed bool) (err error) {
	defer sqlerr.Recover(&err)
	if t.Batch = t.buffer.Batch; in.kind.padsRight() {
		t.pad()
	}
	rows := compare.WithoutNulls(vector.Pick(nil, t.Cols, required), nil, nil)
	ids, err := t.number(ctx, &t.index, vector.Pick(nil, t.Cols, in.rightKeys), rows)
	if t.keyed = len(ids); err == nil && (listed || t.keys.Len() < t.Len) {
		t.group(rows, ids, ctx.Watch())
	}
	return err
}

// number gives an index the keys of some rows, or of all if rows is nil, and returns their ids.
func (t *table) number(ctx *op.Context, x *index, keys []*vector.Vector, rows []uint32) (ids []uint32, err error) {
	defer sqlerr.Recover(&err)
	keyTypes, part := make([]types.Type, len(keys)), make([]*vector.Vector, len(keys))
	for i, key := range keys {
		keyTypes[i] = key.Type
	}
	x.keys = keymap.Watched(keyTypes, ctx.Watch())
	count := t.Len
	if rows != nil {
		count = len(rows)
	}
	charge := func() error {
		return t.lists.Resize(t.maps + x.keys.Footprint() + int64(t.Len)*int64(listBytesPerRow+len(t.padded)))
	}
	if err := charge(); err != nil {
		return nil, err
	}
	ids = make([]uint32, count)
	for lo := 0; lo < count; lo += buildRows {
		hi := min(count, lo+buildRows)
		if lo == buildRows && x.keys.Len() == lo && rows == nil && len(keys) == 1 && count >= sharedBuildRows {
			if unique, err := t.numberUnique(ctx, keys[0]); err != nil {
				return nil, err
			} else if unique != nil {
				x.keys, ids = unique, vector.Iota(ids, 0, count)
				break
			}
		}
		known := x.keys.Len()
		if rows != nil {
			x.keys.Insert(keys, t.Len, rows[lo:hi], ids[lo:hi])
		} else {
			for i, key := range keys {
				part[i] = new(key.Slice(lo, hi))
			}
			x.keys.Insert(part, hi-lo, nil, ids[lo:hi])
		}
		// Keys that have hardly repeated of late will likely go on so.
		x.keys.Expect(bit(16*(x.keys.Len()-known) >= 15*(hi-lo)) * (x.keys.Len() + count - hi))
		if err := charge(); err != nil {
			return nil, err
		}
		if err := ctx.Interrupted(); err != nil {
			return nil, err
		}
	}
	err = charge()
	t.maps += x.keys.Footprint()
	return ids, err
}

// numberUnique numbers on several cores some keys that look unique. It returns nil if they prove not
// to be, or there is no room to try.
func (t *table) numberUnique(ctx *op.Context, key *vector.Vector) (*keymap.Map, error) {
	trial := ctx.Reserve()
	defer trial.Release()
	if trial.Resize(keymap.UniqueBytes(key.Len)) != nil {
		return nil, nil
	}
	tasks := ctx.Workers(mostBuilders)
	return keymap.OfUnique(key, ctx.Watch(), tasks, func(task func(int)) error {
		return op.Parallel(ctx, tasks, func(_, number int) error {
			task(number)
			return nil
		})
	})
}

// group sets starts and rows from some rows and their ids, keeping each key's rows in order.
func (x *index) group(rows, ids []uint32, watch halt.Watch) {
	x.rows, x.starts = kernel.SortByID(make([]uint32, len(ids)), nil, rows, ids, x.keys.Len(), watch)
}

// sortedKeysPerTask keeps tasks few enough to be cheap and many enough to share out.
const sortedKeysPerTask = 16

// sortWithinKeys orders each key's rows by some columns, and returns the first one's ordinal for
// each of t.rows.
func (t *table) sortWithinKeys(ctx *op.Context, columns ...int) ([]int64, error) {
	working := ctx.Reserve()
	defer working.Release()
	if err := working.Resize(int64(t.keyed) * compare.SortBytesPerRow); err != nil {
		return nil, err
	}
	ordinals, by := make([]int64, t.keyed), vector.Pick(nil, t.Cols, columns)
	tasks := (t.keys.Len() + sortedKeysPerTask - 1) / sortedKeysPerTask
	sorters := make([]compare.Sorter, ctx.Workers(tasks))
	return ordinals, op.Parallel(ctx, tasks, func(worker, task int) error {
		sorters[worker].Watch = ctx.Watch()
		for id := task * sortedKeysPerTask; id < min(t.keys.Len(), (task+1)*sortedKeysPerTask); id++ {
			lo, hi := t.starts[id], t.starts[id+1]
			if hi-lo <= sortedAloneRows {
				sorters[worker].Sort(t.rows[lo:hi], by, nil)
			} else if err := sortMany(ctx, t.rows[lo:hi], by); err != nil {
				return err
			}
			compare.Ordinals(ordinals[lo:hi], by[0], t.rows[lo:hi], 0)
		}
		return nil
	})
}

// sortMany sorts, on every core, rows that are too many for one.
func sortMany(ctx *op.Context, rows []uint32, by []*vector.Vector) error {
	places, err := order.Rows(ctx, (&vector.Batch{Cols: by}).Picked(rows).Cols, nil, len(rows))
	if err == nil {
		vector.Gather(places, rows, places)
		copy(rows, places)
	}
	return err
}

func (t *table) release() {
	t.buffer.Release()
	t.lists.Release()
}
