package tslsm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"freshet/exec/exectest"
	"freshet/internal/scan"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// modelLake keeps one table as a lake does: in files that never change, sorted by tags and not by
// series id, with lists of deleted positions. It removes each file as soon as it may.
type modelLake struct {
	files map[string]map[uint32]*vector.Vector
	named int
	// table is what contents belongs to.
	table    *catalogpb.Table
	contents scan.Export
	holder   *Holder
}

func (l *modelLake) Column(_ context.Context, file scan.LakeFile, column *catalogpb.Column) (scan.LakeColumn, error) {
	columns, found := l.files[file.Name]
	if !found {
		return nil, fmt.Errorf("%s was removed", file.Name)
	}
	if columns[column.Id] == nil {
		return nil, nil
	}
	return pagedColumn{columns[column.Id]}, nil
}

type pagedColumn struct{ values *vector.Vector }

func (c pagedColumn) View(lo, hi int64) (vector.Vector, error) {
	const pageRows = 100
	return c.values.Slice(int(lo), int(min(hi, lo-lo%pageRows+pageRows))), nil
}

// hold must follow each Open.
func (l *modelLake) hold(s *Store) {
	if l.holder = s.NewHolder(); l.table != nil {
		l.holder.Hold(l.table.Id, l.contents.Seq)
	}
}

// export brings the lake up to date, and rewrites some of its files.
func (h *history) export() error {
	l, snapshot := h.lake, h.store.Snapshot()
	defer snapshot.Release()
	source := snapshot.Source(h.model.def.Id)
	def := source.Table()
	rows, err := scanRows(source, scan.Request{Columns: append(columnIDs(def), catalogpb.SeqColumn), Order: scan.WriteOrder})
	if err != nil {
		return err
	}
	seqOf := func(row exectest.Row) int64 { return row[len(def.Columns)].(int64) }
	unplaced := map[int64]bool{}
	for _, row := range rows {
		unplaced[seqOf(row)] = true
	}
	var files []scan.ExportedFile
	for _, file := range l.contents.Files {
		if l.table.Id != def.Id || h.IntN(5) == 0 {
			continue
		}
		var deleted []int64
		for at, seq := range vector.Values[int64](l.files[file.Name][catalogpb.SeqColumn]) {
			if !unplaced[seq] {
				deleted = append(deleted, int64(at))
			}
			delete(unplaced, seq)
		}
		if file.Deleted = positions(deleted); int64(len(deleted)) < file.Rows {
			files = append(files, file)
		}
	}
	rows = slices.DeleteFunc(rows, func(row exectest.Row) bool { return !unplaced[seqOf(row)] })
	for some := range slices.Chunk(rows, 1+len(rows)/(1+h.IntN(3))) {
		file := scan.ExportedFile{Rows: int64(len(some)), MinSeq: uint64(seqOf(some[0])), MaxSeq: uint64(seqOf(some[len(some)-1])), Deleted: positions(nil)}
		file.Name = l.write(def, some)
		files = append(files, file)
	}
	l.table, l.contents = def, scan.Export{Seq: snapshot.seq, Files: files}
	l.holder.Hold(def.Id, snapshot.seq)
	return nil
}

func positions(deleted []int64) func(context.Context) ([]int64, error) {
	return func(context.Context) ([]int64, error) { return deleted, nil }
}

// write takes rows in write order, each with its _seq last.
func (l *modelLake) write(def *catalogpb.Table, rows []exectest.Row) (name string) {
	slices.SortStableFunc(rows, func(a, b exectest.Row) (order int) {
		for _, id := range def.SeriesColumns {
			order = cmp.Or(order, exectest.Compare(a[def.Position(id)], b[def.Position(id)]))
		}
		return cmp.Or(order, cmp.Compare(storedTime(a), storedTime(b)))
	})
	stored := &catalogpb.Table{Columns: append(slices.Clip(def.Columns), def.Column(catalogpb.SeqColumn))}
	l.named++
	name = fmt.Sprint(l.named)
	l.files[name] = map[uint32]*vector.Vector{}
	for i, values := range batchOf(stored, rows).Cols {
		l.files[name][stored.Columns[i].Id] = values.Clone()
	}
	return name
}

// evict mostly follows an export, and mostly takes all that the lake has.
func (h *history) evict() error {
	l := h.lake
	if l.table.GetId() != h.model.def.Id || h.IntN(4) > 0 {
		if err := h.export(); err != nil {
			return err
		}
	}
	err := h.store.Evict(ctx, l.table.Id, l.contents, pick(h.Rand, 0, h.Uint64N(l.contents.Seq+1), l.contents.Seq, l.contents.Seq))
	needed := h.store.LakeFiles()
	for _, file := range l.contents.Files {
		needed[file.Name] = true
	}
	maps.DeleteFunc(l.files, func(name string, _ map[uint32]*vector.Vector) bool { return !needed[name] })
	return err
}
