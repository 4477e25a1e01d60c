package debezium

import (
	"crypto/md5"
	"encoding/base64"
	"strconv"

	"github.com/google/uuid"

	"freshet/internal/connect/kafka/datum"
	"freshet/internal/jsonb"
	"freshet/internal/types"
)

// DefaultPlaceholder is Debezium's own default for unavailable.value.placeholder.
const DefaultPlaceholder = "__debezium_unavailable_value"

// placeholder is what Debezium sends for a large value that an update left alone, and the
// database did not log. It has a form for each type of column.
type placeholder struct{ text, base64, uuid, hstore string }

func newPlaceholder(text string) placeholder {
	// A version 3 UUID with no namespace, as Java makes of a name.
	id := uuid.UUID(md5.Sum([]byte(text)))
	id[6], id[8] = id[6]&0x0f|0x30, id[8]&0x3f|0x80
	quoted := string(jsonb.AppendQuoted(nil, text))
	return placeholder{text, base64.StdEncoding.EncodeToString([]byte(text)), id.String(), "{" + quoted + ":" + quoted + "}"}
}

func (p placeholder) is(value any, shape *datum.Shape) bool {
	switch v := value.(type) {
	case string:
		return v == p.text || v == p.hstore || v == p.base64 && (shape == nil || shape.Meaning == datum.Bytes)
	case []byte:
		return string(v) == p.text
	case map[string]any:
		return len(v) == 1 && v[p.text] == p.text
	case []any:
		return len(v) == 1 && (v[0] == p.uuid || p.is(v[0], shape.Member(""))) || p.isEachByte(v, shape.Member(""))
	}
	return false
}

// isEachByte recognizes the form of an array of numbers or times.
func (p placeholder) isEachByte(items []any, shape *datum.Shape) bool {
	if len(items) != len(p.text) {
		return false
	}
	for i, item := range items {
		number, whole := datum.Integer(item)
		if !whole {
			spelt, _ := datum.Append(nil, item, shape, types.Null)
			near, err := strconv.ParseFloat(string(spelt), 64)
			if number = int64(near); err != nil || float64(number) != near {
				return false
			}
		}
		if number != int64(int8(p.text[i])) {
			return false
		}
	}
	return true
}
