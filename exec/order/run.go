package order

import (
	"slices"

	"freshet/exec/op"
	"freshet/exec/spill"
	"freshet/internal/vector"
)

// sortedRun is sorted rows on disk.
type sortedRun struct {
	*spill.Run
	// fences has the keys of each block's last row.
	fences *op.Buffer
}

func releaseRuns(runs []*sortedRun) {
	for _, run := range runs {
		run.fences.Release()
	}
}

func (l *layout) newFences() *op.Buffer {
	return op.NewBuffer(l.ctx, vector.Pick(nil, l.types, l.keys), slices.Repeat([]bool{true}, len(l.keys)))
}

// writeRun makes a run of one or more consecutive parts, which fill writes as op.Parallel's tasks.
func (l *layout) writeRun(parts int, fill func(worker, part int, w *spill.Writer) error) (*sortedRun, error) {
	runs, fences := make([]*spill.Run, parts), make([]*op.Buffer, parts)
	for part := range fences {
		fences[part] = l.newFences()
		defer fences[part].Release()
	}
	err := op.Parallel(l.ctx, parts, func(worker, part int) (err error) {
		w := l.file.NewWriter(l.types, l.keep)
		defer w.Release()
		w.OnBlock = func(block *vector.Batch) error {
			for i, key := range l.keys {
				fences[part].Cols[i].AppendRange(block.Cols[key], block.Len-1, block.Len)
			}
			return fences[part].Extended(1)
		}
		if err = fill(worker, part, w); err == nil {
			runs[part], err = w.Finish()
		}
		return err
	})
	all := l.newFences()
	for part := 0; err == nil && part < parts; part++ {
		err = all.AppendRange(fences[part], 0, fences[part].Len)
	}
	if err != nil {
		all.Release()
		return nil, err
	}
	return &sortedRun{Run: spill.Concat(runs...), fences: all}, nil
}
