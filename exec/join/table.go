package join

import (
	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/keymap"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
)

// buildRows is how many keys are inserted between looks at the memory budget. The key map is
// quickest when it sees many at once.
const buildRows = 1 << 20

// table is a right input held in memory and grouped by key. Once built it is only read.
type table struct {
	rightRows
	keys *keymap.Map
	// The rows of key k are rows[starts[k]:starts[k+1]]. Both are nil if key k is just row k.
	starts, rows []uint32

	buffer *op.Buffer
	held   op.Reservation
}

// build collects the right input. It returns the rows that have no NULL in a key or in another
// required column, nil if all, with their key ids. The table must be released even if it fails.
func (t *table) build(ctx *op.Context, in *inputs, need op.Need, required ...int) (rows, ids []uint32, err error) {
	t.keys, t.held = in.newKeyMap(), ctx.Reserve()
	if t.buffer, err = op.Collect(ctx, in.right, need); err != nil {
		return nil, nil, err
	}
	t.Batch = t.buffer.Batch
	if t.Len >= unmatched {
		return nil, nil, sqlerr.New(sqlerr.LimitExceeded, "a join holds at most %d rows of one side", unmatched-1)
	}
	if in.kind == Left {
		t.pad()
	}
	keys := op.Pick(nil, t.Cols, in.rightKeys)
	rows = withoutNulls(append(op.Pick(nil, t.Cols, required), keys...), nil, nil)
	count := t.Len
	if rows != nil {
		count = len(rows)
	}
	if err := t.charge(); err != nil {
		return nil, nil, err
	}
	ids = make([]uint32, count)
	part := make([]*vector.Vector, len(keys))
	for lo := 0; lo < count; lo += buildRows {
		hi := min(count, lo+buildRows)
		if rows != nil {
			t.keys.Insert(keys, t.Len, rows[lo:hi], ids[lo:hi])
		} else {
			for i, key := range keys {
				part[i] = new(key.Slice(lo, hi))
			}
			t.keys.Insert(part, hi-lo, nil, ids[lo:hi])
		}
		if err := t.charge(); err != nil {
			return nil, nil, err
		}
		if err := ctx.Interrupted(); err != nil {
			return nil, nil, err
		}
	}
	return rows, ids, nil
}

// charge covers the key map, the null flags that padding adds, and the lists of rows, ids,
// starts and times that either join derives.
func (t *table) charge() error {
	const listBytesPerRow = 24
	return t.held.Resize(t.keys.Footprint() + int64(t.Len)*int64(listBytesPerRow+len(t.padded)))
}

// group sets starts and rows from what build returned, keeping each key's rows in order.
func (t *table) group(rows, ids []uint32) {
	t.starts, t.rows = make([]uint32, t.keys.Len()+2), make([]uint32, len(ids))
	for _, id := range ids {
		t.starts[id+2]++
	}
	for i := 2; i < len(t.starts); i++ {
		t.starts[i] += t.starts[i-1]
	}
	for i, id := range ids {
		row := uint32(i)
		if rows != nil {
			row = rows[i]
		}
		t.rows[t.starts[id+1]] = row
		t.starts[id+1]++
	}
}

func (t *table) release() {
	if t.buffer != nil {
		t.buffer.Release()
	}
	t.held.Release()
}

// withoutNulls narrows a selection to the rows that are NULL in none of cols, in out's memory.
// It returns sel itself if none can be.
func withoutNulls(cols []*vector.Vector, sel, out []uint32) []uint32 {
	for _, col := range cols {
		if col.MayHaveNulls() {
			out = compare.Predicate{Op: compare.IsNotNull}.Select(col, sel, out)
			sel = out
		}
	}
	return sel
}
