package op

import (
	"sync"
	"sync/atomic"
)

// Progress is how far the scans of a statement have come. It is safe for concurrent use, and a nil
// one counts nothing.
type Progress struct{ rows, morsels, finished atomic.Int64 }

// Rows is how many the scans have handed over. A summary node counts as one.
func (p *Progress) Rows() int64 { return p.rows.Load() }

// Fraction is the part that is done of the scans that have begun, so it falls when another begins.
func (p *Progress) Fraction() (fraction float64, known bool) {
	finished := p.finished.Load()
	morsels := p.morsels.Load()
	return float64(finished) / float64(max(1, morsels)), morsels > 0
}

func (p *Progress) addRows(rows int) {
	if p != nil {
		p.rows.Add(int64(rows))
	}
}

// tally says whether a stream's morsels have been counted. That waits until the first is opened, since
// some streams are only asked for their size, and others are read by series.
type tally struct{ begun sync.Once }

// visit is the morsel that a cursor has opened and not yet read to its end, if any.
type visit struct{ progress *Progress }

func (v *visit) begin(p *Progress, stream *tally, morsels int) {
	if v.progress = p; p != nil {
		stream.begun.Do(func() { p.morsels.Add(int64(morsels)) })
	}
}

func (v *visit) end() {
	if v.progress != nil {
		v.progress.finished.Add(1)
		v.progress = nil
	}
}
