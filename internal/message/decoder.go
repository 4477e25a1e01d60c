package message

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// MaxBytes is the longest message that is decoded.
const MaxBytes = 64 << 20

// Options say how messages are written. The zero value is the default of each.
type Options struct {
	// Epoch names the unit of numbers in timestamp columns. Without it, each number's size tells.
	Epoch string
	// Unknown is asked about a JSON key that names no column, and may refuse it. It is not asked
	// again while the same key stays in the same place.
	Unknown func(key string) error
	// Separator is the character between the cells of CSV, and Columns their names.
	Separator string
	Columns   []string
}

// Decoder turns messages into rows of a table. It splits all of them first, and then reads one
// column at a time, in a loop made for its type.
type Decoder struct {
	format
	epoch Epoch
	rows  Rows
	// texts has each row's text, and cells where in it each field lies, field by field within a row.
	texts [][]byte
	cells []Span
	// absent is the room for rows.Absent.
	absent Flags
	// spelt and unusual are the values of one column that its loop leaves to SQL, and their rows.
	spelt, parsed vector.Vector
	unusual       []uint32
	scratch       []byte
}

// format is the part of a Decoder that knows JSON or CSV.
type format interface {
	// split sets the cells, which are zero, of the fields that a message has. It returns the text that they lie in.
	split(message []byte, cells []Span) (text []byte, op Op, err error)
	// spell returns a cell as SQL reads it for a type, perhaps in scratch, which is empty.
	spell(text []byte, cell Span, t types.Type, scratch *[]byte) (value []byte, null bool)
	// reset ends the life of the texts.
	reset()
}

// NewDecoder returns a decoder of one of the formats, into a table with the given fields.
func NewDecoder(formatName string, fields []types.Field, options Options) (*Decoder, error) {
	d := &Decoder{rows: Rows{Batch: *vector.NewBatchOf(fields), Fields: fields}, absent: make(Flags, len(fields))}
	var known bool
	if d.epoch, known = EpochNamed(options.Epoch); !known && options.Epoch != "" {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the epoch %q is not one of s, ms, us and ns", options.Epoch)
	}
	var err error
	switch formatName {
	case JSON:
		d.format = newJSONFormat(fields, options.Unknown)
	case CSV:
		d.format, err = newCSVFormat(fields, cmp.Or(options.Separator, ","), options.Columns)
	default:
		err = errNoFormat(formatName)
	}
	return d, err
}

func errNoFormat(name string) error { return sqlerr.Unsupported("the format %q for messages", name) }

// ErrNotUTF8 is the fault of a message, or of a line, that is not text.
var ErrNotUTF8 = sqlerr.New(sqlerr.InvalidEncoding, "it is not UTF-8 text")

var errTooLong = sqlerr.New(sqlerr.LimitExceeded, "it is longer than the limit of %d MiB", MaxBytes>>20)

const byteOrderMark = "\ufeff"

// Decode returns a row for each message, valid until the next call. It changes no message.
func (d *Decoder) Decode(messages [][]byte) *Rows {
	rows := &d.rows
	rows.Len, rows.Ops, rows.Absent, rows.Kept, rows.Faults = len(messages), nil, nil, nil, rows.Faults[:0]
	d.splitAll(messages)
	for field := range rows.Fields {
		d.read(field)
	}
	rows.Faults = SortFaults(rows.Faults)
	return rows
}

func (d *Decoder) splitAll(messages [][]byte) {
	rows, width := &d.rows, len(d.rows.Fields)
	d.texts, d.cells = vector.Sized(d.texts, rows.Len), vector.Sized(d.cells, rows.Len*width)
	clear(d.cells)
	d.reset()
	for row, message := range messages {
		var op Op
		var err error
		cells := d.cells[row*width : (row+1)*width]
		switch {
		case len(message) > MaxBytes:
			err = errTooLong
		case !utf8.Valid(message):
			err = ErrNotUTF8
		case strings.HasPrefix(asString(message), byteOrderMark):
			d.texts[row], op, err = d.split(message[len(byteOrderMark):], cells)
		default:
			d.texts[row], op, err = d.split(message, cells)
		}
		if err != nil {
			clear(cells)
			rows.Faults = append(rows.Faults, Fault{row, err})
		} else if op != Insert {
			if rows.Ops == nil {
				rows.Ops = make([]Op, rows.Len)
			}
			rows.Ops[row] = op
		}
	}
}

func (d *Decoder) markAbsent(field, row int) {
	rows := &d.rows
	if rows.Absent == nil {
		rows.Absent = make(Flags, len(rows.Fields))
	}
	if rows.Absent[field] == nil {
		d.absent[field] = slices.Grow(d.absent[field][:0], rows.Len)[:rows.Len]
		clear(d.absent[field])
		rows.Absent[field] = d.absent[field]
	}
	rows.Absent[field][row] = true
}
