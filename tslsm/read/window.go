package read

import (
	"context"

	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/tslsm/part"
)

// window is the values of rows [start, end) in one column of one part.
type window struct {
	// column is nil before the first move, and for a column that the part lacks.
	column     part.Column
	values     *vector.Vector
	start, end uint32
	// bytes is what a scan counts it as.
	bytes int64
}

func (w *window) holds(row uint32) bool { return row >= w.start && row < w.end }

// move makes the window hold a row.
func (w *window) move(ctx context.Context, p part.Part, column *catalogpb.Column, row uint32) (err error) {
	if w.column == nil {
		w.column = p.Open(ctx, column)
	}
	info := p.Info()
	if w.column == nil {
		w.values, w.end = new(column.FillValue().Repeat(0, info.Rows)), uint32(info.Rows)
		return nil
	}
	w.start, w.end = 0, 0
	if w.values, err = w.column.Window(row); err != nil {
		return err
	}
	w.start = windowStart(info, row)
	w.end = w.start + uint32(w.values.Len)
	return nil
}

func windowStart(info *part.Info, row uint32) uint32 {
	if info.Whole {
		return 0
	}
	return info.Start(info.BlockOf(row))
}

func (w *window) close() {
	if w.column != nil {
		w.column.Close()
	}
	*w = window{}
}
