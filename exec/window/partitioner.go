package window

import (
	"iter"
	"slices"

	"freshet/exec/op"
	"freshet/internal/keymap"
	"freshet/internal/vector"
)

// partitioner gives small ids to the partitions of the rows that one goroutine sees.
type partitioner struct {
	columns []int
	// keys is nil when the ids are those of series.
	keys *keymap.Map
	cols []*vector.Vector
	ids  []uint32
}

func (w *Window) newPartitioner(ctx *op.Context) *partitioner {
	p := &partitioner{columns: w.spec.Partition}
	if len(p.columns) == 0 || !w.partitionsAreSeries() {
		p.keys = keymap.Watched(vector.Pick(nil, w.input.Types(), p.columns), ctx.Watch())
	}
	return p
}

// identify returns an id for each row of b that counts.
func (p *partitioner) identify(b *op.Batch) []uint32 {
	switch {
	case p.keys != nil:
		p.cols = vector.Pick(p.cols, b.Cols, p.columns)
		p.ids = p.keys.Insert(p.cols, b.Len, b.Sel, p.ids)
	case b.Sel == nil:
		return b.Cols[p.columns[0]].Codes[:b.Len]
	default:
		p.ids = vector.Sized(p.ids, len(b.Sel))
		vector.Gather(p.ids, b.Cols[p.columns[0]].Codes, b.Sel)
	}
	return p.ids
}

func (p *partitioner) footprint() int64 {
	if p.keys == nil {
		return 0
	}
	return p.keys.Footprint()
}

// partitionChanges follows the runs of a morsel of whole partitions. The zero value is at its start.
type partitionChanges struct {
	begun   bool
	current uint32
}

// in yields the places, among the rows of b that count, at which a partition starts.
func (p *partitionChanges) in(b *op.Batch) iter.Seq[int] {
	return func(yield func(int) bool) {
		lo := 0
		for _, run := range b.Runs {
			hi := int(run.End)
			if b.Sel != nil {
				hi, _ = slices.BinarySearch(b.Sel, run.End)
			}
			if lo < hi && (!p.begun || run.Series != p.current) {
				if p.begun, p.current = true, run.Series; !yield(lo) {
					return
				}
			}
			lo = hi
		}
	}
}
