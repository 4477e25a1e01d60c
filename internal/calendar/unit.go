package calendar

import (
	"strings"

	"freshet/internal/types"
)

// Unit is a named length of time.
type Unit uint8

// The units, shortest first.
const (
	Microsecond Unit = iota
	Millisecond
	Second
	Minute
	Hour
	Day
	Week
	Month
	Quarter
	Year
	Decade
	Century
	Millennium
)

var units = [...]struct {
	names  string
	length types.IntervalValue
}{
	Microsecond: {"microsecond microseconds us usec usecs usecond useconds", types.IntervalValue{Micros: 1}},
	Millisecond: {"millisecond milliseconds ms msec msecs msecond mseconds", types.IntervalValue{Micros: 1000}},
	Second:      {"second seconds s sec secs", types.IntervalValue{Micros: MicrosPerSecond}},
	Minute:      {"minute minutes m min mins", types.IntervalValue{Micros: MicrosPerMinute}},
	Hour:        {"hour hours h hr hrs", types.IntervalValue{Micros: MicrosPerHour}},
	Day:         {"day days d", types.IntervalValue{Days: 1}},
	Week:        {"week weeks w", types.IntervalValue{Days: 7}},
	Month:       {"month months mon mons", types.IntervalValue{Months: 1}},
	Quarter:     {"quarter quarters qtr", types.IntervalValue{Months: 3}},
	Year:        {"year years y yr yrs", types.IntervalValue{Months: 12}},
	Decade:      {"decade decades dec decs", types.IntervalValue{Months: 120}},
	Century:     {"century centuries c cent", types.IntervalValue{Months: 1200}},
	Millennium:  {"millennium millennia millenniums mil mils", types.IntervalValue{Months: 12000}},
}

var unitByName = func() map[string]Unit {
	byName := map[string]Unit{}
	for unit, entry := range units {
		for name := range strings.FieldsSeq(entry.names) {
			byName[name] = Unit(unit)
		}
	}
	return byName
}()

// ParseUnit takes PostgreSQL's names and abbreviations, in any case.
func ParseUnit(name string) (Unit, bool) {
	unit, ok := unitByName[strings.ToLower(name)]
	return unit, ok
}

// Length returns one of the unit. Exactly one of its parts is not zero.
func (u Unit) Length() types.IntervalValue { return units[u].length }

// String returns the unit's name in the singular.
func (u Unit) String() string {
	name, _, _ := strings.Cut(units[u].names, " ")
	return name
}
