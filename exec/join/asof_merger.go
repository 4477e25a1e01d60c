package join

import (
	"cmp"
	"slices"

	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/keymap"
	"freshet/internal/vector"
)

// merger joins the eras that fall to one goroutine.
type merger struct {
	*merged
	left, right side
	// keys numbers those of one era.
	keys    *keymap.Map
	working op.Reservation

	cols                       []*vector.Vector
	ids, all, sel, kept, place []uint32
	ordinals                   []int64
}

// side is the rows that one input has in an era.
type side struct {
	cursor op.Cursor
	keys   []int
	time   int

	rows *op.Buffer
	// ids and times leave out the rows that have no time, which come last.
	ids   []uint32
	times []int64
}

// mergedBytesPerRow covers a merger's lists.
const mergedBytesPerRow = 32

func (m *merger) merge(number int) error {
	a, e := m.join, &m.eras[number]
	e.left, e.right = op.NewBuffer(m.ctx, a.left.Types(), m.leftKept), op.NewBuffer(m.ctx, a.right.Types(), m.rightKept)
	lists := new(m.ctx.Reserve())
	m.releases.Add(e.left.Release)
	m.releases.Add(e.right.Release)
	m.releases.Add(lists.Release)
	m.keys.Reset()
	m.right.rows.Reset()
	m.left.rows = e.left
	for _, s := range []*side{&m.left, &m.right} {
		s.ids, s.times = s.ids[:0], s.times[:0]
		s.cursor.Open(number)
		if err := op.Each(m.ctx, s.cursor, func(b *op.Batch) error { return m.take(s, b) }); err != nil {
			return err
		}
	}
	e.matches, e.outermost = slices.Repeat([]uint32{unmatched}, e.left.Len), slices.Repeat([]uint32{unmatched}, m.keys.Len())
	m.match(e.matches, e.outermost)
	for row, key := range m.left.ids {
		if e.matches[row] == unmatched {
			e.waiting = append(e.waiting, keyedRow{key, uint32(row)})
		}
	}
	for _, key := range m.keys.Keys() {
		e.keys = append(e.keys, key.Clone())
	}
	if m.keepMatches(e); len(m.kept) > 0 {
		if err := e.right.Append(op.Selected(&m.right.rows.Batch, m.kept)); err != nil {
			return err
		}
	}
	bytes := vector.Footprint(e.keys) + 4*int64(len(e.matches)+len(e.outermost)) + 8*int64(cap(e.waiting))
	m.bytes.Add(bytes + vector.Footprint(e.left.Cols) + vector.Footprint(e.right.Cols))
	return lists.Resize(bytes)
}

// take adds a batch to a side. It drops the right rows that can match nothing.
func (m *merger) take(s *side, b *op.Batch) error {
	m.cols = append(vector.Pick(m.cols, b.Cols, s.keys), b.Cols[s.time])
	required := m.cols
	if s == &m.left {
		required = m.cols[len(s.keys):]
	}
	timed := b
	if slices.ContainsFunc(required, (*vector.Vector).MayHaveNulls) {
		m.sel = compare.WithoutNulls(required, selectedRows(&m.all, b), m.sel)
		timed = new(op.Batch).Narrow(b, m.sel)
	}
	if timed != nil {
		m.ids = m.keys.Insert(m.cols[:len(s.keys)], b.Len, timed.Sel, m.ids)
		s.ids = append(s.ids, m.ids...)
		s.times = append(s.times, compare.ViewOrdinals(&m.ordinals, b.Cols[s.time], timed.Sel)[:len(m.ids)]...)
	}
	if s == &m.right {
		b = timed
	}
	lists := m.keys.Footprint() + int64(len(m.left.ids)+len(m.right.ids))*mergedBytesPerRow
	bytes := lists + m.left.rows.Size() + m.right.rows.Size()
	if bytes > mostEraBytes || m.ctx.MustSpill(m.bytes.Load()+bytes*int64(m.ctx.Cores)) {
		return errOutgrown
	}
	if b == nil {
		return nil
	}
	return cmp.Or(s.rows.Append(b), m.working.Resize(lists))
}

// match passes the right rows up to each left row's cut, noting the nearest of each key, and then the rest.
func (m *merger) match(matches, nearest []uint32) {
	ids, times, forward := m.right.ids, m.right.times[:len(m.right.ids)], m.join.forward
	l, r, step := 0, 0, 1
	if forward {
		l, r, step = len(m.left.ids)-1, len(ids)-1, -1
	}
	for ; uint(l) < uint(len(m.left.ids)); l += step {
		bound, ok := m.join.lastBefore(m.left.times[l])
		for ; uint(r) < uint(len(ids)) && (ok && times[r] <= bound) != forward; r += step {
			nearest[ids[r]] = uint32(r)
		}
		matches[l] = nearest[m.left.ids[l]]
	}
	for ; uint(r) < uint(len(ids)); r += step {
		nearest[ids[r]] = uint32(r)
	}
}

// keepMatches lists in kept the right rows that an era refers to, and has it refer to their places there.
func (m *merger) keepMatches(e *era) {
	// The last place stands for unmatched.
	none := uint32(len(m.right.ids))
	m.place, m.kept = vector.Sized(m.place, int(none)+1), vector.Sized(m.kept, int(none)+1)
	place, kept, count := m.place, m.kept, uint32(0)
	clear(place)
	for _, rows := range [][]uint32{e.matches, e.outermost} {
		for _, row := range rows {
			place[min(row, none)] = 1
		}
	}
	for row, used := range place[:none] {
		place[row], kept[count] = count, uint32(row)
		count += used
	}
	place[none], m.kept = unmatched, kept[:count]
	for _, rows := range [][]uint32{e.matches, e.outermost} {
		for i, row := range rows {
			rows[i] = place[min(row, none)]
		}
	}
}
