package tslsm

import (
	"slices"

	"freshet/internal/sqlerr"
	"freshet/tslsm/tombstone"
)

// producers has, for each producer of a table, its highest offset as of each pinned commit.
type producers map[string][]mark

type mark struct {
	seq    uint64
	offset int64
}

// claim is the offsets that a batch says it holds.
type claim struct {
	producer string
	first    *int64
	last     int64
}

// judge reports whether a batch has been committed before.
func (p producers) judge(c *claim) (duplicate bool, err error) {
	marks := p[c.producer]
	if len(marks) == 0 {
		return false, nil
	}
	committed := marks[len(marks)-1].offset
	if c.last > committed && c.first != nil && *c.first <= committed {
		return false, sqlerr.New(sqlerr.InvalidParameterValue, "offsets %d to %d of producer %q partly overlap its committed offset %d",
			*c.first, c.last, c.producer, committed).WithHint("resume from offset %d", committed+1)
	}
	return c.last <= committed, nil
}

func (p *producers) add(offsets map[string]int64, seq uint64) {
	for producer, offset := range offsets {
		if *p == nil {
			*p = producers{}
		}
		(*p)[producer] = append((*p)[producer], mark{seq, offset})
	}
}

func (p producers) at(seq uint64) map[string]int64 {
	offsets := make(map[string]int64, len(p))
	for producer, marks := range p {
		for _, m := range slices.Backward(marks) {
			if m.seq <= seq {
				offsets[producer] = m.offset
				break
			}
		}
	}
	return offsets
}

func (p producers) prune(pins tombstone.Pins) {
	for producer, marks := range p {
		kept := marks[:0]
		for i, m := range marks {
			if i == len(marks)-1 || pins.Within(m.seq, marks[i+1].seq) {
				kept = append(kept, m)
			}
		}
		p[producer] = kept
	}
}
