package convert

import (
	"encoding/hex"
	"errors"
	"strconv"
	"strings"

	"freshet/internal/int128"
	"freshet/internal/types"
)

func parseBool(text string) (bool, fault) {
	text = strings.ToLower(text)
	begins := func(word string) bool { return strings.HasPrefix(word, text) }
	switch {
	case text == "":
	case text == "1", text == "on", begins("true"), begins("yes"):
		return true, none
	case text == "0", text == "of", text == "off", begins("false"), begins("no"):
		return false, none
	}
	return false, malformed
}

func parseInteger[T types.Integer](text string) (T, fault) {
	// Nearly all are a few bare digits, which need none of strconv's tests.
	if value, digits := leadingNumber(text); digits == len(text) && digits > 0 && digits <= types.MaxShortDecimalDigits {
		return T(value), rangeFault(int64(T(value)) == value)
	}
	value, err := strconv.ParseInt(text, 10, bitsOf[T]())
	return T(value), faultOf(err)
}

func parseFloat[T types.Float](text string) (T, fault) {
	value, err := strconv.ParseFloat(text, bitsOf[T]())
	if err == nil && value == 0 && len(text) > len("0.00") {
		if digits, _, _ := cutExponent(text); strings.ContainsAny(digits, "123456789") {
			return 0, outOfRange
		}
	}
	if strings.IndexByte(text, '_') >= 0 {
		return 0, malformed
	}
	return T(value), faultOf(err)
}

func faultOf(err error) fault {
	switch {
	case err == nil:
		return none
	case errors.Is(err, strconv.ErrRange):
		return outOfRange
	}
	return malformed
}

func cutSign(text string) (rest string, negative bool) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

func cutExponent(text string) (digits, exponent string, found bool) {
	for i := range len(text) {
		if text[i]|0x20 == 'e' {
			return text[:i], text[i+1:], true
		}
	}
	return text, "", false
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// cutDigits splits text after its leading digits.
func cutDigits(text string) (digits, rest string) {
	end := 0
	for end < len(text) && isDigit(text[end]) {
		end++
	}
	return text[:end], text[end:]
}

// leadingNumber counts the digits that start a text. Their value holds if they are at most 18.
func leadingNumber(text string) (value int64, digits int) {
	for ; digits < len(text) && isDigit(text[digits]); digits++ {
		value = value*10 + int64(text[digits]-'0')
	}
	return value, digits
}

// plainDecimal reads in one pass what needs no rounding and surely fits both its type and a word.
func plainDecimal(unsigned string, t types.Type) (value int64, ok bool) {
	whole, end := leadingNumber(unsigned)
	if end == 0 || end+int(t.Scale) > min(int(t.Precision), types.MaxShortDecimalDigits) {
		return 0, false
	}
	fraction, places := int64(0), 0
	if end < len(unsigned) && unsigned[end] == '.' {
		fraction, places = leadingNumber(unsigned[end+1:])
		end += 1 + places
	}
	if end < len(unsigned) || places > int(t.Scale) {
		return 0, false
	}
	return whole*int64(int128.Pow10(int(t.Scale)).Lo) + fraction*int64(int128.Pow10(int(t.Scale)-places).Lo), true
}

// parseDecimal returns the unscaled value in type t, rounded half away from zero.
func parseDecimal(text string, t types.Type) (int128.Int, fault) {
	text, negative := cutSign(text)
	if value, ok := plainDecimal(text, t); ok {
		if negative {
			value = -value
		}
		return int128.Int{Lo: uint64(value), Hi: value >> 63}, none
	}
	mantissa, exponentText, hasExponent := cutExponent(text)
	whole, rest := cutDigits(mantissa)
	fraction, rest := cutDigits(strings.TrimPrefix(rest, "."))
	if rest != "" || whole == "" && fraction == "" {
		if strings.EqualFold(text, "nan") || isInfinity(text) {
			return int128.Int{}, notFinite
		}
		return int128.Int{}, malformed
	}
	kept := len(whole) + int(t.Scale)
	if hasExponent {
		exponent, failed := parseInteger[int32](exponentText)
		if failed != none {
			return int128.Int{}, failed
		}
		kept += int(exponent)
	}

	var value int128.Int
	fits, count := true, len(whole)+len(fraction)
	for i := 0; i < count && i <= kept && fits; i++ {
		var digit uint64
		if i < len(whole) {
			digit = uint64(whole[i] - '0')
		} else {
			digit = uint64(fraction[i-len(whole)] - '0')
		}
		switch {
		case i == kept:
			value, _ = int128.Add(value, int128.Int{Lo: digit / 5})
		case value.Hi == 0 && value.Lo < 1e18:
			value.Lo = value.Lo*10 + digit
		default:
			fits = int128.Fits(value, types.MaxDecimalDigits-1)
			value, _ = int128.Mul(value, int128.Int{Lo: 10})
			value, _ = int128.Add(value, int128.Int{Lo: digit})
		}
	}
	if fits && kept > count {
		value, fits = int128.Rescale(value, count, kept)
	}
	if negative {
		value, _ = int128.Neg(value)
	}
	return value, rangeFault(fits && int128.Fits(value, int(t.Precision)))
}

func isInfinity(unsigned string) bool {
	return strings.EqualFold(unsigned, "inf") || strings.EqualFold(unsigned, "infinity")
}

// appendParsedBytes reads BYTEA's hex form, \x00ff, or its escape form, a\000\\.
func appendParsedBytes(dst []byte, text string) ([]byte, fault) {
	if digits, isHex := strings.CutPrefix(text, `\x`); isHex {
		dst, err := hex.AppendDecode(dst, []byte(strings.ReplaceAll(digits, " ", "")))
		return dst, faultOf(err)
	}
	for {
		plain, escape, found := strings.Cut(text, `\`)
		if dst = append(dst, plain...); !found {
			return dst, none
		}
		if rest, doubled := strings.CutPrefix(escape, `\`); doubled {
			dst, text = append(dst, '\\'), rest
			continue
		}
		octal, err := strconv.ParseUint(escape[:min(3, len(escape))], 8, 8)
		if err != nil || len(escape) < 3 {
			return dst, malformed
		}
		dst, text = append(dst, byte(octal)), escape[3:]
	}
}
