package warehouse

import (
	"context"
	"slices"
	"time"

	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// systemSource offers a system table under the scan contract, as one batch.
type systemSource struct {
	*systemTable
	w        *Warehouse
	snapshot *tslsm.Snapshot
}

func (s systemSource) Table() *catalogpb.Table { return s.def }

func (s systemSource) Estimate() scan.Estimate {
	return scan.Estimate{Rows: int64(len(s.snapshot.Catalog().Tables())), Times: scan.AllTime}
}

// read returns the columns indexed by id, which puts _seq first.
func (s systemSource) read(ctx context.Context) ([]*vector.Vector, error) {
	columns := make([]*vector.Vector, s.def.LastId+1)
	for id := range columns {
		columns[id] = vector.New(s.def.Column(uint32(id)).ValueType())
	}
	now := time.Now().UnixMicro()
	add := func(values ...any) {
		for id, value := range slices.Concat([]any{int64(columns[0].Len + 1)}, values, []any{now}) {
			appendValue(columns[id], value)
		}
	}
	for _, def := range s.snapshot.Catalog().Tables() {
		info, err := s.w.store.Describe(ctx, def.Id)
		if err != nil {
			return nil, err
		}
		s.describe(s.w, def, info, add)
	}
	return columns, nil
}

func appendValue(column *vector.Vector, value any) {
	switch value := value.(type) {
	case nil:
		column.AppendNulls(1)
	case string:
		column.AppendBytes([]byte(value))
	case time.Duration:
		vector.Append(column, types.IntervalValue{Micros: value.Microseconds()})
	default:
		vector.Append(column, value.(int64))
	}
}

func (s systemSource) Scan(ctx context.Context, request scan.Request) (scan.Scan, error) {
	columns, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	sel := vector.Iota([]uint32{}, 0, columns[0].Len)
	for _, filter := range request.Filters {
		sel = filter.Select(columns[filter.Column], sel, sel)
	}
	found := &scan.Batch{Batch: vector.Batch{Len: len(sel)}}
	for _, id := range request.Columns {
		column := vector.New(columns[id].Type)
		column.AppendRows(columns[id], sel)
		found.Cols = append(found.Cols, column)
	}
	return fixedScan{found}, nil
}

type fixedScan struct{ found *scan.Batch }

func (s fixedScan) Morsels() int             { return min(1, s.found.Len) }
func (s fixedScan) NewReader() scan.Reader   { return &fixedReader{found: s.found} }
func (fixedScan) Tags(uint32) *vector.Vector { return nil }
func (fixedScan) Counters() scan.Counters    { return scan.Counters{} }
func (fixedScan) Close()                     {}

type fixedReader struct{ found, next *scan.Batch }

func (r *fixedReader) Open(int) { r.next = r.found }

func (*fixedReader) OpenSeries(uint32, scan.TimeRange, scan.Edge) {
	panic("a table in the key layout was read by series")
}

func (r *fixedReader) Next() (batch *scan.Batch, _ error) {
	batch, r.next = r.next, nil
	return batch, nil
}
