package convert

import (
	"strings"

	"freshet/internal/calendar"
	"freshet/internal/kernel"
	"freshet/internal/types"
)

// parseClock reads a time of day, alone or as part of a timestamp.
func (c cast) parseClock(text string) (int64, fault) {
	var m moment
	s := scanner{rest: strings.TrimPrefix(text, "T")}
	if digits, rest := cutDigits(s.rest); strings.HasPrefix(rest, ":") || len(digits) == len("090530") {
		m.clock, m.fraction = s.clock()
		if s.skipSpaces(); s.rest != "" && s.failed == none {
			m.offset = s.offset(0)
		}
	} else if !strings.Contains(text, ":") {
		s.fail(malformed)
	} else {
		m, s.failed = parseMoment(text)
	}
	if c.storing && m.offset != 0 {
		s.fail(dropsOffset)
	}
	fraction, failed := c.fractionTicks(m.fraction, int(types.Timestamp.Precision))
	s.fail(failed)
	return m.clock*calendar.MicrosPerSecond + fraction, s.failed
}

// toClock takes the time of day of a timestamp or an interval.
func (c cast) toClock() kernel.Func {
	if c.from == types.Interval {
		return converting(c, func(span types.IntervalValue) (int64, fault) {
			_, micros := calendar.Split(span.Micros, calendar.MicrosPerDay)
			return micros, none
		})
	}
	zone, perSecond := calendar.NewZone(nil), c.from.TicksPerSecond()
	if c.from.Kind == types.KindTimestampTZ {
		zone = calendar.NewZone(c.zone)
	}
	perMicro := perSecond / calendar.MicrosPerSecond
	return converting(c, func(ticks int64) (int64, fault) {
		wall, ok := zone.ToWall(ticks, perSecond)
		_, clock := calendar.Split(wall, perSecond*calendar.SecondsPerDay)
		if c.storing && clock%perMicro != 0 {
			return 0, dropsDigits
		}
		return (clock + perMicro/2) / perMicro, rangeFault(ok)
	})
}

func (c cast) clockToInterval() kernel.Func {
	return converting(c, func(micros int64) (types.IntervalValue, fault) { return types.IntervalValue{Micros: micros}, none })
}
