package debezium

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"freshet/internal/connect"
	"freshet/internal/connect/kafka/datum"
	"freshet/internal/message"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
)

// Encodings says how columns are written in events that have no schema. A decimal's scale and
// a time's unit depend on the upstream column, and cannot be told from the value.
type Encodings struct {
	declared map[string]datum.Shape
	// HasEpoch is set if the source's option epoch gives the unit of every other timestamp.
	HasEpoch bool
	// Guessed has the name of the unit in which each column's timestamps have been read without a declaration.
	Guessed *sync.Map
}

var (
	encodingEntry = regexp.MustCompile(`^\s*(.+?)\s*=\s*(?:(text|ms|us|ns)|decimal\((-?\d{1,3})\))\s*$`)
	tickDigits    = map[string]int{"ms": datum.Millis, "us": datum.Micros, "ns": datum.Nanos}
	tickMeanings  = map[types.Kind]datum.Meaning{
		types.KindDate: datum.Timestamp, types.KindTimestamp: datum.Timestamp, types.KindTimestampTZ: datum.Timestamp,
		types.KindTime: datum.Clock, types.KindInterval: datum.Duration,
	}
)

// ParseEncodings reads a list such as "price = decimal(2), born = ms, total = text".
func ParseEncodings(list string, fields []types.Field) (Encodings, error) {
	encodings, columns := Encodings{declared: map[string]datum.Shape{}, Guessed: new(sync.Map)}, datum.NewColumns(fields)
	for entry := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		parts := encodingEntry.FindStringSubmatch(entry)
		if parts == nil {
			return encodings, sqlerr.New(sqlerr.InvalidParameterValue, "encodings has %q, which is not a column, = and one of decimal(scale), text, ms, us and ns", entry)
		}
		column, found := columns.Find(parts[1])
		if !found {
			return encodings, sqlerr.New(sqlerr.UndefinedColumn, "encodings names %q, which is no column of the table", parts[1])
		}
		t := column.Type
		if t.IsArray() {
			t = t.Element()
		}
		var shape datum.Shape
		if scale, err := strconv.Atoi(parts[3]); err == nil {
			shape = datum.Shape{Meaning: datum.Decimal, Digits: scale}
		} else if digits, counted := tickDigits[parts[2]]; counted {
			if shape = (datum.Shape{Meaning: tickMeanings[t.Kind], Digits: digits}); shape.Meaning == datum.Plain {
				return encodings, sqlerr.New(sqlerr.DatatypeMismatch, "encodings gives a unit of time to %q, whose type is %s", column.Name, column.Type)
			}
		}
		encodings.declared[column.Name] = shape
	}
	return encodings, nil
}

// shapeOf goes by the column's type where nothing was declared. If that leaves a doubt it pauses
// the source, since a guess would store wrong values and a reject would recur for every row.
func (e Encodings) shapeOf(value any, column string, t types.Type) (*datum.Shape, error) {
	if items, ok := value.([]any); ok && t.IsArray() {
		at := slices.IndexFunc(items, func(item any) bool { return item != nil })
		if at < 0 {
			return nil, nil
		}
		element, err := e.shapeOf(items[at], column, t.Element())
		return &datum.Shape{Element: element}, err
	}
	if declared, ok := e.declared[column]; ok {
		return &declared, nil
	}
	text, isText := value.(string)
	count, isCount := datum.Integer(value)
	switch {
	case t.Kind == types.KindBytes:
		return &datum.Shape{Meaning: datum.Bytes}, nil
	case t.IsNumber() && isText && text != "Infinity" && isBase64(text):
		return nil, unclear(column, value, "decimal(scale), with the upstream column's scale, or as text")
	case t.IsNumber():
		return &datum.Shape{Meaning: datum.VariableDecimal}, nil
	case !isCount:
	case t.Kind == types.KindDate:
		return &datum.Shape{Meaning: datum.Date}, nil
	case t.Kind == types.KindInterval:
		return &datum.Shape{Meaning: datum.Duration, Digits: datum.Micros}, nil
	case t.IsTimestamp() && e.HasEpoch:
	case t.IsTimestamp():
		return e.guess(column, count)
	case t.Kind == types.KindTime:
		return nil, unclear(column, value, "ms, us or ns")
	}
	return nil, nil
}

// guess holds a column to one unit, since early 1970 in one looks like today in the next. Debezium never counts seconds.
func (e Encodings) guess(column string, count int64) (*datum.Shape, error) {
	unit, _ := message.LikelyEpoch(float64(count))
	digits, likely := tickDigits[unit.Name]
	if !likely {
		return nil, unclear(column, strconv.FormatInt(count, 10), "ms, us or ns")
	}
	if earlier, _ := e.Guessed.LoadOrStore(column, unit.Name); earlier != unit.Name {
		return nil, unclear(column, strconv.FormatInt(count, 10), fmt.Sprintf("ms, us or ns; other values were read as %s, and if that is wrong the topic must be read again", earlier))
	}
	return &datum.Shape{Meaning: datum.Timestamp, Digits: digits}, nil
}

func isBase64(text string) bool {
	decoded, err := base64.StdEncoding.DecodeString(text)
	return err == nil && len(decoded) > 0
}

func unclear(column string, value any, choices string) error {
	return connect.Fatal(fmt.Errorf("the event has no schema to say what %.40q means in column %q; declare it in encodings as %s", value, column, choices))
}
