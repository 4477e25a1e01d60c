package warehouse

import (
	"context"
	"math"
	"time"

	"freshet/internal/compare"
	"freshet/internal/parallel"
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
	if err := x.forEachTable(ctx, 1, tables, func(id uint64) error { return x.applyRetention(ctx, id) }); err != nil {
		return err
	}
	begun := x.w.store.Snapshot()
	var small, large []*catalogpb.Table
	for _, def := range tables {
		if vacuum == nil && begun.Catalog().Table(def.Id) != nil && isSmall(begun.Source(def.Id).Estimate()) {
			small = append(small, def)
		} else {
			large = append(large, def)
		}
	}
	begun.Release()
	if err := x.w.store.Seal(ctx, idsOf(tables)...); err != nil {
		return err
	}
	finish := func(id uint64) error { return x.finishCheckpoint(ctx, id, vacuum, begun.Seq()) }
	if err := x.forEachTable(ctx, smallExportsAtOnce(x.w.budget.Limit()), small, finish); err != nil {
		return err
	}
	if err := x.forEachTable(ctx, 1, large, finish); err != nil {
		return err
	}
	if vacuum != nil && vacuum.Purge {
		return x.w.store.PurgeLog(ctx)
	}
	return nil
}

// isSmall reports a table whose export is all syncs.
func isSmall(size scan.Estimate) bool { return size.Rows <= vector.BatchRows && size.Bytes <= 256<<10 }

// smallExportBytes is what the export of even one row may take outside the budget: a buffer for each of many columns.
const smallExportBytes = 8 << 20

// smallExportsAtOnce keeps those buffers within a sixteenth of a budget.
func smallExportsAtOnce(budget int64) int {
	return int(min(max(budget/16/smallExportBytes, 1), parallel.Syncers))
}

func (x *execution) forEachTable(ctx context.Context, atOnce int, tables []*catalogpb.Table, do func(id uint64) error) error {
	return parallel.Do(ctx, atOnce, len(tables), func(i int) error {
		// A table that is dropped meanwhile needs nothing more.
		if err := do(tables[i].Id); err != nil && x.w.store.Catalog().Table(tables[i].Id) != nil {
			return err
		}
		return nil
	})
}

// applyRetention expires rows only once views have seen them. They leave the files once those have moved past that.
func (x *execution) applyRetention(ctx context.Context, id uint64) error {
	if err := x.w.views.Checkpoint(ctx, id); err != nil {
		return err
	}
	if err := x.w.expire(ctx, id, x.now); err != nil {
		return err
	}
	return x.w.views.Checkpoint(ctx, id)
}

// finishCheckpoint is for a table that is sealed through a commit.
func (x *execution) finishCheckpoint(ctx context.Context, id uint64, vacuum *statement.Vacuum, sealed uint64) error {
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
		return x.w.tiers.Purge(ctx, id, sealed)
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
