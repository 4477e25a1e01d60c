package pgwire

import (
	"strconv"
	"strings"

	"freshet/internal/array"
	"freshet/internal/convert"
	"freshet/internal/pgtypes"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// unknownOID, like 0, leaves a parameter's type to be inferred.
const unknownOID = 705

func typesOf(oids []uint32) ([]*pgtypes.Type, error) {
	given := make([]*pgtypes.Type, len(oids))
	for i, oid := range oids {
		if given[i] = pgtypes.Find(oid); given[i] == nil && oid != 0 && oid != unknownOID {
			return nil, sqlerr.Unsupported("the type with the OID %d, of parameter $%d,", oid, i+1)
		}
	}
	return given, nil
}

// paramsOf makes the one row of the parameters that a statement uses.
func (c *conn) paramsOf(p *prepared, given func(i int, t *pgtypes.Type) (*vector.Vector, error)) (*vector.Batch, error) {
	if p.inner != nil {
		p = p.inner
	}
	params := &vector.Batch{Len: 1, Cols: make([]*vector.Vector, len(p.Params()))}
	for i := range params.Cols {
		value, err := given(i, p.params[i])
		if err == nil {
			params.Cols[i], err = c.assigned(value, p.params[i], &p.assigners[i])
		}
		if err != nil {
			return nil, sqlerr.Within(err, "parameter $%d", i+1)
		}
	}
	return params, nil
}

// decode reads a value of a Bind, which is nil for NULL.
func decode(data []byte, t *pgtypes.Type, inBinary bool) (value *vector.Vector, err error) {
	switch {
	case data == nil:
		value = vector.Null(t.Values)
	case inBinary:
		value = vector.New(t.Carrier())
		err = t.Decode(value, data)
	default:
		value = vector.New(types.Text)
		value.AppendBytes(data)
		err = pgtypes.CheckText(data)
	}
	return value, err
}

// assigned gives a value the type of its parameter. PostgreSQL's NUMERIC has no fixed scale, so
// each value gets the one that it was written with.
func (c *conn) assigned(value *vector.Vector, t *pgtypes.Type, assigner *convert.Assigner) (_ *vector.Vector, err error) {
	to := t.Values
	switch {
	case value.Type == to, value.Type.Kind == types.KindDecimal && to.Kind == types.KindDecimal:
		return value, nil
	case to.Kind == types.KindDecimal && value.Type == types.Text:
		to, err = decimalFor(value)
	case to.Elem == types.KindDecimal:
		texts, elements := vector.New(types.ArrayOf(types.Text)), vector.New(types.Text)
		if err := convert.Assign(texts, value, nil); err != nil {
			return nil, err
		}
		array.Unpack(elements, texts.Bytes(0))
		to, err = decimalFor(elements)
		to = types.ArrayOf(to)
	case to.IsTimestamp() && value.Type == types.Text && hasNanoseconds(value.Bytes(0)):
		to.Precision = 9
	}
	if err != nil {
		return nil, err
	}
	converted := vector.New(to)
	return converted, assigner.Assign(converted, value, c.session.Zone())
}

// hasNanoseconds reports whether the text of a timestamp has more than whole microseconds.
func hasNanoseconds(text []byte) bool {
	_, rest, _ := strings.Cut(string(text), ".")
	digits := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
	return len(strings.TrimRight(digits, "0")) > 6
}

// decimalFor returns a type that holds some numbers exactly. Each precision would need a plan of
// its own, so there are only two.
func decimalFor(texts *vector.Vector) (types.Type, error) {
	var whole, shown, needed int
	for i := range texts.Len {
		mantissa, exponent, _ := strings.Cut(strings.ToLower(strings.TrimSpace(string(texts.Bytes(i)))), "e")
		before, after, _ := strings.Cut(mantissa, ".")
		// What is no number is left for the conversion to refuse.
		shift, _ := strconv.ParseInt(exponent, 10, 16)
		whole = max(whole, len(strings.TrimLeft(before, "+-0"))+int(shift))
		shown, needed = max(shown, len(after)-int(shift)), max(needed, len(strings.TrimRight(after, "0"))-int(shift))
	}
	switch {
	case whole+needed > types.MaxDecimalDigits:
		return types.Null, sqlerr.New(sqlerr.OutOfRange, "a value of type numeric has more than %d digits", types.MaxDecimalDigits).WithHint("round it, or send it as a double")
	case whole+shown > types.MaxShortDecimalDigits:
		return types.Decimal(types.MaxDecimalDigits, min(shown, types.MaxDecimalDigits-whole)), nil
	}
	return types.Decimal(types.MaxShortDecimalDigits, shown), nil
}
