package tiering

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
	// DefaultHot is how long rows stay in SSTables where a table does not say.
	DefaultHot = 7 * 24 * time.Hour
	// The disk is short with less free than this, and than a part of its size.
	lowDiskBytes = 8 << 30
	lowDiskParts = 10
	// While it is, each round evicts the older half of a table, or all of it if that is fewer rows.
	fewRows = 1 << 20
)

func (k *Keeper) hotMicros(def *catalogpb.Table) int64 {
	switch {
	case k.NothingHot:
		return 0
	case def.HotMicros == nil:
		return DefaultHot.Microseconds()
	}
	return *def.HotMicros
}

// evictionPeriod lets a row outstay hot by a sixteenth, within a second and an hour. Each round
// rewrites the SSTable that holds both old rows and new.
func evictionPeriod(hotMicros int64) time.Duration {
	return max(time.Second, time.Duration(min(hotMicros/16, time.Hour.Microseconds()))*time.Microsecond)
}

// cooled returns the commit up to which a table's rows are no longer hot.
func (k *Keeper) cooled(def *catalogpb.Table, now time.Time) uint64 {
	if k.hotMicros(def) == 0 {
		exported, _ := k.Lake.Exported(def.Id)
		return exported
	}
	return k.Store.WrittenBy(def.Id, time.UnixMicro(now.UnixMicro()-k.hotMicros(def)))
}

// evictDue is the background's eviction. After an export it at least follows the lake's rewrites.
func (k *Keeper) evictDue(ctx context.Context, def *catalogpb.Table, state *tableTiers, exported bool) error {
	now := time.Now()
	short, err := k.diskIsShort(now)
	if err != nil {
		return err
	}
	var through uint64
	switch since := now.Sub(state.lastEviction); {
	case short && since >= time.Second:
		through, _ = k.Lake.Exported(def.Id)
		if evicted := k.Store.Evicted(def.Id); through > evicted+fewRows {
			through = max(evicted+(through-evicted)/2, k.cooled(def, now))
		}
	case since >= evictionPeriod(k.hotMicros(def)):
		through = k.cooled(def, now)
	case exported:
		return k.evict(ctx, def.Id, 0)
	default:
		return nil
	}
	if err = k.evict(ctx, def.Id, through); err == nil {
		state.lastEviction = now
	}
	if short {
		// That may have made room.
		k.disk.seen = time.Time{}
	}
	return err
}

// diskIsShort asks the file system about once a round, and not for each table.
func (k *Keeper) diskIsShort(now time.Time) (bool, error) {
	if now.Sub(k.disk.seen) >= tieringPeriod/2 {
		free, total, err := k.FS.Space(k.Dir)
		if err != nil {
			return false, vfs.Failure(err)
		}
		k.disk.isShort, k.disk.seen = free < cmp.Or(k.LowDiskBytes, min(lowDiskBytes, total/lowDiskParts)), now
	}
	return k.disk.isShort, nil
}

// evict leaves a table's rows up to a commit to the lake. Holding the turn keeps the lake's commit
// held, and its files where they are.
func (k *Keeper) evict(ctx context.Context, id, through uint64) error {
	return k.InTurn(ctx, id, func() error {
		state, err := k.table(id), k.evictNow(ctx, id, through)
		k.mu.Lock()
		defer k.mu.Unlock()
		if ctx.Err() == nil {
			state.evictionFailure = err
		}
		return err
	})
}

func (k *Keeper) evictNow(ctx context.Context, id, through uint64) error {
	if through == 0 && k.Store.Evicted(id) == 0 {
		return nil
	}
	contents, exported := k.Lake.Contents(id)
	if !exported {
		return nil
	}
	return k.Store.Evict(ctx, id, contents, through)
}

// CatchUp exports a table on every core, and applies hot.
func (k *Keeper) CatchUp(ctx context.Context, id uint64, vacuum bool) error {
	if err := k.export(ctx, id, lakehouse.Export{Vacuum: vacuum, Cores: runtime.GOMAXPROCS(0)}); err != nil {
		return err
	}
	return k.EvictCooled(ctx, id, time.Now())
}

// EvictCooled leaves to the lake the exported rows that are no longer hot at some time.
func (k *Keeper) EvictCooled(ctx context.Context, id uint64, now time.Time) error {
	if def := k.Store.Catalog().Table(id); def != nil {
		return k.evict(ctx, id, k.cooled(def, now))
	}
	return nil
}

// Purge follows a VACUUM that began after a commit, and leaves the rows that were removed by then
// in no file but the log and the series' tags, which Store.PurgeLog rewrites.
func (k *Keeper) Purge(ctx context.Context, id, seq uint64) error {
	if err := k.Store.AwaitReaders(ctx, id, seq); err != nil {
		return err
	}
	if err := k.evict(ctx, id, 0); err != nil {
		return err
	}
	if err := k.Store.Purge(ctx, id); err != nil {
		return err
	}
	// A scan that sees none of the deleted rows may yet have their file open.
	if err := k.Store.AwaitScans(ctx, id, k.Lake.Spared(id)); err != nil {
		return err
	}
	return k.InTurn(ctx, id, func() error { return k.Lake.Purge(ctx, id) })
}
