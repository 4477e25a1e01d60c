package arrowconv

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"freshet/internal/vector"
)

// MessageBytes is the size at which rows are sent. A record batch stays under twice this, and so
// under the 4 MiB that some clients accept, unless one row alone is larger.
const MessageBytes = 1 << 20

// fewRows is the most that SendFew is given.
const fewRows = 64

// Encoder gathers vectors of any form and size into record batches.
type Encoder struct {
	// Dictionaries, if set before the first Add, lets a result that fills more than one batch send
	// its repetitive text columns as dictionaries. The batches then have a schema of their own.
	Dictionaries bool
	// SendFew, unless nil, is given each batch after the first that has a few rows of plain columns.
	// Making arrays of those would cost more than all else that is done to send them.
	SendFew func(rows int, columns []Layout) error

	schema  *arrow.Schema
	send    func(arrow.RecordBatch) error
	columns []pendingColumn
	rows    int
	started bool
	layouts []Layout
}

// NewEncoder takes a schema made by Schema. A record batch is valid during the call to send.
func NewEncoder(schema *arrow.Schema, send func(arrow.RecordBatch) error) *Encoder {
	return &Encoder{schema: schema, send: send, columns: make([]pendingColumn, schema.NumFields())}
}

// Add copies rows, and sends the batches that they fill.
func (e *Encoder) Add(rows *vector.Batch) error {
	for lo := 0; lo < rows.Len; {
		hi := min(rows.Len, lo+MessageBytes/16)
		for hi-lo > 1 && PlainBytes(rows, lo, hi) > MessageBytes {
			hi = (lo + hi) / 2
		}
		pending := 0
		for i, v := range rows.Cols {
			pending += e.columns[i].add(v, lo, hi)
		}
		e.rows += hi - lo
		lo = hi
		if pending < MessageBytes {
			continue
		}
		if e.Dictionaries && !e.started {
			e.chooseDictionaries()
		}
		if err := e.Flush(); err != nil {
			return err
		}
	}
	return nil
}

// PlainBytes is the size in Arrow of rows [lo, hi), with their text written out.
func PlainBytes(rows *vector.Batch, lo, hi int) (size int) {
	for _, v := range rows.Cols {
		size += (hi-lo)*arrowWidth(v.Type) + v.TextBytes(lo, hi)
	}
	return size
}

func (e *Encoder) chooseDictionaries() {
	fields := slices.Clone(e.schema.Fields())
	for i := range e.columns {
		if e.columns[i].tryDictionary() {
			fields[i].Type = textDictionaryType
		}
	}
	metadata := e.schema.Metadata()
	e.schema = arrow.NewSchema(fields, &metadata)
}

// Flush sends the rows that are waiting. The first call sends a batch even if there are none,
// because a stream's schema travels with its first batch.
func (e *Encoder) Flush() error {
	if e.rows == 0 && e.started {
		return nil
	}
	return e.Send()
}

// Send sends a batch of the rows that are waiting, even if there are none.
func (e *Encoder) Send() error {
	send, needsArray := e.sendArrays, func(c pendingColumn) bool { return !c.isPlain() }
	if e.SendFew != nil && e.started && e.rows <= fewRows && !slices.ContainsFunc(e.columns, needsArray) {
		send = e.sendLayouts
	}
	err := send()
	for i := range e.columns {
		e.columns[i].clear()
	}
	e.rows, e.started = 0, true
	return err
}

func (e *Encoder) sendArrays() error {
	arrays := make([]arrow.Array, len(e.columns))
	for i := range e.columns {
		data, err := e.columns[i].wrap(e.schema.Field(i))
		if err != nil {
			return err
		}
		arrays[i] = array.MakeFromData(data)
	}
	return e.send(array.NewRecordBatch(e.schema, arrays, int64(e.rows)))
}

func (e *Encoder) sendLayouts() error {
	defer func() { e.layouts = slices.Delete(e.layouts, 0, len(e.layouts)) }()
	for i, c := range e.columns {
		layout, err := layOut(c.values, e.schema.Field(i).Name)
		if err != nil {
			return err
		}
		e.layouts = append(e.layouts, layout)
	}
	return e.SendFew(e.rows, e.layouts)
}

// Lend keeps the batch that is being sent valid until giveBack is called, by any goroutine or
// never. Its dictionaries are not kept.
func (e *Encoder) Lend() (giveBack func()) {
	lent := slices.Clone(e.columns)
	for i := range e.columns {
		e.columns[i].values, e.columns[i].elements = nil, nil
	}
	return func() {
		for i := range lent {
			lent[i].clear()
		}
	}
}
