package kafka

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"freshet/internal/connect/kafka/avro"
	"freshet/internal/connect/kafka/datum"
	"freshet/internal/connect/kafka/debezium"
	"freshet/internal/jsonb"
	"freshet/internal/message"
	"freshet/internal/types"
)

// decoder turns records into rows. Avro and Debezium are first respelt as flat JSON, so that one
// set of rules matches and converts the values of every format.
type decoder struct {
	outcome
	reader  *reader
	flat    *message.Decoder
	events  *debezium.Reader
	columns datum.Columns
	// texts has a message for each row, and changes what the texts do not say.
	texts   [][]byte
	changes []change
	spelt   []byte
}

// outcome is what some records come to. It holds until the decoder's next call, but for from.
type outcome struct {
	// truncates comes before the rows.
	truncates bool
	rows      *message.Rows
	from      []*kgo.Record
	rejects   []reject
	reached   map[int32]mark
	// stop is why the records after those reached were left.
	stop error
}

type reject struct {
	record *kgo.Record
	reason error
}

type change struct {
	row  int
	op   message.Op
	kept []string
}

func newDecoder(r *reader) (d *decoder, err error) {
	fields := r.source.Table.Fields
	d = &decoder{reader: r, columns: datum.NewColumns(fields)}
	if r.format == formatDebezium {
		d.events = debezium.NewReader(fields, r.events)
	}
	flat := *r.source
	if r.format != r.flatFormat() {
		flat.Table.Fields = documentsAsText(fields)
	}
	d.flat, err = flat.NewDecoder(r.flatFormat())
	return d, err
}

// documentsAsText has a string that is bound for a JSON column read as the document's text, so
// that the document null is no NULL.
func documentsAsText(fields []types.Field) []types.Field {
	fields = slices.Clone(fields)
	for i, field := range fields {
		if field.Type.IsJSON() {
			fields[i].Type = types.Text
		}
	}
	return fields
}

func (d *decoder) decode(ctx context.Context, records []*kgo.Record) {
	d.outcome = outcome{from: make([]*kgo.Record, 0, len(records)), reached: map[int32]mark{}}
	d.texts, d.changes, d.spelt = d.texts[:0], d.changes[:0], d.spelt[:0]
	var last *kgo.Record
	for _, record := range records {
		if err := d.take(ctx, record); err != nil {
			if !datum.IsFault(err) {
				place, _ := origin(record)
				d.stop = fmt.Errorf("%s: %w", place, err)
				break
			}
			d.rejects = append(d.rejects, reject{record, err})
		}
		if last != nil && last.Partition != record.Partition {
			d.reach(last)
		}
		last = record
	}
	if last != nil {
		d.reach(last)
	}
	d.rows = d.flat.Decode(d.texts)
	d.rows.Mirrors = d.events != nil
	d.applyChanges()
	clear(d.texts)
}

func (d *decoder) reach(record *kgo.Record) {
	d.reached[record.Partition] = mark{record.Offset + 1, record.LeaderEpoch}
}

// take returns a datum.Fault if the fault is the record's own.
func (d *decoder) take(ctx context.Context, record *kgo.Record) error {
	switch {
	case record.Attrs.IsControl():
	case d.events != nil:
		return d.takeEvent(ctx, record)
	case record.Value == nil:
		return d.takeTombstone(ctx, record)
	case d.reader.registry != nil:
		value, shape, err := d.reader.registry.Decode(ctx, record.Value)
		if err != nil {
			return err
		}
		spelt, err := avro.AppendRow(d.spelt, value, shape, d.columns)
		if err != nil {
			return err
		}
		d.add(record, spelt[len(d.spelt):])
		d.spelt = spelt
	default:
		d.add(record, record.Value)
	}
	return nil
}

func (d *decoder) add(record *kgo.Record, text []byte) {
	d.texts, d.from = append(d.texts, text), append(d.from, record)
}

func (d *decoder) addChange(record *kgo.Record, c debezium.Change) {
	d.changes = append(d.changes, change{len(d.texts), c.Op, c.Kept})
	d.add(record, c.Row)
}

func (d *decoder) takeEvent(ctx context.Context, record *kgo.Record) error {
	m := debezium.Message{Key: record.Key, Value: record.Value, Ordered: d.reader.ordered.Load()}
	for _, header := range record.Headers {
		if header.Key == debezium.NewKeyHeader {
			m.NewKey = header.Value
		}
	}
	event, err := d.events.Read(ctx, m)
	if event.Truncates {
		d.truncates, d.texts, d.from, d.changes = true, d.texts[:0], d.from[:0], d.changes[:0]
	}
	for _, c := range event.Changes {
		d.addChange(record, c)
	}
	return err
}

// takeTombstone deletes the row that the record's key names, as it does in a compacted topic.
func (d *decoder) takeTombstone(ctx context.Context, record *kgo.Record) (err error) {
	table := d.reader.source.Table
	var key any
	var shape *datum.Shape
	switch {
	case len(table.Key) == 0 || len(record.Key) == 0 || d.reader.format == message.CSV:
		return datum.Fault("the message has no value; it deletes a row only in JSON or Avro, if it has a key and the table has one")
	case d.reader.registry != nil && record.Key[0] == 0:
		key, shape, err = d.reader.registry.Decode(ctx, record.Key)
	case jsonb.Validate(record.Key) == nil && slices.Contains([]jsonb.Kind{jsonb.Object, jsonb.String}, jsonb.KindOf(record.Key)):
		key, err = datum.FromJSON(record.Key)
	default:
		key = string(record.Key)
	}
	if err != nil {
		return err
	}
	if _, isRecord := key.(map[string]any); !isRecord {
		if len(table.Key) > 1 {
			return datum.Fault("the message has no value, and its key is one value where the table's has %d", len(table.Key))
		}
		key, shape = map[string]any{table.Fields[table.Key[0]].Name: key}, &datum.Shape{Element: shape}
	}
	row, err := avro.AppendRow(nil, key, shape, d.columns)
	if err == nil {
		d.addChange(record, debezium.Change{Op: message.Delete, Row: row})
	}
	return err
}

func (d *decoder) applyChanges() {
	rows := d.rows
	if len(d.changes) > 0 && rows.Ops == nil {
		rows.Ops = make([]message.Op, rows.Len)
	}
	for _, c := range d.changes {
		rows.Ops[c.row] = c.op
		for _, name := range c.kept {
			if rows.Kept == nil {
				rows.Kept = make([][]bool, len(rows.Fields))
			}
			at := message.FindField(rows.Fields, name)
			if rows.Kept[at] == nil {
				rows.Kept[at] = make([]bool, rows.Len)
			}
			rows.Kept[at][c.row] = true
		}
	}
}
