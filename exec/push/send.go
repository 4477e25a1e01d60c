package push

import (
	"bytes"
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

// Addition is how a subscriber applies a new row.
func (f *Flow) Addition() Op {
	if f.keyed {
		return Upsert
	}
	return Insert
}

func send(ctx *op.Context, some op.Operator, change Op, emit func(Changes) error) error {
	return op.Emit(ctx, some, func(rows *vector.Batch) error { return emit(Changes{rows, change}) })
}

// sendChanges emits what a step has done to the result.
func (f *Flow) sendChanges(ctx *op.Context, emit func(Changes) error) error {
	if f.keyed {
		return f.sendByKey(ctx, emit)
	}
	gone, fresh := uncounted(inView(f.root, removed)), uncounted(inView(f.root, added))
	var err error
	if f.spec.InWriteOrder {
		gone, fresh, err = f.difference(ctx, gone, fresh)
	}
	if err == nil && !gone.none() {
		err = send(ctx, gone, Delete, emit)
	}
	if err == nil && !fresh.none() {
		err = send(ctx, fresh, Insert, emit)
	}
	return err
}

// sendByKey emits an upsert for each row that is new or different, and a delete for each key
// that is gone. Removed rows that outgrow memory are sent as deletes ahead of any upsert, which
// adds up to the same result.
func (f *Flow) sendByKey(ctx *op.Context, emit func(Changes) error) error {
	gone, fresh := inView(f.root, removed), inView(f.root, added)
	var old *removals
	defer func() { old.release() }()
	err := send(ctx, gone, Delete, func(c Changes) error {
		if old != nil && ctx.MustSpill(vector.Footprint(old.rows.Cols)+old.keys.Footprint()) {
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
		return send(ctx, fresh, Upsert, emit)
	}
	err = send(ctx, fresh, Upsert, func(c Changes) error { return old.sendDifferent(c.Rows, emit) })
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
	columnTypes := f.root.Types()
	return &removals{
		ctx: ctx, key: f.spec.Key, keys: keymap.New(vector.Pick(nil, columnTypes, f.spec.Key)), held: ctx.Reserve(),
		rows: newBuffer(ctx, columnTypes), outgoing: newBuffer(ctx, columnTypes),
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
	r.cols = vector.Pick(r.cols, rows.Cols, r.key)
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
	r.cols = vector.Pick(r.cols, rows.Cols, r.key)
	r.ids = r.keys.Find(r.cols, rows.Len, nil, r.ids)
	r.sel = r.sel[:0]
	for row, id := range r.ids {
		if id != keymap.Missing {
			if r.matched[id] = true; identical(rows.Cols, row, r.rows.Cols, int(id)) {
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
func identical(a []*vector.Vector, i int, b []*vector.Vector, j int) bool {
	for column, x := range slices.Backward(a) {
		y := b[column]
		if null := x.IsNull(i); null != y.IsNull(j) || !null && !bytes.Equal(bytesOf(x, i), bytesOf(y, j)) {
			return false
		}
	}
	return true
}

func bytesOf(v *vector.Vector, row int) []byte {
	stored, i := v.Locate(row)
	return stored.Raw(i)
}
