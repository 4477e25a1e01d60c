package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"

	wire "github.com/go-mysql-org/go-mysql/mysql"

	"freshet/internal/connect/database"
)

type upstream struct {
	*connection
	// replicaID must differ from that of every other replica, or the database would cut one off.
	replicaID uint32

	// The rest is set by Describe.
	name    tableName
	columns []*column
	// hiddenColumns says that the log's rows may end with columns that the catalog does not list.
	hiddenColumns bool
}

func dialUpstream(ctx context.Context, place database.Place, id string) (database.Upstream, error) {
	conn, err := dial(ctx, place)
	return &upstream{connection: conn, replicaID: crc32.ChecksumIEEE([]byte(id)) | 1<<31}, err
}

// Release has nothing to do.
func (*upstream) Release(context.Context) error { return nil }

// cascades matches SHOW CREATE TABLE, since information_schema shows a reader no constraints.
var cascades = regexp.MustCompile("(?m)^  CONSTRAINT .* FOREIGN KEY .* ON (DELETE|UPDATE) (CASCADE|SET )")

// Describe refuses any table that can change without its rows being logged.
func (u *upstream) Describe(ctx context.Context) (*database.Table, error) {
	server, err := u.Query(ctx, "SELECT @@log_bin, @@global.binlog_format, @@global.binlog_row_image, @@server_id, @@lower_case_table_names")
	if err != nil {
		return nil, err
	}
	if s := server[0]; s[0] != "1" || s[1] != "ROW" || s[2] != "FULL" {
		return nil, database.Unfit("the database has log_bin = %s, binlog_format = %s and binlog_row_image = %s, and a source needs 1, ROW and FULL", s[0], s[1], s[2])
	}
	found, err := u.about(ctx, u.place.Schema, u.place.Table, "TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE, ENGINE FROM information_schema.TABLES", "")
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, database.Unfit("the upstream table %s does not exist, or the user may not read it", product.Name(u.place.Schema, u.place.Table))
	}
	u.name = tableName{schema: found[0][0], table: found[0][1], anyCase: server[0][4] != "0"}
	table := &database.Table{Name: product.Name(u.name.schema, u.name.table), Identity: server[0][3]}
	if found[0][2] != "BASE TABLE" || found[0][3] != "InnoDB" {
		return nil, database.Unfit("%s is not a plain InnoDB table, so no consistent snapshot of it can be taken", table.Name)
	}
	definition, err := u.Query(ctx, "SHOW CREATE TABLE "+table.Name)
	if err != nil {
		return nil, err
	}
	if cascades.MatchString(definition[0][1]) {
		return nil, database.Unfit("a foreign key of %s cascades or sets NULL, which is not supported: the binlog leaves out the rows that it changes", table.Name)
	}
	u.hiddenColumns = strings.Contains(definition[0][1], "USING HASH")
	return table, u.describeColumns(ctx, table)
}

func (u *upstream) describeColumns(ctx context.Context, table *database.Table) error {
	columns, err := u.about(ctx, u.name.schema, u.name.table, columnSelection, "ORDER BY ORDINAL_POSITION")
	if err != nil {
		return err
	}
	u.columns = nil
	for _, row := range columns {
		c := newColumn(row)
		if strings.HasSuffix(row[2], "COMPRESSED*/") {
			return database.Unfit("the compressed column %q of %s is not supported", c.Name, table.Name)
		}
		u.columns, table.Columns = append(u.columns, c), append(table.Columns, c.Column)
	}
	key, err := u.about(ctx, u.name.schema, u.name.table, "COLUMN_NAME FROM information_schema.STATISTICS", "AND INDEX_NAME = 'PRIMARY' ORDER BY SEQ_IN_INDEX")
	if err != nil {
		return err
	}
	for _, part := range key {
		table.Key = append(table.Key, slices.IndexFunc(u.columns, func(c *column) bool { return c.Name == part[0] }))
	}
	if len(key) == 0 || slices.Contains(table.Key, -1) {
		return database.Unfit("the upstream table %s needs a primary key", table.Name)
	}
	return nil
}

// Snapshot implements database.Upstream.
func (u *upstream) Snapshot(ctx context.Context, table *database.Table, m *database.Mirror) (string, error) {
	start, err := u.beginSnapshot(ctx, table)
	if err != nil {
		return "", err
	}
	m.Connected()
	var selections []string
	for _, at := range m.Reads() {
		selections = append(selections, u.columns[at].selection())
	}
	row, result := make(database.Row, len(table.Columns)), new(wire.Result)
	// The client wraps a callback's error in its own.
	var failure error
	err = u.conn.ExecuteSelectStreaming("SELECT "+strings.Join(selections, ", ")+" FROM "+table.Name, result, func(values []wire.FieldValue) error {
		for i, at := range m.Reads() {
			row[at] = database.Value{Data: appendField(row[at].Data[:0], &values[i]), Null: values[i].Type == wire.FieldValueTypeNull}
		}
		failure = m.Insert(ctx, row)
		return failure
	}, nil)
	if err = cmp.Or(failure, err); err != nil {
		return "", err
	}
	// The log will not show DDL that came between the description and the snapshot.
	now, err := u.Describe(ctx)
	if err != nil {
		return "", err
	}
	if !now.Same(table) {
		return "", now.Changed()
	}
	return start.String(), u.run("COMMIT")
}

// beginSnapshot starts a transaction, and returns the place in the log that it sees the table at.
func (u *upstream) beginSnapshot(ctx context.Context, table *database.Table) (position, error) {
	// The database drops a client that is slow to take its rows.
	begin := []string{"SET net_write_timeout = 3600", "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION WITH CONSISTENT SNAPSHOT"}
	if u.isMariaDB() {
		if err := u.run(append([]string{"SET max_statement_time = 0"}, begin...)...); err != nil {
			return position{}, err
		}
		status, err := u.Query(ctx, "SHOW STATUS LIKE 'binlog_snapshot_%'")
		if err != nil || len(status) < 2 {
			return position{}, cmp.Or(err, errNoPosition)
		}
		return position{file: status[0][1], offset: uint32(number(status[1][1]))}, nil
	}
	// MySQL does not say where a snapshot lies, so the table's writers are held for the moment that it
	// takes to ask. They also queue behind a request for the lock, which therefore gives up soon.
	holder, err := dial(ctx, u.place)
	if err != nil {
		return position{}, err
	}
	defer holder.Close()
	if err := holder.run("SET lock_wait_timeout = 1", "LOCK TABLES "+table.Name+" READ"); err != nil {
		return position{}, fmt.Errorf("locking %s for a moment, to start a snapshot: %w", table.Name, err)
	}
	if err := u.run(append([]string{"SET max_execution_time = 0"}, begin...)...); err != nil {
		return position{}, err
	}
	status, err := u.Query(ctx, "SHOW BINARY LOG STATUS")
	if hasCode(err, wire.ER_PARSE_ERROR) {
		// Its name before release 8.2.
		status, err = u.Query(ctx, "SHOW MASTER STATUS")
	}
	if err != nil || len(status) == 0 {
		return position{}, cmp.Or(err, errNoPosition)
	}
	return position{file: status[0][0], offset: uint32(number(status[0][1]))}, nil
}

var errNoPosition = errors.New("the database does not say where its binlog ends")
