package scan

import "freshet/internal/vector"

// OfBatches scans rows that lie in memory, a morsel for each batch, in their order. It applies the
// request's columns and filters, finding each column with column. It has no series ids.
func OfBatches(request Request, batches []*vector.Batch, column func(rows *vector.Batch, id uint32) *vector.Vector) Scan {
	return &batchScan{request, batches, column}
}

type batchScan struct {
	request Request
	batches []*vector.Batch
	column  func(*vector.Batch, uint32) *vector.Vector
}

func (s *batchScan) Morsels() int             { return len(s.batches) }
func (s *batchScan) NewReader() Reader        { return &batchReader{batchScan: s} }
func (*batchScan) Tags(uint32) *vector.Vector { return nil }
func (*batchScan) Counters() Counters         { return Counters{} }
func (*batchScan) Close()                     {}

type batchReader struct {
	*batchScan
	next *vector.Batch
	sel  []uint32
}

func (r *batchReader) Open(morsel int) { r.next = r.batches[morsel] }

func (*batchReader) OpenSeries(uint32, TimeRange, Edge) {
	panic("rows in memory were read by series")
}

func (r *batchReader) Next() (*Batch, error) {
	rows := r.next
	if r.next = nil; rows == nil {
		return nil, nil
	}
	r.sel = vector.Iota(r.sel, 0, rows.Len)
	for _, filter := range r.request.Filters {
		if len(r.sel) > 0 {
			r.sel = filter.Select(r.column(rows, filter.Column), r.sel, r.sel)
		}
	}
	if len(r.sel) == 0 {
		return nil, nil
	}
	found := &Batch{Batch: vector.Batch{Len: len(r.sel), Cols: make([]*vector.Vector, len(r.request.Columns))}}
	for i, id := range r.request.Columns {
		values := r.column(rows, id)
		if found.Cols[i] = values; found.Len < rows.Len {
			found.Cols[i] = vector.New(values.Type)
			found.Cols[i].AppendRows(values, r.sel)
		}
	}
	return found, nil
}
