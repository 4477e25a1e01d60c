package push

import (
	"bytes"
	"math"
	"slices"

	"freshet/exec/op"
	"freshet/internal/keymap"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
)

// Op is what a subscriber does with a row.
type Op uint8

const (
	// Insert adds the row.
	Insert Op = iota
	// Upsert replaces the row that has the same key, or adds it.
	Upsert
	// Delete removes the row, or the row with its key if the result has one.
	Delete
)

func (o Op) String() string { return [...]string{"insert", "upsert", "delete"}[o] }

// Changes is one or more rows to apply alike. They are valid until emit returns.
type Changes struct {
	Rows *vector.Batch
	Op   Op
}

func (f *Flow) addition() Op {
	if f.keyed {
		return Upsert
	}
	return Insert
}

// send emits one view of the result.
func (f *Flow) send(ctx *op.Context, v view, change Op, emit func(Changes) error) error {
	f.view = v
	return op.Emit(ctx, f.root, func(rows *vector.Batch) error { return emit(Changes{rows, change}) })
}

// heldBatches bounds the removed rows of a table that wait to be matched with added ones. Past it
// they are sent as deletes ahead of any upsert, which adds up to the same result.
const heldBatches = 16

// sendByKey emits an upsert for each row that is new or different, and a delete for each key
// that is gone.
func (f *Flow) sendByKey(ctx *op.Context, emit func(Changes) error) error {
	limit := heldBatches * ctx.BatchRows
	if len(f.groupings) > 0 {
		// The groups are in memory already.
		limit = math.MaxInt
	}
	var old *removals
	defer func() { old.release() }()
	err := f.send(ctx, removed, Delete, func(c Changes) error {
		if old != nil && old.rows.Len >= limit {
			if err := old.sendUnmatched(emit); err != nil {
				return err
			}
			old.release()
			old = nil
		}
		if old == nil {
			old = f.newRemovals(ctx)
		}
		return old.add(c.Rows)
	})
	switch {
	case err != nil:
		return err
	case old == nil:
		return f.send(ctx, added, Upsert, emit)
	}
	err = f.send(ctx, added, Upsert, func(c Changes) error { return old.sendDifferent(c.Rows, emit) })
	if err != nil {
		return err
	}
	return old.sendUnmatched(emit)
}

// removals is rows that have left a keyed result. Their keys differ, so a key's id is its row.
type removals struct {
	ctx     *op.Context
	key     []int
	rows    *op.Buffer
	keys    *keymap.Map
	held    op.Reservation
	matched []bool

	cols     []*vector.Vector
	ids, sel []uint32
	outgoing *op.Buffer
}

func (f *Flow) newRemovals(ctx *op.Context) *removals {
	columnTypes, all := f.root.Types(), op.NeedAll(f.root).Columns
	return &removals{
		ctx: ctx, key: f.key, keys: keymap.New(op.Pick(nil, columnTypes, f.key)), held: ctx.Reserve(),
		rows: op.NewBuffer(ctx, columnTypes, all), outgoing: op.NewBuffer(ctx, columnTypes, all),
	}
}

func (r *removals) release() {
	if r != nil {
		r.rows.Release()
		r.outgoing.Release()
		r.held.Release()
	}
}

func (r *removals) add(rows *vector.Batch) error {
	r.cols = op.Pick(r.cols, rows.Cols, r.key)
	r.ids = r.keys.Insert(r.cols, rows.Len, nil, r.ids)
	r.matched = append(r.matched, make([]bool, rows.Len)...)
	if r.keys.Len() != len(r.matched) {
		return sqlerr.New(sqlerr.Internal, "internal error: two rows of a push query's result have the same key")
	}
	if err := r.held.Resize(r.keys.Footprint()); err != nil {
		return err
	}
	return r.rows.Append(op.Selected(rows, nil))
}

// sendDifferent upserts those of some added rows that do not just put back a removed one.
func (r *removals) sendDifferent(rows *vector.Batch, emit func(Changes) error) error {
	r.cols = op.Pick(r.cols, rows.Cols, r.key)
	r.ids = r.keys.Find(r.cols, rows.Len, nil, r.ids)
	r.sel = r.sel[:0]
	for row, id := range r.ids {
		if id != keymap.Missing {
			if r.matched[id] = true; identical(rows, row, &r.rows.Batch, int(id)) {
				continue
			}
		}
		r.sel = append(r.sel, uint32(row))
	}
	return r.sendRows(rows, r.sel, Upsert, emit)
}

func (r *removals) sendUnmatched(emit func(Changes) error) error {
	r.sel = r.sel[:0]
	for row, matched := range r.matched {
		if !matched {
			r.sel = append(r.sel, uint32(row))
		}
	}
	for sel := range slices.Chunk(r.sel, r.ctx.BatchRows) {
		if err := r.sendRows(&r.rows.Batch, sel, Delete, emit); err != nil {
			return err
		}
	}
	return nil
}

func (r *removals) sendRows(rows *vector.Batch, sel []uint32, change Op, emit func(Changes) error) error {
	switch len(sel) {
	case 0:
		return nil
	case rows.Len:
		return emit(Changes{rows, change})
	}
	r.outgoing.Reset()
	if err := r.outgoing.Append(op.Selected(rows, sel)); err != nil {
		return err
	}
	return emit(Changes{&r.outgoing.Batch, change})
}

// identical compares bytes, because values that SQL holds equal, such as 0 and -0, can read
// differently. It starts from the last column, since keys tend to come first.
func identical(a *vector.Batch, i int, b *vector.Batch, j int) bool {
	for column, x := range slices.Backward(a.Cols) {
		y := b.Cols[column]
		if null := x.IsNull(i); null != y.IsNull(j) || !null && !bytes.Equal(bytesOf(x, i), bytesOf(y, j)) {
			return false
		}
	}
	return true
}

func bytesOf(v *vector.Vector, row int) []byte {
	v, i := v.Locate(row)
	if width := v.Type.Width(); width > 0 {
		return v.Data[i*width : (i+1)*width]
	}
	return v.Bytes(i)
}
