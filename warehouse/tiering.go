package warehouse

import (
	"cmp"
	"context"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"time"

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

	defaultLakeLag      = time.Minute
	defaultKeyedLakeLag = 15 * time.Minute
)

// tiering moves each table's changes to the lake, and evicts and expires its old rows.
type tiering struct {
	w      *Warehouse
	holder *tslsm.Holder
	lake   lakeOpening

	mu     sync.Mutex
	tables map[uint64]*tableTiers
}

// tableTiers is the progress of one table.
type tableTiers struct {
	// turn is held, by sending to it, to change the table in the lake.
	turn chan struct{}
	pace pace

	// These are under tiering.mu. behindSince is zero while the lake has every change.
	behindSince              time.Time
	failure, evictionFailure error

	// These belong to the background goroutine.
	nextExpiry, nextTidy, nextAttempt, lastEviction time.Time
}

func (t *tiering) table(id uint64) *tableTiers {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.tables[id] == nil {
		t.tables[id] = &tableTiers{turn: make(chan struct{}, 1), nextTidy: time.Now().Add(tidyPeriod)}
	}
	return t.tables[id]
}

// status returns how long the lake has been behind a table, and why if its last export or
// eviction failed.
func (t *tiering) status(id uint64) (lag time.Duration, failure string) {
	state := t.table(id)
	t.mu.Lock()
	defer t.mu.Unlock()
	if !state.behindSince.IsZero() {
		lag = time.Since(state.behindSince)
	}
	if err := cmp.Or(t.lake.failure, state.failure, state.evictionFailure); err != nil {
		failure = err.Error()
	}
	return lag, failure
}

func (t *tiering) inTurn(ctx context.Context, id uint64, do func() error) error {
	if err := t.openLake(ctx); err != nil {
		return err
	}
	turn := t.table(id).turn
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
		return do()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// run works in the background until the warehouse closes. Noticing changes has a goroutine of its
// own, so that one table's long export does not hide the lag of the others.
func (t *tiering) run() {
	t.w.running.Go(func() { t.w.every(tieringPeriod, t.noteChanges) })
	var nextRemoval time.Time
	t.w.every(tieringPeriod, func() {
		t.attempt("removing dropped tables from the lake", &nextRemoval, t.removeDropped)
		for _, def := range t.w.store.Catalog().Tables() {
			t.attempt("background work on table "+def.Name, &t.table(def.Id).nextAttempt, func(ctx context.Context) error { return t.tend(ctx, def) })
		}
	})
}

// attempt does a job unless it has failed too recently.
func (t *tiering) attempt(job string, notBefore *time.Time, do func(context.Context) error) {
	if time.Now().Before(*notBefore) {
		return
	}
	if err := t.w.work(context.Background(), do); err != nil && t.w.life.Err() == nil {
		slog.Error("a job failed, and will be tried again", "job", job, "error", err)
		*notBefore = time.Now().Add(retryPause)
	}
}

func (t *tiering) isBehind(snapshot *tslsm.Snapshot, id uint64) bool {
	exported, ok := t.w.lake.Exported(id)
	return !ok || exported < snapshot.Seq() && snapshot.Changed(id, exported)
}

// noteChanges starts the lag of each table that has changed. The change came after the last look.
func (t *tiering) noteChanges() {
	snapshot := t.w.store.Snapshot()
	defer snapshot.Release()
	for _, def := range snapshot.Catalog().Tables() {
		state := t.table(def.Id)
		t.mu.Lock()
		if state.behindSince.IsZero() && t.isBehind(snapshot, def.Id) {
			state.behindSince = time.Now().Add(-tieringPeriod)
		}
		t.mu.Unlock()
	}
}

// tend does whatever is due for a table.
func (t *tiering) tend(ctx context.Context, def *catalogpb.Table) error {
	state, now := t.table(def.Id), time.Now()
	if def.RetentionMicros != nil && now.After(state.nextExpiry) {
		if err := t.w.expire(ctx, def.Id, now); err != nil {
			return err
		}
		state.nextExpiry = now.Add(expiryPeriod(def))
	}
	// The last quarter of the allowed lag is left for the export itself.
	lag, failure := t.status(def.Id)
	due := lag > 0 && (lag.Microseconds() >= lakeLagMicros(def)/4*3 || lag.Microseconds() >= lakeLagMicros(def)/8 && state.pace.hasLargeBacklog())
	// With nothing new to write, an export compacts the partitions that have gone quiet.
	if due = due || lag == 0 && !now.Before(state.nextTidy) || failure != "" || t.w.lake.Unlisted(def.Id); due {
		if err := t.export(ctx, def.Id, lakehouse.Export{}); err != nil {
			return err
		}
	}
	if err := t.evictDue(ctx, def, due); err != nil {
		return err
	}
	if now.Before(state.nextTidy) {
		return nil
	}
	state.nextTidy = now.Add(tidyPeriod)
	return t.tidy(ctx, def.Id)
}

func lakeLagMicros(def *catalogpb.Table) int64 {
	switch {
	case def.LakeLagMicros != nil:
		return *def.LakeLagMicros
	case def.Key() != nil && !def.Stream || def.Derivation.GetMaterialized():
		return defaultKeyedLakeLag.Microseconds()
	}
	return defaultLakeLag.Microseconds()
}

// export brings a table in the lake up to the newest commit, with the options set in how.
func (t *tiering) export(ctx context.Context, id uint64, how lakehouse.Export) error {
	return t.inTurn(ctx, id, func() error {
		state, started := t.table(id), time.Now()
		err := t.exportNow(ctx, id, how)
		snapshot := t.w.store.Snapshot()
		defer snapshot.Release()
		t.mu.Lock()
		defer t.mu.Unlock()
		if ctx.Err() == nil {
			state.failure = err
		}
		if err != nil {
			return err
		}
		state.behindSince = time.Time{}
		if snapshot.Catalog().Table(id) != nil && t.isBehind(snapshot, id) {
			state.behindSince = started
		}
		return nil
	})
}

func (t *tiering) exportNow(ctx context.Context, id uint64, export lakehouse.Export) error {
	snapshot := t.w.store.Snapshot()
	defer snapshot.Release()
	if snapshot.Catalog().Table(id) == nil {
		return nil
	}
	exported, _ := t.w.lake.Exported(id)
	export.Source, export.Seq, export.Producers = snapshot.Source(id), exported, snapshot.Producers(id)
	export.Positions, export.Sequences = snapshot.Positions(id), t.w.sequencesOf(snapshot, id)
	if t.isBehind(snapshot, id) {
		export.Seq, export.Cuts = snapshot.Seq(), snapshot.Cuts(id, exported)
	}
	lag, _ := t.status(id)
	pace, now := &t.table(id).pace, time.Now()
	if pace.hasLargeBacklog() {
		export.Cores = runtime.GOMAXPROCS(0)
	}
	pace.begin(now, time.UnixMicro(now.Add(-lag).UnixMicro()+lakeLagMicros(export.Source.Table())/2))
	defer pace.end()
	export.Copied = func(rows int64) { pace.progress(time.Now(), rows) }
	t.holder.Hold(id, append(t.w.lake.Positions(id), export.Seq)...)
	defer func() { t.holder.Hold(id, t.w.lake.Positions(id)...) }()
	return t.w.lake.Export(ctx, export)
}

func (t *tiering) tidy(ctx context.Context, id uint64) error {
	return t.inTurn(ctx, id, func() error { return t.w.lake.Tidy(ctx, id, time.Now()) })
}

// removeDropped takes out of the lake the tables that the store no longer has.
func (t *tiering) removeDropped(ctx context.Context) error {
	ids := t.w.lake.Folders()
	t.mu.Lock()
	for id := range t.tables {
		ids = append(ids, id)
	}
	t.mu.Unlock()
	tables := t.w.store.Catalog()
	for _, id := range ids {
		if tables.Table(id) != nil {
			continue
		}
		if err := t.inTurn(ctx, id, func() error { return t.w.lake.Drop(ctx, id) }); err != nil {
			return err
		}
		// While a reader keeps the folder, there is more to do in the same turn.
		if slices.Contains(t.w.lake.Folders(), id) {
			continue
		}
		t.mu.Lock()
		delete(t.tables, id)
		t.mu.Unlock()
	}
	return nil
}
