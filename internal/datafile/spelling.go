package datafile

import (
	"fmt"
	"slices"
	"strings"

	"freshet/internal/types"
)

// spelling is one way in which a file may write one family of values.
type spelling struct {
	noun string
	// flag chooses this spelling over its rival, and presumed lets it win without the flag.
	flag     string
	presumed bool
	// pointed is set for numbers whose decimal mark is the point.
	pointed bool
	read    func(cell string) (value, bool)
	suits   func(types.Type) bool
	typeFor func(needs) types.Type
}

// value is a cell in the spelling that SQL reads.
type value struct {
	text  string
	needs needs
}

// needs is what a type must be able to hold.
type needs struct {
	// wholeDigits and fractionDigits count on each side of the decimal mark, or of a time's seconds.
	wholeDigits, fractionDigits int
	// float is set by an exponent, an infinity or NaN; wide by a value beyond both BIGINT and a
	// double's digits; long by a whole number past ExactDigits; code by 007 or a telephone number,
	// which are not numbers at all.
	float, wide, long, code bool
	clock, zone             bool
}

func (n *needs) include(other needs) {
	*n = needs{
		wholeDigits: max(n.wholeDigits, other.wholeDigits), fractionDigits: max(n.fractionDigits, other.fractionDigits),
		float: n.float || other.float, wide: n.wide || other.wide, long: n.long || other.long, code: n.code || other.code,
		clock: n.clock || other.clock, zone: n.zone || other.zone,
	}
}

// textFor lets 3.0 into an integer column, as data frames write 3 so once a column has a gap.
func (v value) textFor(t types.Type) string {
	if whole, fraction, _ := strings.Cut(v.text, "."); t.IsInteger() && strings.Trim(fraction, "0") == "" {
		return whole
	}
	return v.text
}

var booleanSpelling = &spelling{
	noun: "boolean",
	read: func(cell string) (value, bool) {
		return value{text: cell}, containsFold([]string{"true", "false"}, cell)
	},
	suits:   func(t types.Type) bool { return t == types.Bool },
	typeFor: func(needs) types.Type { return types.Bool },
}

// spellingsFor lists the spellings that the options leave open. Files use semicolons where the
// comma is the decimal mark, so only in those may 1.234 be a thousand and more.
func spellingsFor(options Options, separator rune) ([]*spelling, error) {
	numbers, err := narrow("--decimal", options.Decimal, numberSpelling("point", '.', ','), numberSpelling("comma", ',', '.'))
	if err != nil {
		return nil, err
	}
	if len(numbers) > 1 && separator != ';' {
		ungrouped := numberSpelling("point", '.', 0)
		ungrouped.presumed = true
		numbers = slices.Insert(numbers, 0, ungrouped)
	}
	dates, err := narrow("--date-order", options.DateOrder, dateSpelling("dmy", dayFirstLayouts), dateSpelling("mdy", monthFirstLayouts))
	return slices.Concat([]*spelling{booleanSpelling}, numbers, dates), err
}

func narrow(flag, choice string, rivals ...*spelling) ([]*spelling, error) {
	if choice == "" {
		return rivals, nil
	}
	for _, s := range rivals {
		if strings.EqualFold(s.flag, flag+" "+choice) {
			return []*spelling{s}, nil
		}
	}
	return nil, fmt.Errorf("%s %q is not known; pass %s or %s", flag, choice, rivals[0].flag, rivals[1].flag)
}
