package op

import "sync/atomic"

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

func (p *Progress) beginScan(morsels int) {
	if p != nil {
		p.morsels.Add(int64(morsels))
	}
}

func (p *Progress) addRows(rows int) {
	if p != nil {
		p.rows.Add(int64(rows))
	}
}

func (p *Progress) finishMorsel() {
	if p != nil {
		p.finished.Add(1)
	}
}
