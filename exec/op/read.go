package op

import (
	"slices"

	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// NewRead returns the operator that scans a source. The request's Columns, which the table
// must have, are its output; its order, edge and summaries are those that each Open needs. If
// done is not nil, it is told of each scan's work as that is closed.
func NewRead(source scan.Source, request scan.Request, done func(scan.Counters)) Operator {
	table := source.Table()
	r := &read{request: request, done: done, types: make([]types.Type, len(request.Columns))}
	r.stored = Stored{
		Columns:       make([]Origin, len(request.Columns)),
		SeriesColumns: len(table.SeriesColumns),
		Ordered:       table.Layout == catalogpb.Layout_LAYOUT_TIME && request.Order == scan.AnyOrder,
		Exact:         true,
		Source:        source,
		Filters:       request.Filters,
	}
	for i, id := range request.Columns {
		r.types[i] = table.Column(id).ValueType()
		r.stored.Columns[i] = Origin{Role: roleOf(table, id), ID: id}
	}
	return r
}

func roleOf(table *catalogpb.Table, id uint32) Role {
	switch {
	case id == catalogpb.SeqColumn:
		return Seq
	case id == table.TimeColumn:
		return Time
	case table.IsSeries(id):
		return Series
	}
	return Value
}

type read struct {
	request scan.Request
	types   []types.Type
	stored  Stored
	done    func(scan.Counters)
	sieves  []sieve
}

func (r *read) Types() []types.Type { return r.types }
func (r *read) Stored() *Stored     { return &r.stored }

func (r *read) Open(ctx *Context, need Need) (Stream, error) {
	request := r.request
	if request.Order == scan.AnyOrder {
		request.Order, request.Edge, request.Summaries = need.Order, need.Edge, need.Summaries
	}
	request.Filters = append(slices.Clip(request.Filters), need.Filters...)
	for _, sieve := range r.sieves {
		need.Columns = slices.Clone(need.Columns)
		need.Add(sieve.column)
	}
	request.Columns = make([]uint32, 0, len(r.types))
	s := &readStream{read: r, ctx: ctx, outputs: make([]int, 0, len(r.types))}
	for i, id := range r.request.Columns {
		if need.Columns[i] {
			request.Columns, s.outputs = append(request.Columns, id), append(s.outputs, i)
		}
	}
	var err error
	if s.scan, err = r.stored.Source.Scan(ctx.Context, request); err != nil {
		return nil, err
	}
	if len(r.sieves) > 0 {
		return Transform(s, func() Step { return sift(r.sieves) }), nil
	}
	return s, nil
}

type readStream struct {
	*read
	ctx  *Context
	scan scan.Scan
	// outputs is the place in the output of each scanned column.
	outputs []int
	tally   tally
}

func (s *readStream) Morsels() int { return s.scan.Morsels() }

func (s *readStream) RowsIn(morsel int) (int, bool) { return scan.RowsIn(s.scan, morsel) }

func (s *readStream) Tags(column int) *vector.Vector {
	if s.stored.Columns[column].Role != Series {
		return nil
	}
	return s.scan.Tags(s.request.Columns[column])
}

func (s *readStream) NewCursor() Cursor {
	c := &readCursor{Reader: s.scan.NewReader(), stream: s}
	c.out.Cols = make([]*vector.Vector, len(s.types))
	return c
}

func (s *readStream) Close() {
	if s.done != nil {
		s.done(s.scan.Counters())
	}
	s.scan.Close()
}

type readCursor struct {
	scan.Reader
	stream *readStream
	nodes  [][]*vector.Vector
	out    Batch
	visit  visit
}

func (c *readCursor) Open(morsel int) {
	c.visit.begin(c.stream.ctx.Progress, &c.stream.tally, c.stream.Morsels())
	c.Reader.Open(morsel)
}

// Next checks for cancellation, because a filter above may go through many batches for one.
func (c *readCursor) Next() (*Batch, error) {
	if err := c.stream.ctx.Interrupted(); err != nil {
		return nil, err
	}
	b, err := c.Reader.Next()
	if b == nil || err != nil {
		c.visit.end()
		return nil, err
	}
	c.stream.ctx.Progress.addRows(b.Len)
	c.out.Len, c.out.Runs, c.out.NodeRows, c.out.Nodes = b.Len, b.Runs, b.NodeRows, nil
	for i, output := range c.stream.outputs {
		c.out.Cols[output] = b.Cols[i]
	}
	if b.Nodes != nil {
		if c.nodes == nil {
			c.nodes = make([][]*vector.Vector, len(c.out.Cols))
		}
		for i, output := range c.stream.outputs {
			c.nodes[output] = b.Nodes[i]
		}
		c.out.Nodes = c.nodes
	}
	return &c.out, nil
}
