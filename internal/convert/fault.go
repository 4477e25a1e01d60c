package convert

import (
	"fmt"

	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// fault is why a value cannot be converted. Parsers return one, so that every message is worded
// in one place and costs nothing until it is needed.
type fault uint8

const (
	none fault = iota
	malformed
	outOfRange
	notFinite
	unknownZone
	dropsDigits
	dropsOffset
	nested
	hasBounds
)

func rangeFault(fits bool) fault {
	if fits {
		return none
	}
	return outOfRange
}

func (c cast) blame(f fault, args []*vector.Vector, row int) error {
	return kernel.Blame(row, c.explain(f, kernel.Row{Args: args, Index: row}))
}

func (c cast) explain(f fault, r kernel.Row) error {
	if f == none {
		return nil
	}
	value := quote(string(AppendText(nil, r.Args[0], r.Index, c.zone)))
	syntax, overflow := sqlerr.InvalidText, sqlerr.OutOfRange
	if isTime(c.to) || c.to == types.Interval || c.to == types.Time {
		syntax, overflow = sqlerr.InvalidDatetime, sqlerr.DatetimeOverflow
	}
	switch f {
	case outOfRange:
		return sqlerr.New(overflow, "value %s is out of range for type %s", value, c.to)
	case notFinite:
		return sqlerr.Unsupported("the value %s in type %s", value, c.to)
	case unknownZone:
		return sqlerr.New(syntax, "time zone not recognized in %s", value)
	case nested:
		return sqlerr.Unsupported("an array of several dimensions, such as %s,", value).WithHint("use jsonb")
	case hasBounds:
		return sqlerr.Unsupported("an array with bounds of its own, such as %s,", value).WithHint("arrays start at 1")
	case dropsDigits:
		err := sqlerr.New(overflow, "value %s has more fractional digits than type %s keeps", value, c.to)
		if c.to == types.Time {
			return err.WithHint("a cast rounds")
		}
		return err.WithHint("%s(9) keeps nanoseconds, and a cast rounds", c.to.Kind)
	case dropsOffset:
		return sqlerr.New(syntax, "value %s has a time zone, which type %s would drop", value, c.to).
			WithHint("use timestamptz, or a cast to keep only the wall clock")
	}
	err := sqlerr.New(syntax, "invalid input syntax for type %s: %s", c.to, value)
	if isTime(c.to) {
		return err.WithHint("write the year first, as in 2024-01-31 23:59:00")
	}
	if c.to.IsArray() {
		return err.WithHint(`write an array as {1,2,3} or {"a b",NULL}`)
	}
	return err
}

// quote keeps a message short however long the value is.
func quote(value string) string {
	const shown = 100
	if len(value) > 4*shown {
		return fmt.Sprintf("%.*q... (%d bytes)", shown, value, len(value))
	}
	return fmt.Sprintf("%q", value)
}
