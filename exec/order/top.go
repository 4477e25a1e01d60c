package order

import (
	"cmp"
	"errors"
	"slices"

	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Top is the operator that gives the first rows of its input, sorted by one or more keys. Its
// memory grows with the limit, not with the input. If that is too much it starts again as a full
// sort, and may then give the other rows too.
type Top struct {
	leading
	skip int
}

// NewTop returns the operator that gives the first limit rows.
func NewTop(input op.Operator, keys []op.SortKey, limit int64) *Top {
	return &Top{leading: leading{fullSort: fullSort{input: input, keys: keys}, limit: int(limit)}}
}

// Skip says, before Open, that the consumer reads only the rows [offset, end). It reports whether
// the operator will leave out those before them.
func (t *Top) Skip(offset, end int64) bool {
	if t.skip > 0 || int(end) != t.limit {
		return false
	}
	t.skip = int(offset)
	return true
}

// Open is op.Operator's.
func (t *Top) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	page := *t
	if err := page.narrow(ctx, need); err != nil {
		return nil, err
	}
	if page.skip == 0 {
		return page.leading.Open(ctx, need)
	}
	return NewLimit(&page.leading, int64(page.skip), int64(page.limit-page.skip)).Open(ctx, need)
}

// leading is a Top that skips nothing.
type leading struct {
	fullSort
	limit int
}

var errOutgrown = errors.New("the first rows outgrew memory")

func (t *leading) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	read := t.inputNeed(need)
	best := t.newLeaders(ctx, read.Columns)
	order, err := t.find(ctx, read, best)
	if err != nil {
		best.held.Release()
		if errors.Is(err, errOutgrown) {
			return t.fullSort.Open(ctx, need)
		}
		return nil, err
	}
	return op.StreamOf(ctx, best.rows.Only(need.Columns), order, best.held.Release), nil
}

// find gathers the first rows in best, among others, and lists them.
func (t *leading) find(ctx *op.Context, read op.Need, best *leaders) ([]uint32, error) {
	for _, filters := range timeSlices(t.stored(), t.keys[0], t.limit) {
		if best.rows.Len >= t.limit {
			break
		}
		read.Filters = slices.Concat(t.filters, filters)
		if err := t.read(ctx, read, best); err != nil {
			return nil, err
		}
	}
	order, err := Rows(ctx, best.sortColumns(), best.directions, best.rows.Len)
	return order[:min(len(order), t.limit)], err
}

// read opens the input, and adds to best those of its rows that may be among the first.
func (t *leading) read(ctx *op.Context, need op.Need, best *leaders) error {
	input, err := t.input.Open(ctx, need)
	if err != nil {
		return err
	}
	defer input.Close()
	workers := []*leaders{best}
	for range ctx.Workers(input.Morsels()) - 1 {
		other := t.newLeaders(ctx, need.Columns)
		defer other.held.Release()
		workers = append(workers, other)
	}
	err = op.Drain(ctx, input, func(worker, morsel int, b *op.Batch) error { return workers[worker].offer(morsel, b) })
	if err != nil {
		return err
	}
	for _, other := range workers[1:] {
		best.rows.AppendRange(other.rows.Cols, 0, other.rows.Len)
		other.held.Release()
	}
	return best.charge()
}

// leaders is the rows that may yet be among the first, of those that one worker has seen.
type leaders struct {
	*leading
	ctx *op.Context
	// rows has the input's columns and then each row's morsel, which settles ties between
	// workers. Rows that tie on that too are in the order they came.
	rows       vector.Batch
	spare      []*vector.Vector
	directions []compare.Direction
	// bar, once there are enough rows, is the first key of the last that counts.
	bar *bar

	sorter compare.Sorter
	sel    []uint32
	held   op.Reservation
}

func (t *leading) newLeaders(ctx *op.Context, keep []bool) *leaders {
	l := &leaders{leading: t, ctx: ctx, directions: append(Directions(t.keys), compare.Direction{}), held: ctx.Reserve()}
	l.sorter.Watch = ctx.Watch()
	columnTypes := append(slices.Clone(t.Types()), types.Int64)
	l.rows.Cols, l.spare = make([]*vector.Vector, len(columnTypes)), make([]*vector.Vector, len(columnTypes))
	for i, columnType := range columnTypes {
		if i == len(keep) || keep[i] {
			l.rows.Cols[i], l.spare[i] = vector.New(columnType), vector.New(columnType)
		}
	}
	return l
}

func (l *leaders) morsels() *vector.Vector { return l.rows.Cols[len(l.rows.Cols)-1] }

func (l *leaders) offer(morsel int, b *op.Batch) error {
	rows := l.contenders(b)
	if len(rows) == 0 {
		return nil
	}
	for i, col := range l.rows.Cols[:len(b.Cols)] {
		if col != nil {
			col.AppendRows(b.Cols[i], rows)
		}
	}
	from := vector.Of(types.Int64, int64(morsel)).Repeat(0, len(rows))
	l.morsels().AppendRange(&from, 0, len(rows))
	l.rows.Len += len(rows)
	// An early bar is worth a sort only while that is short.
	if l.rows.Len/2 >= l.limit || l.bar == nil && l.rows.Len >= l.limit && l.limit <= l.ctx.BatchRows {
		return l.trim()
	}
	return l.charge()
}

// contenders narrows a batch by its keys alone, so that few rows are ever copied.
func (l *leaders) contenders(b *op.Batch) []uint32 {
	first, direction := b.Cols[l.keys[0].Column], l.directions[0]
	switch {
	case l.bar != nil:
		// A later row that ties on every key has lost.
		l.sel = l.bar.ahead(first, b.Sel, l.sel, len(l.keys) > 1)
	case b.Sel != nil:
		l.sel = append(l.sel[:0], b.Sel...)
	default:
		l.sel = vector.Iota(l.sel, 0, b.Len)
	}
	if len(l.sel)/4 < l.limit {
		return l.sel
	}
	// The worst of any limit rows is a bar. Where each row beats the one before, as when the
	// newest are wanted of rows in time order, the batch's last rows give the best one.
	worst := slices.MaxFunc(l.sel[len(l.sel)-l.limit:], func(a, b uint32) int {
		return direction.Rows(first, int(a), first, int(b))
	})
	l.sel = newBar(first, int(worst), direction).ahead(first, l.sel, l.sel, true)
	l.sorter.Sort(l.sel, l.keyColumns(b.Cols), l.directions)
	return l.sel[:l.limit]
}

// trim sorts the rows and drops those past the limit.
func (l *leaders) trim() error {
	if err := l.charge(); err != nil {
		return err
	}
	l.sel = vector.Iota(l.sel, 0, l.rows.Len)
	l.sorter.Sort(l.sel, l.sortColumns(), l.directions)
	l.rows.Len = min(l.rows.Len, l.limit)
	for i, col := range l.spare {
		if col != nil {
			col.Reset(col.Type)
			col.AppendRows(l.rows.Cols[i], l.sel[:l.rows.Len])
		}
	}
	l.rows.Cols, l.spare = l.spare, l.rows.Cols
	if l.rows.Len == l.limit {
		last := newBar(l.rows.Cols[l.keys[0].Column], l.limit-1, l.directions[0])
		l.bar = &last
	}
	return l.charge()
}

func (l *leaders) charge() error {
	bytes := vector.Footprint(l.rows.Cols) + vector.Footprint(l.spare) + int64(l.rows.Len)*SortBytesPerRow
	if l.ctx.MustSpill(bytes * int64(l.ctx.Cores)) {
		return errOutgrown
	}
	return cmp.Or(l.ctx.Interrupted(), l.held.Resize(bytes))
}

func (l *leaders) sortColumns() []*vector.Vector {
	return append(l.keyColumns(l.rows.Cols), l.morsels())
}

func (l *leaders) keyColumns(cols []*vector.Vector) []*vector.Vector {
	keys := make([]*vector.Vector, len(l.keys))
	for i, key := range l.keys {
		keys[i] = cols[key.Column]
	}
	return keys
}
