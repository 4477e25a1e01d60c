package window

import "freshet/internal/vector"

// Frame is the rows of its partition that a call sees from each row.
type Frame struct {
	// start and end are the offsets from the row to the frame's first and last rows.
	start, end int
	// peers widens an offset of 0 to the row's first or last peer.
	peers bool
}

// Rows is the frame ROWS BETWEEN start AND end, where PRECEDING is negative.
func Rows(start, end int64) Frame { return Frame{start: clamp(start), end: clamp(end)} }

// Range is the frame of a row's peers, with or without all the rows before and after them.
func Range(preceding, following bool) Frame {
	frame := Frame{peers: !preceding || !following}
	if preceding {
		frame.start = -Unbounded
	}
	if following {
		frame.end = Unbounded
	}
	return frame
}

func (f Frame) reach() reach {
	return reach{back: max(0, -f.start), ahead: max(0, f.end), peers: f.peers}
}

// bounds is the frame [lo[i], hi[i]) of each row of a stretch, among the held rows. An empty one
// has lo[i] >= hi[i]. Neither bound ever falls.
type bounds struct{ lo, hi []uint32 }

func (b *bounds) footprint() int64 { return 4 * int64(cap(b.lo)+cap(b.hi)) }

func (b *bounds) set(f Frame, s *stretch) {
	b.lo, b.hi = vector.Sized(b.lo, s.hi-s.lo), vector.Sized(b.hi, s.hi-s.lo)
	for _, p := range s.parts {
		los, his := b.lo[p.lo-s.lo:p.hi-s.lo], b.hi[p.lo-s.lo:p.hi-s.lo]
		ramp(los, p.lo+f.start, max(0, p.first), p.end)
		ramp(his, p.lo+f.end+1, max(0, p.first), p.end)
		for lo, hi := p.lo, 0; f.peers && lo < p.hi; lo = hi {
			hi = s.peersEnd(p, lo)
			if f.start == 0 {
				fill(los[lo-p.lo:hi-p.lo], uint32(lo))
			}
			if f.end == 0 {
				fill(his[lo-p.lo:hi-p.lo], uint32(hi))
			}
		}
	}
}

// ramp counts up from start, staying within [least, most].
func ramp(rows []uint32, start, least, most int) {
	for i := range rows {
		rows[i] = uint32(min(max(start+i, least), most))
	}
}
