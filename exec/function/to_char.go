package function

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
)

// charField spells one field of a to_char format, with its padding unless that is turned off.
type charField func(dst []byte, r reading, padded bool) []byte

func numberField(digits int, value func(reading) int64) charField {
	return func(dst []byte, r reading, padded bool) []byte {
		n := value(r)
		var buffer [20]byte
		spelled := strconv.AppendInt(buffer[:0], max(n, -n), 10)
		if padded && len(spelled) < digits {
			dst = append(dst, "000000"[:digits-len(spelled)]...)
		}
		return append(dst, spelled...)
	}
}

// fractionField is always padded, since its leading zeros carry meaning.
func fractionField(digits int, nanos int64) charField {
	field := numberField(digits, func(r reading) int64 { return r.nanos / nanos })
	return func(dst []byte, r reading, _ bool) []byte { return field(dst, r, true) }
}

// charFields maps PostgreSQL's patterns to their fields. A nil field is one that is not built.
var charFields = func() map[string]charField {
	hour12 := numberField(2, func(r reading) int64 { return (r.clock/3600+11)%12 + 1 })
	fields := map[string]charField{
		"YYYY": numberField(4, wholeFields["year"]),
		"YY":   numberField(2, func(r reading) int64 { return wholeFields["year"](r) % 100 }),
		"IYYY": numberField(4, wholeFields["isoyear"]),
		"Q":    numberField(1, wholeFields["quarter"]),
		"MM":   numberField(2, wholeFields["month"]),
		"IW":   numberField(2, wholeFields["week"]),
		"DDD":  numberField(3, wholeFields["doy"]),
		"DD":   numberField(2, wholeFields["day"]),
		"D":    numberField(1, func(r reading) int64 { return int64(r.date().Weekday()) + 1 }),
		"ID":   numberField(1, wholeFields["isodow"]),
		"HH24": numberField(2, wholeFields["hour"]),
		"HH12": hour12,
		"HH":   hour12,
		"MI":   numberField(2, wholeFields["minute"]),
		"SS":   numberField(2, func(r reading) int64 { return r.clock % 60 }),
		"MS":   fractionField(3, 1e6),
		"US":   fractionField(6, 1e3),
		"OF":   appendOffset,
	}
	for pattern := range strings.FieldsSeq("Y,YYY YYY Y IYY IY I IDDD SSSS FF WW W CC J RM TZ BC AD B.C. A.D. A.M. P.M. FX TM") {
		fields[pattern] = nil
	}
	for _, pattern := range slices.Collect(maps.Keys(fields)) {
		fields[strings.ToLower(pattern)] = fields[pattern]
	}
	addNames := func(pattern string, width int, name func(reading) string) {
		for _, recase := range []func(string) string{strings.Clone, strings.ToUpper, strings.ToLower} {
			fields[recase(pattern)] = func(dst []byte, r reading, padded bool) []byte {
				if padded {
					return fmt.Appendf(dst, "%-*s", width, recase(name(r)))
				}
				return append(dst, recase(name(r))...)
			}
		}
	}
	meridiem := func(r reading) string { return [...]string{"AM", "PM"}[r.clock/(12*3600)] }
	addNames("Month", 9, func(r reading) string { return r.date().Month().String() })
	addNames("Mon", 3, func(r reading) string { return r.date().Month().String()[:3] })
	addNames("Day", 9, func(r reading) string { return r.date().Weekday().String() })
	addNames("Dy", 3, func(r reading) string { return r.date().Weekday().String()[:3] })
	addNames("AM", 2, meridiem)
	addNames("PM", 2, meridiem)
	return fields
}()

func appendOffset(dst []byte, r reading, _ bool) []byte {
	sign, minutes := '+', r.offset/60
	if minutes < 0 {
		sign, minutes = '-', -minutes
	}
	if dst = fmt.Appendf(dst, "%c%02d", sign, minutes/60); minutes%60 != 0 {
		dst = fmt.Appendf(dst, ":%02d", minutes%60)
	}
	return dst
}

// charPiece is some text and then, unless the format ends there, a field.
type charPiece struct {
	text   string
	field  charField
	padded bool
}

func parseCharFormat(format string) (pieces []charPiece, err error) {
	const longestPattern = 5
	var plain []byte
	padded := true
	for format != "" {
		if quoted, ok := strings.CutPrefix(format, `"`); ok {
			quoted, format, _ = strings.Cut(quoted, `"`)
			plain = append(plain, quoted...)
			continue
		}
		if strings.HasPrefix(format, "FM") || strings.HasPrefix(format, "fm") {
			format, padded = format[2:], false
			continue
		}
		length := min(longestPattern, len(format))
		for ; length > 0; length-- {
			if _, known := charFields[format[:length]]; known {
				break
			}
		}
		if length == 0 {
			plain, format, padded = append(plain, format[0]), format[1:], true
			continue
		}
		field := charFields[format[:length]]
		if suffix := format[length:min(length+2, len(format))]; field == nil {
			return nil, sqlerr.Unsupported("the to_char pattern %s", format[:length]).WithHint("put plain text in double quotes")
		} else if suffix == "TH" || suffix == "th" {
			return nil, sqlerr.Unsupported("the to_char suffix %s", suffix)
		}
		pieces = append(pieces, charPiece{string(plain), field, padded})
		plain, format, padded = plain[:0], format[length:], true
	}
	return append(pieces, charPiece{text: string(plain)}), nil
}

func toChar(c call) kernel.Func {
	zone, perSecond := c.zoneOf(c.Args[0]), c.Args[0].TicksPerSecond()
	return configured(0, func(settings kernel.Row) (kernel.Func, error) {
		pieces, err := parseCharFormat(settings.Text(1))
		return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
			at := read(r.Int(0), perSecond, zone)
			for _, piece := range pieces {
				if dst = append(dst, piece.text...); piece.field != nil {
					dst = piece.field(dst, at, piece.padded)
				}
			}
			return dst, nil
		}), err
	})
}
