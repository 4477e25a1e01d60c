package datafile

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"freshet/internal/types"
)

// The layouts of a date that cannot be mistaken, and of those that only the rest of the column, or
// --date-order, can settle.
var (
	plainLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06",
		"Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "January 2 2006", "Mon, 2 Jan 2006",
	}
	dayFirstLayouts   = []string{"2/1/2006", "2-1-2006", "2.1.2006", "2/1/06", "2.1.06"}
	monthFirstLayouts = []string{"1/2/2006", "1-2-2006", "1.2.2006", "1/2/06", "1.2.06"}

	clockLayouts = []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM", "3:04:05PM", "3:04PM"}
	// offset takes only zones that mean one thing: CST is three.
	offset = regexp.MustCompile(`^(?:Z|UTC|GMT|(?:UTC|GMT)?([+-]\d\d(?::?\d\d)?))$`)
)

func dateSpelling(order string, ownLayouts []string) *spelling {
	layouts := slices.Concat(plainLayouts, ownLayouts)
	return &spelling{
		noun: "date", flag: "--date-order " + order, typeFor: dateType,
		suits: func(t types.Type) bool { return t.IsTimestamp() || t == types.Date },
		read:  func(cell string) (value, bool) { return readDate(cell, layouts) },
	}
}

func dateType(n needs) types.Type {
	t := types.Timestamp
	switch {
	case !n.clock:
		return types.Date
	case n.zone:
		t = types.TimestampTZ
	}
	if n.fractionDigits > int(t.Precision) {
		t.Precision = 9
	}
	return t
}

func parseAny(layouts []string, text string) (parsed time.Time, ok bool) {
	for _, layout := range layouts {
		if parsed, err := time.Parse(layout, text); err == nil {
			return parsed, true
		}
	}
	return parsed, false
}

func readDate(cell string, layouts []string) (v value, ok bool) {
	date, clock := cell, ""
	if colon := strings.IndexByte(cell, ':'); colon >= 0 {
		at := strings.LastIndexAny(cell[:colon], " T")
		if at < 0 {
			return v, false
		}
		date, clock = strings.TrimRight(cell[:at], ", "), cell[at+1:]
	}
	day, ok := parseAny(layouts, date)
	if !ok {
		return v, false
	}
	if clock != "" {
		if v, ok = readClock(strings.ToUpper(clock)); !ok {
			return v, false
		}
	}
	v.text = day.Format(time.DateOnly) + v.text
	return v, true
}

// readClock returns the text to follow a date.
func readClock(clock string) (v value, ok bool) {
	zone := ""
	if at := strings.IndexAny(clock, "+-ZUG"); at >= 0 {
		match := offset.FindStringSubmatch(clock[at:])
		if match == nil {
			return v, false
		}
		if clock, zone = strings.TrimSpace(clock[:at]), match[1]; zone == "" {
			zone = "+00"
		}
	}
	parsed, ok := parseAny(clockLayouts, clock)
	// The digits are taken from the text, where Go would drop those past the ninth.
	fraction := ""
	if at := strings.IndexAny(clock, ".,"); at >= 0 {
		fraction = strings.TrimRight(strings.TrimRight(clock[at+1:], " APM"), "0")
	}
	v.needs = needs{clock: true, zone: zone != "", fractionDigits: len(fraction)}
	if fraction != "" {
		fraction = "." + fraction
	}
	v.text = parsed.Format(" 15:04:05") + fraction + zone
	return v, ok
}
