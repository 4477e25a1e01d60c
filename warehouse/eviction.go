package warehouse

import (
	"cmp"
	"context"
	"runtime"
	"time"

	"freshet/internal/vfs"
	"freshet/lakehouse"
	"freshet/proto/catalogpb"
)

const (
	defaultHot = 7 * 24 * time.Hour
	// The disk is short with less free than this, and than a part of its size.
	lowDiskBytes = 8 << 30
	lowDiskParts = 10
	// While it is, each round evicts the older half of a table, or all of it if that is fewer rows.
	fewRows = 1 << 20
)

func (t *tiering) hotMicros(def *catalogpb.Table) int64 {
	switch {
	case t.w.tuning.NothingHot:
		return 0
	case def.HotMicros == nil:
		return defaultHot.Microseconds()
	}
	return *def.HotMicros
}

// evictionPeriod lets a row outstay hot by a sixteenth, within a second and an hour. Each round
// rewrites the SSTable that holds both old rows and new.
func evictionPeriod(hotMicros int64) time.Duration {
	return max(time.Second, time.Duration(min(hotMicros/16, time.Hour.Microseconds()))*time.Microsecond)
}

// cooled returns the commit up to which a table's rows are no longer hot.
func (t *tiering) cooled(def *catalogpb.Table, now time.Time) uint64 {
	if t.hotMicros(def) == 0 {
		exported, _ := t.w.lake.Exported(def.Id)
		return exported
	}
	return t.w.store.WrittenBy(def.Id, time.UnixMicro(now.UnixMicro()-t.hotMicros(def)))
}

// evictDue is the background's eviction. After an export it at least follows the lake's rewrites.
func (t *tiering) evictDue(ctx context.Context, def *catalogpb.Table, exported bool) error {
	state, now := t.table(def.Id), time.Now()
	short, err := t.diskIsShort()
	if err != nil {
		return err
	}
	var through uint64
	switch since := now.Sub(state.lastEviction); {
	case short && since >= time.Second:
		through, _ = t.w.lake.Exported(def.Id)
		if evicted := t.w.store.Evicted(def.Id); through > evicted+fewRows {
			through = max(evicted+(through-evicted)/2, t.cooled(def, now))
		}
	case since >= evictionPeriod(t.hotMicros(def)):
		through = t.cooled(def, now)
	case exported:
		return t.evict(ctx, def.Id, 0)
	default:
		return nil
	}
	if err = t.evict(ctx, def.Id, through); err == nil {
		state.lastEviction = now
	}
	return err
}

func (t *tiering) diskIsShort() (bool, error) {
	free, total, err := t.w.fs.Space(t.w.dir)
	if err != nil {
		return false, vfs.Failure(err)
	}
	return free < cmp.Or(t.w.tuning.LowDiskBytes, min(lowDiskBytes, total/lowDiskParts)), nil
}

// evict leaves a table's rows up to a commit to the lake. Holding the turn keeps the lake's commit
// held, and its files where they are.
func (t *tiering) evict(ctx context.Context, id, through uint64) error {
	return t.inTurn(ctx, id, func() error {
		state, err := t.table(id), t.evictNow(ctx, id, through)
		t.mu.Lock()
		defer t.mu.Unlock()
		if ctx.Err() == nil {
			state.evictionFailure = err
		}
		return err
	})
}

func (t *tiering) evictNow(ctx context.Context, id, through uint64) error {
	if through == 0 && t.w.store.Evicted(id) == 0 {
		return nil
	}
	contents, exported := t.w.lake.Contents(id)
	if !exported {
		return nil
	}
	return t.w.store.Evict(ctx, id, contents, through)
}

// catchUp exports a table on every core, and applies hot.
func (t *tiering) catchUp(ctx context.Context, id uint64, vacuum bool) error {
	if err := t.export(ctx, id, lakehouse.Export{Vacuum: vacuum, Cores: runtime.GOMAXPROCS(0)}); err != nil {
		return err
	}
	if def := t.w.store.Catalog().Table(id); def != nil {
		return t.evict(ctx, id, t.cooled(def, time.Now()))
	}
	return nil
}

// purge follows a VACUUM that began after a commit, and leaves the rows that were removed by then
// in no file but the log and the series' tags, which Store.PurgeLog rewrites.
func (t *tiering) purge(ctx context.Context, id, seq uint64) error {
	if err := t.w.store.AwaitReaders(ctx, id, seq); err != nil {
		return err
	}
	if err := t.evict(ctx, id, 0); err != nil {
		return err
	}
	if err := t.w.store.Purge(ctx, id); err != nil {
		return err
	}
	// A scan that sees none of the deleted rows may yet have their file open.
	if err := t.w.store.AwaitScans(ctx, id, t.w.lake.Spared(id)); err != nil {
		return err
	}
	return t.inTurn(ctx, id, func() error { return t.w.lake.Purge(ctx, id) })
}
