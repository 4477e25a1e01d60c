package message

import (
	"slices"
	"strings"

	"freshet/internal/jsonb"
)

// ExactDigits is the most digits of which a double holds every integer. One division of such an
// integer by a power of ten then rounds just as parsing would.
const ExactDigits = 15

var powersOfTen = [ExactDigits + 1]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// ShortNumber reads up to ExactDigits digits, with perhaps a minus before them and a point among them.
func ShortNumber(text string) (value float64, hasPoint, ok bool) {
	digits, places, negative, ok := shortDigits(text)
	if value = float64(digits) / powersOfTen[places]; negative {
		value = -value
	}
	return value, places > 0, ok
}

func shortDigits(text string) (digits int64, places int, negative, ok bool) {
	if negative = text != "" && text[0] == '-'; negative {
		text = text[1:]
	}
	if text == "" || len(text) > ExactDigits {
		return 0, 0, false, false
	}
	for i := range len(text) {
		switch digit := text[i] - '0'; {
		case digit <= 9:
			digits = 10*digits + int64(digit)
		case text[i] == '.' && places == 0 && i < len(text)-1:
			places = len(text) - 1 - i
		default:
			return 0, 0, false, false
		}
	}
	return digits, places, negative, true
}

var missingWords = []string{"NA", "N/A", "#N/A", "NULL", "None", "NaT", `\N`}

// IsMissing reports whether a cell means NULL among numbers, dates and booleans. In text it would
// be only a word: NA is Namibia.
func IsMissing(cell string) bool {
	return slices.ContainsFunc(missingWords, func(word string) bool { return len(word) == len(cell) && strings.EqualFold(word, cell) })
}

// AppendArrayText spells a JSON array as SQL spells an array.
func AppendArrayText(dst, array []byte) []byte {
	dst = append(dst, '{')
	var text []byte
	first := true
	for _, element := range jsonb.Items(array) {
		if !first {
			dst = append(dst, ',')
		}
		if first = false; jsonb.KindOf(element) == jsonb.Null {
			dst = append(dst, "NULL"...)
			continue
		}
		dst, text = append(dst, '"'), jsonb.AppendText(text[:0], element)
		for _, c := range text {
			if c == '"' || c == '\\' {
				dst = append(dst, '\\')
			}
			dst = append(dst, c)
		}
		dst = append(dst, '"')
	}
	return append(dst, '}')
}
