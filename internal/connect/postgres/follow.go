package postgres

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"freshet/internal/connect/database"
)

const (
	// statusInterval is how often the slot is told how far it may forget.
	statusInterval = time.Second
	// The catalog is looked at while the table is quiet, when the log has been read up to any DDL. A
	// busy table's log shows most DDL itself.
	quietCheckInterval = 2 * time.Second
	busyCheckInterval  = time.Minute
)

// follower reads the pgoutput protocol, in its first version: whole transactions, in commit order.
type follower struct {
	*upstream
	log    connection
	table  *database.Table
	mirror *database.Mirror

	// at is the mirror's position, and open says that a transaction has begun since.
	at   pglogrepl.LSN
	open bool
	// The last change came at changedAt, and the catalog was looked at at checkedAt.
	changedAt, checkedAt time.Time
	old, row             database.Row
}

// Follow implements database.Upstream.
func (u *upstream) Follow(ctx context.Context, table *database.Table, m *database.Mirror) (err error) {
	f := &follower{upstream: u, table: table, mirror: m, checkedAt: time.Now()}
	if f.at, err = pglogrepl.ParseLSN(m.Position()); err != nil {
		return database.Unfit("the position %.60q is none of PostgreSQL's", m.Position())
	}
	if err := u.checkSlot(ctx, m.Position()); err != nil {
		return err
	}
	if err := u.checkTable(ctx, table); err != nil {
		return err
	}
	if f.log, err = u.replicate(ctx); err != nil {
		return err
	}
	defer f.log.Close()
	options := pglogrepl.StartReplicationOptions{Mode: pglogrepl.LogicalReplication, PluginArgs: []string{"proto_version '1'", "publication_names '" + u.name + "'"}}
	if err := pglogrepl.StartReplication(ctx, f.log.PgConn, u.name, f.at, options); err != nil {
		return err
	}
	m.Connected()
	for err == nil {
		if err = f.receiveForAWhile(ctx); err == nil {
			err = f.attend(ctx)
		}
	}
	return err
}

// receiveForAWhile watches one context for many messages, where pgconn would set up a watch for each.
func (f *follower) receiveForAWhile(ctx context.Context) error {
	socket := f.log.Conn()
	if err := socket.SetReadDeadline(time.Now().Add(statusInterval)); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	for {
		if f.log.Frontend().ReadBufferLen() == 0 {
			if err := f.mirror.CaughtUp(ctx); err != nil {
				return err
			}
		}
		received, err := f.log.ReceiveMessage(context.Background())
		if pgconn.Timeout(err) {
			return nil
		} else if err != nil {
			return err
		}
		switch received := received.(type) {
		case *pgproto3.CopyData:
			err = f.take(ctx, received.Data)
		case *pgproto3.ErrorResponse:
			err = pgconn.ErrorResponseToPgError(received)
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			err = errors.New("the database has ended replication, as it does when it shuts down")
		}
		if err != nil {
			return err
		}
	}
}

// attend does what falls due each statusInterval.
func (f *follower) attend(ctx context.Context) error {
	quiet := !f.open && time.Since(f.changedAt) >= statusInterval
	if quiet {
		f.mirror.Idle()
	}
	if since := time.Since(f.checkedAt); quiet && since >= quietCheckInterval || !f.open && since >= busyCheckInterval {
		if err := f.checkTable(ctx, f.table); err != nil {
			return err
		}
		f.checkedAt = time.Now()
	}
	return f.confirm(ctx)
}

func (f *follower) confirm(ctx context.Context) error {
	position, err := f.mirror.Durable()
	if err != nil {
		return err
	}
	durable, err := pglogrepl.ParseLSN(position)
	if err != nil {
		return err
	}
	// With all that was sent reported as written, the database need not ask again at once.
	return pglogrepl.SendStandbyStatusUpdate(ctx, f.log.PgConn, pglogrepl.StandbyStatusUpdate{WALWritePosition: f.at, WALFlushPosition: durable, WALApplyPosition: durable})
}

func (f *follower) take(ctx context.Context, data []byte) error {
	switch {
	case len(data) == 0:
	case data[0] == pglogrepl.PrimaryKeepaliveMessageByteID:
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		if err != nil {
			return err
		}
		return f.keepAlive(ctx, keepalive)
	case data[0] == pglogrepl.XLogDataByteID:
		record, err := pglogrepl.ParseXLogData(data[1:])
		if err != nil {
			return err
		}
		change, err := pglogrepl.Parse(record.WALData)
		if err != nil {
			return err
		}
		return f.apply(ctx, change)
	}
	return nil
}

// keepAlive moves past the WAL of other tables, so that an idle one does not make the slot hold it.
// A database that is shutting down asks for a reply, and waits until all that it sent is confirmed.
func (f *follower) keepAlive(ctx context.Context, keepalive pglogrepl.PrimaryKeepaliveMessage) error {
	if !f.open && keepalive.ServerWALEnd > f.at {
		f.at = keepalive.ServerWALEnd
		if err := f.mirror.EndTransaction(ctx, f.at.String(), time.Now()); err != nil {
			return err
		}
	}
	if !keepalive.ReplyRequested {
		return nil
	}
	if err := f.mirror.Save(ctx); err != nil {
		return err
	}
	return f.confirm(ctx)
}

// apply need not ask which table a change is of, since the publication has just one.
func (f *follower) apply(ctx context.Context, change pglogrepl.Message) error {
	switch change := change.(type) {
	case *pglogrepl.BeginMessage:
		f.open = true
	case *pglogrepl.CommitMessage:
		f.at, f.open, f.changedAt = change.TransactionEndLSN, false, time.Now()
		return f.mirror.EndTransaction(ctx, f.at.String(), change.CommitTime)
	case *pglogrepl.RelationMessage:
		return f.checkRelation(ctx, change)
	case *pglogrepl.InsertMessage:
		return f.mirror.Insert(ctx, rowOf(&f.row, change.Tuple, false))
	case *pglogrepl.UpdateMessage:
		old := rowOf(&f.old, change.OldTuple, change.OldTupleType == pglogrepl.UpdateMessageTupleTypeKey)
		return f.mirror.Update(ctx, old, rowOf(&f.row, change.NewTuple, false))
	case *pglogrepl.DeleteMessage:
		return f.mirror.Delete(ctx, rowOf(&f.old, change.OldTuple, true))
	case *pglogrepl.TruncateMessage:
		return f.mirror.Truncate(ctx)
	}
	return nil
}

// rowOf returns nil for no tuple. A tuple that is only a key has NULLs for its other columns.
func rowOf(row *database.Row, tuple *pglogrepl.TupleData, keyOnly bool) database.Row {
	if tuple == nil {
		return nil
	}
	*row = (*row)[:0]
	for _, column := range tuple.Columns {
		null := column.DataType == pglogrepl.TupleDataTypeNull
		*row = append(*row, database.Value{Data: column.Data, Null: null, Omitted: null && keyOnly || column.DataType == pglogrepl.TupleDataTypeToast})
	}
	return *row
}

// checkRelation compares the table as it was at this point of the log with the one that is copied.
func (f *follower) checkRelation(ctx context.Context, message *pglogrepl.RelationMessage) error {
	const isKey, fullIdentity = 1, 'f'
	same := len(message.Columns) == len(f.logged)
	for i := 0; same && i < len(message.Columns); i++ {
		column := message.Columns[i]
		same = f.logged[i] == loggedColumn{column.Name, column.DataType, column.TypeModifier} &&
			(message.ReplicaIdentity == fullIdentity || column.Flags&isKey != 0 == slices.Contains(f.table.Key, i))
	}
	if same {
		return nil
	}
	now, err := f.Describe(ctx)
	if err != nil {
		return err
	}
	return now.Changed()
}
