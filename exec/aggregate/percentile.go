package aggregate

import (
	"math"

	packed "freshet/internal/array"
	"freshet/internal/calendar"
	"freshet/internal/compare"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func resolveMode(args []types.Type) *Function {
	if len(args) != 1 {
		return nil
	}
	t := settle(args[0], types.Text)
	return collection{args: []types.Type{t}, result: t, ordering: ByValue, reduce: reduceToMode}.function()
}

func reduceToMode(dst *vector.Vector, m *members) error {
	values, best, most := m.args[0], 0, 0
	for lo, hi := 0, 1; lo < len(m.rows); lo, hi = hi, hi+1 {
		for hi < len(m.rows) && compare.Rows(values, int(m.rows[lo]), values, int(m.rows[hi])) == 0 {
			m.watch.Spend(1)
			hi++
		}
		if m.watch.Spend(1); hi-lo > most {
			best, most = lo, hi-lo
		}
	}
	dst.AppendRows(values, m.rows[best:best+1])
	return nil
}

// interpolable returns the type in which values are interpolated, if they can be.
func interpolable(t types.Type) (types.Type, bool) {
	if t == types.Interval {
		return t, true
	}
	return types.Float64, settle(t, types.Float64).IsNumber()
}

func resolveMedian(args []types.Type) *Function {
	if len(args) != 1 {
		return nil
	}
	t, ok := interpolable(args[0])
	if !ok {
		return nil
	}
	return collection{args: []types.Type{t}, result: t, ordering: ByValue, selects: true, reduce: func(dst *vector.Vector, m *members) error {
		appendInterpolated(dst, m, 0.5)
		return nil
	}}.function()
}

// resolvePercentile takes the value, then a fraction or an array of them.
func resolvePercentile(continuous bool) resolver {
	return func(args []types.Type) *Function {
		if len(args) != 2 {
			return nil
		}
		t, ok, at := settle(args[0], types.Text), true, percentile(appendDiscrete)
		if continuous {
			t, ok = interpolable(args[0])
			at = appendInterpolated
		}
		c := collection{args: []types.Type{t, types.Float64}, result: t, ordering: ByValue, hasSetting: true, selects: true, reduce: at.reduceToOne}
		fraction := settle(args[1], types.Float64)
		if fraction.IsArray() && !t.IsArray() {
			fraction, c.args[1], c.result, c.reduce = fraction.Element(), types.ArrayOf(types.Float64), types.ArrayOf(t), at.reduceToEach
		}
		if !ok || !fraction.IsNumber() {
			return nil
		}
		return c.function()
	}
}

// percentile appends the value at a fraction, from 0 to 1, of a group's rows.
type percentile func(dst *vector.Vector, m *members, fraction float64)

func (p percentile) checked(dst *vector.Vector, m *members, fraction float64) error {
	if fraction >= 0 && fraction <= 1 {
		p(dst, m, fraction)
		return nil
	}
	return sqlerr.New(sqlerr.OutOfRange, "percentile value %g is not between 0 and 1", fraction)
}

func (p percentile) reduceToOne(dst *vector.Vector, m *members) error {
	return p.checked(dst, m, vector.Cast[float64](m.setting)[0])
}

func (p percentile) reduceToEach(dst *vector.Vector, m *members) error {
	fractions, found := &m.unpacked, &m.found
	fractions.Reset(types.Float64)
	found.Reset(m.args[0].Type)
	packed.Unpack(fractions, m.setting)
	for i, fraction := range vector.Values[float64](fractions) {
		if fractions.IsNull(i) {
			found.AppendNulls(1)
		} else if err := p.checked(found, m, fraction); err != nil {
			return err
		}
	}
	m.buffer = packed.Pack(m.buffer[:0], found, 0, found.Len)
	dst.AppendBytes(m.buffer)
	return nil
}

func appendDiscrete(dst *vector.Vector, m *members, fraction float64) {
	rank := max(1, int(math.Ceil(fraction*float64(m.len()))))
	dst.AppendRows(m.args[0], m.ranked(rank-1, rank))
}

func appendInterpolated(dst *vector.Vector, m *members, fraction float64) {
	whole, part := math.Modf(fraction * float64(m.len()-1))
	values, rows := m.args[0], m.ranked(int(whole), min(int(whole)+2, m.len()))
	switch {
	case part == 0:
		dst.AppendRows(values, rows[:1])
	case values.Type == types.Interval:
		spans := vector.Values[types.IntervalValue](values)
		vector.Append(dst, betweenIntervals(spans[rows[0]], spans[rows[1]], part))
	default:
		lo, hi := vector.Values[float64](values)[rows[0]], vector.Values[float64](values)[rows[1]]
		if isFinite(hi - lo) {
			vector.Append(dst, lo+part*(hi-lo))
		} else {
			vector.Append(dst, (1-part)*lo+part*hi)
		}
	}
}

// betweenIntervals turns what is left of a month into days, and of a day into time.
func betweenIntervals(lo, hi types.IntervalValue, part float64) types.IntervalValue {
	months, partOfMonth := math.Modf(part * (float64(hi.Months) - float64(lo.Months)))
	days, partOfDay := math.Modf(part*(float64(hi.Days)-float64(lo.Days)) + partOfMonth*calendar.DaysPerMonth)
	micros := math.RoundToEven(part*(float64(hi.Micros)-float64(lo.Micros)) + partOfDay*calendar.MicrosPerDay)
	return types.IntervalValue{Months: lo.Months + int32(months), Days: lo.Days + int32(days), Micros: lo.Micros + int64(micros)}
}
