// Package pgwire_test runs pgx against the built binary.
package pgwire_test

import (
	"bufio"
	"cmp"
	"os"
	"os/exec"
	"regexp"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
)

func connect(t *testing.T) *pgx.Conn {
	const free = "127.0.0.1:0"
	binary := cmp.Or(os.Getenv("FRESHET_TEST_BINARY"), "../../bin/freshet")
	if _, err := os.Stat(binary); err != nil && testing.Short() {
		t.Skip("make build has not been run")
	}
	server := exec.CommandContext(t.Context(), binary, "serve", "--data", t.TempDir(), "--listen", free, "--http", free, "--pg", free)
	server.Env = append(os.Environ(), "FRESHET_ADMIN_PASSWORD=secret")
	output, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	ready, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	conn, err := pgx.Connect(t.Context(), regexp.MustCompile(`postgresql://[\d.:]+`).FindString(ready)+"?user=admin&password=secret")
	require.NoError(t, err)
	return conn
}

type reading struct {
	ID   int64
	At   time.Time
	Val  float64
	Tags []string
	Note *string
	Doc  map[string]any
}

func TestPgx(t *testing.T) {
	ctx, conn := t.Context(), connect(t)
	_, err := conn.Exec(ctx, "CREATE TABLE r (id BIGINT PRIMARY KEY, at TIMESTAMP, val NUMERIC(10,2), tags TEXT[], note VARCHAR(9), doc JSONB)")
	require.NoError(t, err)
	var written []reading
	next := func() []any {
		r := reading{int64(len(written)), time.UnixMicro(1e15 + 1).UTC(), -12.25, []string{"a b", ""}, nil, map[string]any{"k": 1.0}}
		written = append(written, r)
		return []any{r.ID, r.At, r.Val, r.Tags, r.Note, r.Doc}
	}

	const insert = "INSERT INTO r VALUES ($1, $2, $3, $4, $5, $6)"
	batch := new(pgx.Batch)
	for range 100 {
		batch.Queue(insert, next()...)
	}
	require.NoError(t, conn.SendBatch(ctx, batch).Close())
	columns := []string{"id", "at", "val", "tags", "note", "doc"}
	copied, err := conn.CopyFrom(ctx, pgx.Identifier{"r"}, columns, pgx.CopyFromSlice(5000, func(int) ([]any, error) { return next(), nil }))
	require.NoError(t, err)
	require.EqualValues(t, 5000, copied)

	for mode := pgx.QueryExecModeCacheStatement; mode <= pgx.QueryExecModeSimpleProtocol; mode++ {
		rows, _ := conn.Query(ctx, "SELECT * FROM r WHERE val < $1 AND id <> ALL($2) ORDER BY id", mode, 0, []int64{-1})
		read, err := pgx.CollectRows(rows, pgx.RowToStructByPos[reading])
		require.NoError(t, err)
		require.Equal(t, written, read, mode)
	}

	var failure *pgconn.PgError
	_, err = conn.Exec(ctx, "INSERT INTO r (id) VALUES ($1)", 1)
	require.ErrorAs(t, err, &failure)
	require.Equal(t, "23505", failure.Code)

	feed, _ := conn.Query(ctx, "SELECT count(*) FROM r EMIT CHANGES")
	require.True(t, feed.Next())
	values, err := feed.Values()
	require.NoError(t, err)
	require.Equal(t, []any{int64(5100), "upsert"}, values[:2])
	require.NoError(t, conn.PgConn().CancelRequest(ctx))
	require.False(t, feed.Next())
	require.ErrorAs(t, feed.Err(), &failure)
	require.Equal(t, "57014", failure.Code)
	require.NoError(t, conn.Ping(ctx))
}
