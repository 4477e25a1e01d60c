package pgtypes

import (
	"bytes"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
)

// A binary NUMERIC is words of two bytes:
//
//	count, weight, sign, decimals shown, then count groups of four decimal digits
//
// The first group is multiplied by 10,000 to the power of weight. Zero groups at either end are left out.
const (
	groupDigits   = 4
	groupLimit    = 10_000
	numericHeader = 8
	positiveSign  = 0x0000
	negativeSign  = 0x4000
	// maxGroups holds any decimal's digits, wherever its point falls.
	maxGroups = types.MaxDecimalDigits/groupDigits + 3
	// maxDecimalsRead is more than rounding to any type looks at.
	maxDecimalsRead = 100
)

// appendNumeric takes a decimal as it is printed, which may lie where dst ends.
func appendNumeric(dst, spelt []byte) []byte {
	sign := uint16(positiveSign)
	if spelt[0] == '-' {
		sign, spelt = negativeSign, spelt[1:]
	}
	whole, fraction, _ := bytes.Cut(spelt, []byte{'.'})
	wholeGroups := (len(whole) + groupDigits - 1) / groupDigits
	var all [maxGroups]uint16
	place := wholeGroups*groupDigits - len(whole)
	for _, digit := range spelt {
		if digit != '.' {
			all[place/groupDigits] += uint16(digit-'0') * placeValues[place%groupDigits]
			place++
		}
	}
	groups, weight := all[:], wholeGroups-1
	for len(groups) > 0 && groups[len(groups)-1] == 0 {
		groups = groups[:len(groups)-1]
	}
	if len(groups) == 0 {
		weight = 0
	}
	for len(groups) > 0 && groups[0] == 0 {
		groups, weight = groups[1:], weight-1
	}
	for _, word := range [...]uint16{uint16(len(groups)), uint16(weight), sign, uint16(len(fraction))} {
		dst = network.AppendUint16(dst, word)
	}
	for _, group := range groups {
		dst = network.AppendUint16(dst, group)
	}
	return dst
}

var (
	placeValues = [groupDigits]uint16{1000, 100, 10, 1}
	// notFinite has the signs that stand for a value, which convert then refuses by name.
	notFinite = map[uint16]string{0xC000: "NaN", 0xD000: "Infinity", 0xF000: "-Infinity"}
)

// spellNumeric is the inverse of appendNumeric, but for zeros in front.
func spellNumeric(dst, data []byte) ([]byte, error) {
	if len(data) < numericHeader || len(data) != numericHeader+2*int(network.Uint16(data)) {
		return nil, malformed(types.Numeric)
	}
	weight, sign, decimals := int(int16(network.Uint16(data[2:]))), network.Uint16(data[4:]), int(network.Uint16(data[6:]))
	switch {
	case sign == negativeSign:
		dst = append(dst, '-')
	case sign != positiveSign && notFinite[sign] == "":
		return nil, malformed(types.Numeric)
	case sign != positiveSign:
		return append(dst, notFinite[sign]...), nil
	}
	if weight >= maxGroups {
		return nil, sqlerr.New(sqlerr.OutOfRange, "a value of type numeric has more than %d digits", types.MaxDecimalDigits)
	}
	decimals = min(decimals, maxDecimalsRead)
	decimalGroups := (decimals + groupDigits - 1) / groupDigits
	for power := max(weight, 0); power >= -decimalGroups; power-- {
		var group uint16
		if at := numericHeader + 2*(weight-power); power <= weight && at < len(data) {
			group = network.Uint16(data[at:])
		}
		if group >= groupLimit {
			return nil, malformed(types.Numeric)
		}
		if power == -1 {
			dst = append(dst, '.')
		}
		dst = append(dst, '0'+byte(group/1000), '0'+byte(group/100%10), '0'+byte(group/10%10), '0'+byte(group%10))
	}
	return dst[:len(dst)-(decimalGroups*groupDigits-decimals)], nil
}
