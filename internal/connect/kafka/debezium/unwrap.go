package debezium

import (
	"bytes"
	"encoding/json"

	"freshet/internal/connect/kafka/datum"
	"freshet/internal/jsonb"
)

// unwrapper reads what Kafka Connect's JSON converter writes: an object, which with schemas.enable
// is wrapped as {"schema": ..., "payload": ...}.
//
// The schema is most of such a message and seldom changes, so the last one is kept.
type unwrapper struct {
	opening []byte // all that came before the payload
	shape   *datum.Shape
}

// parse returns the wanted members of a message's object, and no values for null.
func (u *unwrapper) parse(text []byte, wanted func(name string) bool) (image, error) {
	payload, shape, err := u.unwrap(bytes.TrimSpace(text))
	switch kind := jsonb.KindOf(payload); {
	case err != nil || kind == jsonb.Null:
		return image{}, err
	case kind != jsonb.Object:
		return image{}, datum.Fault("the message is a JSON %s, and no object", kind)
	}
	values := map[string]any{}
	for key, item := range jsonb.Items(payload) {
		if name := datum.Unquote(key); wanted(name) {
			if values[name], err = datum.FromJSON(item); err != nil {
				return image{}, err
			}
		}
	}
	return image{values, shape}, nil
}

func (u *unwrapper) unwrap(text []byte) (payload []byte, _ *datum.Shape, _ error) {
	if rest, same := bytes.CutPrefix(text, u.opening); same && u.opening != nil {
		if payload, closed := bytes.CutSuffix(rest, []byte("}")); closed && jsonb.Validate(payload) == nil {
			return payload, u.shape, nil
		}
	}
	if bytes.HasPrefix(text, []byte{0}) {
		return nil, nil, datum.Fault("the message is not JSON; if it is Avro, set schema_registry")
	}
	if err := jsonb.Validate(text); err != nil {
		return nil, nil, err
	}
	var schema []byte
	for key, item := range jsonb.Items(text) {
		switch {
		case jsonb.Spells(key, "schema"):
			schema = item
		case jsonb.Spells(key, "payload"):
			payload = item
		default:
			return text, nil, nil
		}
	}
	if schema == nil || payload == nil {
		return text, nil, nil
	}
	var described *connectSchema
	if err := json.Unmarshal(schema, &described); err != nil {
		return nil, nil, datum.Fault("the message's schema is not Kafka Connect's: %w", err)
	}
	shape := described.shape()
	if opening, last := bytes.CutSuffix(text[:len(text)-1], payload); last && bytes.Contains(opening, schema) && bytes.HasSuffix(opening, []byte(`"payload":`)) {
		u.opening, u.shape = bytes.Clone(opening), shape
	}
	return payload, shape, nil
}

type connectSchema struct {
	Type, Name, Field string
	Parameters        struct{ Scale string }
	Fields            []connectSchema
	Items, Values     *connectSchema
}

func (s *connectSchema) shape() *datum.Shape {
	if s == nil {
		return nil
	}
	shape := datum.OfConnectType(s.Name, s.Parameters.Scale)
	switch s.Type {
	case "bytes":
		if shape.Meaning == datum.Plain {
			shape.Meaning = datum.Bytes
		}
	case "array":
		shape.Element = s.Items.shape()
	case "map":
		shape.Element = s.Values.shape()
	case "struct":
		shape.Members = map[string]*datum.Shape{}
		for _, field := range s.Fields {
			shape.Members[field.Field] = field.shape()
		}
	}
	return &shape
}
