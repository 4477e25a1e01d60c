package spill

import (
	"slices"
	"sync"

	"freshet/exec/op"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// A block ends at a batch of rows or at about this size, so that a hundred open writers or
// readers take a small part of the budget.
const (
	maxBlockBytes   = 256 << 10
	blocksPerBudget = 2048
)

// BlockBytes is about the memory that a cursor of a run takes, and half that of a writer.
func BlockBytes(ctx *op.Context) int64 {
	return min(maxBlockBytes, ctx.Memory.Budget().Limit()/blocksPerBudget)
}

// Writer makes one run. It belongs to one goroutine, and ends with Finish or Release.
type Writer struct {
	// OnBlock, unless nil, sees the rows of each block before they are written.
	OnBlock func(*vector.Batch) error

	run     Run
	pending *op.Buffer
	// kept is the vectors of pending that are not nil.
	kept []*vector.Vector
	// step is the number of rows that are likely to fit in a block.
	step int
}

// NewWriter starts a run that keeps the flagged columns, or all if keep is nil.
func (f *File) NewWriter(columnTypes []types.Type, keep []bool) *Writer {
	if keep == nil {
		keep = slices.Repeat([]bool{true}, len(columnTypes))
	}
	w := &Writer{run: Run{file: f, types: columnTypes, keep: keep}, pending: op.NewBuffer(f.ctx, columnTypes, keep), step: 1}
	w.kept = slices.DeleteFunc(slices.Clone(w.pending.Cols), func(col *vector.Vector) bool { return col == nil })
	return w
}

// Append adds the rows of b that count.
func (w *Writer) Append(b *op.Batch) error {
	if b.Sel != nil {
		return w.AppendRows(b.Cols, b.Sel)
	}
	return w.append(b.Cols, b.Len, (*vector.Vector).AppendRange)
}

// AppendRows adds any number of rows of cols, as they are listed.
func (w *Writer) AppendRows(cols []*vector.Vector, rows []uint32) error {
	return w.append(cols, len(rows), func(dst, src *vector.Vector, lo, hi int) { dst.AppendRows(src, rows[lo:hi]) })
}

func (w *Writer) append(cols []*vector.Vector, count int, move func(dst, src *vector.Vector, lo, hi int)) error {
	ctx := w.run.file.ctx
	for lo, hi := 0, 0; lo < count; lo = hi {
		hi = min(count, lo+w.step-w.pending.Len)
		for i, col := range w.pending.Cols {
			if col != nil {
				move(col, cols[i], lo, hi)
			}
		}
		if err := w.pending.Extended(hi - lo); err != nil {
			return err
		}
		w.step = min(ctx.BatchRows, 4*w.step, w.pending.Len*int(BlockBytes(ctx))/max(1, int(w.pending.Size())))
		if w.step = max(1, w.step); w.pending.Len >= w.step {
			if err := w.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// packings lets the many writers of a partitioning share a few buffers.
var packings = sync.Pool{New: func() any { return new([]byte) }}

func (w *Writer) flush() error {
	if err := w.run.file.ctx.Interrupted(); err != nil || w.pending.Len == 0 {
		return err
	}
	if w.OnBlock != nil {
		if err := w.OnBlock(&w.pending.Batch); err != nil {
			return err
		}
	}
	packed := packings.Get().(*[]byte)
	defer packings.Put(packed)
	*packed = pack(*packed, w.kept, int(w.pending.Size()))
	b, err := w.run.file.write(*packed, w.pending.Len)
	w.run.blocks = append(w.run.blocks, b)
	w.pending.Reset()
	return err
}

// Finish returns the run, and releases the writer.
func (w *Writer) Finish() (*Run, error) {
	defer w.Release()
	err := w.flush()
	run := w.run
	return &run, err
}

// Release gives the writer's memory back. It does nothing after Finish.
func (w *Writer) Release() { w.pending.Release() }
