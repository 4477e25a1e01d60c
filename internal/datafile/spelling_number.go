package datafile

import (
	"strconv"
	"strings"

	"freshet/internal/message"
	"freshet/internal/types"
)

// doubleDigits is the most digits that printing a double gives.
const doubleDigits = 17

// telephoneDigits is the fewest digits after a plus sign that are taken for a telephone number.
const telephoneDigits = 8

// groupMarks stand between thousands whichever the decimal mark is.
var groupMarks = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "'", " ", "\u2019", " ")

// numberSpelling reads numbers with the given decimal mark, and with thousands set apart by group,
// a space or an apostrophe unless group is 0.
func numberSpelling(name string, mark, group byte) *spelling {
	return &spelling{
		noun: "number", flag: "--decimal " + name, suits: types.Type.IsNumber, typeFor: numberType, pointed: mark == '.',
		read: func(cell string) (value, bool) { return readNumber(cell, mark, group) },
	}
}

func numberType(n needs) types.Type {
	switch digits := n.wholeDigits + n.fractionDigits; {
	case n.float:
		return types.Float64
	case !n.wide && n.fractionDigits == 0:
		return types.Int64
	case !n.wide && (n.wholeDigits <= message.ExactDigits || digits > types.MaxDecimalDigits):
		return types.Float64
	case digits > types.MaxDecimalDigits:
		return types.Text
	}
	return types.Decimal(types.MaxDecimalDigits, n.fractionDigits)
}

func isDigits(text string) bool {
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return false
		}
	}
	return true
}

func cutSign(text string) (sign, rest string) {
	for _, minus := range []string{"-", "\u2212"} {
		if rest, ok := strings.CutPrefix(text, minus); ok {
			return "-", rest
		}
	}
	return "", strings.TrimPrefix(text, "+")
}

func readNumber(cell string, mark, group byte) (v value, ok bool) {
	sign, digits := cutSign(cell)
	if containsFold([]string{"NaN", "Inf", "Infinity"}, digits) {
		return value{sign + digits, needs{float: true}}, true
	}
	exponent := ""
	if at := strings.IndexAny(digits, "eE"); at >= 0 {
		if _, err := strconv.Atoi(digits[at+1:]); err != nil {
			return v, false
		}
		digits, exponent = digits[:at], digits[at:]
	}
	whole, fraction, _ := strings.Cut(digits, string(mark))
	if group != 0 && !isDigits(whole) {
		whole = ungroup(whole, group)
	}
	if whole+fraction == "" || !isDigits(whole) || !isDigits(fraction) {
		return v, false
	}
	v.needs = needs{wholeDigits: len(whole), fractionDigits: len(fraction), float: exponent != "", code: len(whole) > 1 && whole[0] == '0'}
	if fraction == "" {
		v.text = sign + whole + exponent
		_, err := strconv.ParseInt(sign+whole, 10, 64)
		v.needs.wide, v.needs.long = err != nil, len(whole) > message.ExactDigits
		v.needs.code = v.needs.code || cell[0] == '+' && len(whole) >= telephoneDigits
	} else {
		v.text = sign + whole + "." + fraction + exponent
		v.needs.wide = len(strings.Trim(whole+fraction, "0")) > doubleDigits
	}
	return v, true
}

// ungroup removes the marks between thousands. It leaves text alone that is not grouped by threes.
func ungroup(whole string, group byte) string {
	groups := strings.Split(strings.ReplaceAll(groupMarks.Replace(whole), string(group), " "), " ")
	if first := groups[0]; first == "" || len(first) > 3 || first[0] == '0' {
		return whole
	}
	for _, digits := range groups[1:] {
		if len(digits) != 3 {
			return whole
		}
	}
	return strings.Join(groups, "")
}
