package picture

import (
	"strings"
	"unicode/utf8"

	"freshet/internal/calendar"
	"freshet/internal/sqlerr"
)

// Reading is a time as some text gave it.
type Reading struct {
	// Days counts from 1970, and Micros from midnight.
	Days, Micros int64
	Offset       int64
	HasOffset    bool
}

// reader holds the input that is left, and the fields found so far. It keeps its first failure.
type reader struct {
	rest   string
	values [fieldCount]int64
	has    [fieldCount]bool
	west   bool
	// skipped is the last byte passed over between fields. It may prove to be an offset's sign.
	skipped byte
	failure sqlerr.Code
}

func (r *reader) fail(code sqlerr.Code) {
	if r.failure == "" {
		r.failure = code
	}
}

func (r *reader) require(inRange bool) {
	if !inRange {
		r.fail(sqlerr.DatetimeOverflow)
	}
}

// Read parses text. Fields that it ends before are those of 0001-01-01 BC, and text past the
// format's end is ignored.
func (t *Time) Read(text string) (Reading, error) {
	r := reader{rest: text}
	for i := 0; i < len(t.steps) && r.failure == ""; i++ {
		s := &t.steps[i]
		if r.skip(s.text, t.exact); r.rest != "" && s.field != noField {
			next := &t.steps[i+1]
			r.read(s, s.unpadded || s.ordinal != "" || !next.beginsWithDigit())
		}
	}
	reading := Reading{Micros: r.micros(), Days: r.days()}
	reading.Offset, reading.HasOffset = r.values[offsetHours]*3600+r.values[offsetMinutes]*60, r.has[offsetHours] || r.has[offsetMinutes]
	if r.require(r.values[offsetHours] < 16 && uint64(r.values[offsetMinutes]) < 60); r.west {
		reading.Offset = -reading.Offset
	}
	switch r.failure {
	case "":
		return reading, nil
	case sqlerr.DatetimeOverflow:
		return reading, sqlerr.New(r.failure, "date/time field value out of range: %.100q", text)
	}
	return reading, sqlerr.New(r.failure, "the text %.100q does not fit the format, or its fields contradict each other", text)
}

func (s *step) beginsWithDigit() bool {
	if s.text != "" {
		return isDigit(s.text[0])
	}
	return s.field != noField && s.names == nil && s.field != offset && s.field != offsetHours && s.field != zoneName
}

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return (c|' ')-'a' < 26 }
func isSpace(c byte) bool  { return c == ' ' || c-'\t' < 5 }

func isSeparator(c rune) bool { return c < utf8.RuneSelf && !isDigit(byte(c)) && !isLetter(byte(c)) }

// skipSpaces returns how many there were.
func (r *reader) skipSpaces() (count int) {
	for ; r.rest != "" && isSpace(r.rest[0]); count++ {
		r.rest, r.skipped = r.rest[1:], ' '
	}
	return count
}

// skip passes over a character of the input for each of plain, whatever it is. Unless the format is
// exact, spaces are free, and a separator passes over no letter or digit.
func (r *reader) skip(plain string, exact bool) {
	r.skipped = 0
	spare := 0
	if !exact {
		spare = r.skipSpaces()
	}
	for _, wanted := range plain {
		found, size := utf8.DecodeRuneInString(r.rest)
		switch {
		case exact:
		case isSeparator(wanted):
			if !isSeparator(found) {
				spare--
				continue
			}
		case spare > 0:
			spare--
			continue
		}
		r.rest, r.skipped = r.rest[size:], byte(found)
	}
	if !exact {
		r.skipSpaces()
	}
}

func (r *reader) set(f field, value int64) {
	if r.has[f] && r.values[f] != value {
		r.fail(sqlerr.InvalidDatetime)
	}
	r.values[f], r.has[f] = value, true
}

// read takes all the digits that there are if open is set, and else the pattern's count.
func (r *reader) read(s *step, open bool) {
	switch {
	case s.names != nil:
		r.set(s.field, r.name(s.names)+s.first)
	case s.field == zoneName && isLetter(r.rest[0]):
		r.abbreviation()
	case s.field == offset, s.field == offsetHours, s.field == zoneName:
		r.offset(s.field != offsetHours, open)
	case s.field == year && s.digits == groupedYear:
		thousands, _ := r.number(0, true)
		r.rest = strings.TrimPrefix(r.rest, ",")
		units, _ := r.number(3, false)
		r.set(year, thousands*1000+units)
	default:
		value, digits := r.number(s.digits, open || s.digits == 0)
		switch f := s.field; {
		case (f == year || f == isoYear) && s.digits < 4 && digits < 4:
			value = nearYear(value)
		case f == fraction:
			r.require(digits <= 9)
			value *= powersOfTen[max(9-digits, 0)]
		}
		r.set(s.field, value)
	}
	if s.ordinal != "" {
		r.rest = r.rest[min(2, len(r.rest)):]
	}
}

// nearYear completes a year of under four digits to the one nearest 2020.
func nearYear(short int64) int64 {
	switch {
	case short < 70, short >= 100 && short < 520:
		return short + 2000
	case short < 100:
		return short + 1900
	}
	return short + 1000
}

func (r *reader) number(width int, open bool) (value int64, digits int) {
	r.skipSpaces()
	text, negative := strings.CutPrefix(r.rest, "-")
	if !negative {
		text = strings.TrimPrefix(text, "+")
	}
	for ; digits < len(text) && isDigit(text[digits]) && (open || digits < width); digits++ {
		value = min(value*10+int64(text[digits]-'0'), 1<<31)
	}
	if digits == 0 || !open && digits < width {
		r.fail(sqlerr.InvalidDatetime)
	}
	r.require(value < 1<<31)
	if r.rest = text[digits:]; negative {
		return -value, digits
	}
	return value, digits
}

// name returns the index of the longest name that the input begins with, in any case.
func (r *reader) name(names []string) (index int64) {
	length := 0
	for i, name := range names {
		if len(name) > length && len(name) <= len(r.rest) && strings.EqualFold(name, r.rest[:len(name)]) {
			index, length = int64(i), len(name)
		}
	}
	if length == 0 {
		r.fail(sqlerr.InvalidDatetime)
	}
	r.rest = r.rest[length:]
	return index
}

func (r *reader) abbreviation() {
	length := 0
	for length < len(r.rest) && isLetter(r.rest[length]) {
		length++
	}
	seconds, ok := calendar.Abbreviation(r.rest[:length])
	if !ok {
		r.fail(sqlerr.InvalidDatetime)
	}
	r.rest, r.west, seconds = r.rest[length:], seconds < 0, max(seconds, -seconds)
	r.set(offsetHours, seconds/3600)
	r.set(offsetMinutes, seconds/60%60)
}

func (r *reader) offset(withMinutes, open bool) {
	if r.west = r.skipped == '-'; r.rest[0] == '+' || r.rest[0] == '-' {
		r.rest, r.west = r.rest[1:], r.rest[0] == '-'
	}
	hours, _ := r.number(2, open)
	r.require(hours >= 0)
	r.set(offsetHours, hours)
	if rest, ok := strings.CutPrefix(r.rest, ":"); ok && withMinutes {
		r.rest = rest
		minutes, _ := r.number(2, open)
		r.set(offsetMinutes, minutes)
	}
}

func (r *reader) or(f field, fallback int64) int64 {
	if r.values[f] != 0 {
		return r.values[f]
	}
	return fallback
}

// year counts with 0 for 1 BC.
func (r *reader) year() int {
	y := r.or(year, r.values[isoYear])
	if c := r.values[century]; c != 0 && (y == 0 || y%100 != 0) {
		y = (c-1)*100 + max(y%100, 1)
	}
	if r.values[era] == 1 {
		y = -y
	}
	return int(y - y>>63)
}

func (r *reader) days() int64 {
	y, v := r.year(), &r.values
	byWeeks := r.has[isoYear] || r.has[isoWeek] || r.has[isoWeekday] || r.has[isoDayOfYear]
	switch {
	case byWeeks && (r.has[year] || r.has[month] || r.has[day] || r.has[dayOfYear] || r.has[weekOfYear] || r.has[weekOfMonth]):
		r.fail(sqlerr.InvalidDatetime)
	case r.has[julian]:
		return v[julian] - calendar.JulianEpoch
	case r.has[isoWeek] || r.has[isoDayOfYear]:
		fourth := calendar.Days(y, 1, 4)
		monday := fourth - int64(calendar.Midnight(fourth).Weekday()+6)%7
		dayOfWeek := r.or(isoWeekday, (r.or(weekday, 2)+5)%7+1)
		r.require(uint64(v[isoWeek]) <= 53 && uint64(dayOfWeek) <= 7 && uint64(v[isoDayOfYear]) <= 371)
		return monday + r.or(isoDayOfYear, (v[isoWeek]-1)*7+dayOfWeek) - 1
	case (v[dayOfYear] != 0 || v[weekOfYear] != 0) && !r.has[day]:
		days := calendar.Days(y, 1, int(r.or(dayOfYear, v[weekOfYear]*7-6)))
		r.require(calendar.Midnight(days).Year() == y)
		return days
	}
	m, d := int(r.or(month, 1)), int(r.or(day, r.or(weekOfMonth, 1)*7-6))
	r.require(calendar.IsDate(y, m, d))
	return calendar.Days(y, m, d)
}

func (r *reader) micros() int64 {
	v := &r.values
	hours := r.or(hour, r.or(hour12, v[secondOfDay]/3600))
	if r.has[hour12] || r.has[meridiem] {
		if hours < 1 || hours > 12 {
			r.fail(sqlerr.InvalidDatetime)
		}
		hours = hours%12 + 12*v[meridiem]
	}
	minutes, seconds := r.or(minute, v[secondOfDay]/60%60), r.or(second, v[secondOfDay]%60)
	r.require(uint64(hours) < 24 && uint64(minutes) < 60 && uint64(seconds) < 60 && v[fraction] >= 0)
	return ((hours*60+minutes)*60+seconds)*calendar.MicrosPerSecond + (v[fraction]+500)/1000
}
