package database

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"freshet/internal/connect"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Downstream is a connection to a database that is written to. Closing it rolls back.
type Downstream interface {
	Dialect
	// Exec returns the number of rows that the statement changed.
	Exec(context.Context, *Statement) (int64, error)
	// Query takes parameters only where the connector itself calls it.
	Query(ctx context.Context, sql string, params ...string) ([][]string, error)
	Exists(ctx context.Context, schema, table string) (bool, error)
	// CheckTarget fails if the database would take the sink's statements for a table, and get them wrong.
	CheckTarget(ctx context.Context, schema, table string, from connect.Table) error
	Close()
}

// Dialect is how a database spells what a sink says. The names that it is given are quoted.
type Dialect interface {
	// ColumnType is the type of a column that the sink creates, and TableOptions ends its CREATE TABLE.
	ColumnType(types.Field) string
	TableOptions() string
	AppendValue(s *Statement, values *vector.Vector, row int)
	// AppendSame adds the condition that a column holds just this value, which is not NULL.
	AppendSame(s *Statement, column string, values *vector.Vector, row int)
	// OnConflict ends an INSERT, so that it sets some columns of the row that has its key.
	OnConflict(key, columns []string) string
	// DeleteOne encloses a condition, to delete one row that meets it.
	DeleteOne(table string) (before, after string)
}

// Statement is SQL and its parameters, of which a nil one is NULL.
type Statement struct {
	SQL    []byte
	Params [][]byte
	// Bytes is the size of the parameters.
	Bytes int
}

// Write adds text to the SQL.
func (s *Statement) Write(texts ...string) {
	for _, text := range texts {
		s.SQL = append(s.SQL, text...)
	}
}

func plain(format string, args ...any) *Statement {
	return &Statement{SQL: fmt.Appendf(nil, format, args...)}
}

// cursorTable has a row for each sink that writes to its schema.
const cursorTable = "freshet_cursors"

// Sink returns the connector that writes to a product.
func (p *Product) Sink(dial func(context.Context, Place) (Downstream, error)) connect.Connector {
	with := func(ctx context.Context, link connect.Link, work func(*sink) error) error {
		place, err := p.place(link)
		if err != nil {
			return err
		}
		db, err := dial(ctx, place)
		if err != nil {
			return sqlerr.New(sqlerr.ConnectionFailure, "%w", err)
		}
		defer db.Close()
		return work(&sink{product: p, db: db, place: place, link: link, cursors: p.Name(place.Schema, cursorTable)})
	}
	return connect.Connector{
		Name: p.Schemes[0], Options: options,
		Check: func(_ context.Context, link connect.Link) error {
			_, err := p.place(link)
			return err
		},
		Write: func(ctx context.Context, from *connect.Sink) error {
			return with(ctx, from.Link, func(s *sink) error { return s.write(ctx, from) })
		},
		Drop: func(ctx context.Context, link connect.Link) error {
			return with(ctx, link, func(s *sink) error { return s.forget(ctx) })
		},
	}
}

// sink applies each step in one transaction, which also moves its cursor. The link's ID is hex
// digits, and so may stand in SQL.
type sink struct {
	product *Product
	db      Downstream
	place   Place
	link    connect.Link
	cursors string

	changes *changeWriter
	// cursor is what the database holds, and open says that a step's transaction has begun.
	cursor int64
	open   bool
}

func (s *sink) write(ctx context.Context, from *connect.Sink) error {
	if err := s.readCursor(ctx, from.Cursor() != 0); err != nil {
		return err
	}
	s.changes = newChangeWriter(s.product, s.db, s.place, s.link.Table)
	// A table that is made after the first step would lack its rows.
	if s.cursor == 0 {
		if err := s.create(ctx, s.place.Table, s.changes.definition()); err != nil {
			return err
		}
	}
	if err := s.db.CheckTarget(ctx, s.place.Schema, s.place.Table, s.link.Table); err != nil {
		return err
	}
	from.Report(nil)
	return from.Follow(ctx, s.cursor, s)
}

// create asks first, since IF NOT EXISTS needs the right to create even when there is nothing to do.
func (s *sink) create(ctx context.Context, table, definition string) error {
	exists, err := s.db.Exists(ctx, s.place.Schema, table)
	if err == nil && !exists {
		_, err = s.db.Exec(ctx, plain("CREATE TABLE IF NOT EXISTS %s (%s)%s", s.product.Name(s.place.Schema, table), definition, s.db.TableOptions()))
	}
	return err
}

func (s *sink) readCursor(ctx context.Context, hasWritten bool) error {
	if err := s.create(ctx, cursorTable, "sink_id VARCHAR(32) PRIMARY KEY, last_cursor BIGINT NOT NULL"); err != nil {
		return err
	}
	rows, err := s.db.Query(ctx, fmt.Sprintf("SELECT last_cursor FROM %s WHERE sink_id = '%s'", s.cursors, s.link.ID))
	switch {
	case err != nil:
	case len(rows) > 0:
		s.cursor, err = strconv.ParseInt(rows[0][0], 10, 64)
	case hasWritten:
		err = connect.Fatal(fmt.Errorf("the sink's row in %s is gone, so it cannot tell which changes the database has; empty its table, then drop and create the sink", s.cursors))
	default:
		_, err = s.db.Exec(ctx, plain("INSERT INTO %s VALUES ('%s', 0)", s.cursors, s.link.ID))
	}
	return err
}

func (s *sink) begin(ctx context.Context) (err error) {
	if !s.open {
		s.open = true
		_, err = s.db.Exec(ctx, plain("BEGIN"))
	}
	return err
}

// Send implements connect.Receiver.
func (s *sink) Send(ctx context.Context, rows *vector.Batch) error {
	if err := s.begin(ctx); err != nil {
		return err
	}
	return s.changes.apply(ctx, rows)
}

var errOvertaken = errors.New("the sink's cursor in the database moved meanwhile, so this step was rolled back")

// Commit implements connect.Receiver. The old cursor is a condition, since the last transaction of a
// process that died may still have been committing when this one read it.
func (s *sink) Commit(ctx context.Context, cursor int64) error {
	if err := s.begin(ctx); err != nil {
		return err
	}
	moved, err := s.db.Exec(ctx, plain("UPDATE %s SET last_cursor = %d WHERE sink_id = '%s' AND last_cursor = %d", s.cursors, cursor, s.link.ID, s.cursor))
	if err != nil {
		return err
	}
	if moved != 1 {
		return errOvertaken
	}
	s.cursor, s.open = cursor, false
	_, err = s.db.Exec(ctx, plain("COMMIT"))
	return err
}

func (s *sink) forget(ctx context.Context) error {
	exists, err := s.db.Exists(ctx, s.place.Schema, cursorTable)
	if exists {
		_, err = s.db.Exec(ctx, plain("DELETE FROM %s WHERE sink_id = '%s'", s.cursors, s.link.ID))
	}
	return err
}
