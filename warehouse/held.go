package warehouse

import (
	"context"

	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// heldRows is rows in memory, in the order in which they were added.
type heldRows struct {
	account *memory.Account
	batches []*vector.Batch
	count   int64
}

// add copies rows, joining small batches.
func (h *heldRows) add(rows *vector.Batch) error {
	if rows.Len == 0 {
		return nil
	}
	var before int64
	if last := len(h.batches) - 1; last >= 0 && h.batches[last].Len+rows.Len <= vector.BatchRows {
		before = footprint(h.batches[last])
	} else {
		h.batches = append(h.batches, new(vector.Batch))
	}
	into := h.batches[len(h.batches)-1]
	appendRows(into, rows.Cols, rows.Len, nil)
	h.count += int64(rows.Len)
	return h.account.Grow(footprint(into) - before)
}

// adopt keeps batches that the account has paid for, and that nobody will change. No rows may be added afterwards.
func (h *heldRows) adopt(batches []*vector.Batch) {
	for _, rows := range batches {
		h.count += int64(rows.Len)
	}
	h.batches = append(h.batches, batches...)
}

func (h *heldRows) each(emit emitFunc) error {
	for _, batch := range h.batches {
		if err := emit(batch); err != nil {
			return err
		}
	}
	return nil
}

// appendRows copies the selected rows of some columns, or all count of them if sel is nil. A nil
// column stays nil.
func appendRows(into *vector.Batch, cols []*vector.Vector, count int, sel []uint32) {
	if into.Cols == nil {
		into.Cols = make([]*vector.Vector, len(cols))
	}
	if sel != nil {
		count = len(sel)
	}
	into.Len += count
	for i, col := range cols {
		if col == nil {
			continue
		}
		if into.Cols[i] == nil {
			into.Cols[i] = vector.New(col.Type)
		}
		if sel == nil {
			into.Cols[i].AppendRange(col, 0, count)
		} else {
			into.Cols[i].AppendRows(col, sel)
		}
	}
}

// pick returns the selected rows of a batch, which is the batch itself if they are all of it.
func pick(rows *vector.Batch, ascending []uint32) *vector.Batch {
	if len(ascending) == rows.Len {
		return rows
	}
	return rows.Picked(ascending)
}

func footprint(rows *vector.Batch) int64 { return vector.Footprint(rows.Cols) }

// unstoredSource offers the rows of a catalogpb.Unstored table under the scan contract. Its
// hidden columns are NULL.
type unstoredSource struct {
	def  *catalogpb.Table
	size int64
	rows func(context.Context) ([]*vector.Batch, error)
}

func (h *heldRows) source(def *catalogpb.Table) scan.Source {
	return unstoredSource{def, h.count, func(context.Context) ([]*vector.Batch, error) { return h.batches, nil }}
}

func (s unstoredSource) Table() *catalogpb.Table { return s.def }
func (s unstoredSource) Estimate() scan.Estimate {
	return scan.Estimate{Rows: s.size, Times: scan.AllTime}
}

func (s unstoredSource) Scan(ctx context.Context, request scan.Request) (scan.Scan, error) {
	batches, err := s.rows(ctx)
	return scan.OfBatches(request, batches, s.def.UnstoredColumn), err
}
