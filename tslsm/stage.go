package tslsm

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/tslsm/memtable"
	"freshet/tslsm/part"
	"freshet/tslsm/read"
)

// staging is the state of a change whose rows are still coming. They gather in batches; a load
// that outgrows its share of memory spills them to SSTables, while the client goes on.
type staging struct {
	stagedRows uint64
	// keptKeys counts those of them whose keys are known to be free.
	keptKeys    uint64
	stagedBytes int64
	// filled is the rows of the largest batch so far, and so the room that the next one gets.
	filled int
	ids    []uint32
	// spilling gives the outcomes of the spills under way, oldest first.
	spilling []chan spill
	// entered says that the change has taken series ids.
	entered bool
	// logged says that a record may name the files, so that they must stay on disk.
	logged bool
}

type spill struct {
	files []*file
	err   error
}

// maxStagedBytes keeps a log record within its limit, whatever the budget.
const maxStagedBytes = 256 << 20

func (c *change) stage(ctx context.Context, rows *vector.Batch, now time.Time) error {
	cols, err := c.stagedColumns(rows, now)
	if err != nil {
		return err
	}
	limits := c.table.chunkLimits()
	for lo := 0; lo < rows.Len; {
		if n := len(c.batches); n == 0 || c.batches[n-1].Len() >= limits.Rows || c.batches[n-1].Size() >= limits.Bytes {
			c.batches = append(c.batches, c.newBatch())
			c.batches[n].Reserve(c.filled)
		}
		batch := c.batches[len(c.batches)-1]
		start, before := batch.Len(), batch.Footprint()
		hi := limits.Step(cols, lo, rows.Len, start)
		for at := part.SeriesAt; at < len(cols); at++ {
			batch.Cols[at].AppendRange(cols[at], lo, hi)
		}
		if start == 0 {
			before = 0
		}
		c.stagedRows, lo = c.stagedRows+uint64(hi-lo), hi
		c.filled = max(c.filled, batch.Len())
		c.grow(batch.Footprint() - before)
		if err := storeNullTimes(batch, start); err != nil {
			return err
		}
		c.noteTimes(batch.Times()[start:], cols[part.TimeAt].Type, time.Now())
		if c.overflows() {
			if err := c.startSpill(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// stagedColumns arranges a table's columns as the staged shape, all but _seq.
func (c *change) stagedColumns(rows *vector.Batch, now time.Time) (cols []*vector.Vector, err error) {
	t, def, shape := c.table, c.base.def, c.base.staged
	tags := make([]*vector.Vector, len(def.SeriesColumns))
	for i, id := range def.SeriesColumns {
		tags[i] = rows.Cols[def.Position(id)]
	}
	if !c.entered {
		t.series.Enter()
		c.entered = true
	}
	room := t.store.usage.series.Load() < t.store.options.Budget.Limit()/2
	defer t.chargeSeries(t.series.Footprint())
	if c.ids, err = t.series.Assign(tags, rows.Len, room, c.ids); err != nil {
		return nil, err
	}
	cols = make([]*vector.Vector, len(shape.Columns))
	cols[part.SeriesAt] = vector.Of(types.Int32, c.ids...)
	for at := part.TimeAt; at < len(cols); at++ {
		cols[at] = rows.Cols[def.Position(shape.Columns[at].Id)]
	}
	if cols[part.TimeAt] == nil {
		timeType := shape.Columns[part.TimeAt].ValueType()
		arrival := vector.Of(timeType, now.UnixNano()/(1e9/timeType.TicksPerSecond())).Repeat(0, rows.Len)
		cols[part.TimeAt] = &arrival
	}
	return cols, nil
}

// storeNullTimes gives the rows from start on the stored form of a NULL time.
func storeNullTimes(batch part.Rows, start int) error {
	times, column := batch.Times(), batch.Cols[part.TimeAt]
	for row := start; row < len(times); row++ {
		if len(column.Nulls) > 0 && column.Nulls[row] {
			times[row] = scan.NullTime
		} else if times[row] == scan.NullTime {
			return sqlerr.New(sqlerr.DatetimeOverflow, "a value of the time column %q is out of range", batch.Shape.Columns[part.TimeAt].Name)
		}
	}
	column.Nulls = column.Nulls[:0]
	return nil
}

func (c *change) newBatch() part.Rows {
	if spare, _ := c.table.spare.Get().(*part.Rows); spare != nil && spare.Shape == c.base.staged {
		spare.Reset()
		return *spare
	}
	return part.NewRows(c.base.staged)
}

func (c *change) grow(bytes int64) {
	c.stagedBytes += bytes
	c.table.store.usage.add(&c.table.store.usage.staged, bytes)
}

// overflows lets one load use half of what the memtables may, and many loads less each.
func (c *change) overflows() bool {
	store := c.table.store
	limit := store.options.MemtableBytes
	return c.stagedBytes >= min(limit/2, maxStagedBytes) || c.stagedBytes >= limit/16 && store.usage.staged.Load() > 2*limit
}

// maxSpills is how many spills of one load run at once. Encoding rows takes longer than receiving them.
const maxSpills = 2

// startSpill hands the batches to a goroutine.
func (c *change) startSpill(ctx context.Context) error {
	if err := c.awaitSpills(maxSpills - 1); err != nil {
		return err
	}
	batches, bytes, first, done := c.batches, c.stagedBytes, c.loadedRows, make(chan spill, 1)
	c.batches, c.stagedBytes, c.loadedRows, c.spilling = nil, 0, c.stagedRows, append(c.spilling, done)
	t, layout := c.table, c.base
	go func() {
		var result spill
		defer func() { done <- result }()
		defer t.store.usage.add(&t.store.usage.staged, -bytes)
		defer sqlerr.Recover(&result.err)
		result.files, result.err = t.writeBatches(context.WithoutCancel(ctx), layout, batches, first)
	}()
	return nil
}

// awaitSpills returns when no more than some spills are under way.
func (c *change) awaitSpills(left int) (err error) {
	for ; len(c.spilling) > left; c.spilling = c.spilling[1:] {
		result := <-c.spilling[0]
		c.files, err = append(c.files, result.files...), cmp.Or(err, result.err)
	}
	return err
}

// A load's files count _seq from 1, since a scan takes 0 to be before every row.
const firstLoadedSeq = 1

// writeBatches writes staged rows to every tree. It returns the files written even if it fails.
func (t *table) writeBatches(ctx context.Context, l *layout, batches []part.Rows, before uint64) (files []*file, err error) {
	for _, batch := range batches {
		batch.Number(firstLoadedSeq + before)
		before += uint64(batch.Len())
		defer t.spare.Put(&batch)
	}
	tags := t.series.Tags()
	// The main tree comes last, since it sorts the batches themselves.
	for _, tr := range slices.Backward(l.trees) {
		rows := read.Tree{Shape: tr.shape, Tags: tags, Through: math.MaxInt64}
		sorted := memtable.View
		if tr.id == mainTree {
			sorted = memtable.Freeze
		}
		rows.Parts, err = sortEach(batches, func(batch part.Rows) part.Part { return sorted(batch.As(tr.shape, tags.Column)) })
		if err != nil {
			return files, err
		}
		written, err := t.writeNew(ctx, tr.id, rows)
		if files = append(files, written...); err != nil {
			return files, err
		}
	}
	return files, nil
}

// sortEach works on all cores, since a load's client waits for its last spill.
func sortEach(batches []part.Rows, sorted func(part.Rows) part.Part) ([]part.Part, error) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	parts := make([]part.Part, len(batches))
	for i, batch := range batches {
		group.Go(func() (err error) {
			defer sqlerr.Recover(&err)
			parts[i] = sorted(batch)
			return nil
		})
	}
	return parts, group.Wait()
}

// finishStaging leaves the rows all in batches or all in durable files.
func (c *change) finishStaging(ctx context.Context) error {
	if c.loadedRows > 0 && len(c.batches) > 0 {
		if err := c.startSpill(ctx); err != nil {
			return err
		}
	}
	if err := c.awaitSpills(0); err != nil || len(c.files) == 0 {
		return err
	}
	return c.table.store.disk.syncDir(tablesDir)
}

// discard frees what the table has not taken over.
func (c *change) discard() {
	_ = c.awaitSpills(0) // Their files are all that matters now.
	if c.logged {
		releaseFiles(c.files)
	} else {
		c.table.store.disk.discard(c.files)
	}
	for _, batch := range slices.Backward(c.batches) {
		c.table.spare.Put(&batch)
	}
	c.grow(-c.stagedBytes)
	if c.entered {
		c.table.leaveSeries()
	}
	if c.creates && c.table.store.table(c.table.id) == nil && !c.logged {
		c.table.release()
	}
}

func (t *table) leaveSeries() {
	defer t.chargeSeries(t.series.Footprint())
	t.series.Leave(func() int {
		t.mu.Lock()
		defer t.mu.Unlock()
		return t.loggedSeries
	})
}
