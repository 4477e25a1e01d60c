package exectest

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

type source struct {
	table     *Table
	seq, seed uint64
	rows      []storedRow
	tags      []Row
}

func (s *source) Table() *catalogpb.Table { return s.table.Def }

func (s *source) Estimate() scan.Estimate {
	estimate := scan.Estimate{Rows: int64(len(s.rows)), Times: scan.TimeRange{Min: scan.AllTime.Max, Max: scan.AllTime.Min}}
	for _, row := range s.rows {
		estimate.Times = scan.TimeRange{Min: min(estimate.Times.Min, s.time(row)), Max: max(estimate.Times.Max, s.time(row))}
	}
	return estimate
}

func (s *source) time(row storedRow) int64 { return s.table.time(row) }

func (r storedRow) value(id uint32) any {
	if id == catalogpb.SeqColumn {
		return r.values[len(r.values)-1]
	}
	return r.values[id-1]
}

func (s *source) storedOrder(a, b storedRow) int {
	return cmp.Or(cmp.Compare(a.series, b.series), cmp.Compare(s.time(a), s.time(b)), cmp.Compare(a.added, b.added))
}

func (s *source) Scan(_ context.Context, request scan.Request) (scan.Scan, error) {
	s.table.mu.Lock()
	s.table.requests = append(s.table.requests, request)
	s.table.mu.Unlock()
	sc := &tableScan{source: s, request: request, dicts: map[uint32]*vector.Vector{}}
	for _, id := range s.table.Def.SeriesColumns {
		sc.dicts[id] = Vector(s.table.Def.Column(id).ValueType(), column(s.tags, int(id-1))...)
	}
	for _, row := range s.rows {
		now, then := row.presentAt(s.seq), row.presentAt(request.After)
		if now != then && then == request.Deleted && (!row.expired || request.Expired) && !slices.ContainsFunc(request.Filters, row.fails) {
			sc.matches = append(sc.matches, row)
		}
	}
	rng := rand.New(rand.NewPCG(s.seed, 0))
	switch request.Order {
	case scan.WriteOrder:
		sc.morsels = [][]storedRow{sc.matches}[:min(1, len(sc.matches))]
	case scan.AnyOrder:
		if len(s.table.Def.SeriesColumns) == 0 && s.seed%2 == 0 {
			slices.SortFunc(sc.matches, s.storedOrder)
			sc.morsels = cut(rng, sc.matches, 6)
			break
		}
		sc.morsels = cut(rng, sc.matches, 4)
		for _, morsel := range sc.morsels {
			slices.SortFunc(morsel, s.storedOrder)
		}
		rng.Shuffle(len(sc.morsels), func(i, j int) { sc.morsels[i], sc.morsels[j] = sc.morsels[j], sc.morsels[i] })
	case scan.SeriesOrder:
		slices.SortFunc(sc.matches, s.storedOrder)
		sc.bySeries = make([][]storedRow, max(1, len(s.tags)))
		for _, row := range sc.matches {
			sc.bySeries[row.series] = append(sc.bySeries[row.series], row)
		}
		for _, part := range cut(rng, sc.bySeries, 3) {
			var morsel []storedRow
			for _, rows := range part {
				morsel = append(morsel, edgeOf(rows, request.Edge)...)
			}
			sc.morsels = append(sc.morsels, morsel)
		}
	}
	return sc, nil
}

func edgeOf(rows []storedRow, edge scan.Edge) []storedRow {
	switch {
	case len(rows) == 0 || edge == scan.AllRows:
		return rows
	case edge == scan.FirstRow:
		return rows[:1]
	}
	return rows[len(rows)-1:]
}

func (r storedRow) fails(filter scan.Filter) bool {
	value := r.value(filter.Column)
	if value == nil || filter.Operands == nil {
		return (value == nil) != (filter.Op == compare.IsNull)
	}
	for i := range filter.Operands.Len {
		order := Compare(value, Value(filter.Operands, i))
		if [...]bool{order == 0, order != 0, order < 0, order <= 0, order > 0, order >= 0, order == 0}[filter.Op] {
			return false
		}
	}
	return true
}

type tableScan struct {
	*source
	request           scan.Request
	dicts             map[uint32]*vector.Vector
	matches           []storedRow
	morsels, bySeries [][]storedRow
	read, summarized  atomic.Int64
}

func (s *tableScan) Morsels() int                      { return len(s.morsels) }
func (s *tableScan) Tags(column uint32) *vector.Vector { return s.dicts[column] }
func (s *tableScan) NewReader() scan.Reader            { return &reader{tableScan: s} }
func (s *tableScan) Close()                            {}

func (s *tableScan) RowsIn(morsel int) (int, bool) {
	return len(s.morsels[morsel]), s.request.Summaries == nil && s.seed%4 > 0
}

func (s *tableScan) Counters() scan.Counters {
	return scan.Counters{Read: s.read.Load(), Summarized: s.summarized.Load()}
}

type reader struct {
	*tableScan
	rng  *rand.Rand
	rest [][]storedRow
	last *scan.Batch
}

func (r *reader) Open(morsel int) { r.open(uint64(morsel), r.morsels[morsel]) }

func (r *reader) OpenSeries(series uint32, times scan.TimeRange, edge scan.Edge) {
	rows := slices.DeleteFunc(slices.Clone(r.bySeries[series]), func(row storedRow) bool {
		return r.time(row) < times.Min || r.time(row) > times.Max
	})
	r.open(uint64(series), edgeOf(rows, edge))
}

func (r *reader) open(salt uint64, rows []storedRow) {
	r.rng = rand.New(rand.NewPCG(r.seed, salt))
	r.rest = cut(r.rng, rows, 1+r.rng.IntN(8))
	if r.table.BatchRows > 0 {
		r.rest = slices.Collect(slices.Chunk(rows, r.table.BatchRows))
	}
}

func (r *reader) Next() (b *scan.Batch, err error) {
	r.spoilLast()
	if len(r.rest) == 0 {
		return nil, nil
	}
	rows := r.rest[0]
	r.rest = r.rest[1:]
	if r.request.Summaries != nil && r.table.Summarizer != nil && r.rng.IntN(3) > 0 && r.time(slices.MaxFunc(rows, r.byTime)) != scan.NullTime {
		r.summarized.Add(1)
		if b, err = r.nodesOf(rows); err != nil {
			return nil, err
		}
	} else {
		r.read.Add(1)
		b = r.batchOf(rows, r.request.Order == scan.SeriesOrder || r.request.Order == scan.AnyOrder && r.rng.IntN(3) > 0)
	}
	r.table.mu.Lock()
	defer r.table.mu.Unlock()
	r.table.returned += b.Len
	r.last = b
	return b, nil
}

func (r *reader) byTime(a, b storedRow) int { return cmp.Compare(r.time(a), r.time(b)) }

// spoilLast exposes a consumer that keeps a batch past the reader's next call.
func (r *reader) spoilLast() {
	if r.last == nil {
		return
	}
	for _, col := range r.last.Cols {
		if col != nil {
			clear(col.Data)
			clear(col.Codes)
		}
	}
	clear(r.last.Runs)
}

func valuesOf(rows []storedRow, id uint32) []any {
	values := make([]any, len(rows))
	for i, row := range rows {
		values[i] = row.value(id)
	}
	return values
}

func (r *reader) batchOf(rows []storedRow, withRuns bool) *scan.Batch {
	b := &scan.Batch{Batch: vector.Batch{Len: len(rows)}}
	for _, id := range r.request.Columns {
		t := r.table.Def.Column(id).ValueType()
		col := &vector.Vector{Type: t, Len: len(rows), Dict: r.dicts[id]}
		if col.Dict == nil {
			col = reshape(r.rng, t, valuesOf(rows, id))
		} else {
			for _, row := range rows {
				col.Codes = append(col.Codes, row.series)
			}
		}
		b.Cols = append(b.Cols, col)
	}
	for i, row := range rows {
		if withRuns && (i+1 == len(rows) || rows[i+1].series != row.series) {
			b.Runs = append(b.Runs, scan.Run{Series: row.series, End: uint32(i + 1)})
		}
	}
	return b
}

func (r *reader) bucket(row storedRow) int64 {
	width, since := r.request.Summaries.Width, r.time(row)-r.request.Summaries.Origin
	if width == 0 {
		return 0
	}
	return since - (since%width+width)%width
}

func (r *reader) nodesOf(rows []storedRow) (*scan.Batch, error) {
	var firsts []storedRow
	var spans []scan.Span
	for i, row := range rows {
		if i == 0 || row.series != rows[i-1].series || r.bucket(row) != r.bucket(rows[i-1]) {
			firsts, spans = append(firsts, row), append(spans, scan.Span{Lo: uint32(i)})
		}
		spans[len(spans)-1].Hi = uint32(i + 1)
	}
	b := r.batchOf(firsts, r.rng.IntN(2) == 0)
	b.Nodes = make([][]*vector.Vector, len(b.Cols))
	for _, span := range spans {
		b.NodeRows = append(b.NodeRows, int64(span.Hi-span.Lo))
	}
	for i, id := range r.request.Columns {
		if r.table.Def.IsSeries(id) {
			continue
		}
		def := r.table.Def.Column(id)
		for _, t := range r.table.Summarizer.Fields(def) {
			b.Nodes[i] = append(b.Nodes[i], vector.New(t))
		}
		if b.Nodes[i] == nil {
			return r.batchOf(rows, true), nil
		}
		if err := r.table.Summarizer.Summarize(def, b.Nodes[i], Vector(def.ValueType(), valuesOf(rows, id)...), spans); err != nil {
			return nil, err
		}
		if id != r.table.Def.TimeColumn {
			b.Cols[i] = nil
		}
	}
	return b, nil
}
