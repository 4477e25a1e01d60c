package datum

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/avro"

	"freshet/internal/jsonb"
	"freshet/internal/types"
)

// AppendMember adds a member to the JSON object that is open at the end of dst.
func AppendMember(dst []byte, name string, value any, shape *Shape, column types.Type) ([]byte, error) {
	if dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	dst, err := Append(append(jsonb.AppendQuoted(dst, name), ':'), value, shape, column)
	if err != nil {
		return nil, Fault("field %q: %w", name, err)
	}
	return dst, nil
}

// Append spells a value as JSON.
func Append(dst []byte, value any, shape *Shape, column types.Type) (_ []byte, err error) {
	if value, err = interpret(value, shape); err != nil {
		return nil, err
	}
	switch v := value.(type) {
	case nil:
		return append(dst, "null"...), nil
	case bool:
		return strconv.AppendBool(dst, v), nil
	case int32:
		return strconv.AppendInt(dst, int64(v), 10), nil
	case int64:
		return strconv.AppendInt(dst, v, 10), nil
	case float32:
		if column.Kind == types.KindFloat64 {
			// Its own shortest digits would name another double.
			return appendFloat(dst, float64(v), 64), nil
		}
		return appendFloat(dst, float64(v), 32), nil
	case float64:
		return appendFloat(dst, v, 64), nil
	case json.Number:
		return append(dst, v...), nil
	case *big.Rat:
		digits, _ := v.FloatPrec()
		return append(dst, v.FloatString(digits)...), nil
	case string:
		return jsonb.AppendQuoted(dst, v), nil
	case []byte:
		return append(hex.AppendEncode(append(dst, `"\\x`...), v), '"'), nil
	case [16]byte:
		return jsonb.AppendQuoted(dst, uuid.UUID(v).String()), nil
	case time.Time:
		return appendTime(dst, v, shape.meaning())
	case time.Duration:
		return appendClock(dst, v), nil
	case avro.Duration:
		return jsonb.AppendQuoted(dst, v.String()), nil
	case []any:
		return appendArray(dst, v, shape.Member(""), column)
	case map[string]any:
		return appendObject(dst, v, shape)
	}
	return nil, Fault("a value of type %T is not supported", value)
}

// interpret turns a number or bytes into what they stand for. A value that came in another form,
// as Debezium's settings allow, stays as it is.
func interpret(value any, shape *Shape) (any, error) {
	switch meaning := shape.meaning(); meaning {
	case Plain:
	case NeedlessZone:
		if text, ok := value.(string); ok {
			return strings.TrimSuffix(text, "Z"), nil
		}
	case VariableDecimal:
		if parts, ok := value.(map[string]any); ok {
			scale, ok := Integer(parts["scale"])
			if !ok || parts["value"] == nil {
				return nil, Fault("a decimal lacks its scale or its value")
			}
			return interpret(parts["value"], &Shape{Meaning: Decimal, Digits: int(scale)})
		}
	case Bytes, Decimal:
		if text, ok := value.(string); ok {
			decoded, err := base64.StdEncoding.DecodeString(text)
			if err != nil {
				return nil, Fault("%.40q is not base64", text)
			}
			value = decoded
		}
		if unscaled, ok := value.([]byte); ok && meaning == Decimal {
			return decimalOf(unscaled, shape.Digits)
		}
	default:
		if count, ok := Integer(value); ok {
			return timeOf(count, shape)
		}
	}
	return value, nil
}

// Integer returns the value of a whole number of any width.
func Integer(value any) (int64, bool) {
	switch v := value.(type) {
	case int32:
		return int64(v), true
	case int64:
		return v, true
	case json.Number:
		whole, err := v.Int64()
		return whole, err == nil
	}
	return 0, false
}

// maxDecimal bounds a decimal's scale and its bytes, far above what any column holds.
const maxDecimal = 400

func decimalOf(unscaled []byte, scale int) (any, error) {
	if len(unscaled) == 0 || len(unscaled) > maxDecimal || scale < -maxDecimal || scale > maxDecimal {
		return nil, Fault("a decimal of %d bytes and scale %d is out of range", len(unscaled), scale)
	}
	return avro.RatFromBytes(unscaled, scale), nil
}

func appendFloat(dst []byte, value float64, bits int) []byte {
	switch {
	case math.IsNaN(value):
		return append(dst, `"NaN"`...)
	case math.IsInf(value, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(value, -1):
		return append(dst, `"-Infinity"`...)
	case math.Abs(value) < 1e21 && value == math.Trunc(value):
		return strconv.AppendFloat(dst, value, 'f', -1, bits)
	}
	return strconv.AppendFloat(dst, value, 'g', -1, bits)
}

func appendArray(dst []byte, items []any, shape *Shape, column types.Type) (_ []byte, err error) {
	element := types.Null
	if column.IsArray() {
		element = column.Element()
	}
	dst = append(dst, '[')
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = Append(dst, item, shape, element); err != nil {
			return nil, fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return append(dst, ']'), nil
}

func appendObject(dst []byte, members map[string]any, shape *Shape) (_ []byte, err error) {
	dst = append(dst, '{')
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if dst, err = AppendMember(dst, name, members[name], shape.Member(name), types.Null); err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}
