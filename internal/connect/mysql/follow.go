package mysql

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	wire "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"freshet/internal/connect/database"
)

const (
	// heartbeat is how often a database with nothing to send says so.
	heartbeat = time.Second
	// readAhead is the events that are parsed while earlier ones are stored.
	readAhead = 64
)

// position is a place in the binlog.
type position struct {
	file   string
	offset uint32
	// created is when the file was begun, or 0 until that is known. RESET MASTER uses the names again.
	created uint32
}

const positionFormat = "%s %d %d"

func (p position) String() string { return fmt.Sprintf(positionFormat, p.file, p.offset, p.created) }

// follower reads the binlog, which holds whole transactions in commit order.
type follower struct {
	*upstream
	table  *database.Table
	mirror *database.Mirror
	// at is the end of the last transaction.
	at       position
	old, row database.Row
}

// relay hands events over from the client's goroutine.
type relay struct {
	ctx    context.Context
	events chan *replication.BinlogEvent
}

func (r relay) HandleEvent(event *replication.BinlogEvent) error {
	select {
	case r.events <- event:
		return nil
	case <-r.ctx.Done():
		return r.ctx.Err()
	}
}

// Follow implements database.Upstream.
func (u *upstream) Follow(ctx context.Context, table *database.Table, m *database.Mirror) error {
	f := &follower{upstream: u, table: table, mirror: m, old: make(database.Row, len(u.columns)), row: make(database.Row, len(u.columns))}
	if _, err := fmt.Sscanf(m.Position(), positionFormat, &f.at.file, &f.at.offset, &f.at.created); err != nil {
		return database.Unfit("the position %.60q is none of MySQL's", m.Position())
	}
	dialer, raw, err := socket(ctx, u.place.Address)
	if err != nil {
		return err
	}
	reading, stop := context.WithCancel(ctx)
	context.AfterFunc(reading, func() { raw.Close() })
	events := relay{reading, make(chan *replication.BinlogEvent, readAhead)}
	config := u.replicaConfig(dialer, events)
	config.Option = func(*client.Conn) error { return raw.SetDeadline(time.Time{}) }
	syncer := replication.NewBinlogSyncer(config)
	defer syncer.Close()
	defer stop()
	stream, err := syncer.StartSync(wire.Position{Name: f.at.file, Pos: f.at.offset})
	if err != nil {
		return err
	}
	// The stream itself gives only its error, after the last event.
	var failure error
	go func() {
		defer close(events.events)
		_, failure = stream.GetEvent(context.Background())
	}()
	for event := range events.events {
		if err = f.take(ctx, event); err == nil && len(events.events) == 0 {
			err = m.CaughtUp(ctx)
		}
		if err != nil {
			return err
		}
	}
	if hasCode(failure, wire.ER_MASTER_FATAL_ERROR_READING_BINLOG) {
		return database.Unfit("the binlog after %s:%d is gone: %w", f.at.file, f.at.offset, failure)
	}
	// An error about an event quotes all its bytes.
	return fmt.Errorf("reading the binlog: %.300s", failure.Error())
}

func (u *upstream) replicaConfig(dialer client.Dialer, handler replication.EventHandler) replication.BinlogSyncerConfig {
	flavor, name := wire.MySQLFlavor, u.name
	if u.isMariaDB() {
		flavor = wire.MariaDBFlavor
	}
	return replication.BinlogSyncerConfig{
		ServerID: u.replicaID, Flavor: flavor, Localhost: "freshet", Logger: slog.New(slog.DiscardHandler),
		Host: u.place.Host, Port: u.place.Port, User: u.place.User, Password: u.place.Password, TLSConfig: u.place.TLS, Dialer: dialer,
		HeartbeatPeriod: heartbeat, DisableRetrySync: true, VerifyChecksum: true, DiscardGTIDSet: true,
		TimestampStringLocation: time.UTC, RenderJSONAsMySQLText: true, SynchronousEventHandler: handler, EventCacheCount: 1,
		// Other tables' rows are not decoded, so they cost little and cannot fail.
		RowsEventDecodeFunc: func(event *replication.RowsEvent, data []byte) error {
			start, err := event.DecodeHeader(data)
			if err != nil || !name.is(string(event.Table.Schema), string(event.Table.Table)) {
				return err
			}
			return event.DecodeData(start, data)
		},
	}
}

func (f *follower) take(ctx context.Context, event *replication.BinlogEvent) error {
	header := event.Header
	switch body := event.Event.(type) {
	case *replication.RotateEvent:
		if file := string(body.NextLogName); file != f.at.file {
			f.at = position{file: file, offset: uint32(body.Position)}
		}
	case *replication.FormatDescriptionEvent:
		return f.enterFile(ctx, header.Timestamp)
	case *replication.HeartbeatEvent:
		f.mirror.Idle()
	case *replication.RowsEvent:
		return f.takeRows(ctx, body)
	case *replication.XIDEvent:
		return f.endTransaction(ctx, header)
	case *replication.QueryEvent:
		return f.takeStatement(ctx, header, body)
	case *replication.TransactionPayloadEvent:
		for _, inner := range body.Events {
			if err := f.take(ctx, inner); err != nil {
				return err
			}
		}
	}
	switch header.EventType {
	case replication.INCIDENT_EVENT:
		return database.Unfit("the binlog says that changes are missing from it after %s:%d", f.at.file, f.at.offset)
	case replication.EXECUTE_LOAD_QUERY_EVENT:
		return database.Unfit("a LOAD DATA was logged as a statement, and not as rows; set binlog_format = ROW in every session")
	}
	return nil
}

// enterFile stores the position at once, so that the earlier files may be purged.
func (f *follower) enterFile(ctx context.Context, created uint32) error {
	if f.at.created != 0 && f.at.created != created {
		return database.Unfit("the binlog after %s:%d is gone: another file has taken that name", f.at.file, f.at.offset)
	}
	f.at.created = created
	f.mirror.Connected()
	if err := f.mirror.EndTransaction(ctx, f.at.String(), time.Now()); err != nil {
		return err
	}
	return f.mirror.Save(ctx)
}

func (f *follower) endTransaction(ctx context.Context, header *replication.EventHeader) error {
	f.at.offset = header.LogPos
	return f.mirror.EndTransaction(ctx, f.at.String(), time.Unix(int64(header.Timestamp), 0))
}

func (f *follower) takeStatement(ctx context.Context, header *replication.EventHeader, event *replication.QueryEvent) error {
	switch effectOf(string(event.Query), string(event.Schema), f.name) {
	case truncates:
		if err := f.mirror.Truncate(ctx); err != nil {
			return err
		}
		return f.endTransaction(ctx, header)
	case commits:
		return f.endTransaction(ctx, header)
	case mayUndo:
		if f.mirror.InTransaction() {
			return database.Unfit("%s was changed by an XA transaction, or by one that rolled back in part, which is not supported", f.table.Name)
		}
	case redefines:
		return f.changed(ctx)
	case changesRows:
		return database.Unfit("a change of %s was logged as a statement, and not as rows; set binlog_format = ROW in every session", f.table.Name)
	case nothing:
	}
	return nil
}

// changed asks on a new connection, since the database closes one that has long been idle.
func (f *follower) changed(ctx context.Context) error {
	conn, err := dial(ctx, f.place)
	if err != nil {
		return err
	}
	defer conn.Close()
	now, err := (&upstream{connection: conn}).Describe(ctx)
	if err != nil {
		return err
	}
	return now.Changed()
}

func (f *follower) takeRows(ctx context.Context, event *replication.RowsEvent) (err error) {
	if len(event.Rows) == 0 {
		return nil
	}
	if n := int(event.ColumnCount); n < len(f.columns) || n > len(f.columns) && !f.hiddenColumns {
		return f.changed(ctx)
	}
	for _, labels := range []map[int][]string{event.Table.EnumStrValueMap(), event.Table.SetStrValueMap()} {
		for at := range labels {
			f.columns[at].useLoggedLabels(labels[at])
		}
	}
	for i := 0; i < len(event.Rows) && err == nil; i++ {
		switch event.Type() {
		case replication.EnumRowsEventTypeInsert:
			if len(event.SkippedColumns[i]) > 0 {
				return database.Unfit("a new row of %s was logged without all its columns; set binlog_row_image = FULL in every session", f.table.Name)
			}
			if err = f.read(f.row, event, i); err == nil {
				err = f.mirror.Insert(ctx, f.row)
			}
		case replication.EnumRowsEventTypeDelete:
			if err = f.read(f.old, event, i); err == nil {
				err = f.mirror.Delete(ctx, f.old)
			}
		default:
			// An update has two images, before and after.
			if err = cmp.Or(f.read(f.old, event, i), f.read(f.row, event, i+1)); err == nil {
				err = f.mirror.Update(ctx, f.old, f.row)
			}
			i++
		}
	}
	return err
}

// read spells one image of a row.
func (f *follower) read(row database.Row, event *replication.RowsEvent, image int) (err error) {
	for _, at := range f.mirror.Reads() {
		logged := event.Rows[image][at]
		value := database.Value{Null: logged == nil, Omitted: slices.Contains(event.SkippedColumns[image], at)}
		if logged != nil {
			if value.Data, err = f.columns[at].appendLogged(nil, logged); err != nil {
				return err
			}
		}
		row[at] = value
	}
	return nil
}
