package push

import (
	"errors"

	"freshet/exec/op"
	"freshet/exec/spill"
	"freshet/internal/compare"
	"freshet/internal/keymap"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// bag is a multiset of rows. Two are the same only if their bytes are, because values that SQL
// holds equal, such as 0 and -0, can read differently.
type bag struct {
	rows   *keymap.Map
	counts []int64
	held   op.Reservation

	raw  []vector.Vector
	cols []*vector.Vector
	ids  []uint32
}

func newBag(ctx *op.Context, columnTypes []types.Type) *bag {
	rawTypes := make([]types.Type, len(columnTypes))
	for i, t := range columnTypes {
		rawTypes[i] = rawType(t)
	}
	width := len(columnTypes)
	return &bag{rows: keymap.New(rawTypes), held: ctx.Reserve(), raw: make([]vector.Vector, 2*width), cols: make([]*vector.Vector, width)}
}

// rawType returns a type that lies in memory as t does, and whose values are equal only bit for bit.
func rawType(t types.Type) types.Type {
	if !compare.HasVariants(t) && !compare.Collated(t) {
		return t
	}
	return map[int]types.Type{0: types.Bytes, 4: types.Int32, 8: types.Int64, 16: types.UUID}[t.Width()]
}

func (g *bag) rawColumns(b *op.Batch) []*vector.Vector {
	for i := range g.cols {
		col := b.Cols[i]
		if raw := rawType(col.Type); raw != col.Type {
			view, dict := &g.raw[2*i], &g.raw[2*i+1]
			*view = *col
			if view.Type, col = raw, view; view.Dict != nil {
				*dict = *view.Dict
				dict.Type, view.Dict = raw, dict
			}
		}
		g.cols[i] = col
	}
	return g.cols
}

func (g *bag) footprint() int64 { return g.rows.Footprint() + 8*int64(cap(g.counts)) }

func (g *bag) add(b *op.Batch) error {
	g.ids = g.rows.Insert(g.rawColumns(b), b.Len, b.Sel, g.ids)
	g.counts = append(g.counts, make([]int64, g.rows.Len()-len(g.counts))...)
	for _, id := range g.ids {
		g.counts[id]++
	}
	return g.held.Resize(g.footprint())
}

// take removes a row from the bag for each of a batch's that it has. It lists in out's memory the
// rows that were found, or else the others.
func (g *bag) take(b *op.Batch, found bool, out []uint32) []uint32 {
	g.ids, out = g.rows.Find(g.rawColumns(b), b.Len, b.Sel, g.ids), out[:0]
	for i, id := range g.ids {
		has := id != keymap.Missing && g.counts[id] > 0
		if has {
			g.counts[id]--
		}
		if has == found {
			out = append(out, uint32(b.Row(i)))
		}
	}
	return out
}

func (g *bag) release() { g.held.Release() }

// fewTimes is how far the rows after must outnumber those before for most of their keys to be new.
const fewTimes = 4

// difference returns the rows of each side that the other lacks. It holds before in memory, a part
// at a time if it must. Given some columns as a key, it passes the rows with a new key without
// comparing them in full, if those are many. Otherwise it keeps the order of both sides.
func (f *Flow) difference(ctx *op.Context, before, after rows, key ...int) (gone, fresh rows, err error) {
	if before, err = f.gather(ctx, before); err != nil || before.none() || after.none() {
		return before, after, err
	}
	var unmatched rows
	if len(key) > 0 && after.count >= fewTimes*before.count {
		old := newRegion(ctx, vector.Pick(nil, before.Types(), key))
		defer old.release()
		if _, err := old.add(ctx, before, keying{keys: key, time: NoTime}); err != nil {
			return gone, fresh, err
		}
		if !old.whole() {
			unmatched = rows{having(after.Operator, key, old.keys, false), after.count}
			after = uncounted(having(after.Operator, key, old.keys, true))
		}
	}
	d := differ{ctx: ctx, gone: f.newPile(ctx, before.Types()), fresh: f.newPile(ctx, before.Types())}
	err = d.compare(before, after, 0)
	return piled(d.gone), piled(d.fresh).plus(unmatched), err
}

type differ struct {
	ctx         *op.Context
	gone, fresh *spill.Pile
}

// Rows that outgrow memory are divided into parts, at most maxSplits times over.
const (
	parts     = 16
	maxSplits = 3
)

var errFull = errors.New("the rows outgrow their share of memory")

func (d *differ) compare(before, after rows, splits int) error {
	all, held := op.NeedAll(d.gone), newBag(d.ctx, d.gone.Types())
	defer held.release()
	err := before.each(d.ctx, all, func(b *op.Batch) error {
		if splits < maxSplits && held.rows.Len() > d.ctx.BatchRows && d.ctx.MustSpill(held.footprint()) {
			return errFull
		}
		return held.add(b)
	})
	if errors.Is(err, errFull) {
		held.release()
		return d.split(before, after, splits)
	}
	var sel []uint32
	var some op.Batch
	into := func(pile *spill.Pile, found bool) func(*op.Batch) error {
		return func(b *op.Batch) error {
			if sel = held.take(b, found, sel); len(sel) == 0 {
				return nil
			}
			return pile.Append(some.Narrow(b, sel))
		}
	}
	if err == nil {
		err = after.each(d.ctx, all, into(d.fresh, false))
	}
	if err == nil {
		err = before.each(d.ctx, all, into(d.gone, true))
	}
	return err
}

func (d *differ) split(before, after rows, splits int) error {
	file := spill.NewFile(d.ctx)
	defer file.Close()
	var runs [2][]*spill.Run
	for i, side := range []rows{before, after} {
		partitioner := file.NewPartitioner(d.gone.Types(), nil, span(0, len(d.gone.Types())), parts, splits)
		err := side.each(d.ctx, op.NeedAll(d.gone), partitioner.Append)
		if err == nil {
			runs[i], err = partitioner.Finish()
		}
		if partitioner.Release(); err != nil {
			return err
		}
	}
	for i, run := range runs[0] {
		if err := d.compare(rows{run, run.Rows()}, rows{runs[1][i], runs[1][i].Rows()}, splits+1); err != nil {
			return err
		}
	}
	return nil
}
