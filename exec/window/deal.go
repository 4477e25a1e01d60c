package window

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"freshet/exec/op"
	"freshet/exec/order"
	"freshet/internal/kernel"
	"freshet/internal/keymap"
	"freshet/internal/simd"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
)

// Where memory is plentiful every core deals the rows that it reads into piles, by the ids of their
// partitions. It does so a hand at a time, within the cache. A cursor then joins some piles of all
// the hands, which are few enough rows to be sorted within the cache too.

const (
	// piles is a power of two. Partition i goes to pile i%piles.
	piles = 1 << 10
	// A hand ends with its morsel, or at either of these sizes.
	batchesPerHand, handBytes = 32, 4 * vector.BatchBytes
	// mostDealtBytes keeps any pile within what a vector can hold.
	mostDealtBytes = math.MaxInt32
)

var errOutgrown = errors.New("the rows are too many to deal")

// dealt is a stream of partitions whose rows have all been dealt.
type dealt struct {
	op.Closing
	// window has no order if the rows came in that.
	window *Window
	ctx    *op.Context
	// need flags the columns that are held.
	need op.Need

	// keys numbers the partitions while rows are read.
	mu       sync.RWMutex
	keys     *keymap.Map
	keysHeld op.Reservation
	// bytes counts what the rows will take while they are sorted.
	bytes atomic.Int64

	// Once all are read, hands are in the order of the input.
	hands      []*hand
	partitions int
	// morsels has the first pile of each morsel, and then the end.
	morsels []int
	// promised keeps, for each morsel, memory that its cursor will need.
	promised []op.Reservation
}

// hand is some consecutive rows of one morsel. Those of pile i are [starts[i], starts[i+1]).
type hand struct {
	morsel int
	rows   *op.Buffer
	starts []uint32
	// ids is nil if the partition of each row is the number of its pile.
	ids []uint32
}

// mayDeal judges by the morsels of an unordered read. Only a table is cheap to read again, should
// its rows prove too many.
func (w *Window) mayDeal(ctx *op.Context, morsels int) bool {
	const leastBytesPerRow = 24 + order.SortBytesPerRow
	return w.input.Stored() != nil && w.first == Unbounded && len(w.spec.Partition) > 0 && morsels > 1 &&
		!ctx.MustSpill(int64(morsels*batchesPerHand/2*ctx.BatchRows)*leastBytesPerRow)
}

// deal reads a table, for which it has an unordered stream that has not been read. It needs the
// columns that the calls take. It returns nil if the rows prove too many, and otherwise takes
// charge of the stream.
func (w *Window) deal(ctx *op.Context, unordered op.Stream, need op.Need) (op.Stream, error) {
	d := &dealt{Closing: op.Closing{Stream: unordered}, window: w, ctx: ctx, need: need, keysHeld: ctx.Reserve()}
	input, err := w.openInOrder(ctx, unordered, need)
	if err != nil {
		return nil, err
	}
	if input == nil {
		input = unordered
	} else {
		defer input.Close()
		d.window = new(*w)
		d.window.spec.Order = nil
	}
	d.need.Columns = slices.Clone(need.Columns)
	for _, key := range d.window.spec.Order {
		d.need.Add(key.Column)
	}
	if err = d.read(input); err == nil {
		err = d.promise(d.cutMorsels())
	}
	if err != nil {
		d.OnClose.Run()
		if errors.Is(err, errOutgrown) || sqlerr.CodeOf(err) == sqlerr.OutOfMemory {
			err = nil
		}
		return nil, err
	}
	return d, nil
}

// openInOrder returns nil unless the table's eras give its rows in the window's order. The sort keys
// need then not be read.
func (w *Window) openInOrder(ctx *op.Context, unordered op.Stream, need op.Need) (op.Stream, error) {
	if descending, stored := w.inTimeOrder(); !stored || descending || len(w.spec.Order) == 0 {
		return nil, nil
	}
	eras, err := op.FindEras(ctx, w.input.Stored(), op.Origin{}, unordered.Morsels())
	if eras == nil {
		return nil, err
	}
	need.Columns = slices.Clone(need.Columns)
	need.Add(w.spec.Partition...)
	return eras.Open(ctx, w.input, need)
}

func (d *dealt) read(input op.Stream) error {
	d.keys = keymap.Watched(vector.Pick(nil, d.window.input.Types(), d.window.spec.Partition), d.ctx.Watch())
	defer d.keysHeld.Release()
	dealers := make([]*dealer, d.ctx.Workers(input.Morsels()))
	for i := range dealers {
		dealers[i] = &dealer{dealt: d, waiting: d.newBuffer(), lists: d.ctx.Reserve()}
		defer dealers[i].waiting.Release()
		d.OnClose.Add(dealers[i].lists.Release)
	}
	err := op.Drain(d.ctx, input, func(worker, morsel int, b *op.Batch) error { return dealers[worker].take(morsel, b) })
	if err != nil {
		return err
	}
	if err := op.Parallel(d.ctx, len(dealers), func(_, i int) error { return dealers[i].endHand() }); err != nil {
		return err
	}
	for _, dealer := range dealers {
		d.hands = append(d.hands, dealer.hands...)
	}
	d.partitions, d.keys = d.keys.Len(), nil
	slices.SortStableFunc(d.hands, func(a, b *hand) int { return cmp.Compare(a.morsel, b.morsel) })
	return nil
}

func (d *dealt) newBuffer() *op.Buffer {
	return op.NewStreamBuffer(d.ctx, d.Stream, d.window.input.Types(), d.need.Columns)
}

// cutMorsels returns the rows of each.
func (d *dealt) cutMorsels() (sizes []int) {
	var before [piles + 1]int
	for _, h := range d.hands {
		for pile, start := range h.starts {
			before[pile] += int(start)
		}
	}
	d.morsels = []int{0}
	for pile := 1; pile <= piles; pile++ {
		rows := before[pile] - before[d.morsels[len(d.morsels)-1]]
		if rows >= batchesPerMorsel*d.ctx.BatchRows || pile == piles && rows > 0 {
			d.morsels, sizes = append(d.morsels, pile), append(sizes, rows)
		}
	}
	return sizes
}

// promise charges for copying and sorting the largest morsels, one for each core. A cursor cannot
// spill, and by the time that it loads them other operators may have taken all that was spare.
func (d *dealt) promise(sizes []int) error {
	var rows, bytes int64
	for _, h := range d.hands {
		rows, bytes = rows+int64(h.rows.Len), bytes+h.rows.Size()
	}
	largest := vector.Iota(nil, 0, len(sizes))
	slices.SortFunc(largest, func(a, b uint32) int { return cmp.Compare(sizes[b], sizes[a]) })
	d.promised = make([]op.Reservation, len(sizes))
	for _, morsel := range largest[:min(len(largest), d.ctx.Cores)] {
		d.promised[morsel] = d.ctx.Reserve()
		d.OnClose.Add(d.promised[morsel].Release)
		if err := d.promised[morsel].Resize(int64(sizes[morsel]) * (bytes/rows + loadedBytesPerRow)); err != nil {
			return err
		}
	}
	return nil
}

// dealer deals the rows of one goroutine.
type dealer struct {
	*dealt
	hands []*hand
	// lists covers the starts and ids of those, which take listBytes.
	lists     op.Reservation
	listBytes int64

	// waiting is the rows of the next hand, and ids their partitions.
	waiting *op.Buffer
	ids     []uint32
	morsel  int

	cols                                 []*vector.Vector
	found, missing, added, pileOf, order []uint32
}

func (d *dealer) take(morsel int, b *op.Batch) error {
	if morsel != d.morsel || d.waiting.Len >= batchesPerHand*d.ctx.BatchRows || d.waiting.Size() >= handBytes {
		if err := d.endHand(); err != nil {
			return err
		}
	}
	d.morsel, d.cols = morsel, vector.Pick(d.cols, b.Cols, d.window.spec.Partition)
	if d.find(b); len(d.missing) > 0 {
		if err := d.insert(b); err != nil {
			return err
		}
	}
	d.ids = append(d.ids, d.found...)
	return d.waiting.Append(b)
}

// find sets the partition of each row that counts, and lists the rows that are of new ones.
func (d *dealer) find(b *op.Batch) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	d.found, d.missing = d.keys.Find(d.cols, b.Len, b.Sel, d.found), d.missing[:0]
	if keymap.AllFound(d.found) {
		return
	}
	for i, id := range d.found {
		if id == keymap.Missing {
			d.missing = append(d.missing, uint32(b.Row(i)))
		}
	}
}

// insert completes find.
func (d *dealer) insert(b *op.Batch) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	// A cancellation may have left the map half grown.
	if d.ctx.Err() != nil {
		return context.Cause(d.ctx)
	}
	d.added = d.keys.Insert(d.cols, b.Len, d.missing, d.added)
	added := d.added
	for i, id := range d.found {
		if id == keymap.Missing {
			d.found[i], added = added[0], added[1:]
		}
	}
	bytes := d.keys.Footprint()
	if bytes > mostDealtBytes || d.ctx.MustSpill(bytes+d.bytes.Load()) {
		return errOutgrown
	}
	return d.keysHeld.Resize(bytes)
}

func (d *dealer) endHand() error {
	if len(d.ids) == 0 {
		return nil
	}
	// One pile may have all the rows, and its cursor copies them.
	bytes := d.bytes.Add(2*d.waiting.Size() + int64(len(d.ids))*(8+order.SortBytesPerRow))
	if bytes > 2*mostDealtBytes || d.ctx.MustSpill(bytes) {
		return errOutgrown
	}
	h, pileOf := &hand{morsel: d.morsel, rows: d.newBuffer()}, d.ids
	d.OnClose.Add(h.rows.Release)
	mixed := simd.Max(vector.Cast[int32](d.ids)) >= piles
	if mixed {
		d.pileOf = vector.Sized(d.pileOf, len(d.ids))
		pileOf = d.pileOf
		for i, id := range d.ids {
			pileOf[i] = id % piles
		}
	}
	if d.order, h.starts = kernel.SortByID(d.order, nil, nil, pileOf, piles, d.ctx.Watch()); mixed {
		h.ids = make([]uint32, len(d.ids))
		vector.Gather(h.ids, d.ids, d.order)
	}
	d.hands, d.listBytes = append(d.hands, h), d.listBytes+4*int64(len(h.starts)+len(h.ids))
	err := cmp.Or(h.rows.Append(op.Selected(&d.waiting.Batch, d.order)), d.lists.Resize(d.listBytes))
	d.waiting.Reset()
	d.ids = d.ids[:0]
	return err
}
