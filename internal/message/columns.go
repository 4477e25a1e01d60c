package message

import (
	"strconv"
	"strings"
	"unsafe"

	"freshet/internal/convert"
	"freshet/internal/int128"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// asString shares the bytes, which must not change while the string is in use.
func asString(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// read fills one field's vector from its cells. Each usual type has a reader of the plain spelling
// of its values; whatever that declines is read by SQL's own rules, which also word the errors.
func (d *Decoder) read(field int) {
	switch t := d.rows.Fields[field].Type; {
	case t == types.Int64:
		readFixed(d, field, plainInteger[int64])
	case t == types.Int32:
		readFixed(d, field, plainInteger[int32])
	case t == types.Int16:
		readFixed(d, field, plainInteger[int16])
	case t == types.Float64:
		readFixed(d, field, func(text string) (float64, bool) {
			value, _, ok := ShortNumber(text)
			return value, ok
		})
	case t == types.Bool:
		readFixed(d, field, func(text string) (bool, bool) { return text == "true", text == "true" || text == "false" })
	case t.Kind == types.KindDecimal && t.Physical() == types.PhysInt64:
		readFixed(d, field, func(text string) (int64, bool) { return plainDecimal(text, t) })
	case t.IsTimestamp():
		readFixed(d, field, func(text string) (int64, bool) { return d.plainTime(text, t) })
	default:
		d.readSpelt(field)
	}
}

// readFixed gives plain each cell as it is written, with the quotes of a JSON string.
func readFixed[T types.Fixed](d *Decoder, field int, plain func(cell string) (T, bool)) {
	to, width := d.rows.Cols[field], len(d.rows.Fields)
	to.Reset(d.rows.Fields[field].Type)
	values := vector.Extend[T](to, d.rows.Len)
	d.unusual = d.unusual[:0]
	d.spelt.Reset(types.Text)
	for row := range values {
		cell := d.cells[row*width+field]
		var ok bool
		if values[row], ok = plain(asString(d.texts[row][cell.Lo:cell.Hi])); ok {
			continue
		}
		if text, null := d.value(field, row); null {
			to.NullFlags()[row] = true
		} else {
			d.spelt.AppendBytes(text)
			d.unusual = append(d.unusual, uint32(row))
		}
	}
	if len(d.unusual) == 0 {
		return
	}
	first := len(d.rows.Faults)
	d.parse(&d.parsed, field)
	for i, value := range vector.Values[T](&d.parsed) {
		values[d.unusual[i]] = value
	}
	for i := first; i < len(d.rows.Faults); i++ {
		fault := &d.rows.Faults[i]
		fault.Row = int(d.unusual[fault.Row])
		to.NullFlags()[fault.Row] = true
	}
}

func (d *Decoder) readSpelt(field int) {
	to := &d.spelt
	if d.rows.Fields[field].Type == types.Text {
		to = d.rows.Cols[field]
	}
	to.Reset(types.Text)
	to.Reserve(d.rows.Len)
	for row := range d.rows.Len {
		if text, null := d.value(field, row); null {
			to.AppendNulls(1)
		} else {
			to.AppendBytes(text)
		}
	}
	if to == &d.spelt {
		d.parse(d.rows.Cols[field], field)
	}
}

// value returns a cell as SQL spells it, valid until the next call, and notes if it is absent.
func (d *Decoder) value(field, row int) (text []byte, null bool) {
	cell := d.cells[row*len(d.rows.Fields)+field]
	if cell.Hi == 0 {
		d.markAbsent(field, row)
		return nil, true
	}
	d.scratch = d.scratch[:0]
	return d.spell(d.texts[row], cell, d.rows.Fields[field].Type, &d.scratch)
}

// parse reads d.spelt as a field's type.
func (d *Decoder) parse(to *vector.Vector, field int) {
	f, conversion := d.rows.Fields[field], Assign
	if f.Type.IsInteger() {
		conversion = assignIntegers
	} else if f.Type.IsTimestamp() {
		conversion = d.assignTimes
	}
	to.Reset(f.Type)
	d.rows.Faults = ConvertEach(to, &d.spelt, conversion, f.Name, d.rows.Faults)
}

func plainInteger[T types.Integer](text string) (T, bool) {
	digits, places, negative, ok := shortDigits(text)
	if negative {
		digits = -digits
	}
	return T(digits), ok && places == 0 && int64(T(digits)) == digits
}

// assignIntegers takes 3.0 for 3, as data frames write it so once a column has a gap.
func assignIntegers(dst, src *vector.Vector) error {
	whole := vector.New(types.Text)
	for row := range src.Len {
		text := src.Bytes(row)
		if digits, fraction, _ := strings.Cut(asString(text), "."); strings.Trim(fraction, "0") == "" {
			text = text[:len(digits)]
		}
		whole.AppendBytes(text)
	}
	return Assign(dst, whole)
}

func plainDecimal(text string, t types.Type) (int64, bool) {
	digits, places, negative, ok := shortDigits(text)
	missing := int(t.Scale) - places
	if !ok || missing < 0 || digits >= int64(int128.Pow10(int(t.Precision)-missing).Lo) {
		return 0, false
	}
	if negative {
		digits = -digits
	}
	return digits * int64(int128.Pow10(missing).Lo), true
}

// plainTime reads ISO 8601 in UTC, and a whole epoch time.
func (d *Decoder) plainTime(text string, t types.Type) (int64, bool) {
	if len(text) > 2 && text[0] == '"' && text[len(text)-1] == '"' {
		return convert.PlainTimestamp(text[1:len(text)-1], t)
	}
	if ticks, ok := convert.PlainTimestamp(text, t); ok || text == "" || text[0]-'0' > 9 {
		return ticks, ok
	}
	count, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, false
	}
	unit, known := d.epochOf(float64(count))
	if !known {
		return 0, false
	}
	ticks, failure := unit.WholeTicks(count, t)
	return ticks, failure == nil
}

func (d *Decoder) epochOf(count float64) (Epoch, bool) {
	if d.epoch.Name != "" {
		return d.epoch, true
	}
	return LikelyEpoch(count)
}

// assignTimes reads a number as an epoch time, and anything else as SQL does. src has no NULL.
func (d *Decoder) assignTimes(dst, src *vector.Vector) error {
	var one vector.Vector
	isNumber := func(row int) bool {
		text := strings.TrimPrefix(asString(src.Bytes(row)), "-")
		if text == "" || text[0]-'0' > 9 || len(text) > 4 && text[4] == '-' {
			return false
		}
		_, err := strconv.ParseFloat(text, 64)
		return err == nil
	}
	for lo, hi := 0, 0; lo < src.Len; lo = hi {
		for hi < src.Len && !isNumber(hi) {
			hi++
		}
		if hi > lo {
			one.Reset(dst.Type)
			if err := Assign(&one, new(src.Slice(lo, hi))); err != nil {
				return err
			}
			dst.AppendRange(&one, 0, hi-lo)
			continue
		}
		ticks, err := d.epochTicks(asString(src.Bytes(lo)), dst.Type)
		if err != nil {
			return err
		}
		vector.Append(dst, ticks)
		hi++
	}
	return nil
}

func (d *Decoder) epochTicks(number string, t types.Type) (int64, *sqlerr.Error) {
	near, _ := strconv.ParseFloat(number, 64) // It is a number.
	unit, known := d.epochOf(near)
	if !known {
		return 0, sqlerr.New(sqlerr.InvalidDatetime, "the unit of the epoch time %.40s is unclear", number).WithHint("set the option epoch to s, ms, us or ns")
	}
	if count, err := strconv.ParseInt(number, 10, 64); err == nil {
		return unit.WholeTicks(count, t)
	}
	return unit.Ticks(number, t)
}
