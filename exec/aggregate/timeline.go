package aggregate

import (
	"bytes"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// The aggregates of this file look at each reading and the next. They keep their rows, because
// two stretches of time that overlap, as late rows and parallel reads make them, cannot be merged
// from their ends alone.

// overTime returns a collection of readings, which has no args if those given do not fit.
func overTime(args []types.Type, result types.Type) collection {
	c := collection{result: result, ordering: ByTime}
	if len(args) >= 2 && settle(args[0], types.Float64).IsNumber() && settle(args[1], types.TimestampTZ).IsTimestamp() {
		c.args = []types.Type{types.Float64, settle(args[1], types.TimestampTZ)}
	}
	return c
}

// seconds is the time from one row to a later one.
func (m *members) seconds(from, to uint32) float64 {
	times := vector.Values[int64](m.args[1])
	return float64(uint64(times[to]-times[from])) / float64(m.args[1].Type.TicksPerSecond())
}

// appendPerSecond divides a total by the time that the rows span. Over no time it is NULL.
func (m *members) appendPerSecond(dst *vector.Vector, total float64) {
	if span := m.seconds(m.rows[0], m.rows[len(m.rows)-1]); span > 0 {
		vector.Append(dst, total/span)
	} else {
		dst.AppendNulls(1)
	}
}

// checkTotal fails if a total is not finite although every reading is.
func (m *members) checkTotal(total float64) error {
	if isFinite(total) {
		return nil
	}
	for _, row := range m.rows {
		if !isFinite(vector.Values[float64](m.args[0])[row]) {
			return nil
		}
	}
	return outOfRange(false, types.Float64)
}

func resolveArea(average bool) resolver {
	return func(args []types.Type) *Function {
		c := overTime(args, types.Float64)
		if c.args == nil || len(args) > 3 || len(args) == 3 && settle(args[2], types.Text).Kind != types.KindText {
			return nil
		}
		if len(args) == 3 {
			c.args, c.hasSetting = append(c.args, types.Text), true
		}
		c.reduce = func(dst *vector.Vector, m *members) error {
			total, err := m.area(c.hasSetting)
			if average {
				m.appendPerSecond(dst, total)
			} else {
				vector.Append(dst, total)
			}
			return err
		}
		return c.function()
	}
}

func (m *members) area(hasMethod bool) (total float64, err error) {
	held := hasMethod && bytes.EqualFold(m.setting, []byte("locf"))
	if hasMethod && !held && !bytes.EqualFold(m.setting, []byte("linear")) && !bytes.EqualFold(m.setting, []byte("trapezoidal")) {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "the method of a time-weighted aggregate must be 'linear' or 'locf', not %q", m.setting)
	}
	values := vector.Values[float64](m.args[0])
	for i, row := range m.rows[1:] {
		height := values[m.rows[i]]
		if !held {
			height = height/2 + values[row]/2
		}
		total += height * m.seconds(m.rows[i], row)
	}
	return total, m.checkTotal(total)
}

type counterFigure uint8

const (
	counterDelta counterFigure = iota
	counterRate
	counterResets
)

func resolveCounter(figure counterFigure) resolver {
	return func(args []types.Type) *Function {
		c := overTime(args, types.Float64)
		if c.args == nil || len(args) != 2 {
			return nil
		}
		if c.reduce = figure.reduce; figure == counterResets {
			c.result = types.Int64
		}
		return c.function()
	}
}

func (f counterFigure) reduce(dst *vector.Vector, m *members) error {
	values := vector.Values[float64](m.args[0])
	growth, resets := values[m.rows[len(m.rows)-1]]-values[m.rows[0]], int64(0)
	for i, row := range m.rows[1:] {
		if before := values[m.rows[i]]; values[row] < before {
			growth, resets = growth+before, resets+1
		}
	}
	switch f {
	case counterResets:
		vector.Append(dst, resets)
		return nil
	case counterRate:
		m.appendPerSecond(dst, growth)
	default:
		vector.Append(dst, growth)
	}
	return m.checkTotal(growth)
}
