package datafile

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"

	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// epochUnit is what a number in a timestamp column counts since 1970 UTC.
type epochUnit struct {
	flag, name string
	perSecond  int64
}

var epochUnits = []epochUnit{{"s", "seconds", 1}, {"ms", "milliseconds", 1e3}, {"us", "microseconds", 1e6}, {"ns", "nanoseconds", 1e9}}

// isLikely reports whether a count falls in the years 1990 to 2099, as it can in only one unit.
func (u epochUnit) isLikely(count float64) bool {
	seconds := count / float64(u.perSecond)
	return seconds >= 631152000 && seconds < 4102444800
}

// epochColumn turns one file's numbers into timestamps.
type epochColumn struct {
	epochUnit
	// found is set if the unit comes from the first value, so that the others must bear it out.
	found bool
}

// findEpoch settles the unit of a column of numbers.
func (f *file) findEpoch(ctx context.Context, position int, options Options) (*epochColumn, error) {
	field := f.fields()[position]
	if options.Epoch != "" {
		at := slices.IndexFunc(epochUnits, func(u epochUnit) bool { return u.flag == options.Epoch })
		if at < 0 {
			return nil, fmt.Errorf("--epoch %q is not one of s, ms, us and ns", options.Epoch)
		}
		return &epochColumn{epochUnit: epochUnits[at]}, nil
	}
	column := &epochColumn{epochUnit: epochUnits[0], found: true}
	err := f.read(ctx, func(rows *vector.Batch, where func(int) string) error {
		for row := range rows.Len {
			if rows.Cols[position].IsNull(row) {
				continue
			}
			text := convert.AppendText(nil, rows.Cols[position], row, nil)
			if count, ok := new(big.Float).SetString(string(text)); ok {
				near, _ := count.Float64()
				if at := slices.IndexFunc(epochUnits, func(u epochUnit) bool { return u.isLikely(near) }); at >= 0 {
					column.epochUnit = epochUnits[at]
					options.Note(fmt.Sprintf("%s: column %q is read as %s since 1970 UTC", f.in.name, field.Name, column.name))
					return errFound
				}
			}
			return fmt.Errorf("%s, column %q: the unit of the epoch time %.40s is unclear; pass --epoch s, ms, us or ns", where(row), field.Name, text)
		}
		return nil
	})
	if errors.Is(err, errFound) {
		err = nil
	}
	return column, err
}

// convert appends to a vector of timestamps. own is the type of the numbers, which may come as text.
func (e *epochColumn) convert(dst, src *vector.Vector, own types.Type) error {
	if ticks := dst.Type.TicksPerSecond(); own.IsInteger() && ticks >= e.perSecond {
		return e.multiply(dst, src, ticks/e.perSecond)
	}
	scale, exact := big.NewRat(dst.Type.TicksPerSecond(), e.perSecond), new(big.Rat)
	var text []byte
	for row := range src.Len {
		if src.IsNull(row) {
			dst.AppendNulls(1)
			continue
		}
		text = convert.AppendText(text[:0], src, row, nil)
		_, ok := exact.SetString(string(text))
		if !ok {
			return &convert.RowError{Row: row, Err: sqlerr.New(sqlerr.InvalidDatetime, "%.40q is not an epoch time", text)}
		}
		near, _ := exact.Float64()
		if err := e.check(near, math.MaxInt64/float64(dst.Type.TicksPerSecond())*float64(e.perSecond)); err != nil {
			return &convert.RowError{Row: row, Err: err}
		}
		// A double's last digits are noise, but those of a whole number were meant.
		if exact.Mul(exact, scale); !exact.IsInt() && own.IsInteger() {
			return &convert.RowError{Row: row, Err: sqlerr.New(sqlerr.InvalidDatetime, "%s %s do not fit %s exactly", text, e.name, dst.Type)}
		}
		exact.Add(exact, big.NewRat(1, 2))
		vector.Append(dst, new(big.Int).Div(exact.Num(), exact.Denom()).Int64())
	}
	return nil
}

func (e *epochColumn) multiply(dst, src *vector.Vector, factor int64) error {
	counts := vector.New(types.Int64)
	if err := convert.Assign(counts, src, nil); err != nil {
		return err
	}
	for row, count := range vector.Values[int64](counts) {
		if counts.IsNull(row) {
			dst.AppendNulls(1)
		} else if err := e.check(float64(count), math.MaxInt64/float64(factor)); err != nil {
			return &convert.RowError{Row: row, Err: err}
		} else {
			vector.Append(dst, count*factor)
		}
	}
	return nil
}

func (e *epochColumn) check(count, limit float64) *sqlerr.Error {
	switch {
	case e.found && !e.isLikely(count):
		return sqlerr.New(sqlerr.InvalidDatetime, "%.0f is not a likely time in %s, as the first value is; mend it, or pass --epoch %s", count, e.name, e.flag)
	case math.Abs(count) >= limit:
		return sqlerr.New(sqlerr.DatetimeOverflow, "%g %s are out of the range of a timestamp", count, e.name)
	}
	return nil
}
