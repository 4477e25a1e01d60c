package calendar

import (
	"math"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // zone names must work on a machine that has no zone files

	"freshet/internal/sqlerr"
)

// locations caches by name, since time.LoadLocation reads a file on each call.
var locations sync.Map

// LoadZone returns the time zone with an IANA name, such as Europe/Berlin.
func LoadZone(name string) (*time.Location, error) {
	for _, utc := range [...]string{"UTC", "GMT", "Z", "Etc/UTC"} {
		if strings.EqualFold(name, utc) {
			return time.UTC, nil
		}
	}
	if known, ok := locations.Load(name); ok {
		return known.(*time.Location), nil
	}
	name = strings.Clone(name)
	location, err := time.LoadLocation(name)
	// Go also answers to the machine's own zone, and to any spelling of a zone file's path.
	if err != nil || name == "" || name == "Local" || name == "localtime" || strings.Contains(name, ".") || strings.Contains(name, "//") {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "time zone %.64q not recognized", name).
			WithHint("use a name such as 'UTC' or 'America/New_York', with its capitals")
	}
	locations.Store(name, location)
	return location, nil
}

// Zone converts between instants and the wall clock of a location. It remembers the span in
// which its last offset holds, so it is not safe for concurrent use.
type Zone struct {
	location            *time.Location
	from, until, offset int64
	name                string
}

// NewZone returns a location's Zone. A nil location is UTC.
func NewZone(location *time.Location) *Zone {
	if IsUTC(location) {
		location = time.UTC
	}
	return &Zone{location: location}
}

// Location returns the location, which is never nil.
func (z *Zone) Location() *time.Location { return z.location }

// IsUTC reports whether wall clocks in location are known to equal instants.
func IsUTC(location *time.Location) bool { return location == nil || location == time.UTC }

// Offset returns the seconds by which the wall clock is ahead of UTC at an instant.
func (z *Zone) Offset(second int64) int64 {
	if second < z.from || second >= z.until {
		z.lookUp(second)
	}
	return z.offset
}

// Name returns the abbreviation, such as CEST, that goes with the last Offset.
func (z *Zone) Name() string { return z.name }

func (z *Zone) lookUp(second int64) {
	instant := time.Unix(second, 0).In(z.location)
	name, offset := instant.Zone()
	z.from, z.until, z.offset, z.name = math.MinInt64, math.MaxInt64, int64(offset), name
	from, until := instant.ZoneBounds()
	if !from.IsZero() {
		z.from = from.Unix()
	}
	if !until.IsZero() {
		z.until = until.Unix()
	}
}

// Grain returns the most seconds that divide a day, and every offset and instant of change from
// one second to another. It gives up on a span of many centuries.
func (z *Zone) Grain(from, to int64) (int64, bool) {
	const mostChanges = 2000
	grain := int64(SecondsPerDay)
	for range mostChanges {
		if grain = GCD(grain, z.Offset(from)); z.until > to {
			return grain, true
		}
		// Where a rule stands in for listed changes, Go ends a leap year's last span a day early.
		grain, from = GCD(grain, z.until), max(z.until, from+3600)
	}
	return 0, false
}

// Reached returns the first and the last instant at which the wall clock reaches a second. They
// differ in a repeated hour. For a skipped second, both are the instant of the jump.
func (z *Zone) Reached(wall int64) (first, last int64) {
	before, after := z.Offset(wall-SecondsPerDay), z.Offset(wall+SecondsPerDay)
	first, last = wall-before, wall-after
	firstHolds, lastHolds := z.Offset(first) == before, z.Offset(last) == after
	switch {
	case firstHolds && lastHolds:
		return first, last
	case firstHolds:
		return first, first
	case lastHolds:
		return last, last
	}
	z.lookUp(first)
	return z.from, z.from
}

// WallOffset returns the offset by which PostgreSQL reads a wall clock: the one after the change
// in a repeated hour, and the one before it in a skipped hour.
func (z *Zone) WallOffset(wall int64) int64 {
	if after := z.Offset(wall + SecondsPerDay); z.Offset(wall-after) == after {
		return after
	}
	return z.Offset(wall - SecondsPerDay)
}

// ToWall returns the wall clock at an instant. Both count ticks, perSecond to the second.
func (z *Zone) ToWall(instant, perSecond int64) (int64, bool) {
	second, _ := Split(instant, perSecond)
	return Join(z.Offset(second), perSecond, instant)
}

// FromWall is the inverse of ToWall.
func (z *Zone) FromWall(wall, perSecond int64) (int64, bool) {
	second, _ := Split(wall, perSecond)
	return Join(-z.WallOffset(second), perSecond, wall)
}
