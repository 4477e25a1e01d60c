package eventwindow

import (
	"math"
	"slices"

	"freshet/exec/aggregate"
	"freshet/exec/group"
	"freshet/exec/op"
	"freshet/exec/spill"
	"freshet/internal/keymap"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
)

// merger turns sorted pane rows into windows. It first plans nodes, each of which is some pane rows
// and perhaps all that an earlier node has. Every window is one node. The states of all the nodes
// are then computed at once, a measure at a time.
type merger struct {
	*Windows
	ctx      *op.Context
	rows     *vector.Batch
	out      *spill.Pile
	measures []*measure
	held     op.Reservation

	nodes uint32
	// shared pairs each node with its pane rows, and inherited with the node that it includes.
	shared, inherited pairs
	// The windows that have been planned: a pane row with the key, the node and the bounds.
	keyRows, values []uint32
	begins, ends    []int64
	result          *vector.Batch

	hops     hopPlanner
	sessions sessionPlanner
}

type pairs struct{ nodes, sources []uint32 }

func (p *pairs) add(node, source uint32) {
	p.nodes, p.sources = append(p.nodes, node), append(p.sources, source)
}

func (p *pairs) reset() { p.nodes, p.sources = p.nodes[:0], p.sources[:0] }

// measure is one that the consumer needs.
type measure struct {
	group.Measure
	column       int
	panes, nodes *aggregate.States
	// A measure that takes each value once numbers the value of each pane row, or has keymap.Missing
	// where its filter fails. Its nodes take, of their pane rows, those whose value is new to them.
	valueOf []uint32
	taken   pairs
	// holder is, for each value, one more than the open node that has it, or 0.
	holder []uint32
}

const noNode = math.MaxUint32

func newMerger(ctx *op.Context, w *Windows, rows *vector.Batch, out *spill.Pile, needed []bool) *merger {
	m := &merger{Windows: w, ctx: ctx, rows: rows, out: out, held: ctx.Reserve(), result: vector.NewBatch(w.types)}
	for i, own := range w.layout.measures {
		if needed[i] {
			m.measures = append(m.measures, &measure{Measure: own, column: len(w.layout.Keys) + 2 + i, panes: own.Function.NewStates(), nodes: own.Function.NewStates()})
		}
	}
	return m
}

// mergeKeys takes the first rows, which hold whole keys. starts flags where each but the first starts.
func (m *merger) mergeKeys(starts []bool) error {
	reach := m.layout.Size + m.layout.Slide
	if times := m.times(0)[:len(starts)]; slices.Min(times) < math.MinInt64+reach || slices.Max(times) > math.MaxInt64-reach {
		return sqlerr.New(sqlerr.DatetimeOverflow, "a window's bounds are out of range")
	}
	for _, own := range m.measures {
		if err := own.load(m.rows, len(starts)); err != nil {
			return err
		}
	}
	plan := m.planHops
	if m.layout.Sessions {
		plan = m.planSessions
	}
	for lo, hi := 0, 1; lo < len(starts); hi++ {
		if hi == len(starts) || starts[hi] {
			if err := plan(lo, hi); err != nil {
				return err
			}
			lo = hi
		}
	}
	return m.flush()
}

func (m *merger) times(column int) []int64 { return vector.Values[int64](m.rows.Cols[column]) }

// cutoff is that of a pane row, if it has one.
func (m *merger) cutoff(row int) (time int64, late bool) {
	if m.layout.Cutoff == None || m.rows.Cols[m.layout.Cutoff].IsNull(row) {
		return 0, false
	}
	return m.times(m.layout.Cutoff)[row], true
}

func (own *measure) load(rows *vector.Batch, count int) error {
	if !own.NeedsEachOnce() {
		partials := rows.Cols[own.Args[0]]
		own.panes.Reset(count)
		// A measure that was added to a view has no state for the panes that had expired by then.
		known := slices.DeleteFunc(vector.Iota(nil, 0, count), func(row uint32) bool { return partials.IsNull(int(row)) })
		return own.panes.AbsorbPartials(partials, known)
	}
	values := keymap.New(own.Function.Args)
	own.valueOf = values.Insert(vector.Pick(nil, rows.Cols, own.Args), count, nil, own.valueOf)
	own.holder = make([]uint32, values.Len())
	for row := 0; row < count && own.Filter != None; row++ {
		if filter := rows.Cols[own.Filter]; filter.IsNull(row) || !vector.Values[bool](filter)[row] {
			own.valueOf[row] = keymap.Missing
		}
	}
	return nil
}

// open plans a node that has some pane rows, and all of an open parent unless that is noNode.
func (m *merger) open(parent uint32, rows []uint32) (node uint32) {
	node, m.nodes = m.nodes, m.nodes+1
	if parent != noNode {
		m.inherited.add(node, parent)
	}
	for _, row := range rows {
		m.shared.add(node, row)
	}
	for _, own := range m.measures {
		for i := 0; own.holder != nil && i < len(rows); i++ {
			if value := own.valueOf[rows[i]]; value != keymap.Missing && own.holder[value] == 0 {
				own.holder[value] = node + 1
				own.taken.add(node, rows[i])
			}
		}
	}
	return node
}

// close follows the last use of a node as a parent.
func (m *merger) close(node uint32, rows []uint32) {
	for _, own := range m.measures {
		for i := 0; own.holder != nil && i < len(rows); i++ {
			if value := own.valueOf[rows[i]]; value != keymap.Missing && own.holder[value] == node+1 {
				own.holder[value] = 0
			}
		}
	}
}

func (m *merger) addWindow(keyRow int, node uint32, begin, end int64) {
	m.keyRows, m.values = append(m.keyRows, uint32(keyRow)), append(m.values, node)
	m.begins, m.ends = append(m.begins, begin), append(m.ends, end)
}

// flushIfFull is called when no node is open.
func (m *merger) flushIfFull() error {
	if len(m.values) < m.ctx.BatchRows {
		return nil
	}
	return m.flush()
}

// flush computes the windows that have been planned.
func (m *merger) flush() error {
	bytes := 24*int64(cap(m.values)) + 8*int64(cap(m.shared.nodes)+cap(m.inherited.nodes))
	for _, own := range m.measures {
		m.computeNodes(own)
		bytes += own.panes.Footprint() + own.nodes.Footprint()
	}
	if err := m.held.Resize(bytes); err != nil {
		return err
	}
	for lo := 0; lo < len(m.values); lo += m.ctx.BatchRows {
		if err := m.finish(lo, min(len(m.values), lo+m.ctx.BatchRows)); err != nil {
			return err
		}
	}
	m.shared.reset()
	m.inherited.reset()
	m.nodes, m.keyRows, m.values, m.begins, m.ends = 0, m.keyRows[:0], m.values[:0], m.begins[:0], m.ends[:0]
	return m.ctx.Interrupted()
}

func (m *merger) computeNodes(own *measure) {
	own.nodes.Reset(int(m.nodes))
	if taken := &own.taken; !own.NeedsEachOnce() && len(m.shared.nodes) > 0 {
		own.nodes.Merge(m.shared.nodes, own.panes, m.shared.sources)
	} else if len(taken.nodes) > 0 {
		args := vector.NewBatch(own.Function.Args).Cols
		for i, arg := range args {
			arg.AppendRows(m.rows.Cols[own.Args[i]], taken.sources)
		}
		own.nodes.Update(&aggregate.Rows{Args: args, Len: len(taken.nodes), Groups: taken.nodes})
		taken.reset()
	}
	// A parent comes before its children, so it is whole by the time that they take it.
	if len(m.inherited.nodes) > 0 {
		own.nodes.Merge(m.inherited.nodes, own.nodes, m.inherited.sources)
	}
}

func (m *merger) finish(lo, hi int) error {
	cols, keys := m.result.Cols, len(m.layout.Keys)
	for _, col := range cols {
		col.Reset(col.Type)
	}
	for i, key := range m.layout.Keys {
		cols[i].AppendRows(m.rows.Cols[key], m.keyRows[lo:hi])
	}
	vector.Append(cols[keys], m.begins[lo:hi]...)
	vector.Append(cols[keys+1], m.ends[lo:hi]...)
	for _, own := range m.measures {
		if err := own.nodes.Finish(cols[own.column], m.values[lo:hi]); err != nil {
			return err
		}
	}
	m.result.Len = hi - lo
	return m.out.Append(op.Selected(m.result, nil))
}
