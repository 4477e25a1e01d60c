package order

import (
	"math"

	"freshet/exec/op"
	"freshet/exec/spill"
	"freshet/internal/compare"
	"freshet/internal/types"
	"freshet/internal/vector"
)

const (
	// SortBytesPerRow is the memory that sorting takes for each row, besides the row.
	SortBytesPerRow = 4 + compare.SortBytesPerRow
	// maxRunBytes keeps a run's text and row numbers within what a vector can hold.
	maxRunBytes = math.MaxInt32 / 2
)

// Pile takes rows in any order and gives them back stably sorted. Each time they outgrow memory it
// sorts what it holds into a run on disk. It belongs to one goroutine.
type Pile struct {
	layout
	rows *op.Buffer
	runs []*sortedRun
}

// layout is what the runs of one sort have in common.
type layout struct {
	ctx        *op.Context
	types      []types.Type
	keep       []bool
	keys       []int
	directions []compare.Direction
	file       *spill.File
}

// NewPile takes charge of an empty buffer, which keeps the keys' columns. The pile must be released.
func NewPile(ctx *op.Context, rows *op.Buffer, columnTypes []types.Type, keys []op.SortKey) *Pile {
	p := &Pile{rows: rows, layout: layout{ctx: ctx, types: columnTypes, directions: Directions(keys), file: spill.NewFile(ctx)}}
	for _, col := range rows.Cols {
		p.keep = append(p.keep, col != nil)
	}
	for _, key := range keys {
		p.keys = append(p.keys, key.Column)
	}
	return p
}

// Directions returns how each key orders rows.
func Directions(keys []op.SortKey) []compare.Direction {
	directions := make([]compare.Direction, len(keys))
	for i, key := range keys {
		directions[i] = compare.Direction{Descending: key.Descending, NullsFirst: key.NullsFirst}
	}
	return directions
}

// Outgrown reports whether rows that wait to be sorted must go to disk, if so many goroutines hold as many.
func Outgrown(ctx *op.Context, rows *op.Buffer, holders int) bool {
	bytes := rows.Size() + int64(rows.Len)*SortBytesPerRow
	return ctx.MustSpill(int64(holders)*bytes) || ctx.Spill != nil && bytes > maxRunBytes
}

// Append adds the rows of b that count.
func (p *Pile) Append(b *op.Batch) error {
	if err := p.rows.Append(b); err != nil || !Outgrown(p.ctx, p.rows, 1) {
		return err
	}
	return p.spill()
}

// sort returns the order of the rows in memory, which it charges to held.
func (p *Pile) sort(held *op.Reservation) ([]uint32, error) {
	if err := held.Resize(4 * int64(p.rows.Len)); err != nil {
		return nil, err
	}
	return Rows(p.ctx, vector.Pick(nil, p.rows.Cols, p.keys), p.directions, p.rows.Len)
}

func (p *Pile) spill() error {
	if p.rows.Len == 0 {
		return nil
	}
	held := p.ctx.Reserve()
	defer held.Release()
	sorted, err := p.sort(&held)
	if err != nil {
		return err
	}
	parts := p.ctx.Workers(len(sorted) / (batchesPerPart * p.ctx.BatchRows))
	run, err := p.writeRun(parts, func(_, part int, w *spill.Writer) error {
		return w.AppendRows(p.rows.Cols, sorted[part*len(sorted)/parts:(part+1)*len(sorted)/parts])
	})
	if err == nil {
		p.runs = append(p.runs, run)
	}
	p.rows.Reset()
	return err
}

// Sorted ends the appending, and returns the flagged columns of the rows, in order. The stream
// must be closed before the pile is released.
//
// In memory no value has moved but into the buffer: readers gather the sorted rows, in parallel.
func (p *Pile) Sorted(columns []bool) (op.Stream, error) {
	if len(p.runs) == 0 {
		held := p.ctx.Reserve()
		sorted, err := p.sort(&held)
		if err != nil {
			held.Release()
			return nil, err
		}
		return op.StreamOf(p.ctx, p.rows.Only(columns), sorted, held.Release), nil
	}
	if err := p.spill(); err != nil {
		return nil, err
	}
	p.rows.Discard()
	for len(p.runs) > p.fanIn() {
		if err := p.mergePass(); err != nil {
			return nil, err
		}
	}
	return p.newMerge(p.runs, columns), nil
}

// mergePass replaces the runs with fewer and longer ones, in a new file.
func (p *Pile) mergePass() error {
	old, runs := p.file, p.runs
	defer old.Close()
	p.file, p.runs = spill.NewFile(p.ctx), nil
	defer func() { releaseRuns(runs) }()
	for len(runs) > 0 {
		n := min(len(runs), p.fanIn())
		merged, err := p.newMerge(runs[:n], p.keep).write()
		if err != nil {
			return err
		}
		releaseRuns(runs[:n])
		p.runs, runs = append(p.runs, merged), runs[n:]
	}
	return nil
}

// Release gives back the pile's memory and disk space.
func (p *Pile) Release() {
	p.rows.Release()
	releaseRuns(p.runs)
	p.file.Close()
}
