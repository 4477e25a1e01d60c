// Package exectest is for testing operators against plain models: rows as slices of Go values,
// a table in memory that keeps the scan contract, and inputs that come in every shape allowed.
package exectest

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"

	"freshet/internal/types"
	"freshet/internal/vector"
)

// Row holds, for each column, nil or a bool, an int64 (every integer, date, timestamp and short
// decimal), a float64, a string, a types.Int128 or a types.IntervalValue.
type Row = []any

// Value returns a row of a vector of any form.
func Value(v *vector.Vector, row int) any {
	if v.IsNull(row) {
		return nil
	}
	v, i := v.Locate(row)
	switch v.Type.Physical() {
	case types.PhysBool:
		return vector.Values[bool](v)[i]
	case types.PhysInt16:
		return int64(vector.Values[int16](v)[i])
	case types.PhysInt32:
		return int64(vector.Values[int32](v)[i])
	case types.PhysInt64:
		return vector.Values[int64](v)[i]
	case types.PhysFloat32:
		return float64(vector.Values[float32](v)[i])
	case types.PhysFloat64:
		return vector.Values[float64](v)[i]
	case types.PhysInt128:
		return vector.Values[types.Int128](v)[i]
	case types.PhysInterval:
		return vector.Values[types.IntervalValue](v)[i]
	}
	return string(v.Bytes(i))
}

// Vector returns a flat vector of values.
func Vector(t types.Type, values ...any) *vector.Vector {
	v := vector.New(t)
	for _, value := range values {
		appendValue(v, value)
	}
	return v
}

func appendValue(v *vector.Vector, value any) {
	if value == nil {
		v.AppendNulls(1)
		return
	}
	switch v.Type.Physical() {
	case types.PhysBool:
		vector.Append(v, value.(bool))
	case types.PhysInt16:
		vector.Append(v, int16(value.(int64)))
	case types.PhysInt32:
		vector.Append(v, int32(value.(int64)))
	case types.PhysInt64:
		vector.Append(v, value.(int64))
	case types.PhysFloat32:
		vector.Append(v, float32(value.(float64)))
	case types.PhysFloat64:
		vector.Append(v, value.(float64))
	case types.PhysInt128:
		vector.Append(v, value.(types.Int128))
	case types.PhysInterval:
		vector.Append(v, value.(types.IntervalValue))
	case types.PhysBytes:
		v.AppendBytes([]byte(value.(string)))
	}
}

// Batch returns rows as flat vectors.
func Batch(columnTypes []types.Type, rows []Row) *vector.Batch {
	b := &vector.Batch{Len: len(rows)}
	for i, t := range columnTypes {
		b.Cols = append(b.Cols, Vector(t, column(rows, i)...))
	}
	return b
}

func column(rows []Row, i int) []any {
	values := make([]any, len(rows))
	for at, row := range rows {
		values[at] = row[i]
	}
	return values
}

// Rows returns the rows of a batch. A nil vector gives nils.
func Rows(b *vector.Batch) []Row {
	rows := make([]Row, b.Len)
	for at := range rows {
		rows[at] = make(Row, len(b.Cols))
		for i, col := range b.Cols {
			if col != nil {
				rows[at][i] = Value(col, at)
			}
		}
	}
	return rows
}

// Compare orders two values of one type as SQL does, with NaN and then NULL last.
func Compare(a, b any) int {
	if a == nil || b == nil {
		return compareBools(a == nil, b == nil)
	}
	switch a := a.(type) {
	case bool:
		return compareBools(a, b.(bool))
	case int64:
		return cmp.Compare(a, b.(int64))
	case float64:
		b := b.(float64)
		return cmp.Or(compareBools(math.IsNaN(a), math.IsNaN(b)), cmp.Compare(a, b))
	case string:
		return cmp.Compare(a, b.(string))
	case types.Int128:
		b := b.(types.Int128)
		return cmp.Or(cmp.Compare(a.Hi, b.Hi), cmp.Compare(a.Lo, b.Lo))
	}
	return micros(a.(types.IntervalValue)).Cmp(micros(b.(types.IntervalValue)))
}

func micros(v types.IntervalValue) *big.Int {
	days := big.NewInt(30*int64(v.Months) + int64(v.Days))
	return days.Add(days.Mul(days, big.NewInt(86_400e6)), big.NewInt(v.Micros))
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// Key spells values so that different ones differ, for use in a map.
func Key(values ...any) string { return fmt.Sprintf("%#v", values) }

// reshape returns values as a vector of a random form.
func reshape(rng *rand.Rand, t types.Type, values []any) *vector.Vector {
	if rng.IntN(2) == 0 {
		return Vector(t, values...)
	}
	v := &vector.Vector{Type: t, Len: len(values), Dict: vector.New(t)}
	codes := map[string]uint32{}
	for _, value := range values {
		code, seen := codes[Key(value)]
		if !seen {
			code = uint32(len(codes))
			codes[Key(value)] = code
			appendValue(v.Dict, value)
		}
		v.Codes = append(v.Codes, code)
	}
	if len(codes) == 1 && rng.IntN(2) == 0 {
		*v = v.Repeat(0, len(values))
	}
	return v
}
