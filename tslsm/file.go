package tslsm

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"freshet/internal/calendar"
	"freshet/internal/scan"
	"freshet/internal/vector"
	"freshet/internal/vfs"
	"freshet/proto/storepb"
	"freshet/tslsm/part"
	"freshet/tslsm/placement"
	"freshet/tslsm/read"
	"freshet/tslsm/sstable"
)

// file is an SSTable in a tree. It is closed when its tree and every scan have let go of it.
type file struct {
	*sstable.File
	number uint64
	name   string
	tree   uint32
	late   bool
	refs   atomic.Int32

	// sealed, which the table's mu guards, says that the manifest names it and not just the log.
	sealed bool
	// garbage was counted when its bound was bound. The table's compacting guards both.
	garbage, bound int64
}

// maxOpen is how many SSTables stay open between reads, and maxIdleOpen how many while nobody reads them.
// A scan of more must leave the process the descriptors that a sync needs.
const (
	maxOpen     = 1024
	maxIdleOpen = 256
)

func (d *disk) openFile(record *storepb.File) (*file, error) {
	name := fileName(record.Number, sstableKind)
	opened, err := sstable.Open(d.fs, d.path(name), record.SeqBase, d.lake)
	if err != nil {
		return nil, err
	}
	f := &file{File: opened, number: record.Number, name: name, tree: record.Tree, late: record.Late}
	f.refs.Store(1)
	f.CountAmong(&d.descriptors)
	f.KeepBlocksIn(&d.blocks)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.named[name] = f; f.Outline() != nil {
		d.outlines[f] = true
	}
	return f, nil
}

// createFile numbers, writes and opens an SSTable, or leaves none.
func (d *disk) createFile(record *storepb.File, write func(vfs.File) error) (*file, error) {
	record.Number = d.lastFile.Add(1)
	name := fileName(record.Number, sstableKind)
	if err := d.create(name, write); err != nil {
		return nil, err
	}
	written, err := d.openFile(record)
	if err != nil {
		d.remove(name)
	}
	return written, err
}

func (f *file) record() *storepb.File {
	info := f.Info()
	return &storepb.File{
		Number: f.number, Tree: f.tree, Late: f.late, SeqBase: f.SeqBase(),
		Rows: uint32(info.Rows), MinTime: info.Times.Min, MaxTime: info.Times.Max,
	}
}

// sealedRecord is for the manifest, by when a load's rows have their numbers.
func (f *file) sealedRecord() *storepb.File {
	record := f.record()
	record.MinSeq, record.MaxSeq = f.Info().MinSeq, f.Info().MaxSeq
	return record
}

func retainFiles(files []*file) {
	for _, f := range files {
		f.refs.Add(1)
	}
}

func releaseFiles(files []*file) {
	for _, f := range files {
		if f.refs.Add(-1) == 0 {
			f.Close()
		}
	}
}

// discard removes files that never became part of a table.
func (d *disk) discard(files []*file) {
	releaseFiles(files)
	for _, f := range files {
		d.remove(f.name)
	}
}

func partsOf(files []*file) []part.Part {
	parts := make([]part.Part, len(files))
	for i, f := range files {
		parts[i] = f.File
	}
	return parts
}

// writeFiles writes a file for each partition that has rows, or leaves none. It calls pause, if
// there is one, between batches.
func (s *Store) writeFiles(ctx context.Context, id uint32, rows read.Tree, partitions []placement.Partition, pause func()) (files []*file, err error) {
	for _, partition := range partitions {
		rows.Times = &partition.Times
		written, err := s.disk.createFile(&storepb.File{Tree: id, Late: partition.Late}, func(out vfs.File) error {
			return s.writeRows(ctx, out, rows, int(partition.Rows), pause)
		})
		if errors.Is(err, errNoRows) {
			continue
		}
		if err != nil {
			s.disk.discard(files)
			return nil, err
		}
		files = append(files, written)
	}
	return files, nil
}

var errNoRows = errors.New("no row is left to write")

// newWriter keeps a block well below a memtable, however small that is set.
func (o *Options) newWriter(out vfs.File, shape *part.Shape, maxRows, series int) *sstable.Writer {
	blockBytes := int(min(part.BlockBytes, o.MemtableBytes/2))
	return sstable.NewWriter(out, shape, sstable.Options{Summarizer: o.Summarizer, MaxRows: maxRows, Series: series, BlockBytes: blockBytes})
}

func (s *Store) writeRows(ctx context.Context, out vfs.File, rows read.Tree, maxRows int, pause func()) error {
	writer := s.options.newWriter(out, rows.Shape, maxRows, min(maxRows, mostSeries(rows)))
	rows.MergeBytes = s.mergeBytes()
	err := read.Each(ctx, rows, scan.Request{Columns: rows.Shape.IDs(), Order: scan.SeriesOrder}, func(batch *scan.Batch) error {
		if pause != nil {
			pause()
		}
		batch.Cols[part.TimeAt].Nulls = nil
		return writer.Add(batch)
	})
	if err != nil {
		return err
	}
	if writer.Rows() == 0 {
		return errNoRows
	}
	return writer.Finish()
}

// mostSeries bounds the series that have rows. It leaves a part's failure to the scan.
func mostSeries(rows read.Tree) (series int) {
	if rows.Shape.Keyed() {
		return 0
	}
	for _, p := range rows.Parts {
		if index, err := p.Index(); err == nil {
			series += len(index.Series.IDs)
		}
	}
	return min(series, rows.Tags.Len)
}

// writeNew writes rows that are in no file yet, divided by time in the time layout.
func (t *table) writeNew(ctx context.Context, id uint32, rows read.Tree) ([]*file, error) {
	total := int64(0)
	for _, p := range rows.Parts {
		total += int64(p.Info().Rows)
	}
	if total == 0 {
		return nil, nil
	}
	partitions := []placement.Partition{{Times: scan.AllTime, Rows: total}}
	if !rows.Shape.Keyed() {
		days, err := countDays(ctx, rows.Shape, rows.Parts)
		if err != nil {
			return nil, err
		}
		dayTicks, today := rows.Shape.DayTicks(), calendar.Bucket(time.Now().Unix(), calendar.SecondsPerDay)
		partitions = t.store.options.Policy(dayTicks).Split(days, t.front(dayTicks, today), today)
	}
	return t.store.writeFiles(ctx, id, rows, partitions, nil)
}

// front is the newest day up to today that a regular file reaches, if any does.
func (t *table) front(dayTicks, today int64) (front *int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, f := range t.trees[0].files {
		if day := min(today, calendar.Bucket(f.Info().Times.Max, dayTicks)); !f.late && (front == nil || day > *front) {
			front = &day
		}
	}
	return front
}

func countDays(ctx context.Context, shape *part.Shape, parts []part.Part) (days []placement.Day, err error) {
	width, rows := shape.DayTicks(), map[int64]int64{}
	for _, p := range parts {
		info := p.Info()
		if day := calendar.Bucket(info.Times.Min, width); day == calendar.Bucket(info.Times.Max, width) {
			rows[day] += int64(info.Rows)
			continue
		}
		column := p.Open(ctx, shape.Columns[part.TimeAt])
		for row := 0; row < info.Rows; {
			window, err := column.Window(uint32(row))
			if err != nil {
				return nil, err
			}
			row += window.Len
			for times := vector.Values[int64](window); len(times) > 0; {
				day, n := calendar.Bucket(times[0], width), 1
				for start := day * width; n < len(times) && uint64(times[n]-start) < uint64(width); {
					n++
				}
				rows[day], times = rows[day]+int64(n), times[n:]
			}
		}
		column.Close()
	}
	for _, day := range slices.Sorted(maps.Keys(rows)) {
		days = append(days, placement.Day{Number: day, Rows: rows[day]})
	}
	return days, nil
}
