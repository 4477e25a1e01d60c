package tslsm

import (
	"context"
	"math"
	"strings"
	"time"

	"freshet/internal/compare"
	"freshet/internal/convert"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/tslsm/memtable"
	"freshet/tslsm/read"
	"freshet/tslsm/tombstone"
)

// settle gives tombstones to the rows that blind writes have replaced, at least up to a commit.
// Such a write only appends; whoever next needs to know which rows are left pays
// for finding out, for all writes since at once. The outcome follows from the log, so it is not
// logged.
func (t *table) settle(ctx context.Context, through uint64) error {
	if known, newest := t.unsettled(); known >= min(through, newest) {
		return nil
	}
	t.settling.Lock()
	defer t.settling.Unlock()
	known, newest := t.unsettled()
	if known >= min(through, newest) {
		return nil
	}
	def := t.currentLayout().def
	c, err := t.contents(treeOf(def, def.Key()))
	if err != nil {
		return err
	}
	defer c.release()
	var tombstones []tombstone.Tombstone
	err = rivals{rows: c.at(newest, 0), index: def.Key(), known: known, version: def.VersionColumn}.each(ctx, func(b bout) error {
		tombstones = append(tombstones, tombstone.Tombstone{Row: b.loser(), At: b.challenger})
		return nil
	})
	if err != nil {
		return err
	}
	tombstones = tombstone.ByCommit(tombstones)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.bury(tombstones, primaryKey(def) == nil)
	t.settled = newest
	t.charge()
	return nil
}

func (t *table) unsettled() (after, through uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.settled, t.lastChange
}

// provisionalSeq is above every real number. Staged rows count from it while they are checked.
const provisionalSeq = 1 << 60

// checkKeys refuses staged rows that repeat a key, with the table's writer held.
func (c *change) checkKeys(ctx context.Context) error {
	if c.stagedRows == c.keptKeys || c.overwrites || replaces(c.base.def) {
		return nil
	}
	if err := c.table.settle(ctx, math.MaxInt64); err != nil {
		return err
	}
	for _, index := range uniqueIndexes(c.base.def) {
		id := treeOf(c.base.def, index)
		stored, err := c.table.contents(id)
		if err != nil {
			return err
		}
		err = checkUnique(ctx, c.preview(stored, id), index, provisionalSeq)
		if stored.release(); err != nil {
			return err
		}
	}
	return nil
}

// preview returns a tree as the change would leave it.
func (c *change) preview(stored *contents, id uint32) read.Tree {
	rows := stored.at(math.MaxInt64, 0)
	rows.Hidden.Dead = rows.Hidden.Dead.With(c.deleted)
	for _, cut := range c.cuts {
		cut.Seq = provisionalSeq
		rows.Hidden.Cuts = append(rows.Hidden.Cuts, cut)
	}
	next := uint64(provisionalSeq + 1)
	for _, batch := range c.batches {
		batch.Number(next)
		next += uint64(batch.Len())
		rows.Parts = append(rows.Parts, memtable.View(batch.As(rows.Shape, rows.Tags.Column)))
	}
	for _, f := range c.files {
		if f.tree == id {
			f.Rebase(provisionalSeq)
			rows.Parts = append(rows.Parts, f.File)
		}
	}
	return rows
}

// RepeatedKey is the error of a row whose key an earlier one has.
type RepeatedKey struct {
	// Row counts from 1 among the rows that were checked: at a commit, those appended to the table.
	Row       uint64
	violation *sqlerr.Error
}

func (e *RepeatedKey) Error() string { return e.violation.Error() }
func (e *RepeatedKey) Unwrap() error { return e.violation }

// checkUnique fails if a row after known shares its key with any other.
func checkUnique(ctx context.Context, rows read.Tree, index *catalogpb.Index, known uint64) error {
	return rivals{rows: rows, index: index, known: known}.each(ctx, func(b bout) error {
		rows.After = b.challenger - 1
		isChallenger := scan.Where(catalogpb.SeqColumn, compare.Equal, vector.Of(types.Int64, b.challenger))
		key, err := collect(ctx, rows, scan.Request{Columns: index.Columns, Filters: []scan.Filter{isChallenger}})
		if err != nil {
			return err
		}
		var names, values []string
		for i, id := range index.Columns {
			names = append(names, rows.Shape.Table.Column(id).Name)
			values = append(values, string(convert.AppendText(nil, key[i], 0, time.UTC)))
		}
		violation := sqlerr.New(sqlerr.UniqueViolation, "duplicate key value violates unique constraint %q of table %q: (%s)=(%s)",
			index.Name, rows.Shape.Table.Name, strings.Join(names, ", "), strings.Join(values, ", "))
		return &RepeatedKey{Row: b.challenger - known, violation: violation}
	})
}
