// Package mysql is the connector for MySQL 8 and later, and MariaDB 10.5 and later.
//
// A source reads the binary log as a replica does, and keeps nothing in the database. The log's rows
// say little of their columns, so they are read by the table's description at the snapshot, and any
// statement that could change that (statement.go) pauses the source.
package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	wire "github.com/go-mysql-org/go-mysql/mysql"

	"freshet/internal/connect/database"
)

var product = &database.Product{Schemes: []string{"mysql", "mariadb"}, Port: 3306, Quote: '`'}

// The connector's two directions.
var (
	Source = product.Source(dialUpstream)
	Sink   = product.Sink(dialDownstream)
)

// settings fix how values are spelt, and make one that does not fit its column an error.
const settings = "SET NAMES utf8mb4, time_zone = '+00:00', autocommit = 1, sql_select_limit = 18446744073709551615, sql_safe_updates = 0, " +
	"sql_quote_show_create = 1, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION,NO_AUTO_VALUE_ON_ZERO'"

// connection never offers LOAD DATA LOCAL, so the database can ask for none of the server's files.
// The client knows no contexts: the connection ends with the one that it was dialled under.
type connection struct {
	conn  *client.Conn
	place database.Place
	stop  func() bool
}

// socket returns a dialler that works once. The client's own second dial, as it closes, would KILL a
// connection by its number, which after a restart of the database is someone else's.
func socket(ctx context.Context, address database.Address) (client.Dialer, net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: database.ConnectTimeout}).DialContext(ctx, "tcp", net.JoinHostPort(address.Host, strconv.Itoa(int(address.Port))))
	used := false
	return func(context.Context, string, string) (net.Conn, error) {
		if used {
			return nil, net.ErrClosed
		}
		used = true
		return conn, conn.SetDeadline(time.Now().Add(database.ConnectTimeout))
	}, conn, err
}

func dial(ctx context.Context, place database.Place) (c *connection, err error) {
	dialer, raw, err := socket(ctx, place.Address)
	if err != nil {
		return nil, err
	}
	c = &connection{place: place, stop: context.AfterFunc(ctx, func() { raw.Close() })}
	c.conn, err = client.ConnectWithDialer(ctx, "tcp", place.Host, place.User, place.Password, place.Database, dialer, func(conn *client.Conn) error {
		conn.SetTLSConfig(place.TLS)
		return conn.SetCollation("utf8mb4_general_ci")
	})
	if err == nil {
		err = errors.Join(c.run(settings), raw.SetDeadline(time.Time{}))
	}
	if err != nil {
		c.stop()
		raw.Close()
		return nil, fmt.Errorf("failed to connect to %s as %s: %w", raw.RemoteAddr(), place.User, err)
	}
	return c, nil
}

func (c *connection) Close() {
	c.stop()
	_ = c.conn.Quit() // It spares the database's log a warning.
	c.conn.Close()
}

func (c *connection) run(statements ...string) error {
	for _, sql := range statements {
		if _, err := c.conn.Execute(sql); err != nil {
			return err
		}
	}
	return nil
}

// Query gives NULL as the empty string.
func (c *connection) Query(_ context.Context, sql string, params ...string) (rows [][]string, err error) {
	args := make([]any, len(params))
	for i, param := range params {
		args[i] = param
	}
	result, err := c.conn.Execute(sql, args...)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	for _, values := range result.Values {
		row := make([]string, len(values))
		for i := range values {
			row[i] = string(appendField(nil, &values[i]))
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func appendField(dst []byte, value *wire.FieldValue) []byte {
	switch value.Type {
	case wire.FieldValueTypeSigned:
		return strconv.AppendInt(dst, value.AsInt64(), 10)
	case wire.FieldValueTypeUnsigned:
		return strconv.AppendUint(dst, value.AsUint64(), 10)
	case wire.FieldValueTypeFloat:
		return appendFloat(dst, value.AsFloat64())
	case wire.FieldValueTypeString:
		return append(dst, value.AsString()...)
	}
	return dst
}

func appendFloat(dst []byte, value float64) []byte {
	return strconv.AppendFloat(dst, value, 'g', -1, 64)
}

func (c *connection) isMariaDB() bool { return strings.Contains(c.conn.GetServerVersion(), "MariaDB") }

// about selects from a table of information_schema the rows that describe one table.
func (c *connection) about(ctx context.Context, schema, table, selection, ending string) ([][]string, error) {
	return c.Query(ctx, "SELECT "+selection+" WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? "+ending, cmp.Or(schema, c.place.Database), table)
}

func hasCode(err error, code uint16) bool {
	failure, ok := errors.AsType[*wire.MyError](err)
	return ok && failure.Code == code
}
