package eventwindow

import (
	"cmp"
	"slices"
	"sort"
)

// sessionPlanner is the state of planSessions.
type sessionPlanner struct {
	// accepted and late list pane rows.
	accepted, late []uint32
	// spans are the sessions so far, in order.
	spans []span
}

type span struct{ begin, end int64 }

// planSessions plans the sessions of the pane rows [lo, hi), which have one key.
func (m *merger) planSessions(lo, hi int) error {
	p := &m.sessions
	p.accepted, p.late, p.spans = p.accepted[:0], p.late[:0], p.spans[:0]
	for row := lo; row < hi; row++ {
		if _, late := m.cutoff(row); late {
			p.late = append(p.late, uint32(row))
		} else {
			p.accepted = append(p.accepted, uint32(row))
			p.extend(m.spanOf(uint32(row)))
		}
	}
	if len(p.late) > 0 {
		m.judgeLate()
	}
	rows := p.accepted
	for _, session := range p.spans {
		count := 1
		for count < len(rows) && m.spanOf(rows[count]).begin < session.end {
			count++
		}
		if session.end > m.after && session.end <= m.through {
			node := m.open(noNode, rows[:count])
			m.close(node, rows[:count])
			m.addWindow(lo, node, session.begin, session.end)
		}
		if rows = rows[count:]; len(m.values) >= m.ctx.BatchRows {
			if err := m.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// spanOf is the session that a pane row would make by itself.
func (m *merger) spanOf(row uint32) span {
	return span{m.times(m.layout.First)[row], Add(m.times(m.layout.Last)[row], m.layout.Size)}
}

// judgeLate accepts each late pane row unless it would change, or be, a session that had ended by
// its cutoff. Cutoffs ascend as rows are written, and a row that is not late lies after every
// earlier cutoff, so this is what judging each write in turn would give.
func (m *merger) judgeLate() {
	p, cutoffs := &m.sessions, m.times(m.layout.Cutoff)
	slices.SortStableFunc(p.late, func(a, b uint32) int { return cmp.Compare(cutoffs[a], cutoffs[b]) })
	for late := p.late; len(late) > 0; {
		cutoff := cutoffs[late[0]]
		count := sort.Search(len(late), func(i int) bool { return cutoffs[late[i]] > cutoff })
		closed := func(row uint32) bool {
			own := m.spanOf(row)
			at := p.firstEndingAfter(own.begin)
			return at < len(p.spans) && p.spans[at].begin < own.end && p.spans[at].end <= cutoff
		}
		written := m.refuse(late[:count], closed)
		for _, row := range written {
			p.extend(m.spanOf(row))
		}
		// Any closed session that they are in now is theirs alone.
		var theirs []int
		written = m.refuse(written, func(row uint32) bool {
			if closed(row) {
				theirs = append(theirs, p.firstEndingAfter(m.spanOf(row).begin))
				return true
			}
			return false
		})
		for _, at := range slices.Backward(slices.Compact(theirs)) {
			p.spans = slices.Delete(p.spans, at, at+1)
		}
		p.accepted, late = append(p.accepted, written...), late[count:]
	}
	slices.Sort(p.accepted)
}

// refuse counts and drops the rows that are too late.
func (m *merger) refuse(rows []uint32, tooLate func(row uint32) bool) (kept []uint32) {
	for _, row := range rows {
		if !tooLate(row) {
			kept = append(kept, row)
		} else if m.Refused != nil {
			*m.Refused += m.times(m.layout.Rows)[row]
		}
	}
	return kept
}

func (p *sessionPlanner) firstEndingAfter(time int64) int {
	if n := len(p.spans); n == 0 || p.spans[n-1].end <= time {
		return n
	} else if n == 1 || p.spans[n-2].end <= time {
		return n - 1
	}
	return sort.Search(len(p.spans), func(i int) bool { return p.spans[i].end > time })
}

// extend adds a span, and merges it with those that it overlaps.
func (p *sessionPlanner) extend(s span) {
	lo := p.firstEndingAfter(s.begin)
	hi := lo
	for ; hi < len(p.spans) && p.spans[hi].begin < s.end; hi++ {
		s = span{min(s.begin, p.spans[hi].begin), max(s.end, p.spans[hi].end)}
	}
	p.spans = slices.Replace(p.spans, lo, hi, s)
}
