package datum

import (
	"encoding/json"
	"errors"

	"freshet/internal/jsonb"
	"freshet/internal/sqlerr"
)

// maxDepth bounds the work on a value, as each level scans what it holds.
const maxDepth = 32

// Fault returns an error that is one message's own, so that the next message may be read.
func Fault(format string, args ...any) error {
	return sqlerr.New(sqlerr.BadFileFormat, format, args...)
}

// IsFault reports whether an error is one message's own.
func IsFault(err error) bool {
	_, own := errors.AsType[*sqlerr.Error](err)
	return own
}

// FromJSON returns the value of valid JSON text. Numbers keep their digits.
func FromJSON(text []byte) (any, error) { return fromJSON(jsonb.Trim(text), 0) }

func fromJSON(text []byte, depth int) (_ any, err error) {
	if depth > maxDepth {
		return nil, Fault("a value is nested more than %d levels deep", maxDepth)
	}
	switch jsonb.KindOf(text) {
	case jsonb.String:
		return Unquote(text), nil
	case jsonb.Number:
		return json.Number(text), nil
	case jsonb.Boolean:
		return text[0] == 't', nil
	case jsonb.Array:
		items := []any{}
		for _, item := range jsonb.Items(text) {
			value, err := fromJSON(item, depth+1)
			if err != nil {
				return nil, err
			}
			items = append(items, value)
		}
		return items, nil
	case jsonb.Object:
		members := map[string]any{}
		for key, item := range jsonb.Items(text) {
			if members[Unquote(key)], err = fromJSON(item, depth+1); err != nil {
				return nil, err
			}
		}
		return members, nil
	}
	return nil, nil
}

// Unquote returns the text of a JSON string.
func Unquote(quoted []byte) string {
	var room [64]byte
	return string(jsonb.AppendUnquoted(room[:0], quoted))
}
