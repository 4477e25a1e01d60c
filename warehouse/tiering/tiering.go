// Package tiering decides when rows move: it exports each table's changes to the lake, evicts the
// rows that have cooled, and asks for those past their retention to be expired. tslsm and lakehouse
// do the moving.
//
// Whoever changes a table in the lake holds that table's turn, and nobody gets a turn until the lake
// has been read and found to fit the store. A Keeper is safe for concurrent use.
package tiering

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
	"freshet/internal/wait"
	"freshet/lakehouse"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

const (
	// tieringPeriod is how often the tables are looked over for work that has come due.
	tieringPeriod = 250 * time.Millisecond
	tidyPeriod    = 10 * time.Minute
	// retryPause follows a failure of a table's background work.
	retryPause = 5 * time.Second
)

// Options are what a keeper works with.
type Options struct {
	Store *tslsm.Store
	Lake  *lakehouse.Lake
	// Dir is the data folder, in FS.
	FS  vfs.FS
	Dir string
	// Work runs a call that uses the store, unless that is closing.
	Work func(context.Context, func(context.Context) error) error
	// Expire commits the expiry of the rows that are past a table's retention.
	Expire func(ctx context.Context, id uint64, now time.Time) error
	// LowDiskBytes, unless 0, is the free space below which rows are evicted early.
	LowDiskBytes uint64
	// NothingHot takes every table to have hot = '0'.
	NothingHot bool
}

// Keeper tends the tables of one store.
type Keeper struct {
	Options
	life    context.Context
	holder  *tslsm.Holder
	opening lakeOpening
	// disk belongs to the background goroutine.
	disk struct {
		isShort bool
		seen    time.Time
	}

	mu     sync.Mutex
	tables map[uint64]*tableTiers
}

// tableTiers is the progress of one table.
type tableTiers struct {
	// turn is held, by sending to it, to change the table in the lake.
	turn chan struct{}
	pace pace

	// These are under Keeper.mu. behindSince is zero while the lake has every change.
	behindSince              time.Time
	failure, evictionFailure error

	// These belong to the background goroutine.
	nextExpiry, nextTidy, nextAttempt, lastEviction time.Time
}

func (k *Keeper) table(id uint64) *tableTiers {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.tables[id] == nil {
		k.tables[id] = &tableTiers{turn: make(chan struct{}, 1), nextTidy: time.Now().Add(tidyPeriod)}
	}
	return k.tables[id]
}

// Status returns how long the lake has been behind a table, and why if its last export or
// eviction failed.
func (k *Keeper) Status(id uint64) (lag time.Duration, failure string) {
	state := k.table(id)
	k.mu.Lock()
	defer k.mu.Unlock()
	if !state.behindSince.IsZero() {
		lag = time.Since(state.behindSince)
	}
	if err := cmp.Or(k.opening.failure, state.failure, state.evictionFailure); err != nil {
		failure = err.Error()
	}
	return lag, failure
}

// InTurn runs a change of a table in the lake, when no other is under way.
func (k *Keeper) InTurn(ctx context.Context, id uint64, do func() error) error {
	if err := k.OpenLake(ctx); err != nil {
		return err
	}
	turn := k.table(id).turn
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
		return do()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Run works in the background until life ends. Noticing changes has a goroutine of its
// own, so that one table's long export does not hide the lag of the others.
func (k *Keeper) Run() {
	var noticing sync.WaitGroup
	defer noticing.Wait()
	noticing.Go(func() { wait.Every(k.life, tieringPeriod, k.noteChanges) })
	var nextRemoval time.Time
	round := func(ctx context.Context) error {
		k.attempt(ctx, &nextRemoval, "removing dropped tables from the lake", "", func() error { return k.RemoveDropped(ctx) })
		for _, def := range k.Store.Catalog().Tables() {
			state := k.table(def.Id)
			k.attempt(ctx, &state.nextAttempt, "background work on table ", def.Name, func() error { return k.tend(ctx, def, state) })
		}
		return ctx.Err()
	}
	wait.Every(k.life, tieringPeriod, func() { _ = k.Work(context.Background(), round) }) // It fails only at shutdown.
}

// attempt does a job unless it has failed too recently.
func (k *Keeper) attempt(ctx context.Context, notBefore *time.Time, job, subject string, do func() error) {
	if ctx.Err() != nil || !notBefore.IsZero() && time.Now().Before(*notBefore) {
		return
	}
	err := func() (err error) {
		defer sqlerr.Recover(&err)
		return do()
	}()
	if err != nil && k.life.Err() == nil {
		slog.Error("a job failed, and will be tried again", "job", job+subject, "error", err)
		*notBefore = time.Now().Add(retryPause)
	}
}

func (k *Keeper) isBehind(snapshot *tslsm.Snapshot, id uint64) bool {
	exported, ok := k.Lake.Exported(id)
	return !ok || exported < snapshot.Seq() && snapshot.Changed(id, exported)
}

// noteChanges starts the lag of each table that has changed. The change came after the last look.
func (k *Keeper) noteChanges() {
	snapshot := k.Store.Snapshot()
	defer snapshot.Release()
	for _, def := range snapshot.Catalog().Tables() {
		state := k.table(def.Id)
		k.mu.Lock()
		if state.behindSince.IsZero() && k.isBehind(snapshot, def.Id) {
			state.behindSince = time.Now().Add(-tieringPeriod)
		}
		k.mu.Unlock()
	}
}

// tend does whatever is due for a table.
func (k *Keeper) tend(ctx context.Context, def *catalogpb.Table, state *tableTiers) error {
	now := time.Now()
	if def.RetentionMicros != nil && now.After(state.nextExpiry) {
		if err := k.Expire(ctx, def.Id, now); err != nil {
			return err
		}
		state.nextExpiry = now.Add(expiryPeriod(def))
	}
	// The last quarter of the allowed lag is left for the export itself.
	lag, failure := k.Status(def.Id)
	due := lag > 0 && (lag.Microseconds() >= lakeLagMicros(def)/4*3 || lag.Microseconds() >= lakeLagMicros(def)/8 && k.Backlog(def.Id) >= largeBacklogRows)
	// With nothing new to write, an export compacts the partitions that have gone quiet.
	if due = due || lag == 0 && !now.Before(state.nextTidy) || failure != "" || k.Lake.Unlisted(def.Id); due {
		if err := k.export(ctx, def.Id, lakehouse.Export{}); err != nil {
			return err
		}
	}
	if err := k.evictDue(ctx, def, state, due); err != nil {
		return err
	}
	if now.Before(state.nextTidy) {
		return nil
	}
	state.nextTidy = now.Add(tidyPeriod)
	return k.Tidy(ctx, def.Id, time.Now())
}

// Tidy removes the snapshots and files of a table in the lake that nobody can be reading by some time.
func (k *Keeper) Tidy(ctx context.Context, id uint64, now time.Time) error {
	return k.InTurn(ctx, id, func() error { return k.Lake.Tidy(ctx, id, now) })
}

// RemoveDropped takes out of the lake the tables that the store no longer has.
func (k *Keeper) RemoveDropped(ctx context.Context) error {
	ids := k.Lake.Folders()
	k.mu.Lock()
	for id := range k.tables {
		ids = append(ids, id)
	}
	k.mu.Unlock()
	tables := k.Store.Catalog()
	return k.Remove(ctx, slices.DeleteFunc(ids, func(id uint64) bool { return tables.Table(id) != nil }))
}

// Remove takes some dropped tables out of the lake.
func (k *Keeper) Remove(ctx context.Context, ids []uint64) error {
	for _, id := range ids {
		if err := k.InTurn(ctx, id, func() error { return k.Lake.Drop(ctx, id) }); err != nil {
			return err
		}
		// While a reader keeps the folder, there is more to do in the same turn.
		if !k.Lake.HasFolder(id) {
			k.mu.Lock()
			delete(k.tables, id)
			k.mu.Unlock()
		}
	}
	return nil
}

// expiryPeriod lets a row outlive its retention by a tenth, within a second and a minute.
func expiryPeriod(def *catalogpb.Table) time.Duration {
	return max(time.Second, time.Duration(min(def.GetRetentionMicros()/10, time.Minute.Microseconds()))*time.Microsecond)
}
