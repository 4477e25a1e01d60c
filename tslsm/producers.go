package tslsm

import "freshet/internal/sqlerr"

// claim is the offsets that a batch says it holds.
type claim struct {
	producer string
	first    *int64
	last     int64
}

// judge reports whether a batch has been committed before.
func (c *claim) judge(producers bookmarks[int64]) (duplicate bool, err error) {
	marks := producers[c.producer]
	if len(marks) == 0 {
		return false, nil
	}
	committed := marks[len(marks)-1].value
	if c.last > committed && c.first != nil && *c.first <= committed {
		return false, sqlerr.New(sqlerr.InvalidParameterValue, "offsets %d to %d of producer %q partly overlap its committed offset %d",
			*c.first, c.last, c.producer, committed).WithHint("resume from offset %d", committed+1)
	}
	return c.last <= committed, nil
}
