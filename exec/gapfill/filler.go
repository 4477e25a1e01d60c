package gapfill

import (
	"math"
	"slices"

	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/planpb"
)

// The first rows that a filler holds are one of NULLs, and the last of the batch before.
const (
	nullRow = iota
	carriedRow
	firstRow
)

// filler is a stream of one morsel, and that morsel's cursor.
type filler struct {
	*gapFill
	ctx     *op.Context
	input   *op.Sequence
	onClose op.Releases
	buckets []int64

	// held has the input's columns, and then for each PREVIOUS_NOT_NULL neighbor its values.
	held, spare *op.Buffer
	// times has the bucket of each held row, and leads flags those that start a group.
	times []int64
	leads []bool
	ended bool

	// row is the next held row to send, and bucket the next that its group may lack.
	row, bucket int
	// previous is the last row sent of the group, and member any of its rows. inGroup is false between groups.
	previous, member uint32
	inGroup          bool

	// The batch being made has, for each row, its bucket and the held rows that its values come from.
	sent                             []int64
	owns, members, previouses, nexts []uint32
	out                              op.Batch
}

func (g *gapFill) newFiller(ctx *op.Context, input op.Stream, buckets []int64, read, need op.Need) *filler {
	// With no keys there is one group, even if it has no row.
	f := &filler{gapFill: g, ctx: ctx, buckets: buckets, row: firstRow, inGroup: len(g.spec.Keys) == 0}
	keep := slices.Clone(read.Columns)
	for i, neighbor := range g.spec.Neighbors {
		keep = append(keep, need.Columns[len(read.Columns)+i] && neighbor.Kind == planpb.GapFill_Neighbor_PREVIOUS_NOT_NULL)
	}
	f.held, f.spare = op.NewBuffer(ctx, g.types, keep), op.NewBuffer(ctx, g.types, keep)
	for _, col := range f.held.Cols {
		if col != nil {
			col.AppendNulls(firstRow)
		}
	}
	f.held.Len, f.out.Cols = firstRow, make([]*vector.Vector, len(g.types))
	for i, needed := range need.Columns {
		if needed {
			f.out.Cols[i] = vector.New(g.types[i])
		}
	}
	f.input = op.NewSequence(ctx, input, g.sorted.Types(), read.Columns)
	for _, release := range []func(){f.input.Close, input.Close, f.held.Release, f.spare.Release} {
		f.onClose.Add(release)
	}
	return f
}

func (f *filler) Morsels() int         { return 1 }
func (f *filler) NewCursor() op.Cursor { return f }
func (f *filler) Open(int)             {}
func (f *filler) Close()               { f.onClose.Run() }

func (f *filler) Next() (*op.Batch, error) {
	if err := f.ctx.Interrupted(); err != nil {
		return nil, err
	}
	if f.row == f.held.Len && !f.ended {
		if err := f.load(); err != nil {
			return nil, err
		}
	}
	if f.plan(); len(f.sent) == 0 {
		return nil, nil
	}
	for i, col := range f.out.Cols {
		if col != nil {
			col.Reset(col.Type)
			f.gather(col, i)
		}
	}
	f.out.Len = len(f.sent)
	return &f.out, nil
}

// load replaces the held rows, all of which have been sent, with the next batch.
func (f *filler) load() error {
	b, err := f.input.Next()
	if f.ended = b == nil; f.ended || err != nil {
		return err
	}
	f.held, f.spare = f.spare, f.held
	f.held.Reset()
	for i, col := range f.held.Cols {
		if col != nil {
			col.AppendRows(f.spare.Cols[i], []uint32{nullRow, f.previous})
		}
		if col != nil && i < len(b.Cols) {
			b.AppendColumn(col, i)
		}
	}
	rows := firstRow + b.Count()
	f.row, f.previous, f.member = firstRow, carriedRow, carriedRow
	f.times = compare.Ordinals(f.times, f.held.Cols[f.spec.Bucket], nil, 0)
	f.leads = vector.Sized(f.leads, rows)
	clear(f.leads)
	for _, key := range f.spec.Keys {
		f.owns = compare.MarkChanges(f.leads, f.held.Cols[key], firstRow, f.owns)
	}
	for i, neighbor := range f.spec.Neighbors {
		if col := f.held.Cols[len(b.Cols)+i]; col != nil {
			f.carryForward(col, f.held.Cols[neighbor.Column])
		}
	}
	return f.held.Extended(rows)
}

// carryForward appends, for each row of the batch, the last of its group's values so far that is not NULL.
func (f *filler) carryForward(carried, values *vector.Vector) {
	row := firstRow
	for row < values.Len && !f.leads[row] && values.IsNull(row) {
		row++
	}
	earlier := carried.Repeat(carriedRow, row-firstRow)
	carried.AppendRange(&earlier, 0, earlier.Len)
	sources := f.owns[:0]
	for source := row; row < values.Len; row++ {
		if f.leads[row] || !values.IsNull(row) {
			source = row
		}
		sources = append(sources, uint32(source))
	}
	carried.AppendRows(values, sources)
	f.owns = sources
}

// plan lists the rows of the next batch. There are none only at the end.
func (f *filler) plan() {
	f.sent, f.owns, f.members, f.previouses, f.nexts = f.sent[:0], f.owns[:0], f.members[:0], f.previouses[:0], f.nexts[:0]
	for len(f.sent) < f.ctx.BatchRows {
		exhausted, row := f.row == f.held.Len, uint32(f.row)
		switch {
		case exhausted && (!f.ended || !f.inGroup):
			return
		case !f.inGroup:
			f.inGroup, f.leads[row], f.bucket, f.previous, f.member = true, false, 0, nullRow, row
		case exhausted || f.leads[row]:
			f.inGroup = !f.addUpTo(math.MaxInt64, nullRow)
		case f.held.Cols[f.spec.Bucket].IsNull(f.row):
			// Rows with no time come after every bucket.
			if f.addUpTo(math.MaxInt64, nullRow) {
				f.pass(row)
			}
		case f.times[row] == math.MinInt64 || f.addUpTo(f.times[row]-1, row):
			if f.bucket < len(f.buckets) && f.buckets[f.bucket] == f.times[row] {
				f.bucket++
			}
			f.pass(row)
		}
	}
}

// addUpTo adds rows for the buckets up to a time, and reports whether the batch had room for all.
func (f *filler) addUpTo(time int64, next uint32) bool {
	for ; f.bucket < len(f.buckets) && f.buckets[f.bucket] <= time; f.bucket++ {
		if len(f.sent) == f.ctx.BatchRows {
			return false
		}
		f.list(f.buckets[f.bucket], nullRow, next)
	}
	return true
}

// pass sends a row of the input.
func (f *filler) pass(row uint32) {
	f.previous = row
	f.list(f.times[row], row, row)
	f.row++
}

func (f *filler) list(time int64, own, next uint32) {
	f.sent, f.owns, f.members = append(f.sent, time), append(f.owns, own), append(f.members, f.member)
	f.previouses, f.nexts = append(f.previouses, f.previous), append(f.nexts, next)
}

// gather fills a column of the batch.
func (f *filler) gather(out *vector.Vector, column int) {
	switch neighbor := column - len(f.sorted.Types()); {
	case column == int(f.spec.Bucket):
		f.gatherBuckets(out)
	case slices.Contains(f.spec.Keys, uint32(column)):
		out.AppendRows(f.held.Cols[column], f.members)
	case neighbor < 0:
		out.AppendRows(f.held.Cols[column], f.owns)
	case f.spec.Neighbors[neighbor].Kind == planpb.GapFill_Neighbor_PREVIOUS_NOT_NULL:
		out.AppendRows(f.held.Cols[column], f.previouses)
	case f.spec.Neighbors[neighbor].Kind == planpb.GapFill_Neighbor_PREVIOUS:
		out.AppendRows(f.held.Cols[f.spec.Neighbors[neighbor].Column], f.previouses)
	default:
		out.AppendRows(f.held.Cols[f.spec.Neighbors[neighbor].Column], f.nexts)
	}
}

func (f *filler) gatherBuckets(out *vector.Vector) {
	if out.Type == types.Date {
		for i, days := 0, vector.Extend[int32](out, len(f.sent)); i < len(days); i++ {
			days[i] = int32(f.sent[i])
		}
	} else {
		vector.Append(out, f.sent...)
	}
	for i, own := range f.owns {
		if own != nullRow && f.held.Cols[f.spec.Bucket].IsNull(int(own)) {
			out.NullFlags()[i] = true
		}
	}
}
