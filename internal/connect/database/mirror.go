package database

import (
	"context"
	"strconv"
	"time"

	"freshet/internal/connect"
	"freshet/internal/message"
)

// The parts of a source's position.
const (
	// logPart is where the last transaction that is stored whole ends.
	logPart = "log"
	// changesPart counts the changes after that which are stored too, of a transaction too large for one commit.
	changesPart = "changes"
	// upstreamPart and localPart are the two tables' fingerprints at the snapshot.
	upstreamPart = "upstream_schema"
	localPart    = "schema"
)

const (
	// longestGathering is how long whole transactions wait to share a commit while more keep coming.
	longestGathering = 50 * time.Millisecond
	// idleInterval is how often a position is stored that only other tables' changes have moved.
	idleInterval = 5 * time.Second
)

// Mirror applies an upstream table's changes to the local one. A commit ends where a transaction
// does, unless that one does not fit in memory.
type Mirror struct {
	source  *connect.Source
	rows    *pendingRows
	loading bool

	// commit is nil unless changes wait in it or in rows, since the time begun.
	commit *connect.Commit
	begun  time.Time

	// position is the end of the last whole transaction. changes counts those seen since, of which an
	// earlier run has stored the first replayed.
	position          string
	changes, replayed int

	// saved is the position of the last commit, which was made at savedAt.
	saved   string
	savedAt time.Time
	receipt *connect.Receipt
}

func newMirror(source *connect.Source) *Mirror {
	stored := source.Position()
	m := &Mirror{source: source, position: stored[logPart], saved: stored[logPart]}
	m.replayed, _ = strconv.Atoi(stored[changesPart]) // It is absent for none.
	return m
}

// Position is where the log is to be read from.
func (m *Mirror) Position() string { return m.position }

// Reads lists the upstream columns whose values count.
func (m *Mirror) Reads() []int { return m.rows.read }

// Connected tells those who watch the source that rows can flow.
func (m *Mirror) Connected() { m.source.Report(nil) }

// InTransaction reports whether the table has changed since the last EndTransaction.
func (m *Mirror) InTransaction() bool { return m.changes > 0 }

// Insert copies a new row, of the snapshot or of the log.
func (m *Mirror) Insert(ctx context.Context, row Row) error {
	if !m.loading {
		return m.Update(ctx, nil, row)
	}
	if m.rows.add(message.Insert, row); m.rows.full() {
		return m.write(ctx)
	}
	return nil
}

// Update takes a nil old row if the key is the same. It may change row.
func (m *Mirror) Update(ctx context.Context, old, row Row) error {
	if !m.admit() {
		return nil
	}
	m.rows.update(old, row)
	return m.makeRoom(ctx)
}

// Delete reads only the row's key.
func (m *Mirror) Delete(ctx context.Context, old Row) error {
	if !m.admit() {
		return nil
	}
	m.rows.add(message.Delete, old)
	return m.makeRoom(ctx)
}

// Truncate removes every row.
func (m *Mirror) Truncate(ctx context.Context) error {
	if !m.admit() {
		return nil
	}
	err := m.write(ctx)
	m.commit.Truncate()
	return err
}

// admit counts a change, and is false if that is already stored.
func (m *Mirror) admit() bool {
	if m.changes++; m.changes <= m.replayed {
		return false
	}
	m.begin()
	return true
}

func (m *Mirror) begin() {
	if m.commit == nil {
		m.commit, m.begun = m.source.Begin(), time.Now()
	}
}

func (m *Mirror) makeRoom(ctx context.Context) error {
	if !m.rows.full() {
		return nil
	}
	if err := m.write(ctx); err != nil || !m.commit.NearLimit() {
		return err
	}
	return m.finish(ctx)
}

func (m *Mirror) write(ctx context.Context) error {
	if m.rows == nil || m.rows.Len == 0 {
		return nil
	}
	defer m.rows.reset()
	return m.commit.Write(ctx, m.rows.batch(), nil)
}

// EndTransaction moves the position past a transaction that committed upstream at some time.
func (m *Mirror) EndTransaction(ctx context.Context, position string, at time.Time) error {
	m.position, m.changes, m.replayed = position, 0, max(m.replayed-m.changes, 0)
	m.source.SetLag(int64(max(time.Since(at), 0)/time.Second), "seconds")
	if m.commit != nil && !m.commit.Full() && time.Since(m.begun) < longestGathering {
		return nil
	}
	return m.CaughtUp(ctx)
}

// CaughtUp is called before waiting for the database, and makes what has come visible.
func (m *Mirror) CaughtUp(ctx context.Context) error {
	if m.commit == nil && time.Since(m.savedAt) < idleInterval {
		return nil
	}
	return m.Save(ctx)
}

// Idle says that the database has nothing more to send.
func (m *Mirror) Idle() { m.source.SetLag(0, "seconds") }

// Save commits the whole transactions and their position, unless another has begun.
func (m *Mirror) Save(ctx context.Context) error {
	if m.InTransaction() || m.commit == nil && m.position == m.saved {
		return nil
	}
	return m.finish(ctx)
}

func (m *Mirror) finish(ctx context.Context) error {
	m.begin()
	defer m.abort()
	if err := m.write(ctx); err != nil {
		return err
	}
	changes := ""
	if n := max(m.changes, m.replayed); n > 0 {
		changes = strconv.Itoa(n)
	}
	m.commit.Advance(logPart, m.position)
	m.commit.Advance(changesPart, changes)
	receipt, err := m.commit.Finish(ctx)
	if err == nil {
		m.saved, m.savedAt, m.receipt = m.position, time.Now(), &receipt
	}
	return err
}

// Durable returns a position before which the log will never be needed again.
func (m *Mirror) Durable() (string, error) {
	if m.receipt == nil {
		return m.saved, nil
	}
	return m.saved, m.receipt.Wait()
}

// forgetPosition keeps the whole transactions that have come, and makes the next run take a snapshot.
func (m *Mirror) forgetPosition(ctx context.Context) error {
	if m.InTransaction() || m.loading {
		m.abort()
	}
	m.position, m.changes, m.replayed = "", 0, 0
	if err := m.Save(ctx); err != nil {
		return err
	}
	_, err := m.Durable()
	return err
}

func (m *Mirror) abort() {
	if m.commit != nil {
		m.commit.Abort()
		m.commit = nil
	}
	if m.rows != nil {
		m.rows.reset()
	}
}
