package push

import (
	"math"
	"slices"

	"freshet/exec/op"
	"freshet/exec/spill"
	"freshet/internal/compare"
	"freshet/internal/keymap"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// end closes a chain.
const end = math.MaxUint32

// maxIndexBytes keeps each column of an index within the size of a vector.
const maxIndexBytes = 1 << 30

// index holds rows in memory by key. The rows of each key form a chain, the latest time first.
type index struct {
	keying
	types []types.Type
	// floor is the time before which the index has no rows, though the relation may.
	floor int64

	rows *op.Buffer
	ids  *keymap.Map
	// heads has the first row of each key. next, times and dead have an entry for each row.
	heads, next []uint32
	times       []int64
	dead        []bool
	held        op.Reservation

	// asked is the earliest time that was read since the index had settledRows rows.
	asked       int64
	settledRows int
	// workingRows is how many of those had lasted from the time before, and so may be added until the next.
	workingRows int

	cols         []*vector.Vector
	owners, list []uint32
	batchTimes   []int64
}

func newIndex(ctx *op.Context, columnTypes []types.Type, by keying, floor int64) *index {
	return &index{
		keying: by, types: columnTypes, floor: floor, asked: math.MaxInt64, held: ctx.Reserve(),
		rows: newBuffer(ctx, columnTypes), ids: keymap.New(vector.Pick(nil, columnTypes, by.keys)),
	}
}

func (x *index) release() {
	if x != nil {
		x.rows.Release()
		x.held.Release()
	}
}

func (x *index) linkBytes() int64 {
	return x.ids.Footprint() + int64(4*(cap(x.heads)+cap(x.next))+8*cap(x.times)+cap(x.dead))
}

// full reports whether the index has outgrown its share of memory.
func (x *index) full(ctx *op.Context) bool {
	bytes := vector.Footprint(x.rows.Cols)
	return bytes > maxIndexBytes || ctx.MustSpill(bytes+x.linkBytes())
}

// add takes in the rows that are not below the floor. An index that may give up fails with errFull
// when memory is short.
func (x *index) add(ctx *op.Context, some rows, mayGiveUp bool) error {
	first, owners := x.rows.Len, []uint32(nil)
	var late op.Batch
	err := some.each(ctx, op.NeedAll(some.or(x.types)), func(b *op.Batch) error {
		if mayGiveUp && x.full(ctx) {
			return errFull
		}
		x.batchTimes, x.list = x.timesOf(b, x.batchTimes), x.list[:0]
		for i, time := range x.batchTimes {
			if time >= x.floor {
				x.list, x.times = append(x.list, uint32(b.Row(i))), append(x.times, time)
			}
		}
		if b = late.Narrow(b, x.list); b == nil {
			return nil
		}
		x.cols = vector.Pick(x.cols, b.Cols, x.keys)
		x.owners = x.ids.Insert(x.cols, b.Len, b.Sel, x.owners)
		owners = append(owners, x.owners...)
		return x.rows.Append(b)
	})
	if err != nil {
		return err
	}
	x.link(first, owners)
	return x.held.Resize(x.linkBytes())
}

// link chains the rows from first on, given their keys. Those of one key are merged into its chain
// in one walk, so that rows in any order cost no more than a sort.
func (x *index) link(first int, owners []uint32) {
	for len(x.heads) < x.ids.Len() {
		x.heads = append(x.heads, end)
	}
	x.next, x.dead = append(x.next, make([]uint32, len(owners))...), append(x.dead, make([]bool, len(owners))...)
	order := vector.Iota(nil, 0, len(owners))
	if x.time != NoTime {
		by := []*vector.Vector{vector.Of(types.Int32, vector.Cast[int32](owners)...), vector.Of(types.Int64, x.times[first:]...)}
		new(compare.Sorter).Sort(order, by, []compare.Direction{{}, {Descending: true}})
	}
	var place *uint32
	for i, at := range order {
		row := uint32(first) + at
		if i == 0 || owners[at] != owners[order[i-1]] {
			place = &x.heads[owners[at]]
		}
		for x.time != NoTime && *place != end && x.times[*place] > x.times[row] {
			place = &x.next[*place]
		}
		x.next[row], *place = *place, row
	}
}

// walk visits the live rows of a key until visit returns false. It unlinks the dead that it meets.
func (x *index) walk(key uint32, visit func(row uint32) bool) {
	if key == keymap.Missing {
		return
	}
	for place := &x.heads[key]; *place != end; {
		if row := *place; x.dead[row] {
			*place = x.next[row]
		} else if place = &x.next[row]; !visit(row) {
			return
		}
	}
}

// find lists the rows that lie within reach of some of a region's keys. It also returns the keys
// that reach below the floor, and lists no row of those.
func (x *index) find(r *region, ids []uint32, reach Reach) (found, unsettled []uint32) {
	for i, key := range x.ids.Find(r.keys.Keys(), len(r.from), ids, nil) {
		id, mark := ids[i], len(found)
		// oldest is the time down to which rows are taken. open says that it may yet move.
		oldest, open := earlier(r.from[id], reach.Span), reach.walksBack()
		x.walk(key, func(row uint32) bool {
			if time := x.times[row]; time < oldest {
				bridged := open && time >= earlier(oldest, reach.Gap)
				if !bridged && (!open || !reach.Previous) {
					open = false
					return false
				}
				oldest, open = time, bridged
			}
			found = append(found, row)
			return !reach.one
		})
		if open && reach.Previous {
			oldest = dawn
		}
		needed := oldest
		if open {
			needed = earlier(oldest, reach.Gap)
		}
		if needed < x.floor {
			found, unsettled = found[:mark], append(unsettled, id)
			continue
		}
		if x.asked = min(x.asked, needed); reach.walksBack() {
			r.from[id] = oldest
		}
	}
	return found, unsettled
}

// listed returns some of the rows, which are valid until the index changes.
func (x *index) listed(list []uint32) rows {
	return rows{&listedRows{x, list}, int64(len(list))}
}

type listedRows struct {
	*index
	list []uint32
}

func (l *listedRows) Types() []types.Type { return l.types }
func (*listedRows) Stored() *op.Stored    { return nil }

func (l *listedRows) Open(ctx *op.Context, _ op.Need) (op.Stream, error) {
	return op.StreamOf(ctx, &l.rows.Batch, l.list, nil), nil
}

// copyTo adds to a pile the rows that find lists, and returns the keys that it leaves.
func (x *index) copyTo(ctx *op.Context, out *spill.Pile, r *region, ids []uint32, reach Reach) (unsettled []uint32, err error) {
	found, unsettled := x.find(r, ids, reach)
	return unsettled, x.listed(found).each(ctx, op.NeedAll(out), out.Append)
}

// remove takes out a row for each of some. It fails with errFull if they outgrow memory.
func (x *index) remove(ctx *op.Context, some rows) error {
	if some.none() {
		return nil
	}
	r, gone := newRegion(ctx, vector.Pick(nil, x.types, x.keys)), newBag(ctx, x.types)
	defer r.release()
	defer gone.release()
	err := some.each(ctx, op.NeedAll(some), func(b *op.Batch) error {
		if err := r.addBatch(ctx, b, x.keying); err != nil {
			return err
		}
		if r.whole() || ctx.MustSpill(gone.footprint()) {
			return errFull
		}
		return gone.add(b)
	})
	if err != nil || r.empty() {
		return err
	}
	for id, from := range r.from {
		r.from[id] = max(from, x.floor)
	}
	candidates, _ := x.find(r, r.all(), Reach{})
	return x.listed(candidates).each(ctx, op.NeedAll(some), func(b *op.Batch) error {
		x.list = gone.take(b, true, x.list)
		for _, at := range x.list {
			x.dead[candidates[at]] = true
		}
		candidates = candidates[b.Len:]
		return nil
	})
}

// forget takes out all the rows of a region's keys.
func (x *index) forget(r *region) {
	for _, key := range x.ids.Find(r.keys.Keys(), len(r.from), nil, nil) {
		x.walk(key, func(row uint32) bool {
			x.dead[row] = true
			return true
		})
	}
}

// spare is the growth, in rows or groups, that any state is allowed between two looks at what it
// could drop.
func spare(ctx *op.Context) int { return 16 * ctx.BatchRows }

// compacted returns an index without the rows that are dead, or older than any that was read
// lately, once it has grown by those in lasting use. It returns nil for an index that
// nobody has read since then.
func (x *index) compacted(ctx *op.Context) (*index, error) {
	if x.rows.Len < x.settledRows+x.workingRows+spare(ctx) {
		return x, nil
	}
	if x.asked == math.MaxInt64 {
		x.release()
		return nil, nil
	}
	var live []uint32
	for row, time := range x.times {
		if time >= x.asked && !x.dead[row] {
			live = append(live, uint32(row))
		}
	}
	working, _ := slices.BinarySearch(live, uint32(x.settledRows))
	if 4*len(live) > 3*x.rows.Len {
		x.asked, x.settledRows, x.workingRows = math.MaxInt64, x.rows.Len, working
		return x, nil
	}
	defer x.release()
	smaller := newIndex(ctx, x.types, x.keying, x.asked)
	smaller.settledRows, smaller.workingRows = len(live), working
	return smaller, smaller.add(ctx, x.listed(live), true)
}
