package warehouse

import (
	"context"

	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// fixedSource offers a few rows in memory under the scan contract, as one batch.
type fixedSource struct {
	def  *catalogpb.Table
	rows int
	// columns is the table's, then _seq.
	columns []*vector.Vector
}

func newFixedSource(def *catalogpb.Table) *fixedSource {
	s := &fixedSource{def: def}
	for _, column := range def.Columns {
		s.columns = append(s.columns, vector.New(column.ValueType()))
	}
	s.columns = append(s.columns, vector.New(types.Int64))
	return s
}

func (s *fixedSource) Table() *catalogpb.Table { return s.def }

func (s *fixedSource) Estimate() scan.Estimate {
	return scan.Estimate{Rows: int64(s.rows), Times: scan.AllTime}
}

func (s *fixedSource) column(id uint32) *vector.Vector {
	if id == catalogpb.SeqColumn {
		return s.columns[len(s.columns)-1]
	}
	return s.columns[s.def.Position(id)]
}

func (s *fixedSource) Scan(_ context.Context, request scan.Request) (scan.Scan, error) {
	sel := vector.Iota([]uint32{}, 0, s.rows)
	for _, filter := range request.Filters {
		sel = filter.Select(s.column(filter.Column), sel, sel)
	}
	found := &scan.Batch{Batch: vector.Batch{Len: len(sel)}}
	for _, id := range request.Columns {
		column := vector.New(s.column(id).Type)
		column.AppendRows(s.column(id), sel)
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
