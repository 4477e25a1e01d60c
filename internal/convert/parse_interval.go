package convert

import (
	"math"
	"strconv"
	"strings"

	"freshet/internal/calendar"
	"freshet/internal/types"
)

// parseInterval reads PostgreSQL's forms, such as "1 day 02:30", "1.5h ago" and "1-6", and
// ISO 8601's, such as "P1DT2H30M".
func parseInterval(text string) (types.IntervalValue, fault) {
	p := intervalParser{scanner: scanner{rest: text}}
	if unsigned, _ := cutSign(text); isInfinity(unsigned) {
		return p.sum, notFinite
	}
	ago := p.takeSuffix(" ago")
	if p.take('P') {
		p.designators()
	} else {
		p.take('@')
		for p.skipSpaces(); p.rest != "" && p.failed == none; p.skipSpaces() {
			p.field()
			p.take(',')
		}
	}
	if p.seen == 0 {
		p.fail(malformed)
	}
	if ago {
		negated, ok := calendar.AddIntervals(types.IntervalValue{}, p.sum, -1)
		p.sum = negated
		p.check(ok)
	}
	return p.sum, p.failed
}

type intervalParser struct {
	scanner
	sum  types.IntervalValue
	seen uint16 // a bit for each unit, which may come only once
}

// quantity keeps its whole part as an integer, which a float would round.
type quantity struct {
	sign, whole int64
	fraction    float64
}

func (p *intervalParser) quantity() quantity {
	q := quantity{sign: 1}
	if p.take('-') {
		q.sign = -1
	} else {
		p.take('+')
	}
	p.skipSpaces()
	var whole, fraction string
	if whole, p.rest = cutDigits(p.rest); p.take('.') {
		fraction, p.rest = cutDigits(p.rest)
		q.fraction, _ = strconv.ParseFloat("0."+fraction, 64)
	}
	if whole != "" || fraction == "" {
		var failed fault
		q.whole, failed = parseInteger[int64](whole)
		p.fail(failed)
	}
	return q
}

func (p *intervalParser) field() {
	q := p.quantity()
	switch {
	case q.fraction == 0 && p.take(':'):
		p.clockAfterHours(q)
		return
	case q.fraction == 0 && p.take('-'):
		months := p.number(1, 2)
		p.check(months < 12)
		p.add(q, calendar.Year)
		p.add(quantity{sign: q.sign, whole: int64(months)}, calendar.Month)
		return
	}
	p.skipSpaces()
	name := p.word()
	unit, known := calendar.ParseUnit(name)
	switch _, next := cutDigits(strings.TrimLeft(p.rest, "+-")); {
	case known:
	case name == "" && p.rest == "":
		unit = calendar.Second
	case name == "" && strings.HasPrefix(next, ":"):
		unit = calendar.Day
	default:
		p.fail(malformed)
	}
	p.add(q, unit)
}

func (p *intervalParser) clockAfterHours(hours quantity) {
	minutes, seconds := quantity{sign: hours.sign, whole: int64(p.number(1, 2))}, quantity{sign: 1}
	if p.take(':') {
		seconds = p.quantity()
	}
	if seconds.sign < 0 || p.rest != "" && p.rest[0] != ' ' {
		p.fail(malformed)
	}
	p.check(minutes.whole < 60 && seconds.whole <= 60)
	seconds.sign = hours.sign
	p.add(hours, calendar.Hour)
	p.add(minutes, calendar.Minute)
	p.add(seconds, calendar.Second)
}

func (p *intervalParser) designators() {
	letters, units := "YMWD", []calendar.Unit{calendar.Year, calendar.Month, calendar.Week, calendar.Day}
	for p.rest != "" && p.failed == none {
		if p.take('T') {
			letters, units = "HMS", []calendar.Unit{calendar.Hour, calendar.Minute, calendar.Second}
		}
		q := p.quantity()
		if p.rest == "" || strings.IndexByte(letters, p.rest[0]) < 0 {
			p.fail(malformed)
			return
		}
		p.add(q, units[strings.IndexByte(letters, p.rest[0])])
		p.rest = p.rest[1:]
	}
}

func (p *intervalParser) add(q quantity, unit calendar.Unit) {
	if p.seen&(1<<unit) != 0 {
		p.fail(malformed)
	}
	p.seen |= 1 << unit
	length := unit.Length()
	micros, ok := calendar.Join(q.whole, length.Micros, 0)
	p.check(ok && (length.Micros != 0 || q.whole <= math.MaxInt32))
	whole, ok := calendar.NewInterval(q.whole*int64(length.Months), q.whole*int64(length.Days), micros)
	p.check(ok)

	months := q.fraction * float64(length.Months)
	if unit > calendar.Month {
		months = math.RoundToEven(months)
	}
	fraction, _ := calendar.FractionalInterval(months, q.fraction*float64(length.Days), q.fraction*float64(length.Micros))
	for _, part := range [...]types.IntervalValue{whole, fraction} {
		p.sum, ok = calendar.AddIntervals(p.sum, part, q.sign)
		p.check(ok)
	}
}
