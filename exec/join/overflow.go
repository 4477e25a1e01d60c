package join

import (
	"sync"

	"freshet/exec/op"
	"freshet/exec/spill"
)

// fanout is the number of parts into which keys divide a right input that outgrew memory.
const fanout = 32

// part is what a join of parts knows of the divisions that led to it.
type part struct {
	level int
	// skewed says that the last division by key left nearly all rows in this part.
	skewed bool
	// final says that the part was cut to fit.
	final bool
	// whole says that it could be neither divided nor sliced, and must be mirrored.
	whole bool
	// byKeyAlone says that the rows of a key must stay together, whatever the kind.
	byKeyAlone bool
}

// overflow is a right input on disk, in parts that are each joined by themselves. It is divided by
// key, as the left input then is too. Where keys cannot divide it, it is cut into slices that each
// meet the whole left input; see mirror.go for the kinds that this does not suit.
type overflow struct {
	*collector
	file *spill.File

	// byKey is nil if the rows are cut into slices of sliceRows.
	byKey            *spill.Partitioner
	slice            *spill.Writer
	sliceRows, taken int
	rights           []*spill.Run

	witnesses        *spill.Writer
	hasRow, hasNulls bool
}

func (c *collector) newOverflow() *overflow {
	o := &overflow{collector: c, file: spill.NewFile(c.ctx), sliceRows: max(c.ctx.BatchRows, c.table.buffer.Len/c.ctx.Cores)}
	o.slice, o.witnesses = o.newWriter(), o.newWriter()
	if c.how.keys > 0 && !c.part.skewed {
		o.byKey = o.file.NewPartitioner(c.right.Types(), c.need.Columns, c.rightKeys[:c.how.keys], fanout, c.part.level)
	}
	return o
}

func (o *overflow) newWriter() *spill.Writer {
	return o.file.NewWriter(o.right.Types(), o.need.Columns)
}

func (o *overflow) add(b *op.Batch) error {
	if o.byKey == nil {
		if o.taken >= o.sliceRows {
			if err := o.endSlice(); err != nil {
				return err
			}
		}
		o.taken += b.Count()
		return o.slice.Append(b)
	}
	for i := 0; o.how.witnesses && !o.hasNulls && i < b.Count(); i++ {
		if o.hasNulls = b.Cols[o.rightKeys[0]].IsNull(b.Row(i)); o.hasNulls || !o.hasRow {
			o.hasRow = true
			if err := o.witnesses.AppendRows(b.Cols, []uint32{uint32(b.Row(i))}); err != nil {
				return err
			}
		}
	}
	return o.byKey.Append(b)
}

func (o *overflow) endSlice() error {
	run, err := o.slice.Finish()
	o.rights, o.slice, o.taken = append(o.rights, run), o.newWriter(), 0
	return err
}

func (o *overflow) releaseWriters() {
	if o.byKey != nil {
		o.byKey.Release()
	}
	o.slice.Release()
	o.witnesses.Release()
}

func (o *overflow) release() {
	o.releaseWriters()
	o.file.Close()
}

// join writes the left input out too, and returns a stream with a morsel for each part. It takes
// charge of the overflow.
func (o *overflow) join(ctx *op.Context, leftNeed, need op.Need, rejoin func(inputs) []op.Operator) (op.Stream, error) {
	parts, err := o.divide(leftNeed)
	if err != nil {
		o.release()
		return nil, err
	}
	o.releaseWriters()
	s := &partStream{ctx: *ctx, need: need, file: o.file}
	s.ctx.Cores = 1
	for _, part := range parts {
		s.joins = append(s.joins, rejoin(part)...)
	}
	return s, nil
}

// divide returns the pairs of inputs that can give any row.
func (o *overflow) divide(leftNeed op.Need) (parts []inputs, err error) {
	if o.byKey != nil {
		o.rights, err = o.byKey.Finish()
	} else {
		err = o.endSlice()
	}
	if err != nil {
		return nil, err
	}
	witnesses, err := o.witnesses.Finish()
	if err != nil {
		return nil, err
	}
	lefts, err := o.writeLeft(leftNeed)
	if err != nil {
		return nil, err
	}
	all := spill.Concat(o.rights...)
	total, whole := all.Rows(), o.byKey == nil && !o.kind.isAdditive()
	if whole {
		o.rights = []*spill.Run{all}
	}
	for i, right := range o.rights {
		in, left := *o.inputs, lefts[i%len(lefts)]
		in.part.level, in.part.skewed, in.part.final = o.part.level+1, 10*right.Rows() > 9*total, o.byKey == nil && !whole
		in.part.whole = whole
		right = spill.Concat(right, witnesses)
		if in.left, in.right = left, right; left.Rows() > 0 || right.Rows() > 0 && o.kind.keepsRight() {
			parts = append(parts, in)
		}
	}
	return parts, nil
}

// writeLeft divides the left input as the right is, or else returns it as one run.
func (o *overflow) writeLeft(need op.Need) ([]*spill.Run, error) {
	left, err := o.left.Open(o.ctx, need)
	if err != nil {
		return nil, err
	}
	defer left.Close()
	keys, count := o.leftKeys[:o.how.keys], fanout
	if o.byKey == nil {
		keys, count = nil, 1
	}
	workers := make([]*spill.Partitioner, o.ctx.Workers(left.Morsels()))
	for i := range workers {
		workers[i] = o.file.NewPartitioner(o.left.Types(), need.Columns, keys, count, o.part.level)
		defer workers[i].Release()
	}
	if err := op.Drain(o.ctx, left, func(worker, _ int, b *op.Batch) error { return workers[worker].Append(b) }); err != nil {
		return nil, err
	}
	lefts, err := workers[0].Finish()
	for _, worker := range workers[1:] {
		var runs []*spill.Run
		if err == nil {
			runs, err = worker.Finish()
		}
		for i, run := range runs {
			lefts[i] = spill.Concat(lefts[i], run)
		}
	}
	return lefts, err
}

// partStream runs a join for each morsel, on the goroutine that reads it.
type partStream struct {
	ctx   op.Context
	need  op.Need
	file  *spill.File
	joins []op.Operator

	mu      sync.Mutex
	cursors []*partCursor
}

func (s *partStream) Morsels() int { return len(s.joins) }

func (s *partStream) NewCursor() op.Cursor {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &partCursor{of: s}
	s.cursors = append(s.cursors, c)
	return c
}

func (s *partStream) Close() {
	for _, c := range s.cursors {
		c.close()
	}
	s.file.Close()
}

type partCursor struct {
	of *partStream
	// due is the join that has yet to be opened, or nil.
	due    op.Operator
	stream op.Stream
	rows   *op.Sequence
}

func (c *partCursor) Open(morsel int) {
	c.close()
	c.due = c.of.joins[morsel]
}

func (c *partCursor) close() {
	if c.rows != nil {
		c.rows.Close()
		c.stream.Close()
		c.rows, c.stream = nil, nil
	}
}

func (c *partCursor) Next() (b *op.Batch, err error) {
	if due := c.due; due != nil {
		c.due = nil
		if c.stream, err = due.Open(&c.of.ctx, c.of.need); err != nil {
			return nil, err
		}
		c.rows = op.NewSequence(&c.of.ctx, c.stream, due.Types(), c.of.need.Columns)
	}
	if c.rows == nil {
		return nil, nil
	}
	if b, err = c.rows.Next(); b == nil {
		c.close()
	}
	return b, err
}
