package convert

import (
	"bytes"
	"slices"
	"strconv"
	"time"

	"freshet/internal/jsonb"
	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// AppendJSON spells a row of v as PostgreSQL's to_json does, and NULL as null. v has any form.
func AppendJSON(dst []byte, v *vector.Vector, row int, zone *time.Location) []byte {
	v, i := v.Locate(row)
	switch t := v.Type; {
	case v.IsNull(i):
		return append(dst, "null"...)
	case t.Kind == types.KindInt32:
		return strconv.AppendInt(dst, int64(vector.Values[int32](v)[i]), 10)
	case t.Kind == types.KindInt64:
		return strconv.AppendInt(dst, vector.Values[int64](v)[i], 10)
	case t.Kind == types.KindBool:
		return strconv.AppendBool(dst, vector.Values[bool](v)[i])
	case t.Kind == types.KindText:
		return jsonb.AppendQuoted(dst, v.Bytes(i))
	case t.IsJSON():
		return append(dst, v.Bytes(i)...)
	case t.IsArray():
		return appendJSONArray(dst, v, i, zone)
	}
	start := len(dst)
	dst = AppendText(dst, v, i, zone)
	switch t := v.Type; {
	case t.IsNumber() && isDigit(dst[len(dst)-1]):
		return dst
	case t.Kind == types.KindBytes:
		dst = slices.Insert(dst, start, '\\')
	case t.IsTimestamp():
		dst = spellAsISO(dst, start)
	}
	return append(slices.Insert(dst, start, '"'), '"')
}

// spellAsISO gives the timestamp that ends dst a T before its clock, and minutes in its offset.
func spellAsISO(dst []byte, start int) []byte {
	dst[start+bytes.IndexByte(dst[start:], ' ')] = 'T'
	end := len(bytes.TrimSuffix(dst, []byte(" BC")))
	if sign := dst[end-len("+00")]; sign == '+' || sign == '-' {
		return slices.Insert(dst, end, ':', '0', '0')
	}
	return dst
}

func appendJSONArray(dst []byte, v *vector.Vector, i int, zone *time.Location) []byte {
	elements := unpack(v, i)
	defer unpackedArrays.Put(elements)
	dst = append(dst, '[')
	for at := range elements.Len {
		if at > 0 {
			dst = append(dst, ',')
		}
		dst = AppendJSON(dst, &elements.Vector, at, zone)
	}
	return append(dst, ']')
}

// ErrNullKey reports a NULL where a JSON object needs a key.
var ErrNullKey = sqlerr.New(sqlerr.NullNotAllowed, "the key of a JSON object cannot be NULL")

// AppendJSONKey spells a row of v as the key of a JSON object.
func AppendJSONKey(dst []byte, v *vector.Vector, row int, zone *time.Location) ([]byte, error) {
	switch {
	case v.IsNull(row):
		return dst, ErrNullKey
	case v.Type.IsArray() || v.Type.IsJSON():
		return dst, sqlerr.New(sqlerr.InvalidParameterValue, "the key of a JSON object cannot have the type %s", v.Type)
	}
	start := len(dst)
	if dst = AppendJSON(dst, v, row, zone); dst[start] != '"' {
		dst = append(slices.Insert(dst, start, '"'), '"')
	}
	return dst, nil
}

// toJSON takes text, JSON or JSONB.
func (c cast) toJSON() kernel.Func {
	var normalizer jsonb.Normalizer
	return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
		text := r.Bytes(0)
		if c.from.Kind == types.KindText {
			if err := jsonb.Validate(text); err != nil {
				return nil, err
			}
		}
		if c.to == types.JSONB {
			return normalizer.Append(dst, text)
		}
		return append(dst, text...), nil
	})
}

// fromJSONB takes a number or a boolean out of a value, and makes null NULL.
func (c cast) fromJSONB() kernel.Func {
	wanted, parsed := jsonb.Number, c.to
	switch {
	case c.to == types.Bool:
		wanted = jsonb.Boolean
	case c.to.IsInteger():
		parsed = types.Decimal(types.MaxDecimalDigits, 0)
	}
	scalars := kernel.Runner{Result: types.Text, Func: kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
		switch kind := jsonb.KindOf(r.Bytes(0)); kind {
		case jsonb.Null:
			return nil, nil
		case wanted:
			return append(dst, r.Bytes(0)...), nil
		default:
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "cannot cast a jsonb %s to type %s", kind, c.to)
		}
	})}
	steps := []*kernel.Runner{&scalars, NewRunner(types.Text, parsed, nil), NewRunner(parsed, c.to, nil)}
	return func(out *vector.Vector, args []*vector.Vector, rows int) (err error) {
		values := args[0]
		for _, step := range steps {
			if values, err = step.Run([]*vector.Vector{values}, rows, nil); err != nil {
				return err
			}
		}
		out.AppendRange(values, 0, rows)
		return nil
	}
}
