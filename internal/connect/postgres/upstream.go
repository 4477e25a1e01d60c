package postgres

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"

	"freshet/internal/connect/database"
	"freshet/internal/wait"
)

// upstream asks the catalog over a plain connection, and opens one for replication as it needs it.
type upstream struct {
	connection
	place database.Place
	// name is that of the slot and of the publication. It needs no quotes.
	name string
	// version and logged are as Describe last found them.
	version int
	logged  []loggedColumn
}

func dialUpstream(ctx context.Context, place database.Place, id string) (database.Upstream, error) {
	conn, err := dial(ctx, place.Address, nil)
	return &upstream{connection: conn, place: place, name: "freshet_" + id}, err
}

// replicate turns row security off, which makes a policy an error: it would hide rows from the
// snapshot, and none from the log.
func (u *upstream) replicate(ctx context.Context) (connection, error) {
	return dial(ctx, u.place.Address, map[string]string{
		"replication": "database", "row_security": "off", "statement_timeout": "0", "idle_in_transaction_session_timeout": "0",
	})
}

// Snapshot reads the table as of the point at which a new slot starts. It blocks no writer.
func (u *upstream) Snapshot(ctx context.Context, table *database.Table, m *database.Mirror) (position string, err error) {
	if err := u.Release(ctx); err != nil {
		return "", err
	}
	defer func() {
		if err != nil {
			// A slot with no position would only hold WAL. If this fails too, the next attempt removes it.
			_ = u.Release(ctx)
		}
	}()
	conn, err := u.replicate(ctx)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	publish := "CREATE PUBLICATION " + u.name + " FOR TABLE ONLY " + table.Name
	if u.version >= publishesGenerated {
		publish += " WITH (publish_generated_columns = stored)"
	}
	if err := u.run(ctx, publish); err != nil {
		return "", err
	}
	if err := conn.run(ctx, "BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ"); err != nil {
		return "", err
	}
	slot, err := pglogrepl.CreateReplicationSlot(ctx, conn.PgConn, u.name, "pgoutput",
		pglogrepl.CreateReplicationSlotOptions{Mode: pglogrepl.LogicalReplication, SnapshotAction: "USE_SNAPSHOT"})
	if err != nil {
		return "", err
	}
	m.Connected()
	return slot.ConsistentPoint, conn.copyRows(ctx, table, m)
}

func (c connection) copyRows(ctx context.Context, table *database.Table, m *database.Mirror) error {
	var names []string
	for _, at := range m.Reads() {
		names = append(names, product.Name(table.Columns[at].Name))
	}
	row := make(database.Row, len(table.Columns))
	results := c.Exec(ctx, "SELECT "+strings.Join(names, ", ")+" FROM ONLY "+table.Name)
	for results.NextResult() {
		for rows := results.ResultReader(); rows.NextRow(); {
			for i, value := range rows.Values() {
				row[m.Reads()[i]] = database.Value{Data: value, Null: value == nil}
			}
			if err := m.Insert(ctx, row); err != nil {
				return err
			}
		}
	}
	return results.Close()
}

// The database takes a moment to notice that the connection which held a slot has closed.
const (
	releaseAttempts = 100
	releasePause    = 20 * time.Millisecond
)

// Release drops the publication and the slot.
func (u *upstream) Release(ctx context.Context) error {
	if err := u.run(ctx, "DROP PUBLICATION IF EXISTS "+u.name); err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		_, err := u.Query(ctx, "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1", u.name)
		if !hasCode(err, objectInUse) || attempt == releaseAttempts {
			return err
		}
		if err := wait.Sleep(ctx, releasePause); err != nil {
			return err
		}
	}
}

// slotQuery reads wal_status through JSON, since release 12 has no such column.
const slotQuery = `
SELECT confirmed_flush_lsn > $2, restart_lsn IS NULL OR to_jsonb(s) ->> 'wal_status' = 'lost', active
FROM pg_replication_slots s WHERE slot_name = $1`

// checkSlot fails unless the slot can send all that follows a position. PostgreSQL itself would
// start from a later one without a word.
func (u *upstream) checkSlot(ctx context.Context, position string) error {
	slots, err := u.Query(ctx, slotQuery, u.name, position)
	switch {
	case err != nil:
		return err
	case len(slots) == 0:
		return database.Unfit("the replication slot %s is gone, and with it the changes after %s", u.name, position)
	case slots[0][2] == "t":
		// A server that was restored from a backup must not take the slot from one that still runs.
		return fmt.Errorf("the replication slot %s is in use by another connection", u.name)
	case slots[0][0] == "t":
		return database.Unfit("the replication slot %s has moved past %s, and the changes in between are gone", u.name, position)
	case slots[0][1] == "t":
		return database.Unfit("the replication slot %s has lost the WAL after %s; see max_slot_wal_keep_size", u.name, position)
	}
	return nil
}

const publicationQuery = `
SELECT 1 FROM pg_publication p JOIN pg_publication_rel r ON r.prpubid = p.oid
WHERE p.pubname = $1 AND r.prrelid = to_regclass($2) AND p.pubinsert AND p.pubupdate AND p.pubdelete AND p.pubtruncate`

// checkTable finds the changes of which the log says nothing.
func (u *upstream) checkTable(ctx context.Context, table *database.Table) error {
	now, err := u.Describe(ctx)
	if err != nil {
		return err
	}
	if !now.Same(table) {
		return now.Changed()
	}
	published, err := u.Query(ctx, publicationQuery, u.name, table.Name)
	if err == nil && len(published) == 0 {
		return database.Unfit("the publication %s is gone, or no longer has all the changes of %s", u.name, table.Name)
	}
	return err
}
