package tslsm

import (
	"cmp"
	"context"
	"slices"

	"freshet/internal/compare"
	"freshet/internal/keymap"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/internal/vfs"
	"freshet/proto/catalogpb"
	"freshet/proto/storepb"
	"freshet/tslsm/part"
	"freshet/tslsm/sstable"
)

// outliner makes the outline of one file of the lake.
type outliner struct {
	*eviction
	file scan.ExportedFile
	// columns has those that the file has, by id.
	columns map[uint32]scan.LakeColumn
}

// outline returns nil if the file has no row to give.
func (e *eviction) outline(ctx context.Context, exported scan.ExportedFile) (*file, error) {
	o, def := &outliner{e, exported, map[uint32]scan.LakeColumn{}}, e.rows.Shape.Table
	for _, column := range append(slices.Clip(def.Columns), def.Column(catalogpb.SeqColumn)) {
		source, err := e.store.options.Lake.Column(ctx, exported.LakeFile, column)
		switch {
		case err != nil:
			return nil, err
		case source != nil:
			o.columns[column.Id] = source
		case column.Id == catalogpb.SeqColumn || column.Id == def.TimeColumn || def.IsSeries(column.Id):
			return nil, sqlerr.Damaged(exported.Name, exported.Size, "it lacks the column %q", column.Name)
		}
	}
	stretches, err := o.stretches(ctx)
	if len(stretches) == 0 || err != nil {
		return nil, err
	}
	outlining := sstable.Outlining{File: exported.LakeFile, Stretches: stretches, Through: min(e.through, exported.MaxSeq), Local: keyColumns(def)}
	outlining.Shape = part.NewShape(def, nil, func(id uint32) bool { return o.columns[id] != nil })
	for _, id := range outlining.Shape.IDs() {
		outlining.Sources = append(outlining.Sources, o.columns[id])
	}
	return e.store.disk.createFile(&storepb.File{Tree: mainTree}, func(out vfs.File) error {
		writer := e.store.options.newWriter(out, outlining.Shape, 0, 0)
		if err := writer.AddOutline(outlining, func(seqs []uint64) error {
			e.arriving.add(seqs)
			return context.Cause(ctx)
		}); err != nil {
			return err
		}
		return writer.Finish()
	})
}

// keyColumns lists what checking a key reads of the main tree. Those columns stay local, so that
// neither a write nor recovery has to wait for the lake.
func keyColumns(def *catalogpb.Table) []uint32 {
	if !slices.ContainsFunc(uniqueIndexes(def), func(index *catalogpb.Index) bool { return treeOf(def, index) == mainTree }) {
		return nil
	}
	return []uint32{catalogpb.SeqColumn, def.TimeColumn, def.VersionColumn}
}

// eachView visits all the rows of a column.
func (o *outliner) eachView(id uint32, visit func(first int64, view *vector.Vector)) error {
	for row := int64(0); row < o.file.Rows; {
		view, err := o.columns[id].View(row, o.file.Rows)
		if err != nil {
			return err
		}
		visit(row, &view)
		row += int64(view.Len)
	}
	return nil
}

// stretches returns the rows that are evicted to the file, by series id.
func (o *outliner) stretches(ctx context.Context) (stretches []sstable.Stretch, err error) {
	skipped, err := o.skipped(ctx)
	if err != nil {
		return nil, err
	}
	starts, err := o.seriesStarts()
	if err != nil {
		return nil, err
	}
	for row := range o.file.Rows {
		switch {
		case skipped[row]:
		case row == 0 || starts[row] || skipped[row-1]:
			stretches = append(stretches, sstable.Stretch{Lo: row, Hi: row + 1})
		default:
			stretches[len(stretches)-1].Hi++
		}
	}
	for some := range slices.Chunk(stretches, vector.BatchRows) {
		if err := o.identify(some); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(stretches, func(a, b sstable.Stretch) int {
		return cmp.Or(cmp.Compare(a.Series, b.Series), cmp.Compare(a.Lo, b.Lo))
	})
	return stretches, nil
}

// skipped flags the rows that are deleted, or too new to be evicted.
func (o *outliner) skipped(ctx context.Context) ([]bool, error) {
	deleted, err := o.file.Deleted(ctx)
	if err != nil {
		return nil, err
	}
	skipped := make([]bool, o.file.Rows)
	for _, row := range deleted {
		if row < 0 || row >= o.file.Rows {
			return nil, sqlerr.Damaged(o.file.Name, 0, "its list of deletes names row %d of %d", row, o.file.Rows)
		}
		skipped[row] = true
	}
	if o.file.MaxSeq <= o.through {
		return skipped, nil
	}
	var flat vector.Vector
	return skipped, o.eachView(catalogpb.SeqColumn, func(first int64, view *vector.Vector) {
		for i, seq := range vector.Values[uint64](view.Flat(&flat)) {
			skipped[first+int64(i)] = skipped[first+int64(i)] || seq > o.through
		}
	})
}

// seriesStarts flags every row whose tags differ from those before it, and some others.
func (o *outliner) seriesStarts() ([]bool, error) {
	starts := make([]bool, o.file.Rows)
	var scratch []uint32
	for _, id := range o.rows.Shape.Table.SeriesColumns {
		if err := o.eachView(id, func(first int64, view *vector.Vector) {
			flags := starts[first:][:view.Len]
			if flags[0] = true; view.Dict == nil {
				scratch = compare.MarkChanges(flags, view, 1, scratch)
			}
			for i := 1; i < len(view.Codes); i++ {
				if view.Codes[i] != view.Codes[i-1] {
					flags[i] = true
				}
			}
		}); err != nil {
			return nil, err
		}
	}
	return starts, nil
}

// identify sets the series of some stretches.
func (o *outliner) identify(stretches []sstable.Stretch) error {
	def := o.rows.Shape.Table
	if len(def.SeriesColumns) == 0 {
		return nil
	}
	tags := make([]*vector.Vector, len(def.SeriesColumns))
	for i, id := range def.SeriesColumns {
		tags[i] = vector.New(def.Column(id).ValueType())
		for _, s := range stretches {
			view, err := o.columns[id].View(s.Lo, s.Lo+1)
			if err != nil {
				return err
			}
			tags[i].AppendRange(&view, 0, 1)
		}
	}
	for i, series := range o.series.Find(tags) {
		if stretches[i].Series = series; series == keymap.Missing {
			return sqlerr.Damaged(o.file.Name, 0, "its row %d is of a series that table %q never had", stretches[i].Lo, def.Name)
		}
	}
	return nil
}
