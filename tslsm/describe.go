package tslsm

import (
	"context"
	"math"
)

// TableInfo is where a table's rows are, with all commits applied.
type TableInfo struct {
	// Rows is exact. MemoryRows, EvictedRows and the rows of Files count deleted rows too.
	Rows, MemoryRows      int64
	MemoryBytes, LogBytes int64
	// Uncounted says that Rows is unknown, since counting needed the lake and failed.
	Uncounted bool
	// EvictedRows are in the lake alone, and OutlineBytes is what stays of them here.
	EvictedRows, OutlineBytes int64
	// RowsWritten counts those committed since the store was opened, new versions of rows included.
	RowsWritten int64
	// LastSeq is the table's newest commit.
	LastSeq uint64
	// OldestCursor is the first from which a subscription can resume.
	OldestCursor int64
	Files        []FileInfo
	Producers    map[string]int64
}

// FileInfo is one SSTable.
type FileInfo struct {
	// Name is the path within the data folder.
	Name string
	// Tier is "sstable" or "late".
	Tier string
	// Rows is 0 for an index's file, whose rows are counted in another.
	Rows, Bytes int64
}

// Describe returns nothing for a table that is gone.
func (s *Store) Describe(ctx context.Context, id uint64) (info TableInfo, err error) {
	snapshot := s.Snapshot()
	defer snapshot.Release()
	t := snapshot.catalog.byID[id].table
	if t == nil {
		return info, nil
	}
	if err := t.settle(ctx, math.MaxInt64); err != nil {
		return info, err
	}
	oldestCursor := snapshot.OldestCursor(id)
	t.mu.Lock()
	main := t.trees[0]
	info = TableInfo{
		MemoryRows: main.memory.Estimate().Rows, MemoryBytes: t.charged.memtables, LogBytes: t.logBytes, RowsWritten: t.rowsWritten.Load(),
		LastSeq: t.lastChange, OldestCursor: oldestCursor, Producers: t.producers.at(snapshot.seq),
	}
	info.Rows = info.MemoryRows - main.dead.Rows.Len()
	for _, tr := range t.trees {
		for _, f := range tr.files {
			if f.Outline() != nil {
				info.EvictedRows, info.OutlineBytes = info.EvictedRows+int64(f.Info().Rows), info.OutlineBytes+f.Size()
				continue
			}
			described := FileInfo{Name: f.name, Tier: "sstable", Bytes: f.Size()}
			if f.late {
				described.Tier = "late"
			}
			if tr == main {
				described.Rows = int64(f.Info().Rows)
			}
			info.Files, info.Rows = append(info.Files, described), info.Rows+described.Rows
		}
	}
	info.Rows += info.EvictedRows
	// Each tombstone stands for one stored row, but only a scan can tell how many a cut takes.
	counted := len(t.cuts) == 0 && t.settled == t.lastChange
	t.mu.Unlock()
	if counted {
		return info, nil
	}
	c, err := t.contents(mainTree)
	if err != nil {
		return info, err
	}
	defer c.release()
	info.Rows, err = countRows(ctx, c.at(snapshot.seq, 0))
	if err != nil && ctx.Err() == nil && info.EvictedRows > 0 {
		// The rest is most wanted just when the lake cannot be read.
		info.Uncounted, err = true, nil
	}
	return info, err
}

// RowsWritten is that of Describe, at no cost.
func (s *Store) RowsWritten(id uint64) int64 {
	if t := s.table(id); t != nil {
		return t.rowsWritten.Load()
	}
	return 0
}

// DiskBytes is what a table takes in the log, in SSTables and in outlines. Unlike Describe, it reads nothing.
func (s *Store) DiskBytes(id uint64) int64 {
	t := s.table(id)
	if t == nil {
		return 0
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	bytes := t.logBytes
	for _, tr := range t.trees {
		for _, f := range tr.files {
			bytes += f.Size()
		}
	}
	return bytes
}
