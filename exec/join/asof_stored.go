package join

import (
	"errors"
	"slices"

	"freshet/exec/op"
	"freshet/exec/order"
	"freshet/internal/compare"
	"freshet/internal/keymap"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

const (
	// seekRows is about how many stored rows can be read for the cost of finding one by its time.
	seekRows = 512
	// heldRowsPerSeek is about how many rows can be held and sorted for the cost of starting on a series.
	heldRowsPerSeek = 64
	// freeSeeks is a number of seeks too small to matter.
	freeSeeks = 64
)

// rightIsOrderedBy reports whether the right input is stored by some keys, and then as the join orders it.
func (a *asofJoin) rightIsOrderedBy(keys []int) bool {
	stored := a.right.Stored()
	return isOrderedBy(stored, keys, a.rightTime) &&
		!slices.ContainsFunc(a.tieBreaks, func(column int) bool { return stored.Columns[column].Role != op.Seq })
}

func isOrderedBy(stored *op.Stored, keys []int, time int) bool {
	return stored != nil && stored.Ordered && stored.IsSeries(keys) && stored.Columns[time].Role == op.Time
}

// probes is a left input in runs that each have one key and ascend in time, NULL times last.
type probes struct {
	op.Stream
	// keys numbers the left keys.
	keys *keymap.Map
	// runs divides a batch, in out's memory, naming each run's key where a scan names its series.
	runs    func(b *op.Batch, out []scan.Run) []scan.Run
	release func()
}

// openStored returns no stream if holding the right input would be cheaper: when the left has to
// be sorted and is the larger, or when the series are so short that seeking each costs more than
// holding them all.
func (a *asofJoin) openStored(ctx *op.Context, need op.Need) (op.Stream, error) {
	width := len(a.left.Types())
	rightNeed := op.Need{Columns: slices.Clone(need.Columns[width:]), Order: scan.SeriesOrder}
	rightNeed.Add(a.rightTime)
	right, err := a.right.Open(ctx, rightNeed)
	if err != nil {
		return nil, err
	}
	tags := tagsOf(right, a.rightKeys)
	seriesCount, estimate := countSeries(tags), a.right.Stored().Source.Estimate()
	leftNeed := op.Need{Columns: slices.Clone(need.Columns[:width])}
	leftNeed.Add(a.leftTime)
	leftNeed.Add(a.furthest...)
	copied := slices.Clone(need.Columns[width:])
	copied[a.rightTime] = copied[a.rightTime] || a.furthest != nil

	var left *probes
	switch affordableSeeks := max(freeSeeks, int(estimate.Rows/heldRowsPerSeek)); {
	case seriesCount > affordableSeeks:
		left, err = a.sortProbes(ctx, leftNeed, affordableSeeks)
	case isOrderedBy(a.left.Stored(), a.leftKeys, a.leftTime):
		left, err = a.streamProbes(ctx, leftNeed)
	default:
		left, err = a.sortProbes(ctx, leftNeed, max(freeSeeks, int(estimate.Rows)))
	}
	if left == nil {
		right.Close()
		return nil, err
	}
	seriesOfKey := seriesOfKeys(left.keys, tags)
	span := estimate.Times.Ticks()
	release := func() {
		left.release()
		right.Close()
	}
	return &stream{left: left.Stream, given: need.Columns, release: release, newCursor: func(cursor op.Cursor) op.Cursor {
		return &storedCursor{
			Cursor: cursor, join: a, probes: left, seriesOfKey: seriesOfKey, out: a.newOutput(need.Columns),
			walker: a.newWalker(right, copied, float64(estimate.Rows)/float64(max(1, seriesCount))/span),
		}
	}}, nil
}

// countSeries takes all of a table's series columns. With none, it is one series.
func countSeries(tags []*vector.Vector) int {
	if len(tags) == 0 {
		return 1
	}
	return tags[0].Len
}

// seriesOfKeys returns, by key id, the right series that has each left key.
func seriesOfKeys(keys *keymap.Map, tags []*vector.Vector) []uint32 {
	seriesOfKey := slices.Repeat([]uint32{unmatched}, keys.Len())
	sel := compare.WithoutNulls(tags, nil, nil)
	for series, id := range keys.Find(tags, countSeries(tags), sel, nil) {
		if id == keymap.Missing {
			continue
		}
		if seriesOfKey[id] = uint32(series); sel != nil {
			seriesOfKey[id] = sel[series]
		}
	}
	return seriesOfKey
}

// streamProbes reads a left input that is stored in the order wanted.
func (a *asofJoin) streamProbes(ctx *op.Context, need op.Need) (*probes, error) {
	need.Order = scan.SeriesOrder
	left, err := a.left.Open(ctx, need)
	if err != nil {
		return nil, err
	}
	keys, held := a.newKeyMap(), ctx.Reserve()
	tags := tagsOf(left, a.leftKeys)
	keyOfSeries := keys.Insert(tags, countSeries(tags), nil, nil)
	if err := held.Resize(keys.Footprint() + 8*int64(len(keyOfSeries))); err != nil {
		left.Close()
		return nil, err
	}
	return &probes{Stream: left, keys: keys, release: held.Release, runs: func(b *op.Batch, out []scan.Run) []scan.Run {
		for _, run := range b.Runs {
			out = append(out, scan.Run{Series: keyOfSeries[run.Series], End: run.End})
		}
		return out
	}}, nil
}

var errTooManyProbes = errors.New("too many left rows to hold")

// sortProbes holds and sorts a left input. It gives up, with no error, past limit rows or
// its share of memory.
func (a *asofJoin) sortProbes(ctx *op.Context, need op.Need, limit int) (*probes, error) {
	read := op.Need{Columns: slices.Clone(need.Columns)}
	read.Add(a.leftKeys...)
	input, err := a.left.Open(ctx, read)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	all, keys, held := op.NewBuffer(ctx, a.left.Types(), need.Columns), a.newKeyMap(), ctx.Reserve()
	release := func() {
		all.Release()
		held.Release()
	}
	keyIDs := vector.New(types.Int32)
	var ids, sorted []uint32
	err = op.Deliver(ctx, input, a.left.Types(), read.Columns, func(b *op.Batch) error {
		if all.Len+b.Count() > limit || all.Len > freeSeeks && ctx.MustSpill(vector.Footprint(all.Cols)+int64(all.Len)*compare.SortBytesPerRow) {
			return errTooManyProbes
		}
		ids = keys.Insert(vector.Pick(nil, b.Cols, a.leftKeys), b.Len, b.Sel, ids)
		vector.Append(keyIDs, ids...)
		if err := held.Resize(keys.Footprint() + 3*keyIDs.Footprint()); err != nil {
			return err
		}
		return all.Append(b)
	})
	if err == nil {
		sorted, err = order.Rows(ctx, []*vector.Vector{keyIDs, all.Cols[a.leftTime]}, nil, all.Len)
	}
	if err != nil {
		release()
		if errors.Is(err, errTooManyProbes) {
			err = nil
		}
		return nil, err
	}
	rows := &vector.Batch{Len: all.Len, Cols: append(slices.Clone(all.Cols), keyIDs)}
	return &probes{Stream: op.StreamOf(ctx, rows, sorted, nil), keys: keys, release: release, runs: runsOfLastColumn}, nil
}

func runsOfLastColumn(b *op.Batch, out []scan.Run) []scan.Run {
	ids := vector.Values[uint32](b.Cols[len(b.Cols)-1])
	for i, id := range ids {
		if i+1 == len(ids) || ids[i+1] != id {
			out = append(out, scan.Run{Series: id, End: uint32(i + 1)})
		}
	}
	return out
}

// storedCursor leads a walker along the runs of each left batch.
type storedCursor struct {
	op.Cursor
	join        *asofJoin
	probes      *probes
	seriesOfKey []uint32
	walker      *walker
	out         *output
	tolerance   tolerance

	runs         []scan.Run
	times        []int64
	matches, all []uint32
}

func (c *storedCursor) Next() (*op.Batch, error) { return nextJoined(c.Cursor, c.joinBatch) }

func (c *storedCursor) joinBatch(b *op.Batch) (*op.Batch, error) {
	timeColumn, rows := b.Cols[c.join.leftTime], selectedRows(&c.all, b)
	times := compare.ViewOrdinals(&c.times, timeColumn, b.Sel)
	c.matches, c.runs = vector.Sized(c.matches, len(rows)), c.probes.runs(b, c.runs[:0])
	for i := range c.matches {
		c.matches[i] = unmatched
	}
	c.walker.clearFound()
	lo := 0
	for _, run := range c.runs {
		end, _ := slices.BinarySearch(rows, run.End)
		hi := end
		for hi > lo && timeColumn.IsNull(int(rows[hi-1])) {
			hi--
		}
		if series := c.seriesOfKey[run.Series]; series != unmatched && lo < hi {
			if err := c.walker.match(series, times[lo:hi], c.matches[lo:hi]); err != nil {
				return nil, err
			}
		}
		lo = end
	}
	left := *b
	left.Cols = b.Cols[:len(c.out.wanted)-len(c.walker.found.Cols)]
	c.tolerance.apply(c.join, b, c.walker.found.Cols[c.join.rightTime], c.matches)
	if c.walker.found.Len == b.Len && c.join.furthest == nil {
		return c.out.beside(&left, c.walker.found.Cols), nil
	}
	found := rightRows{Batch: c.walker.found}
	if c.join.kind == Left {
		found.pad()
	}
	return c.out.extend(&left, &found, c.matches), nil
}
