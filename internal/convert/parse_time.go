package convert

import (
	"strings"
	"time"

	"freshet/internal/calendar"
	"freshet/internal/int128"
	"freshet/internal/types"
)

// moment is a date and time as written.
type moment struct {
	days, clock int64  // clock counts seconds from midnight
	fraction    string // the digits after the seconds' point
	offset      int64
	hasOffset   bool
}

func (m moment) wall() int64 { return m.days*calendar.SecondsPerDay + m.clock }

func parseDate(text string) (int32, fault) {
	m, failed := parseMoment(text)
	return int32(m.days), max(failed, rangeFault(m.days == int64(int32(m.days))))
}

func (c cast) parseTimestamp(text string, zone *calendar.Zone) (int64, fault) {
	if calendar.IsUTC(c.zone) {
		if ticks, ok := PlainTimestamp(text, c.to); ok {
			return ticks, none
		}
	}
	m, failed := parseMoment(text)
	if failed != none {
		return 0, failed
	}
	second := m.wall()
	switch {
	case c.to.Kind == types.KindTimestampTZ && m.hasOffset:
		second -= m.offset
	case c.to.Kind == types.KindTimestampTZ:
		second -= zone.WallOffset(second)
	case c.storing && m.offset != 0 && m.offset != zone.Offset(second-m.offset):
		return 0, dropsOffset
	}
	fraction, failed := c.fractionTicks(m.fraction, int(c.to.Precision))
	ticks, ok := calendar.Join(second, c.to.TicksPerSecond(), fraction)
	return ticks, max(failed, rangeFault(ok))
}

// fractionTicks rounds the digits after a second's point to some places, half to even.
func (c cast) fractionTicks(digits string, places int) (int64, fault) {
	kept := min(len(digits), places)
	fraction := digitsValue(digits[:kept]) * int64(int128.Pow10(places-kept).Lo)
	if dropped := strings.TrimRight(digits[kept:], "0"); dropped != "" {
		if c.storing {
			return 0, dropsDigits
		}
		if dropped > "5" || dropped == "5" && fraction%2 == 1 {
			fraction++
		}
	}
	return fraction, none
}

// digitsValue reads at most 18 digits.
func digitsValue(digits string) (value int64) {
	for i := range len(digits) {
		value = value*10 + int64(digits[i]-'0')
	}
	return value
}

// parseMoment reads
//
//	date [("T" | " ") clock ["AM" | "PM"]] [offset | zone name] ["BC" | "AD"]
//
// It takes no date whose order of day and month would have to be guessed.
func parseMoment(text string) (m moment, failed fault) {
	if text == "" || !isDigit(text[0]) {
		if strings.EqualFold(text, "epoch") {
			return moment{hasOffset: true}, none
		}
		if unsigned, _ := cutSign(text); isInfinity(unsigned) {
			return m, notFinite
		}
	}
	s := scanner{rest: text}
	beforeChrist := s.takeSuffix(" BC")
	if !beforeChrist {
		s.takeSuffix(" AD")
	}
	year, month, day := s.date()
	s.check(year > 0)
	if beforeChrist {
		year = 1 - year
	}
	s.check(calendar.IsDate(year, month, day))
	m.days = calendar.Days(year, month, day)

	if s.skipSpaces(); s.take('T') || s.take('t') || s.rest != "" && isDigit(s.rest[0]) {
		m.clock, m.fraction = s.clock()
	}
	if s.skipSpaces(); s.rest != "" && s.failed == none {
		m.offset, m.hasOffset = s.offset(m.wall()), true
	}
	return m, s.failed
}

// scanner keeps its first fault, so that its callers check once.
type scanner struct {
	rest   string
	failed fault
}

func (s *scanner) fail(f fault) {
	if s.failed == none {
		s.failed = f
	}
}

func (s *scanner) check(inRange bool) { s.fail(rangeFault(inRange)) }

func (s *scanner) take(c byte) bool {
	if s.rest == "" || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *scanner) expect(c byte) {
	if !s.take(c) {
		s.fail(malformed)
	}
}

func (s *scanner) skipSpaces() {
	for s.take(' ') {
		continue
	}
}

func (s *scanner) takeSuffix(suffix string) bool {
	at := len(s.rest) - len(suffix)
	if at < 0 || s.rest[at] != suffix[0] || !strings.EqualFold(s.rest[at:], suffix) {
		return false
	}
	s.rest = s.rest[:at]
	return true
}

// number reads from least to most digits.
func (s *scanner) number(least, most int) (value int) {
	n := 0
	for ; n < most && n < len(s.rest) && isDigit(s.rest[n]); n++ {
		value = value*10 + int(s.rest[n]-'0')
	}
	if s.rest = s.rest[n:]; n < least {
		s.fail(malformed)
	}
	return value
}

func (s *scanner) word() string {
	end := 0
	for end < len(s.rest) && s.rest[end]|0x20-'a' < 26 {
		end++
	}
	word := s.rest[:end]
	s.rest = s.rest[end:]
	return word
}

// date reads 2024-01-31, 2024/1/31, 20240131, Jan 31, 2024 or 31 January 2024.
func (s *scanner) date() (year, month, day int) {
	digits, rest := cutDigits(s.rest)
	switch {
	case len(digits) == 8:
		return s.number(4, 4), s.number(2, 2), s.number(2, 2)
	case len(digits) == 0:
		month = s.monthName()
		day = s.number(1, 2)
		s.take(',')
		s.expect(' ')
		return s.number(4, 7), month, day
	case len(digits) <= 2:
		day = s.number(1, 2)
		s.skipSeparator()
		month = s.monthName()
		return s.number(4, 7), month, day
	case rest == "" || strings.IndexByte("-/.", rest[0]) < 0:
		s.fail(malformed)
		return 0, 0, 0
	}
	year = s.number(4, 7)
	s.expect(rest[0])
	month = s.number(1, 2)
	s.expect(rest[0])
	day = s.number(1, 2)
	if s.rest != "" && isDigit(s.rest[0]) {
		s.fail(malformed)
	}
	return year, month, day
}

func (s *scanner) skipSeparator() {
	if !s.take('-') {
		s.expect(' ')
	}
}

func (s *scanner) monthName() int {
	word := s.word()
	s.skipSeparator()
	for month := time.January; month <= time.December; month++ {
		if name := month.String(); strings.EqualFold(word, name) || strings.EqualFold(word, name[:3]) {
			return int(month)
		}
	}
	s.fail(malformed)
	return 0
}

// clock reads 9:05, 09:05:30.25 or 090530. As in PostgreSQL, 24:00 and a leap second carry over.
func (s *scanner) clock() (seconds int64, fraction string) {
	hour, minute, second := s.number(1, 2), 0, 0
	hasSeconds := true
	if s.take(':') {
		minute = s.number(1, 2)
		if hasSeconds = s.take(':'); hasSeconds {
			second = s.number(1, 2)
		}
	} else {
		minute, second = s.number(2, 2), s.number(2, 2)
	}
	if hasSeconds && s.take('.') {
		fraction, s.rest = cutDigits(s.rest)
	}
	s.skipSpaces()
	if ahead := *s; ahead.rest != "" {
		if word := ahead.word(); strings.EqualFold(word, "AM") || strings.EqualFold(word, "PM") {
			*s = ahead
			s.check(hour <= 12)
			if hour %= 12; word[0]|0x20 == 'p' {
				hour += 12
			}
		}
	}
	seconds = int64(hour*3600 + minute*60 + second)
	s.check(minute < 60 && second <= 60 && (seconds < calendar.SecondsPerDay || seconds == calendar.SecondsPerDay && strings.Trim(fraction, "0") == ""))
	return seconds, fraction
}

// offset reads the rest as +05, -0330, +05:30:15 or a zone's name, and returns seconds east.
func (s *scanner) offset(wall int64) int64 {
	west := s.take('-')
	if !west && !s.take('+') {
		if isDigit(s.rest[0]) {
			s.fail(malformed)
		}
		if seconds, ok := calendar.Abbreviation(s.rest); ok {
			return seconds
		}
		location, err := calendar.LoadZone(s.rest)
		if err != nil {
			s.fail(unknownZone)
		}
		if calendar.IsUTC(location) {
			return 0
		}
		return calendar.NewZone(location).WallOffset(wall)
	}
	hourDigits := 2
	if digits, _ := cutDigits(s.rest); len(digits) == 3 {
		hourDigits = 1
	}
	seconds := s.number(1, hourDigits) * 3600
	for unit := 60; unit > 0 && s.rest != ""; unit /= 60 {
		s.take(':')
		part := s.number(2, 2)
		s.check(part < 60)
		seconds += part * unit
	}
	if s.check(seconds < 16*3600); s.rest != "" {
		s.fail(malformed)
	}
	if west {
		return int64(-seconds)
	}
	return int64(seconds)
}
