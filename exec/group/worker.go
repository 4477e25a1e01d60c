package group

import (
	"slices"

	"freshet/exec/aggregate"
	"freshet/exec/op"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// worker gathers the batches of one goroutine in a table of its own.
type worker struct {
	*execution
	table *Table
	held  op.Reservation
	// finder is nil without a grid.
	finder *cellFinder
	morsel int

	keys   []*vector.Vector
	groups []uint32
	whole  [1]uint32
	// timeless lists the series whose last row has no time.
	timeless []uint32
}

func (e *execution) newWorker() *worker {
	w := &worker{execution: e, held: e.ctx.Reserve()}
	keyTypes := op.Pick(nil, e.input.Types(), e.otherKeys)
	if e.grid != nil {
		w.finder, keyTypes = e.grid.newFinder(), append(keyTypes, types.Int64)
	}
	w.table = newTable(keyTypes, e.measures)
	return w
}

// morselBits leaves room in a position for the rows of any morsel. With the morsel above them,
// ties go by the order of the stream, whichever workers read it.
const morselBits = 40

func (w *worker) consume(morsel int, b *op.Batch) error {
	if morsel != w.morsel {
		w.morsel, w.table.position = morsel, int64(morsel)<<morselBits
	}
	b = w.withConstants(b)
	if at := w.place(b); b.Nodes == nil {
		w.table.update(b, at)
	} else if err := w.addNodes(b, at); err != nil {
		return err
	}
	return w.account()
}

func (w *worker) account() error {
	bytes := w.table.Footprint()
	if w.finder != nil {
		bytes += 4 * int64(len(w.finder.known))
	}
	return w.held.Resize(bytes)
}

// withConstants fills in the columns that were not asked of the input because they are known.
func (w *worker) withConstants(b *op.Batch) *op.Batch {
	if len(w.constants) == 0 {
		return b
	}
	supplied := *b
	supplied.Cols = slices.Clone(b.Cols)
	for _, column := range w.constants {
		supplied.Cols[column] = new(w.input.Stored().Columns[column].Constant.Repeat(0, b.Len))
	}
	return &supplied
}

func (w *worker) place(b *op.Batch) placement {
	w.keys = op.Pick(w.keys, b.Cols, w.otherKeys)
	switch {
	case w.finder == nil && len(w.keys) == 0 && b.Nodes == nil:
		w.groups, w.whole[0] = append(w.groups[:0], 0), uint32(b.Count())
		return placement{groups: w.groups, ends: w.whole[:], stored: len(b.Runs) == 1}
	case w.finder == nil:
	case len(w.keys) == 0 && w.finder.hasRuns(b):
		cells, ends := w.finder.ofRuns(b)
		w.keys = append(w.keys, cells)
		w.groups = w.table.insert(w.keys, cells.Len, nil, w.groups)
		return placement{groups: w.groups, ends: ends, stored: true}
	default:
		w.keys = append(w.keys, w.finder.ofRows(b))
	}
	w.groups = w.table.insert(w.keys, b.Len, b.Sel, w.groups)
	return placement{groups: w.groups}
}

func (w *worker) addNodes(b *op.Batch, at placement) error {
	stored := w.input.Stored()
	nodes := aggregate.Nodes{Rows: b.NodeRows, Groups: at.groups}
	for i := range w.table.measures {
		m := &w.table.measures[i]
		if m.oneRowWillDo(stored, op.Series) {
			w.table.updateMeasure(m, b, at)
			continue
		}
		nodes.Fields, nodes.Fraction = op.Pick(nodes.Fields, b.Nodes, m.Args), m.fraction(stored)
		if err := m.states.UpdateNodes(&nodes); err != nil {
			return err
		}
	}
	return nil
}

// noteTimeless looks through last rows. A NULL time is stored last, but last and max pass over it.
func (w *worker) noteTimeless(b *op.Batch) {
	if times := b.Cols[w.time]; times.MayHaveNulls() {
		for _, run := range b.Runs {
			if times.IsNull(int(run.End - 1)) {
				w.timeless = append(w.timeless, run.Series)
			}
		}
	}
}

// addLastTimed adds, for each series in timeless, the last row that has a time.
func (w *worker) addLastTimed(stream op.Stream) error {
	if len(w.timeless) == 0 {
		return nil
	}
	cursor := stream.NewCursor().(op.StoredCursor)
	for _, series := range w.timeless {
		cursor.OpenSeries(series, scan.TimeRange{Min: scan.AllTime.Min, Max: scan.NullTime - 1}, scan.LastRow)
		if err := op.Each(w.ctx, cursor, func(b *op.Batch) error { return w.consume(w.morsel, b) }); err != nil {
			return err
		}
	}
	return nil
}
