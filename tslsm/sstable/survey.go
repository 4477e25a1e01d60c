package sstable

import (
	"cmp"
	"context"
	"slices"

	"freshet/internal/scan"
	"freshet/internal/vector"
	"freshet/internal/vfs"
	"freshet/proto/catalogpb"
	"freshet/proto/storepb"
	"freshet/tslsm/part"
)

// Survey is what reading all of a file has found.
type Survey struct {
	// Damage is the first, and nil if the file is whole.
	Damage error
	// Lost flags the blocks whose rows cannot be read. Damage to a section that only speeds up
	// reading loses none.
	Lost []bool
}

// Survey decodes every section and block, and with lake set the values that an outline stands for.
// It fails only for what is not damage.
func (f *File) Survey(ctx context.Context, lake bool) (Survey, error) {
	s := Survey{Lost: make([]bool, f.info.Blocks())}
	vital := map[*storepb.Section]bool{f.footer.Series: true, f.footer.Directory: true, f.Outline().GetStretches(): true}
	for _, stored := range f.footer.Columns {
		vital[stored.Blocks] = true
	}
	for _, section := range allSections(f.footer) {
		_, err := f.readSection(section)
		if err != nil && !vfs.IsDamage(err) {
			return s, err
		}
		if s.Damage = cmp.Or(s.Damage, err); err != nil && vital[section] {
			s.Lost = slices.Repeat([]bool{true}, len(s.Lost))
		}
	}
	for _, stored := range f.footer.Columns {
		if stored.Blocks == nil && !lake {
			continue
		}
		if err := f.surveyColumn(ctx, &catalogpb.Column{Id: stored.Id, Type: stored.Zones.Types[0]}, &s); err != nil {
			return s, err
		}
	}
	return s, nil
}

func (f *File) surveyColumn(ctx context.Context, column *catalogpb.Column, s *Survey) error {
	reader := f.Open(ctx, column)
	defer reader.Close()
	for block, lost := range s.Lost {
		if lost {
			continue
		}
		_, err := reader.Window(f.info.Start(block))
		if err := cmp.Or(context.Cause(ctx), err); err != nil && !vfs.IsDamage(err) {
			return err
		}
		s.Damage, s.Lost[block] = cmp.Or(s.Damage, err), err != nil
	}
	return nil
}

// Tally returns the rows of some blocks, and bounds on their times.
func (f *File) Tally(blocks []bool, timeColumn uint32) (rows int, times scan.TimeRange) {
	// Without the zones, the bounds are those of the file.
	zones, _ := f.Zones(timeColumn)
	times = scan.TimeRange{Min: f.info.Times.Max, Max: f.info.Times.Min}
	for block, counts := range blocks {
		if !counts {
			continue
		}
		if rows += f.info.RowsIn(block); zones == nil || zones.Nulls[block] > 0 {
			times = f.info.Times
		} else {
			times.Min = min(times.Min, vector.Values[int64](zones.Lowest)[block])
			times.Max = max(times.Max, vector.Values[int64](zones.Highest)[block])
		}
	}
	return rows, times
}

// AddIntact takes the place of Add, with the rows of a file that are not in lost blocks. The file
// must have all the shape's columns.
func (w *Writer) AddIntact(ctx context.Context, f *File, lost []bool) (err error) {
	var directory *part.Directory
	if !w.shape.Keyed() {
		if directory, err = f.readDirectory(); err != nil {
			return err
		}
	}
	readers := map[int]part.Column{}
	for at, column := range w.shape.Columns {
		if w.shape.Stores(at) {
			readers[at] = f.Open(ctx, column)
			defer readers[at].Close()
		}
	}
	batch := &scan.Batch{Batch: vector.Batch{Cols: part.NewRows(w.shape).Cols}}
	for block, isLost := range lost {
		if isLost {
			continue
		}
		lo, hi := f.info.Start(block), f.info.Start(block+1)
		for at, reader := range readers {
			if batch.Cols[at], err = reader.Window(lo); err != nil {
				return err
			}
		}
		batch.Len, batch.Runs = int(hi-lo), batch.Runs[:0]
		for row := lo; directory != nil && row < hi; {
			entry := directory.EntryOf(row)
			row = min(hi, directory.Ends[entry])
			batch.Runs = append(batch.Runs, scan.Run{Series: directory.IDs[entry], End: row - lo})
		}
		if err := w.Add(batch); err != nil {
			return err
		}
	}
	return nil
}
