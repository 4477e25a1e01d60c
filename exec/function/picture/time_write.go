package picture

import (
	"strconv"
	"strings"

	"freshet/internal/calendar"
)

func (m *Moment) value(f field) int64 {
	switch f {
	case year:
		if m.IsInterval {
			return m.Year
		}
		return max(m.Year, -m.Year)
	case century:
		return (m.Year + 99*(m.Year>>63|1)) / 100
	case era:
		return -(m.Year >> 63)
	case quarter:
		return (m.Month-1)/3 + 1
	case month:
		return m.Month
	case weekOfMonth:
		return (m.Day-1)/7 + 1
	case day:
		return m.Day
	case julian:
		return m.Days + calendar.JulianEpoch
	case hour:
		return m.Seconds / 3600
	case hour12:
		if hours := m.Seconds / 3600 % 12; hours != 0 {
			return hours
		}
		return 12
	case meridiem:
		return max(m.Seconds/(12*3600)%2, 0)
	case minute:
		return m.Seconds / 60 % 60
	case second:
		return m.Seconds % 60
	case secondOfDay:
		return m.Seconds
	case offsetMinutes:
		return max(m.Offset, -m.Offset) / 60 % 60
	}
	return m.calendarValue(f)
}

func (m *Moment) calendarValue(f field) int64 {
	date := calendar.Midnight(m.Days)
	switch f {
	case dayOfYear:
		return int64(date.YearDay())
	case weekOfYear:
		return int64(date.YearDay()-1)/7 + 1
	case weekday:
		return int64(date.Weekday()) + 1
	case isoWeekday:
		return int64(date.Weekday()+6)%7 + 1
	}
	y, week := date.ISOWeek()
	switch f {
	case isoWeek:
		return int64(week)
	case isoDayOfYear:
		return int64(week-1)*7 + m.calendarValue(isoWeekday)
	}
	return int64(max(y, 1-y))
}

var powersOfTen = [...]int64{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// Append writes a moment.
func (t *Time) Append(dst []byte, m *Moment) []byte {
	for i := range t.steps {
		s := &t.steps[i]
		if s.text != "" {
			dst = append(dst, s.text...)
		}
		switch {
		case s.field == noField, s.field == quarter && m.Month == 0:
		case s.names != nil:
			name := s.names[m.value(s.field)-s.first]
			if dst = append(dst, name...); !s.unpadded && len(name) < s.digits {
				dst = append(dst, "         "[:s.digits-len(name)]...)
			}
		case s.field == zoneName && s.lower:
			for _, c := range []byte(m.Zone) {
				dst = append(dst, c|' ')
			}
		case s.field == zoneName:
			dst = append(dst, m.Zone...)
		case s.field == offset, s.field == offsetHours:
			dst = s.appendOffset(dst, m)
		default:
			dst = s.appendNumber(dst, m)
		}
	}
	return dst
}

// Grain is a number of seconds to which a time of day can be rounded down without changing its
// text, or 0 if the format shows parts of a second.
func (t *Time) Grain() uint32 {
	grain := uint32(24 * 60 * 60)
	for _, s := range t.steps {
		switch s.field {
		case hour, hour12, meridiem, minute:
			grain = min(grain, 60)
		case second, secondOfDay, zoneName:
			grain = min(grain, 1)
		case fraction:
			return 0
		}
	}
	return grain
}

func (s *step) appendOffset(dst []byte, m *Moment) []byte {
	digits := 2
	if s.unpadded && s.field == offset {
		digits = 0
	}
	dst = appendPadded(append(dst, "+-"[-(m.Offset>>63)]), max(m.Offset, -m.Offset)/3600, digits)
	if minutes := m.value(offsetMinutes); minutes != 0 && s.field == offset {
		dst = appendPadded(append(dst, ':'), minutes, 2)
	}
	return dst
}

func (s *step) appendNumber(dst []byte, m *Moment) []byte {
	var n int64
	digits := s.digits
	if s.field == fraction {
		n = m.Nanos / powersOfTen[9-digits]
	} else if n = m.value(s.field); s.unpadded && s.field != offsetMinutes {
		digits = 0
	}
	switch isYear := s.field == year || s.field == isoYear; {
	case isYear && s.digits == groupedYear:
		dst = append(strconv.AppendInt(dst, n/1000, 10), ',')
		n, digits = n%1000, 3
	case isYear && s.digits < 4:
		n %= powersOfTen[s.digits]
	case n < 0 && (s.field == day || s.field == fraction):
		digits-- // the sign takes a digit's place
	}
	dst = appendPadded(dst, n, digits)
	if s.ordinal != "" {
		dst = appendOrdinal(dst, int(max(n, -n)%100), s.ordinal)
	}
	return dst
}

func appendPadded(dst []byte, n int64, digits int) []byte {
	switch {
	case digits == 2 && uint64(n) < 100:
		return append(dst, '0'+byte(n)/10, '0'+byte(n)%10)
	case n < 0:
		dst, n = append(dst, '-'), -n
	}
	for ; digits > 1 && n < powersOfTen[digits-1]; digits-- {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, n, 10)
}

// appendOrdinal adds the ending for a number's last two digits, in the case of its pattern.
func appendOrdinal(dst []byte, lastTwo int, pattern string) []byte {
	endings := "thstndrd"
	if strings.HasPrefix(pattern, "T") {
		endings = "THSTNDRD"
	}
	if unit := lastTwo % 10; unit <= 3 && lastTwo/10 != 1 {
		return append(dst, endings[2*unit:][:2]...)
	}
	return append(dst, endings[:2]...)
}
