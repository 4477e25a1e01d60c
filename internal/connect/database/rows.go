package database

import (
	"bytes"
	"fmt"
	"slices"

	"freshet/internal/connect"
	"freshet/internal/message"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Row has a value for each of a Table's columns. Those that the mirror does not read may be anything.
type Row []Value

// Value is a column's bytes, or the reason why there are none.
type Value struct {
	Data []byte
	Null bool
	// Omitted says that the log leaves the value out: in a new row because it has not changed, and in
	// an old one because it is no part of the key.
	Omitted bool
}

// maxPendingBytes bounds a batch of wide rows.
const maxPendingBytes = 1 << 20

// pendingRows gathers rows into a batch of the local table's columns.
type pendingRows struct {
	message.Rows
	// read and key are upstream columns: that of each local one, and those of the key.
	read, key []int
	bytes     int
	// exact flags the local columns that must not round what they are given.
	exact []bool
	local []types.Field
}

func newPendingRows(table *Table, local connect.Table, read []int) *pendingRows {
	p := &pendingRows{Rows: message.Rows{Mirrors: true}, read: read, key: table.Key, local: local.Fields}
	for i, at := range read {
		field := types.Field{Name: local.Fields[i].Name, Type: types.Text}
		if table.Columns[at].Binary {
			field.Type = types.Bytes
		}
		p.exact = append(p.exact, table.Columns[at].AnyScale && local.Fields[i].Type == table.Columns[at].Type)
		p.Fields, p.Cols = append(p.Fields, field), append(p.Cols, vector.New(field.Type))
	}
	return p
}

func (p *pendingRows) add(op message.Op, row Row) {
	for i, at := range p.read {
		value := row[at]
		if field := p.local[i]; p.exact[i] && (field.Key || op != message.Delete) && hasDigitsPast(value.Data, int(field.Type.Scale)) {
			p.Faults = append(p.Faults, message.Fault{Row: p.Len, Err: errWouldRound(field, value.Data)})
			// Rounded, it would be the key of another row.
			value.Null = field.Key
		}
		if value.Null || value.Omitted {
			p.Cols[i].AppendNulls(1)
		} else {
			p.Cols[i].AppendBytes(value.Data)
			p.bytes += len(value.Data)
		}
		if row[at].Omitted && op != message.Delete {
			p.keep(i)
		}
	}
	p.Ops, p.Len = append(p.Ops, op), p.Len+1
}

// hasDigitsPast reports whether a number, or any in an array, has more than zeros after some decimals.
func hasDigitsPast(text []byte, scale int) bool {
	for more := true; more; {
		_, text, more = bytes.Cut(text, []byte("."))
		decimals := text[:len(text)-len(bytes.TrimLeft(text, "0123456789"))]
		if len(bytes.TrimRight(decimals, "0")) > scale {
			return true
		}
	}
	return false
}

func errWouldRound(field types.Field, value []byte) error {
	return fmt.Errorf("column %q: %s would round %.100s; create the table with a column of more decimals, or of any other type to round to", field.Name, field.Type, value)
}

// keep marks a column of the row that is being added as unchanged.
func (p *pendingRows) keep(column int) {
	if p.Kept == nil {
		p.Kept = make([][]bool, len(p.Cols))
	}
	p.Kept[column] = append(padded(p.Kept[column], p.Len), true)
}

func padded(flags []bool, n int) []bool { return append(flags, make([]bool, n-len(flags))...) }

// update takes a nil old row if the key is the same. It may change row.
func (p *pendingRows) update(old, row Row) {
	for at := range old {
		if row[at].Omitted {
			row[at] = old[at]
		}
	}
	if old == nil || !slices.ContainsFunc(p.key, func(at int) bool { return !bytes.Equal(old[at].Data, row[at].Data) }) {
		p.add(message.Upsert, row)
		return
	}
	p.add(message.Delete, old)
	p.add(message.Rekey, row)
}

func (p *pendingRows) full() bool { return p.Len >= vector.BatchRows || p.bytes >= maxPendingBytes }

// batch is valid until reset.
func (p *pendingRows) batch() *message.Rows {
	for i, flags := range p.Kept {
		if flags != nil {
			p.Kept[i] = padded(flags, p.Len)
		}
	}
	return &p.Rows
}

func (p *pendingRows) reset() {
	for _, column := range p.Cols {
		column.Reset(column.Type)
	}
	p.Len, p.Ops, p.Kept, p.Faults, p.bytes = 0, p.Ops[:0], nil, nil, 0
}
