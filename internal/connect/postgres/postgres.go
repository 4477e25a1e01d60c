// Package postgres is the connector for PostgreSQL 12 and later.
//
// A source owns a publication and a logical replication slot, both named for its id. The slot is
// told of a position only once that is durable here, so the database can always send the rest.
// Values travel as text in both directions, since Freshet spells them as PostgreSQL does.
package postgres

import (
	"context"
	"errors"
	"maps"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"freshet/internal/connect/database"
)

var product = &database.Product{Schemes: []string{"postgres", "postgresql"}, Port: 5432, Quote: '"', LowerCase: true}

// The connector's two directions.
var (
	Source = product.Source(dialUpstream)
	Sink   = product.Sink(dialDownstream)
)

// settings fix how values are spelt, whatever the database or the user has for defaults.
var settings = map[string]string{
	"application_name": "freshet", "client_encoding": "UTF8", "DateStyle": "ISO", "IntervalStyle": "postgres", "TimeZone": "UTC",
	"extra_float_digits": "3", "bytea_output": "hex", "standard_conforming_strings": "on",
}

// noAmbience sets all that pgconn would otherwise take from PG* variables and the home folder, and
// that dial does not replace.
const noAmbience = "host=localhost port=5432 user=freshet password=none sslmode=disable sslrootcert='' sslcert='' sslkey='' sslcertmode=allow " +
	"sslnegotiation=postgres connect_timeout=0 target_session_attrs=any channel_binding=prefer require_auth='' min_protocol_version=3.0 max_protocol_version=3.0"

type connection struct{ *pgconn.PgConn }

func dial(ctx context.Context, address database.Address, more map[string]string) (connection, error) {
	// This one cannot be overridden, and nothing else here reads it.
	if err := os.Unsetenv("PGSERVICE"); err != nil {
		return connection{}, err
	}
	config, err := pgconn.ParseConfig(noAmbience)
	if err != nil {
		return connection{}, err
	}
	config.Host, config.Port, config.TLSConfig, config.ConnectTimeout = address.Host, address.Port, address.TLS, database.ConnectTimeout
	config.User, config.Password, config.Database = address.User, address.Password, address.Database
	config.RuntimeParams = maps.Clone(settings)
	maps.Copy(config.RuntimeParams, more)
	conn, err := pgconn.ConnectConfig(ctx, config)
	return connection{conn}, err
}

func (c connection) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.PgConn.Close(ctx) // The socket is closed whether or not the goodbye arrives.
}

// Query gives NULL as the empty string.
func (c connection) Query(ctx context.Context, sql string, params ...string) (rows [][]string, err error) {
	values := make([][]byte, len(params))
	for i, param := range params {
		values[i] = append([]byte{}, param...)
	}
	result := c.ExecParams(ctx, sql, values, nil, nil, nil).Read()
	for _, row := range result.Rows {
		texts := make([]string, len(row))
		for i, value := range row {
			texts[i] = string(value)
		}
		rows = append(rows, texts)
	}
	return rows, result.Err
}

// run takes no parameters, and so works on a replication connection too.
func (c connection) run(ctx context.Context, sql string) error {
	return c.PgConn.Exec(ctx, sql).Close()
}

// objectInUse is the SQLSTATE for a slot that a connection holds.
const objectInUse = "55006"

func hasCode(err error, code string) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == code
}
