package database

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"freshet/internal/connect"
	"freshet/internal/keymap"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// A statement ends at any of these, well inside both databases' limits. A DELETE takes fewer rows,
// since its condition is planned term by term.
const (
	maxStatementBytes  = 1 << 20
	maxStatementParams = 30_000
	maxInsertedRows    = 1000
	maxDeletedRows     = 200
)

// changeWriter turns batches of changes into statements.
type changeWriter struct {
	db   Downstream
	from connect.Table
	// table, columns and key are quoted.
	table        string
	columns, key []string
	// keys is nil for a relation with no key.
	keys      *keymap.Map
	statement Statement
}

func newChangeWriter(product *Product, db Downstream, place Place, from connect.Table) *changeWriter {
	w := &changeWriter{db: db, from: from, table: product.Name(place.Schema, place.Table)}
	for _, field := range from.Fields {
		w.columns = append(w.columns, product.Name(field.Name))
	}
	var keyTypes []types.Type
	for _, at := range from.Key {
		w.key, keyTypes = append(w.key, w.columns[at]), append(keyTypes, from.Fields[at].Type)
	}
	if keyTypes != nil {
		w.keys = keymap.New(keyTypes)
	}
	return w
}

// definition is the inside of a CREATE TABLE for the changes.
func (w *changeWriter) definition() string {
	var elements []string
	for i, field := range w.from.Fields {
		elements = append(elements, w.columns[i]+" "+w.db.ColumnType(field))
	}
	if slices.ContainsFunc(w.from.Key, func(at int) bool { return !w.from.NotNull[at] }) {
		elements = append(elements, "UNIQUE ("+list(w.key)+")")
	} else if w.keys != nil {
		elements = append(elements, "PRIMARY KEY ("+list(w.key)+")")
	}
	return list(elements)
}

// apply takes the relation's columns, and then _op.
func (w *changeWriter) apply(ctx context.Context, rows *vector.Batch) error {
	if w.keys != nil {
		return w.applyByKey(ctx, rows)
	}
	var inserted []int
	for row := range rows.Len {
		op := w.op(rows, row)
		if op != "insert" {
			if err := w.insert(ctx, rows, inserted, ""); err != nil {
				return err
			}
			if err := w.remove(ctx, rows, row, op); err != nil {
				return err
			}
			inserted = inserted[:0]
		}
		if op != "delete" {
			inserted = append(inserted, row)
		}
	}
	return w.insert(ctx, rows, inserted, "")
}

func (w *changeWriter) op(rows *vector.Batch, row int) string {
	return string(rows.Cols[len(w.columns)].Bytes(row))
}

// remove deletes what a change replaces in a relation with no key. An upsert there is of its one row.
func (w *changeWriter) remove(ctx context.Context, rows *vector.Batch, row int, op string) error {
	if op == "upsert" {
		_, err := w.db.Exec(ctx, plain("DELETE FROM %s", w.table))
		return err
	}
	before, after := w.db.DeleteOne(w.table)
	s := w.start(before)
	for i, column := range w.columns {
		if s.Write(separator(i, " AND ")); rows.Cols[i].IsNull(row) {
			s.Write(column, " IS NULL")
		} else {
			w.db.AppendSame(s, column, rows.Cols[i], row)
		}
	}
	s.Write(after)
	deleted, err := w.db.Exec(ctx, s)
	if err == nil && deleted == 0 {
		return fmt.Errorf("%s lacks a row that is to be deleted: it was changed there, or a column's type has rounded it", w.table)
	}
	return err
}

// applyByKey applies each key's last change. No unique index takes NULLs for equal, so the row of
// a key that has one is deleted and inserted.
func (w *changeWriter) applyByKey(ctx context.Context, rows *vector.Batch) error {
	var key []*vector.Vector
	for _, at := range w.from.Key {
		if err := checkMicroseconds(w.from.Fields[at], rows.Cols[at]); err != nil {
			return err
		}
		key = append(key, rows.Cols[at])
	}
	w.keys.Reset()
	ids := w.keys.Insert(key, rows.Len, nil, nil)
	last := make([]int, w.keys.Len())
	for row, id := range ids {
		last[id] = row
	}
	var deleted, upserted []int
	for _, row := range last {
		deletes := w.op(rows, row) == "delete"
		if deletes || slices.ContainsFunc(key, func(values *vector.Vector) bool { return values.IsNull(row) }) {
			deleted = append(deleted, row)
		}
		if !deletes {
			upserted = append(upserted, row)
		}
	}
	err := w.run(ctx, "DELETE FROM "+w.table+" WHERE ", " OR ", "", deleted, maxDeletedRows, func(s *Statement, row int) {
		for i, values := range key {
			if s.Write(separator(i, " AND "), w.key[i]); values.IsNull(row) {
				s.Write(" IS NULL")
			} else {
				s.Write(" = ")
				w.db.AppendValue(s, values, row)
			}
		}
	})
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(slices.Clone(w.columns), func(column string) bool { return slices.Contains(w.key, column) })
	return w.insert(ctx, rows, upserted, w.db.OnConflict(w.key, others))
}

// checkMicroseconds refuses a time in a key that the database would round, and so take for another row's.
func checkMicroseconds(field types.Field, values *vector.Vector) error {
	if field.Type != types.TimestampNano && field.Type != types.TimestampTZNano {
		return nil
	}
	for row, nanos := range vector.Values[int64](values)[:values.Len] {
		if nanos%1000 != 0 && !values.IsNull(row) {
			return connect.Fatal(fmt.Errorf("the key %q has nanoseconds, which the database would round; follow a stored result that has it as text, or in microseconds", field.Name))
		}
	}
	return nil
}

func (w *changeWriter) insert(ctx context.Context, rows *vector.Batch, chosen []int, ending string) error {
	if len(chosen) == 0 {
		return nil
	}
	return w.run(ctx, "INSERT INTO "+w.table+" ("+list(w.columns)+") VALUES ", ", ", ending, chosen, maxInsertedRows, func(s *Statement, row int) {
		for i := range w.columns {
			if s.Write(separator(i, ", ")); rows.Cols[i].IsNull(row) {
				s.Write("NULL")
			} else {
				w.db.AppendValue(s, rows.Cols[i], row)
			}
		}
	})
}

// run executes statements that have a term in brackets for each row.
func (w *changeWriter) run(ctx context.Context, opening, between, ending string, rows []int, most int, term func(*Statement, int)) error {
	for len(rows) > 0 {
		s := w.start(opening)
		for n := 0; n < most && len(rows) > 0 && len(s.Params) < maxStatementParams && len(s.SQL)+s.Bytes < len(opening)+maxStatementBytes; n++ {
			s.Write(separator(n, between), "(")
			term(s, rows[0])
			s.Write(")")
			rows = rows[1:]
		}
		s.Write(ending)
		if _, err := w.db.Exec(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (w *changeWriter) start(opening string) *Statement {
	w.statement = Statement{SQL: append(w.statement.SQL[:0], opening...), Params: w.statement.Params[:0]}
	return &w.statement
}

func list(names []string) string { return strings.Join(names, ", ") }

func separator(i int, text string) string {
	if i == 0 {
		return ""
	}
	return text
}
