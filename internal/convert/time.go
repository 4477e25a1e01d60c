package convert

import (
	"freshet/internal/calendar"
	"freshet/internal/kernel"
	"freshet/internal/types"
)

func (c cast) betweenTimes() kernel.Func {
	zone := calendar.NewZone(nil)
	shifts := DependsOnZone(c.from, c.to) && !calendar.IsUTC(c.zone)
	if shifts {
		zone = calendar.NewZone(c.zone)
	}
	from, to := c.from.TicksPerSecond(), c.to.TicksPerSecond()
	switch {
	case c.from == types.Date:
		return converting(c, func(days int32) (int64, fault) {
			wall := int64(days) * calendar.SecondsPerDay
			ticks, ok := calendar.Join(wall-zone.WallOffset(wall), to, 0)
			return ticks, rangeFault(ok)
		})
	case c.to == types.Date:
		return converting(c, func(ticks int64) (int32, fault) {
			wall, ok := ticks, true
			if shifts {
				wall, ok = zone.ToWall(ticks, from)
			}
			days, _ := calendar.Split(wall, from*calendar.SecondsPerDay)
			return int32(days), rangeFault(ok)
		})
	case from == to && !shifts:
		return kernel.Copy
	}
	shift := zone.ToWall
	if c.to.Kind == types.KindTimestampTZ {
		shift = zone.FromWall
	}
	return converting(c, func(ticks int64) (int64, fault) {
		ok := true
		if from < to {
			ticks, ok = calendar.Join(ticks, 1000, 0)
		} else if from > to {
			micros, nanos := calendar.Split(ticks, 1000)
			if ticks = micros + nanos/500; c.storing && nanos != 0 {
				return 0, dropsDigits
			}
		}
		if ok && shifts {
			ticks, ok = shift(ticks, to)
		}
		return ticks, rangeFault(ok)
	})
}
