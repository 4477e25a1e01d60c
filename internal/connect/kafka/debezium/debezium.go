// Package debezium turns Debezium's change events, in JSON or Avro, into changes of a table's rows.
package debezium

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"freshet/internal/connect"
	"freshet/internal/connect/kafka/avro"
	"freshet/internal/connect/kafka/datum"
	"freshet/internal/message"
	"freshet/internal/types"
)

// Settings is what a Reader must be told, as the events do not say it.
type Settings struct {
	// Registry is nil if the events are JSON.
	Registry    *avro.Registry
	Encodings   Encodings
	Placeholder string
}

// Message is one of Kafka's.
type Message struct {
	Key, Value []byte
	// NewKey is the header of that name, on the delete with which a change of key begins.
	NewKey []byte
	// Ordered is set if the topic has one partition, so that all its events have one order.
	Ordered bool
}

// NewKeyHeader names the header that goes in Message.NewKey.
const NewKeyHeader = "__debezium.newkey"

// Event is what a message does to the table.
type Event struct {
	Truncates bool
	Changes   []Change
}

// Change is what happens to one row.
type Change struct {
	Op message.Op
	// Row is a flat JSON object. It lacks the columns named in Kept, which stay as they are stored.
	Row  []byte
	Kept []string
}

// Reader reads the events of one table. It is for one goroutine.
type Reader struct {
	Settings
	columns      datum.Columns
	key          []types.Field
	placeholder  placeholder
	keys, values unwrapper
}

// NewReader returns a reader into a table's columns.
func NewReader(fields []types.Field, settings Settings) *Reader {
	r := &Reader{Settings: settings, columns: datum.NewColumns(fields), placeholder: newPlaceholder(settings.Placeholder)}
	for _, field := range fields {
		if field.Key {
			r.key = append(r.key, field)
		}
	}
	return r
}

// image is a row or a key as it came. One with no shape came with no schema.
type image struct {
	values map[string]any
	shape  *datum.Shape
}

func imageOf(value any, shape *datum.Shape) image {
	values, _ := value.(map[string]any)
	return image{values, shape}
}

// Read interprets a message. With a datum.Fault, the event still applies. After another error the source must not go on.
func (r *Reader) Read(ctx context.Context, m Message) (Event, error) {
	envelope, err := r.parse(ctx, m.Value, &r.values, isEnvelopeMember)
	if err != nil {
		return Event{}, err
	}
	before := imageOf(envelope.values["before"], envelope.shape.Member("before"))
	after := imageOf(envelope.values["after"], envelope.shape.Member("after"))
	var changes []Change
	switch op, _ := envelope.values["op"].(string); {
	case envelope.values == nil:
		changes, err = r.tombstone(ctx, m)
	case (op == "u" || op == "d") && len(r.key) == 0:
		err = datum.Fault("an update or a delete needs a table with a primary key")
	case op == "r" || op == "c" || op == "u":
		changes, err = r.write(before, after)
	case op == "d":
		changes, err = r.delete(ctx, m, before)
	case op == "t" && !m.Ordered:
		err = connect.Fatal(errors.New("a truncate has no place among the events of other partitions; " +
			"give the topic one partition, or pass over the event with start_offsets"))
	case op == "t":
		return Event{Truncates: true}, nil
	case op != "m": // Written to the database's log by an application, and to no table.
		err = datum.Fault(`the message is no Debezium change event, whose "op" is one of r, c, u, d and t`)
	}
	return Event{Changes: changes}, err
}

func isEnvelopeMember(name string) bool { return name == "op" || name == "before" || name == "after" }

func (r *Reader) parse(ctx context.Context, text []byte, json *unwrapper, wanted func(string) bool) (image, error) {
	if text == nil {
		return image{}, nil
	}
	if r.Registry == nil {
		return json.parse(text, wanted)
	}
	value, shape, err := r.Registry.Decode(ctx, text)
	if _, isRecord := value.(map[string]any); err == nil && value != nil && !isRecord {
		err = datum.Fault("the message is not an Avro record")
	}
	return imageOf(value, shape), err
}

func (r *Reader) write(before, after image) ([]Change, error) {
	if after.values == nil {
		return nil, datum.Fault(`the event has no row in "after"`)
	}
	oldKey, oldErr := r.keyOf(before)
	newKey, newErr := r.keyOf(after)
	written, err := r.upsert(after)
	for _, failure := range []error{oldErr, newErr, err} {
		if failure != nil && !datum.IsFault(failure) {
			return nil, failure
		}
	}
	var changes []Change
	if oldKey != nil && !bytes.Equal(oldKey, newKey) {
		changes, written.Op = []Change{{Op: message.Delete, Row: oldKey}}, message.Rekey
	}
	switch {
	case err == nil:
		changes = append(changes, written)
	case newKey != nil:
		// The stored row is out of date, and a later event must keep no value of it.
		changes = append(changes, Change{Op: message.Delete, Row: newKey})
	}
	return changes, err
}

func (r *Reader) upsert(after image) (_ Change, err error) {
	written := Change{Op: message.Upsert, Row: []byte{'{'}}
	for name, value := range after.values {
		column, found := r.columns.Find(name)
		switch {
		case !found:
			value = nil // It is stored nowhere, so it is no reason to reject the rest.
		case r.placeholder.is(value, after.shape.Member(name)):
			written.Kept = append(written.Kept, column.Name)
			continue
		}
		if written.Row, err = r.appendMember(written.Row, name, value, after.shape, column); err != nil {
			return Change{}, err
		}
	}
	written.Row = append(written.Row, '}')
	return written, nil
}

// delete moves the row instead, if it is told the new key. The create that follows lacks the values
// that were unavailable, and finds them there. Across partitions it might not follow, so there
// each key is left to its own events.
func (r *Reader) delete(ctx context.Context, m Message, before image) ([]Change, error) {
	oldKey, err := r.keyOf(before)
	if err == nil && oldKey == nil {
		oldKey, err = r.messageKey(ctx, m)
	}
	if err != nil {
		return nil, err
	} else if oldKey == nil {
		return nil, datum.Fault(`the table's primary key is neither in the delete's "before" nor in its key`)
	}
	changes := []Change{{Op: message.Delete, Row: oldKey}}
	if newKey := r.headerKey(m.NewKey, before.shape); newKey != nil && m.Ordered {
		moved := Change{Op: message.Rekey, Row: newKey}
		for _, column := range r.columns.Fields {
			if !column.Key {
				moved.Kept = append(moved.Kept, column.Name)
			}
		}
		changes = append(changes, moved)
	}
	return changes, nil
}

// tombstone deletes again, as compaction may have taken the delete that came before it.
func (r *Reader) tombstone(ctx context.Context, m Message) ([]Change, error) {
	if len(r.key) == 0 {
		return nil, nil
	}
	key, err := r.messageKey(ctx, m)
	if err != nil || key == nil {
		return nil, err
	}
	return []Change{{Op: message.Delete, Row: key}}, nil
}

func (r *Reader) messageKey(ctx context.Context, m Message) ([]byte, error) {
	key, err := r.parse(ctx, m.Key, &r.keys, anyMember)
	if err != nil {
		return nil, err
	}
	return r.keyOf(key)
}

// headerKey returns nil for a header that it cannot read, as Kafka Connect may write one in any format.
func (r *Reader) headerKey(header []byte, row *datum.Shape) []byte {
	if header == nil {
		return nil
	}
	parsed, _ := r.keys.parse(header, anyMember)
	key, _ := r.keyOf(image{parsed.values, row})
	return key
}

func anyMember(string) bool { return true }

// keyOf spells the table's primary key, or returns nil if the image lacks any of it.
func (r *Reader) keyOf(row image) (key []byte, err error) {
	if len(r.key) == 0 || row.values == nil {
		return nil, nil
	}
	key = []byte{'{'}
	for _, column := range r.key {
		name := r.nameIn(row, column)
		if row.values[name] == nil {
			return nil, nil
		}
		if key, err = r.appendMember(key, name, row.values[name], row.shape, column); err != nil {
			return nil, err
		}
	}
	return append(key, '}'), nil
}

// nameIn returns a column's name as the upstream database spells it.
func (r *Reader) nameIn(row image, column types.Field) string {
	if _, exact := row.values[column.Name]; !exact {
		for name := range row.values {
			if found, _ := r.columns.Find(name); found == column {
				return name
			}
		}
	}
	return column.Name
}

func (r *Reader) appendMember(dst []byte, name string, value any, row *datum.Shape, column types.Field) (_ []byte, err error) {
	shape := row.Member(name)
	if row == nil {
		if shape, err = r.Encodings.shapeOf(value, column.Name, column.Type); err != nil {
			return nil, err
		}
	}
	if _, isText := value.(string); isText && column.Type.Kind == types.KindBytes && (shape == nil || shape.Meaning != datum.Bytes) {
		return nil, connect.Fatal(fmt.Errorf("column %q is BYTEA, but the event has text for it; "+
			"make the column TEXT, or set Debezium's binary.handling.mode to bytes", column.Name))
	}
	return datum.AppendMember(dst, name, value, shape, column.Type)
}
