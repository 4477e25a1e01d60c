package picture

import (
	"bytes"
	"strings"

	"freshet/internal/sqlerr"
)

// symbol is one part of a format for numbers: a pattern in capitals, or plain text.
type symbol struct {
	pattern, text string
}

// Number is a compiled format for numbers.
type Number struct {
	symbols []symbol
	// Whole and Decimals count the digits on each side of the point. Shift counts those after V.
	Whole, Decimals, Shift int
	// Scientific and Roman mark EEEE and RN.
	Scientific, Roman bool
	// Zeros are shown from the whole digit firstZero on, and up to the decimal lastZero.
	firstZero, lastZero int
	unpadded, hasPoint  bool
	// sign is the pattern that shows the sign: S, PR, MI or SG, or nothing for a floating minus.
	sign      string
	signLeads bool
}

var numberPatterns = strings.Fields("EEEE FM MI PL PR RN SG TH 9 0 . , D G L S V B C")

// maxDigits bounds a format at what a float can need.
const maxDigits = 1000

func badFormat(reason string) error {
	return sqlerr.New(sqlerr.Syntax, "a format for numbers cannot have %s", reason)
}

// CompileNumber reads a format. Whatever is no pattern is plain text.
func CompileNumber(format string) (*Number, error) {
	n := Number{firstZero: maxDigits}
	shifting := false
	for format != "" {
		var s symbol
		for _, pattern := range numberPatterns {
			if rest, found := cutModifier(format, pattern); found {
				s, format = symbol{pattern, strings.Clone(format[:len(pattern)])}, rest
				break
			}
		}
		switch s.pattern {
		case "":
			var plain []byte
			plain, format = cutPlain(nil, format)
			s.text = string(plain)
		case "9", "0":
			n.addDigit(s.pattern == "0", shifting)
			s.pattern = "9"
		case ".", "D", "V":
			if n.hasPoint || shifting && s.pattern != "V" {
				return nil, badFormat("two decimal points, or one with V")
			}
			if shifting = s.pattern == "V"; !shifting {
				s.pattern, n.hasPoint = ".", true
			}
		case "S", "PR", "MI", "SG":
			if n.sign != "" && (s.pattern != "MI" && s.pattern != "SG" || n.sign != "MI" && n.sign != "SG") {
				return nil, badFormat("S or PR beside another sign")
			}
			n.sign = s.pattern
		case "FM":
			n.unpadded = true
		case "EEEE":
			n.Scientific = true
		case "RN":
			n.Roman = true
		}
		n.signLeads = n.sign == "S" && (s.pattern == "9" && !n.hasPoint || n.signLeads || n.Shift > 0)
		n.symbols = append(n.symbols, s)
	}
	if n.Whole+n.Decimals >= maxDigits {
		return nil, badFormat("1,000 digits")
	}
	if n.Scientific && (n.unpadded || n.sign != "" || shifting || n.Roman) {
		return nil, badFormat("EEEE with anything but digits and a point")
	}
	return &n, nil
}

func (n *Number) addDigit(isZero, shifting bool) {
	if n.hasPoint {
		if n.Decimals++; isZero {
			n.lastZero = n.Decimals
		}
		return
	}
	if shifting {
		n.Shift++
	} else if isZero {
		n.firstZero = min(n.firstZero, n.Whole)
	}
	n.Whole++
}

// Append writes a number, given as its digits times 10^Shift, with a point and at most Decimals after it.
func (n *Number) Append(dst, digits []byte, negative bool) []byte {
	whole, decimals, _ := bytes.Cut(digits, []byte{'.'})
	overflows := len(whole) > n.Whole
	shown := len(decimals)
	if n.unpadded && !overflows {
		shown = min(max(len(bytes.TrimRight(decimals, "0")), n.lastZero), shown)
	}
	if !overflows && string(whole) == "0" && n.Decimals > 0 && n.firstZero == maxDigits && shown > 0 {
		whole = nil
	}
	// Slots number the digits and the point. Those from first to last are not blank.
	blanks := max(n.Whole-len(whole), 0)
	first, last, slot := min(blanks, n.firstZero), n.Whole-1, 0
	if overflows {
		shown = n.Decimals
	}
	if n.hasPoint {
		last += 1 + shown
	}
	for _, s := range n.symbols {
		switch s.pattern {
		case "9", ".":
			if slot == first {
				dst = n.appendLeadingSign(dst, negative)
			}
			switch {
			case slot < first:
				dst = n.appendBlank(dst)
			case slot > last:
			case s.pattern == ".":
				dst = append(dst, '.')
			case overflows:
				dst = append(dst, '#')
			case slot < blanks:
				dst = append(dst, '0')
			case slot < n.Whole:
				dst = append(dst, whole[slot-blanks])
			default:
				dst = append(dst, decimals[slot-n.Whole-1])
			}
			if slot == last {
				dst = n.appendTrailingSign(dst, negative)
			}
			slot++
		case ",", "G":
			if slot > first {
				dst = append(dst, ',')
			} else {
				dst = n.appendBlank(dst)
			}
		case "MI", "PL", "SG":
			if s.pattern == "SG" || negative == (s.pattern == "MI") {
				dst = appendSign(dst, negative)
			} else {
				dst = n.appendBlank(dst)
			}
		case "TH":
			if !negative && !overflows && !n.hasPoint && !n.Roman {
				dst = appendOrdinal(dst, smallValue(whole[max(len(whole)-2, 0):]), s.text)
			}
		case "RN":
			dst = n.appendRoman(dst, whole, negative, s.text == "rn")
		case "L":
			dst = append(dst, ' ')
		case "":
			dst = append(dst, s.text...)
		}
	}
	return dst
}

func (n *Number) appendBlank(dst []byte) []byte {
	if n.unpadded {
		return dst
	}
	return append(dst, ' ')
}

func appendSign(dst []byte, negative bool) []byte {
	if negative {
		return append(dst, '-')
	}
	return append(dst, '+')
}

func (n *Number) appendLeadingSign(dst []byte, negative bool) []byte {
	switch {
	case n.signLeads, n.sign == "" && negative:
		return appendSign(dst, negative)
	case n.sign == "PR" && negative:
		return append(dst, '<')
	case n.sign == "PR", n.sign == "":
		return n.appendBlank(dst)
	}
	return dst
}

func (n *Number) appendTrailingSign(dst []byte, negative bool) []byte {
	switch {
	case n.sign == "S" && !n.signLeads:
		return appendSign(dst, negative)
	case n.sign == "PR" && negative:
		return append(dst, '>')
	case n.sign == "PR":
		return n.appendBlank(dst)
	}
	return dst
}

// smallValue is a million for more than that, and for NaN.
func smallValue(digits []byte) (value int) {
	for _, digit := range digits {
		if !isDigit(digit) {
			return 1e6
		}
		value = min(value*10+int(digit-'0'), 1e6)
	}
	return value
}

func (n *Number) appendRoman(dst, whole []byte, negative, lower bool) []byte {
	const blanks, hashes = "               ", "###############"
	value := smallValue(whole)
	if negative || value < 1 || value > 3999 {
		return append(dst, hashes...)
	}
	letters := "IVXLCDM"
	if lower {
		letters = "ivxlcdm"
	}
	// Each digit is spelled from the letters for 1, 5 and 10 of its place.
	shapes := [...]string{"", "0", "00", "000", "01", "1", "10", "100", "1000", "02"}
	numeral := make([]byte, 0, len(blanks))
	for place := 3; place >= 0; place-- {
		for _, letter := range shapes[value/int(powersOfTen[place])%10] {
			numeral = append(numeral, letters[2*place+int(letter-'0')])
		}
	}
	if !n.unpadded {
		dst = append(dst, blanks[len(numeral):]...)
	}
	return append(dst, numeral...)
}

// AppendDigits reads text, and appends the number in it as a plain decimal. Each symbol passes over
// a character, and a digit's is ignored unless it is a digit, the point or a sign.
func (n *Number) AppendDigits(dst []byte, text string) (_ []byte, negative bool) {
	afterPoint, decimals, start := false, 0, len(dst)
	take := func(wanted string) {
		if text != "" && strings.IndexByte(wanted, text[0]) >= 0 {
			negative, text = negative || text[0] == '-' || text[0] == '<', text[1:]
		}
	}
	leadingSigns, signMayTrail := "+-", n.sign != ""
	if n.sign == "PR" {
		leadingSigns, signMayTrail = "+-<", false
	}
	for _, s := range n.symbols {
		switch s.pattern {
		case "9", ".":
			if take(" "); len(dst) == start {
				take(leadingSigns)
			}
			switch {
			case text == "":
				continue
			case isDigit(text[0]) && !afterPoint:
				dst = append(dst, text[0])
			case isDigit(text[0]) && decimals < n.Decimals:
				dst, decimals = append(dst, text[0]), decimals+1
			case text[0] == '.' && n.hasPoint && !afterPoint:
				dst, afterPoint = append(dst, '.'), true
			case text[0] == '-' && signMayTrail:
				negative = true
			}
			text = text[1:]
		case ",", "G":
			take(",")
		case "S", "MI", "PL", "SG":
			if len(dst) > start || s.pattern != "S" {
				take("+- ")
			}
		case "L", "TH":
			for skipped := 0; skipped < len(s.pattern) && text != "" && !strings.ContainsAny(text[:1], "0123456789.,+-"); skipped++ {
				text = text[1:]
			}
		case "":
			text = text[min(len(s.text), len(text)):]
		}
	}
	return dst, negative
}
