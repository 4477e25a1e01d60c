package message

import (
	"math"
	"math/big"
	"slices"
	"strconv"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
)

// Epoch is what a number in a timestamp column counts since 1970 UTC.
type Epoch struct {
	Name, Noun string
	PerSecond  int64
}

// Epochs lists the units.
var Epochs = []Epoch{{"s", "seconds", 1}, {"ms", "milliseconds", 1e3}, {"us", "microseconds", 1e6}, {"ns", "nanoseconds", 1e9}}

func findEpoch(wanted func(Epoch) bool) (Epoch, bool) {
	if at := slices.IndexFunc(Epochs, wanted); at >= 0 {
		return Epochs[at], true
	}
	return Epoch{}, false
}

// EpochNamed returns the unit with a name.
func EpochNamed(name string) (Epoch, bool) {
	return findEpoch(func(e Epoch) bool { return e.Name == name })
}

// LikelyEpoch returns the one unit, if any, in which a count IsLikely.
func LikelyEpoch(count float64) (Epoch, bool) {
	return findEpoch(func(e Epoch) bool { return e.IsLikely(count) })
}

// IsLikely reports whether a count falls in the years 1990 to 2099.
func (e Epoch) IsLikely(count float64) bool {
	return count >= 631152000*float64(e.PerSecond) && count < 4102444800*float64(e.PerSecond)
}

// WholeTicks returns a count as a value of a timestamp type, which must hold all of its digits.
func (e Epoch) WholeTicks(count int64, t types.Type) (int64, *sqlerr.Error) {
	perSecond := t.TicksPerSecond()
	if perSecond < e.PerSecond {
		if divisor := e.PerSecond / perSecond; count%divisor == 0 {
			return count / divisor, nil
		}
		return 0, sqlerr.New(sqlerr.InvalidDatetime, "%d %s do not fit %s exactly", count, e.Noun, t)
	}
	if err := e.checkRange(float64(count), t); err != nil {
		return 0, err
	}
	return count * (perSecond / e.PerSecond), nil
}

// Ticks is WholeTicks for a count that may have a fraction. It rounds, since a double's last digits are noise.
func (e Epoch) Ticks(count string, t types.Type) (int64, *sqlerr.Error) {
	// The double comes first, since an exact number takes memory in proportion to its exponent.
	near, err := strconv.ParseFloat(count, 64)
	if err != nil || math.IsNaN(near) {
		return 0, sqlerr.New(sqlerr.InvalidDatetime, "%.40q is not an epoch time", count)
	}
	if err := e.checkRange(near, t); err != nil || near == 0 {
		return 0, err
	}
	exact, ok := new(big.Rat).SetString(count)
	if !ok {
		return 0, sqlerr.New(sqlerr.InvalidDatetime, "%.40q is not an epoch time", count)
	}
	exact.Add(exact.Mul(exact, big.NewRat(t.TicksPerSecond(), e.PerSecond)), big.NewRat(1, 2))
	return new(big.Int).Div(exact.Num(), exact.Denom()).Int64(), nil
}

func (e Epoch) checkRange(count float64, t types.Type) *sqlerr.Error {
	// The margin covers the rounding of the doubles.
	const mostTicks = math.MaxInt64 - 1<<12
	if math.Abs(count)*float64(t.TicksPerSecond()) >= mostTicks*float64(e.PerSecond) {
		return sqlerr.New(sqlerr.DatetimeOverflow, "%g %s are out of the range of a timestamp", count, e.Noun)
	}
	return nil
}
