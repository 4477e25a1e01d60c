package group

import (
	"freshet/exec/aggregate"
	"freshet/exec/op"
	"freshet/internal/vector"
)

// worker gathers the batches of one goroutine for one grouping, in tables of its own.
type worker struct {
	*grouping
	own *partial
	// values has a partial for each of the distincts.
	values []*partial
	// finder is nil without a grid.
	finder *cellFinder
	progress
	runs runMaker

	keys            []*vector.Vector
	groups, passing []uint32
	whole           [1]uint32
}

func (g *grouping) newWorker() *worker {
	w := &worker{grouping: g, own: g.pool.newPartial(nil)}
	if g.grid != nil {
		w.finder = g.grid.newFinder()
	}
	for _, d := range g.distincts {
		w.values = append(w.values, d.pool.newPartial(nil))
	}
	return w
}

// progress is how far one goroutine has come in a stream.
type progress struct {
	morsel   int
	position int64
}

// advance passes some rows of a morsel, and returns the position of the first.
func (p *progress) advance(morsel, rows int) int64 {
	if morsel != p.morsel {
		p.morsel, p.position = morsel, int64(morsel)<<morselBits
	}
	p.position += int64(rows)
	return p.position - int64(rows)
}

// morselBits leaves room in a position for the rows of any morsel. With the morsel above them,
// ties go by the order of the stream, whichever workers read it.
const morselBits = 40

func (w *worker) consume(morsel int, b *op.Batch) error {
	if err := w.update(morsel, b); err != nil {
		return err
	}
	if w.finder != nil {
		w.own.besides = 4 * int64(len(w.finder.known))
	}
	if err := w.own.took(b.Count()); err != nil || len(w.values) == 0 {
		return err
	}
	return w.noteValues(b)
}

// update adds a batch to the worker's own table.
func (w *worker) update(morsel int, b *op.Batch) error {
	table, at := w.own.table, w.place(b)
	table.position = w.advance(morsel, b.Len)
	for i := range table.measures {
		switch m := &table.measures[i]; {
		case m.NeedsEachOnce():
		case b.Nodes == nil || m.oneRowWillDo(w.input.Stored(), op.Series):
			table.updateMeasure(m, b, at)
		default:
			nodes := aggregate.Nodes{Fields: vector.Pick(nil, b.Nodes, m.Args), Fraction: m.fraction(w.input.Stored()), Rows: b.NodeRows, Groups: at.groups}
			if err := m.states.UpdateNodes(&nodes); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *worker) place(b *op.Batch) placement {
	w.keys = vector.Pick(w.keys, b.Cols, w.otherKeys)
	switch {
	case w.finder == nil && len(w.keys) == 0 && b.Nodes == nil:
		w.groups, w.whole[0] = append(w.groups[:0], 0), uint32(b.Count())
		return placement{groups: w.groups, ends: w.whole[:], stored: len(b.Runs) == 1}
	case w.finder == nil:
	case len(w.keys) == 0 && w.finder.hasRuns(b):
		cells, ends := w.finder.ofRuns(b)
		w.keys = append(w.keys, cells)
		w.groups = w.own.table.insert(w.keys, cells.Len, nil, w.groups)
		return placement{groups: w.groups, ends: ends, stored: true}
	default:
		w.keys = append(w.keys, w.finder.ofRows(b))
	}
	table := w.own.table
	if b.Nodes == nil {
		if firsts, ends := w.runs.ofEqualKeys(w.keys, b); ends != nil {
			w.groups = table.insert(w.keys, b.Len, firsts, w.groups)
			return placement{groups: w.groups, ends: ends}
		}
	}
	w.groups = table.insert(w.keys, b.Len, b.Sel, w.groups)
	if b.Nodes == nil && sortingPays(table.Len(), len(table.measures), len(w.groups)) {
		return w.runs.sorted(w.groups, table.Len(), b.Sel)
	}
	return placement{groups: w.groups}
}

// noteValues gives the rows of a batch to the distincts.
func (w *worker) noteValues(b *op.Batch) error {
	if w.keys = vector.Pick(w.keys, b.Cols, w.otherKeys); w.finder != nil {
		w.keys = append(w.keys, w.finder.ofRows(b))
	}
	for i, d := range w.distincts {
		w.keys = w.keys[:len(w.pool.keyTypes)]
		for _, arg := range d.args {
			w.keys = append(w.keys, b.Cols[arg])
		}
		sel := b.Sel
		if d.filter >= 0 {
			sel = w.where(b, b.Cols[d.filter])
		}
		w.groups = w.values[i].table.insert(w.keys, b.Len, sel, w.groups)
		if err := w.values[i].took(len(w.groups)); err != nil {
			return err
		}
	}
	return nil
}

// where lists the rows that count and pass a filter. It is never nil.
func (w *worker) where(b *op.Batch, filter *vector.Vector) []uint32 {
	w.passing = vector.Sized(w.passing, b.Len)[:0]
	for i := range b.Count() {
		if row := b.Row(i); isTrue(filter, row) {
			w.passing = append(w.passing, uint32(row))
		}
	}
	return w.passing
}

// addDistinct takes a batch of a distinct's groups: keys, then arguments.
func (w *worker) addDistinct(d distinct, b *op.Batch) error {
	table, keys := w.own.table, len(w.pool.keyTypes)
	w.groups = table.insert(b.Cols[:keys], b.Len, nil, w.groups)
	for _, i := range d.measures {
		table.measures[i].states.Update(&aggregate.Rows{Args: b.Cols[keys:], Len: b.Len, Groups: w.groups})
	}
	return w.own.took(b.Len)
}

func isTrue(v *vector.Vector, row int) bool {
	stored, at := v.Locate(row)
	return !stored.IsNull(at) && vector.Values[bool](stored)[at]
}
