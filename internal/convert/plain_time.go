package convert

import (
	"freshet/internal/calendar"
	"freshet/internal/int128"
	"freshet/internal/types"
)

// PlainTimestamp reads, for a session in UTC, the spelling that programs write:
//
//	2024-01-31 ("T" | " ") 23:59:59 ["." digits] ["Z" | "+00" | "+00:00"]
//
// It declines all else, and whatever the type does not hold exactly. Assign has the whole grammar.
func PlainTimestamp(text string, t types.Type) (ticks int64, ok bool) {
	const clockEnd = len("2024-01-31 23:59:59")
	if len(text) < clockEnd || text[4] != '-' || text[7] != '-' || text[10] != 'T' && text[10] != ' ' || text[13] != ':' || text[16] != ':' {
		return 0, false
	}
	century, year, month, day := DigitPair(text, 0), DigitPair(text, 2), DigitPair(text, 5), DigitPair(text, 8)
	hour, minute, second := DigitPair(text, 11), DigitPair(text, 14), DigitPair(text, 17)
	if century == 0 || century > 99 || year > 99 || month < 1 || month > 12 || day < 1 || hour > 23 || minute > 59 || second > 59 ||
		day > 28 && day > calendar.MonthLength(100*century+year, month) {
		return 0, false
	}
	fraction, places, zone := int64(0), 0, text[clockEnd:]
	if len(zone) > 1 && zone[0] == '.' {
		fraction, places = leadingNumber(zone[1:])
		zone = zone[1+places:]
	}
	if places > int(t.Precision) || zone != "" && zone != "Z" && zone != "+00" && zone != "+00:00" {
		return 0, false
	}
	seconds := calendar.Days(100*century+year, month, day)*calendar.SecondsPerDay + int64(hour*3600+minute*60+second)
	return calendar.Join(seconds, t.TicksPerSecond(), fraction*int64(int128.Pow10(int(t.Precision)-places).Lo))
}

// DigitPair reads two digits, and gives a number above 99 for anything else.
func DigitPair(text string, at int) int {
	tens, ones := text[at]-'0', text[at+1]-'0'
	if tens > 9 || ones > 9 {
		return 100
	}
	return int(tens)*10 + int(ones)
}
