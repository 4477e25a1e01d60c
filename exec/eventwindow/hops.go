package eventwindow

import (
	"math"
	"math/bits"
)

// hopPlanner is the state of planHops.
//
// Each pane row counts in a range of windows. Over the windows' numbers stands a binary tree whose
// branches are aligned to powers of two, and a row belongs to the widest branches that its range
// covers. A window is the branches above it. So a pane costs the logarithm of the number of windows
// that it is in, and the order in which a window's panes are added depends on them alone.
type hopPlanner struct {
	// first is the key's first pane row. Row first+i counts in the windows [from[i], to[i]).
	first    int
	from, to []int64
	// Only the windows [lo, hi) are wanted.
	lo, hi int64
	// stack has the lists of pane rows of the branches that are being planned.
	stack []uint32
}

// planHops plans the windows of the pane rows [lo, hi), which have one key.
func (m *merger) planHops(lo, hi int) error {
	p, grid, panes := &m.hops, m.layout.Grid, m.times(0)[lo:hi]
	p.first, p.from, p.to = lo, p.from[:0], p.to[:0]
	p.lo, p.hi = grid.EndingAfter(m.after), grid.EndingAfter(m.through)
	for i, pane := range panes {
		counted := pane
		if cutoff, late := m.cutoff(lo + i); late {
			counted = max(pane, cutoff)
		}
		p.from, p.to = append(p.from, grid.EndingAfter(counted)), append(p.to, grid.startingAfter(pane))
	}
	// No range is wider than a root.
	width := int64(1) << bits.Len64(uint64(grid.Size/grid.Slide))
	for start, next := 0, int64(math.MinInt64); ; next += width {
		next = max(next, p.lo)
		for start < len(panes) && p.to[start] <= next {
			start++
		}
		if start == len(panes) {
			return nil
		}
		if next = max(next, grid.EndingAfter(panes[start])) &^ (width - 1); next >= p.hi {
			return nil
		}
		p.stack = p.stack[:0]
		for i, beyond := start, grid.End(next+width-1); i < len(panes) && panes[i] < beyond; i++ {
			p.stack = append(p.stack, uint32(lo+i))
		}
		m.planBranch(next, next+width, p.stack, noNode)
		if err := m.flushIfFull(); err != nil {
			return err
		}
	}
}

// planBranch plans the windows [lo, hi). parent has the pane rows that cover the branch above, and
// candidates includes all the others that count in any of them.
func (m *merger) planBranch(lo, hi int64, candidates []uint32, parent uint32) {
	p := &m.hops
	if hi <= p.lo || lo >= p.hi {
		return
	}
	mark := len(p.stack)
	defer func() { p.stack = p.stack[:mark] }()
	covering, partial := p.divide(lo, hi, candidates)
	if len(covering) > 0 {
		parent = m.open(parent, covering)
		defer m.close(parent, covering)
	}
	if middle := lo + (hi-lo)/2; len(partial) > 0 && hi-lo > m.run {
		m.planBranch(lo, middle, partial, parent)
		m.planBranch(middle, hi, partial, parent)
		return
	}
	for k := max(lo, p.lo); parent != noNode && k < min(hi, p.hi); k++ {
		m.addWindow(p.first, parent, k*m.layout.Slide, m.layout.End(k))
	}
}

// divide lists on the stack the rows that count in all the windows [lo, hi), and in only some.
func (p *hopPlanner) divide(lo, hi int64, rows []uint32) (covering, partial []uint32) {
	mark := len(p.stack)
	for _, row := range rows {
		if i := int(row) - p.first; p.from[i] <= lo && p.to[i] >= hi {
			p.stack = append(p.stack, row)
		}
	}
	middle := len(p.stack)
	for _, row := range rows {
		if i := int(row) - p.first; max(p.from[i], lo) < min(p.to[i], hi) && (p.from[i] > lo || p.to[i] < hi) {
			p.stack = append(p.stack, row)
		}
	}
	return p.stack[mark:middle], p.stack[middle:]
}
