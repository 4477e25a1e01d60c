package avro

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/twmb/avro"
	"github.com/twmb/avro/atype"
	"github.com/twmb/franz-go/pkg/sr"

	"freshet/internal/array"
	"freshet/internal/connect"
	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Encoder writes rows as records of one schema. It is for one goroutine.
type Encoder struct {
	fields []types.Field
	codec  *avro.Schema
	id     int
	record map[string]any
}

// SchemaOf returns the schema of some columns. Each field may be null and defaults to it, so that
// a table that gains or loses a column stays compatible in both directions.
func SchemaOf(name string, fields []types.Field) (*avro.Schema, error) {
	record := avro.SchemaNode{Type: atype.Record, Name: name, Namespace: "freshet"}
	for _, field := range fields {
		record.Fields = append(record.Fields, avro.SchemaField{Name: field.Name, Type: optional(field.Type), HasDefault: true})
	}
	codec, err := record.Schema()
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidDefinition, "the columns make no Avro record: %w", err).
			WithHint("Avro's names have only ASCII letters, digits and _")
	}
	return codec, nil
}

// NewEncoder registers the schema of some columns under a subject.
func (r *Registry) NewEncoder(ctx context.Context, subject, name string, fields []types.Field) (*Encoder, error) {
	codec, err := SchemaOf(name, fields)
	if err != nil {
		return nil, connect.Fatal(err)
	}
	id, err := r.client.RegisterSchema(ctx, subject, sr.Schema{Schema: codec.String()}, -1, -1)
	if err != nil {
		err = fmt.Errorf("the schema registry did not take a schema for %s: %w", subject, err)
		if refusal, ok := errors.AsType[*sr.ResponseError](err); ok && refusal.StatusCode == http.StatusConflict {
			err = connect.Fatal(err)
		}
		return nil, err
	}
	return &Encoder{fields: fields, codec: codec, id: id, record: map[string]any{}}, nil
}

// Append adds a row's message.
func (e *Encoder) Append(dst []byte, cols []*vector.Vector, row int) ([]byte, error) {
	for i, field := range e.fields {
		e.record[field.Name] = valueOf(cols[i], row)
	}
	dst, err := header.AppendEncode(dst, e.id, nil)
	if err != nil {
		return nil, err
	}
	return e.codec.AppendEncode(dst, e.record)
}

func optional(t types.Type) avro.SchemaNode {
	return avro.SchemaNode{Type: atype.Union, Branches: []avro.SchemaNode{{Type: atype.Null}, nodeOf(t)}}
}

// nodeOf gives text to what Avro lacks. Its duration has neither signs nor microseconds.
func nodeOf(t types.Type) avro.SchemaNode {
	switch t.Kind {
	case types.KindBool:
		return avro.SchemaNode{Type: atype.Boolean}
	case types.KindInt16, types.KindInt32:
		return avro.SchemaNode{Type: atype.Int}
	case types.KindInt64:
		return avro.SchemaNode{Type: atype.Long}
	case types.KindFloat32:
		return avro.SchemaNode{Type: atype.Float}
	case types.KindFloat64:
		return avro.SchemaNode{Type: atype.Double}
	case types.KindDecimal:
		return avro.SchemaNode{Type: atype.Bytes, LogicalType: atype.Decimal, Precision: int(t.Precision), Scale: int(t.Scale)}
	case types.KindBytes:
		return avro.SchemaNode{Type: atype.Bytes}
	case types.KindDate:
		return avro.SchemaNode{Type: atype.Int, LogicalType: atype.Date}
	case types.KindTime:
		return avro.SchemaNode{Type: atype.Long, LogicalType: atype.TimeMicros}
	case types.KindTimestamp, types.KindTimestampTZ:
		return avro.SchemaNode{Type: atype.Long, LogicalType: timestampTypes[t]}
	case types.KindUUID:
		return avro.SchemaNode{Type: atype.String, LogicalType: atype.UUID}
	case types.KindArray:
		return avro.SchemaNode{Type: atype.Array, Items: new(optional(t.Element()))}
	}
	return avro.SchemaNode{Type: atype.String}
}

var timestampTypes = map[types.Type]string{
	types.Timestamp: atype.LocalTimestampMicros, types.TimestampNano: atype.LocalTimestampNanos,
	types.TimestampTZ: atype.TimestampMicros, types.TimestampTZNano: atype.TimestampNanos,
}

func valueOf(v *vector.Vector, row int) any {
	if v.IsNull(row) {
		return nil
	}
	switch v.Type.Kind {
	case types.KindBool:
		return vector.Values[bool](v)[row]
	case types.KindInt16:
		return int32(vector.Values[int16](v)[row])
	case types.KindInt32, types.KindDate:
		return vector.Values[int32](v)[row]
	case types.KindInt64, types.KindTime, types.KindTimestamp, types.KindTimestampTZ:
		return vector.Values[int64](v)[row]
	case types.KindFloat32:
		return vector.Values[float32](v)[row]
	case types.KindFloat64:
		return vector.Values[float64](v)[row]
	case types.KindBytes:
		return v.Bytes(row)
	case types.KindArray:
		elements := vector.New(v.Type.Element())
		array.Unpack(elements, v.Bytes(row))
		items := make([]any, elements.Len)
		for i := range items {
			items[i] = valueOf(elements, i)
		}
		return items
	case types.KindDecimal:
		return json.Number(convert.AppendText(nil, v, row, nil))
	}
	return string(convert.AppendText(nil, v, row, nil))
}
