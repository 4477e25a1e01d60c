package warehouse

import (
	"context"
	"math"
	"time"

	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/vector"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// maintain runs CHECKPOINT, or VACUUM, which is a checkpoint that also compacts both tiers.
func (x *execution) maintain(ctx context.Context) error {
	stored := x.w.store.Catalog()
	if err := x.replan(stored); err != nil {
		return err
	}
	var tables []*catalogpb.Table
	var vacuum *statement.Vacuum
	switch s := x.planned.Statement.(type) {
	case *statement.Checkpoint:
		tables = s.Tables
	case *statement.Vacuum:
		tables, vacuum = s.Tables, s
	}
	if len(tables) == 0 {
		tables = stored.Tables()
	}
	if vacuum != nil && vacuum.Purge {
		if err := x.w.copying.Acquire(ctx, 1); err != nil {
			return err
		}
		defer x.w.copying.Release(1)
	}
	if err := x.w.tiers.RemoveDropped(ctx); err != nil {
		return err
	}
	for _, def := range tables {
		// A table that is dropped meanwhile needs nothing more.
		if err := x.checkpoint(ctx, def.Id, vacuum); err != nil && x.w.store.Catalog().Table(def.Id) != nil {
			return err
		}
	}
	if vacuum != nil && vacuum.Purge {
		return x.w.store.PurgeLog(ctx)
	}
	return nil
}

func (x *execution) checkpoint(ctx context.Context, id uint64, vacuum *statement.Vacuum) error {
	// Rows expire only once views have seen them, and leave the files once those have moved past that.
	for _, step := range []func() error{
		func() error { return x.w.views.Checkpoint(ctx, id) },
		func() error { return x.w.expire(ctx, id, x.now) },
		func() error { return x.w.views.Checkpoint(ctx, id) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	begun := x.w.store.Snapshot()
	begun.Release()
	if err := x.w.store.Seal(ctx, id); err != nil {
		return err
	}
	// The export comes before compaction, which can then drop the deleted rows kept for the lake.
	if err := x.w.tiers.CatchUp(ctx, id, vacuum != nil); err != nil || vacuum == nil {
		return err
	}
	for _, shelf := range x.w.store.Catalog().Shelves(id) {
		if err := x.w.store.Compact(ctx, shelf.Id); err != nil {
			return err
		}
	}
	if vacuum.Purge {
		return x.w.tiers.Purge(ctx, id, begun.Seq())
	}
	if err := x.w.store.Compact(ctx, id); err != nil {
		return err
	}
	return x.w.tiers.Tidy(ctx, id, time.Now())
}

// expire commits the expiry of the rows that are past a table's retention, if there are any.
func (w *Warehouse) expire(ctx context.Context, id uint64, now time.Time) error {
	snapshot := w.store.Snapshot()
	defer snapshot.Release()
	def := snapshot.Catalog().Table(id)
	if def == nil || def.RetentionMicros == nil {
		return nil
	}
	timeType := def.Column(def.TimeColumn).ValueType()
	ticksPerMicro := timeType.TicksPerSecond() / 1e6
	before := max(now.UnixMicro()-*def.RetentionMicros, math.MinInt64/ticksPerMicro) * ticksPerMicro
	before, err := w.store.Expirable(ctx, id, before)
	if err != nil {
		return err
	}
	found, err := hasRows(ctx, snapshot.Source(id), scan.Where(def.TimeColumn, compare.Less, vector.Of(timeType, before)))
	if !found {
		return err
	}
	return w.views.Expire(ctx, id, before)
}
