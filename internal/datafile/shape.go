package datafile

import (
	"freshet/internal/calendar"
	"freshet/internal/convert"
)

// shape stands for cells that are spelt as SQL spells them and that every spelling treats alike, so
// that a column need try its spellings on only one cell of each. The zero shape is for all others.
type shape uint16

const (
	// maxPlainFraction leaves room for the zeros that start a small double.
	maxPlainFraction = 23
	// A number's shape is its whole digits, counting a lone zero as none, and its fraction's digits.
	numberShapes = (doubleDigits + 1) * (maxPlainFraction + 1)
	// A moment's shape is whether it has a clock, a zone and digits past the sixth.
	firstMoment shape = 1 + numberShapes
	shapeCount        = firstMoment + 5
)

func (s shape) isWhole() bool { return s < firstMoment && (s-1)%(maxPlainFraction+1) == 0 }

func shapeOf(cell string) shape {
	if len(cell) >= len("2006-01-02") && cell[4] == '-' {
		return momentShape(cell)
	}
	return numberShape(cell)
}

func countDigits(text string) (n int) {
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}

func numberShape(cell string) shape {
	if cell != "" && cell[0] == '-' {
		cell = cell[1:]
	}
	whole, fraction := countDigits(cell), 0
	if whole < len(cell) {
		if fraction = countDigits(cell[whole+1:]); cell[whole] != '.' || fraction == 0 || whole+1+fraction < len(cell) {
			return 0
		}
	}
	if whole == 0 || cell[0] == '0' && whole > 1 {
		return 0
	}
	digits := whole + fraction
	if cell[0] == '0' {
		whole, digits = 0, fraction
		for digits > 0 && cell[len(cell)-digits] == '0' {
			digits--
		}
	}
	if digits > doubleDigits || fraction > maxPlainFraction {
		return 0
	}
	return shape(1 + whole*(maxPlainFraction+1) + fraction)
}

func momentShape(cell string) shape {
	century, year, month, day := convert.DigitPair(cell, 0), convert.DigitPair(cell, 2), convert.DigitPair(cell, 5), convert.DigitPair(cell, 8)
	if century > 99 || year > 99 || cell[7] != '-' || month < 1 || month > 12 || day < 1 ||
		day > 28 && day > calendar.MonthLength(100*century+year, month) {
		return 0
	}
	clock := cell[len("2006-01-02"):]
	if clock == "" {
		return firstMoment
	}
	if len(clock) < len(" 15:04:05") || clock[0] != ' ' && clock[0] != 'T' || clock[3] != ':' || clock[6] != ':' ||
		convert.DigitPair(clock, 1) > 23 || convert.DigitPair(clock, 4) > 59 || convert.DigitPair(clock, 7) > 59 {
		return 0
	}
	s, zone := firstMoment+1, clock[len(" 15:04:05"):]
	if len(zone) > 1 && zone[0] == '.' {
		digits := countDigits(zone[1:])
		if digits == 0 || digits > 9 {
			return 0
		}
		for at := 7; at <= digits && s == firstMoment+1; at++ {
			if zone[at] != '0' {
				s += 2
			}
		}
		zone = zone[1+digits:]
	}
	switch {
	case zone == "":
		return s
	case zone == "Z", isPlainOffset(zone):
		return s + 1
	}
	return 0
}

// isPlainOffset takes +01, +0100 and +01:00.
func isPlainOffset(zone string) bool {
	n := len(zone)
	return (n == 3 || n == 5 || n == 6 && zone[3] == ':') && (zone[0] == '+' || zone[0] == '-') && convert.DigitPair(zone, 1) < 16 && convert.DigitPair(zone, n-2) < 60
}
