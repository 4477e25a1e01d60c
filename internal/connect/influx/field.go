package influx

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"

	"freshet/internal/types"
)

// kind is one of line protocol's five types.
type kind uint8

const (
	floatKind kind = iota
	integerKind
	unsignedKind
	boolKind
	stringKind
)

var kinds = [...]struct {
	name string
	// column is the type of the column that a value of the kind makes.
	column types.Type
}{
	floatKind:    {"a float", types.Float64},
	integerKind:  {"an integer", types.Int64},
	unsignedKind: {"an unsigned integer", types.Decimal(20, 0)},
	boolKind:     {"a boolean", types.Bool},
	stringKind:   {"a string", types.Text},
}

type field struct {
	key []byte
	// text is the value as it is written, without its quotes or its suffix.
	text []byte
	// bits is a number's value, and 1 for true.
	bits uint64
	kind kind
}

func endsValue(c byte) bool { return c == ',' || isBlank(c) }

// exactDigits is how many digits a float64 always holds, so that one division by a power of ten
// rounds them correctly.
const exactDigits = 15

var powersOfTen = [exactDigits + 1]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// scanShortNumber reads the usual value, a float or an integer of few digits, from the start of
// rest. It returns its length, or 0 if the value is one for parse.
func (f *field) scanShortNumber(rest []byte) int {
	start, sign := 0, int64(1)
	if len(rest) > 0 && rest[0] == '-' {
		start, sign = 1, -1
	}
	value, end := appendDigits(0, rest, start)
	digits, decimals, length := end-start, 0, end
	if f.kind = floatKind; end < len(rest) && rest[end] == 'i' {
		f.kind, length = integerKind, end+1
	} else if end < len(rest) && rest[end] == '.' {
		value, length = appendDigits(value, rest, end+1)
		decimals, end = length-end-1, length
	}
	if digits == 0 || digits+decimals > exactDigits || length < len(rest) && !endsValue(rest[length]) {
		return 0
	}
	if f.text = rest[:end]; f.kind == integerKind {
		f.bits = uint64(sign * value)
	} else {
		f.bits = math.Float64bits(float64(value) / (float64(sign) * powersOfTen[decimals]))
	}
	return length
}

func appendDigits(value int64, text []byte, at int) (int64, int) {
	for ; at < len(text) && text[at]-'0' <= 9; at++ {
		value = value*10 + int64(text[at]-'0')
	}
	return value, at
}

// parse reads any value but a string.
func (f *field) parse(text []byte) (err error) {
	f.text = text
	switch string(text) {
	case "t", "T", "true", "True", "TRUE":
		f.kind, f.bits = boolKind, 1
		return nil
	case "f", "F", "false", "False", "FALSE":
		f.kind, f.bits = boolKind, 0
		return nil
	}
	// strconv knows more spellings than line protocol has.
	switch digits := bytes.TrimLeft(text, "0123456789.eE+-"); {
	case len(text) == 0 || text[0] == '+' || len(digits) > 1:
		err = strconv.ErrSyntax
	case len(digits) == 0:
		var value float64
		value, err = strconv.ParseFloat(string(text), 64)
		f.kind, f.bits = floatKind, math.Float64bits(value)
	case digits[0] == 'i':
		var value int64
		f.kind, f.text = integerKind, text[:len(text)-1]
		value, err = strconv.ParseInt(string(f.text), 10, 64)
		f.bits = uint64(value)
	case digits[0] == 'u':
		f.kind, f.text = unsignedKind, text[:len(text)-1]
		f.bits, err = strconv.ParseUint(string(f.text), 10, 64)
	default:
		err = strconv.ErrSyntax
	}
	if errors.Is(err, strconv.ErrRange) {
		return fmt.Errorf("the value of field %.60q is out of range for %s", f.key, kinds[f.kind].name)
	} else if err != nil {
		return fmt.Errorf("the value of field %.60q is no number, boolean or quoted string", f.key)
	}
	return nil
}

// largestExact is the integer up to which a float64 holds them all.
const largestExact = 1 << 53

// becomeInteger changes a number's kind, if that keeps its value.
func (f *field) becomeInteger() bool {
	switch value := math.Float64frombits(f.bits); {
	case f.kind == floatKind && value == math.Trunc(value) && math.Abs(value) < largestExact:
		f.kind, f.bits = integerKind, uint64(int64(value))
	case f.kind == unsignedKind && f.bits <= math.MaxInt64:
		f.kind = integerKind
	}
	return f.kind == integerKind
}

// becomeFloat is becomeInteger's like.
func (f *field) becomeFloat() bool {
	if f.kind != floatKind && f.becomeInteger() && int64(f.bits) >= -largestExact && int64(f.bits) <= largestExact {
		f.kind, f.bits = floatKind, math.Float64bits(float64(int64(f.bits)))
	}
	return f.kind == floatKind
}
