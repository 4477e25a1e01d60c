package spill

import (
	"freshet/exec/op"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// A pile holds its rows in chunks, so that it never copies them to grow. A chunk is closed at so
// many batches, or bytes.
const (
	chunkBatches = 16
	chunkBytes   = 8 << 20
)

// Pile gathers rows: the first in memory, and the rest in a file once memory runs short. As an
// operator it gives them back in order, and takes no more once it has been opened.
type Pile struct {
	ctx   *op.Context
	types []types.Type
	keep  []bool
	// held is the chunks, and closedBytes the memory of all but the last.
	held        []*op.Buffer
	closedBytes int64
	count       int64

	file     *File
	overflow *Writer
	rest     *Run
}

// NewPile returns an empty pile that keeps the flagged columns. It must be released.
func NewPile(ctx *op.Context, columnTypes []types.Type, keep []bool) *Pile {
	return &Pile{ctx: ctx, types: columnTypes, keep: keep}
}

// Len is the number of rows.
func (p *Pile) Len() int64 { return p.count }

// Append adds the rows of b that count.
func (p *Pile) Append(b *op.Batch) error {
	p.count += int64(b.Count())
	if len(p.held) == 0 {
		p.held = append(p.held, op.NewBuffer(p.ctx, p.types, p.keep))
	}
	last := p.held[len(p.held)-1]
	// The first chunk grows by copying, so for a moment it takes twice its size.
	if p.file == nil && p.ctx.MustSpill(p.closedBytes+2*vector.Footprint(last.Cols)) {
		p.file = NewFile(p.ctx)
		p.overflow = p.file.NewWriter(p.types, p.keep)
	}
	if p.file != nil {
		return p.overflow.Append(b)
	}
	if last.Len > 0 && last.Len+b.Count() > chunkBatches*p.ctx.BatchRows || last.Size() > chunkBytes {
		next := op.NewBuffer(p.ctx, p.types, p.keep)
		for i, col := range last.Cols {
			if col != nil {
				next.Cols[i].ReserveBytes(last.Len, len(col.Data))
			}
		}
		p.held, p.closedBytes, last = append(p.held, next), p.closedBytes+vector.Footprint(last.Cols), next
	}
	return last.Append(b)
}

// AppendRows adds the listed rows, which ascend and may be none.
func (p *Pile) AppendRows(rows *vector.Batch, sel []uint32) error {
	switch len(sel) {
	case 0:
		return nil
	case rows.Len:
		sel = nil
	}
	return p.Append(op.Selected(rows, sel))
}

// Types is op.Operator's.
func (p *Pile) Types() []types.Type { return p.types }

// Stored is op.Operator's.
func (p *Pile) Stored() *op.Stored { return nil }

// Open is op.Operator's. Calls must not overlap.
func (p *Pile) Open(ctx *op.Context, need op.Need) (_ op.Stream, err error) {
	parts := make([]op.Operator, 0, len(p.held)+1)
	for _, rows := range p.held {
		parts = append(parts, chunk{p, rows})
	}
	if p.file != nil && p.rest == nil {
		if p.rest, err = p.overflow.Finish(); err != nil {
			return nil, err
		}
	}
	if p.rest != nil {
		parts = append(parts, p.rest)
	}
	if len(parts) == 1 {
		return parts[0].Open(ctx, need)
	}
	return op.NewUnion(parts...).Open(ctx, need)
}

type chunk struct {
	*Pile
	rows *op.Buffer
}

func (c chunk) Open(ctx *op.Context, _ op.Need) (op.Stream, error) {
	return op.StreamOf(ctx, &c.rows.Batch, nil, nil), nil
}

// Release gives back the pile's memory and its file, once nothing reads it. Later calls do nothing.
func (p *Pile) Release() {
	for _, rows := range p.held {
		for _, col := range rows.Cols {
			if col != nil {
				col.Recycle()
			}
		}
		rows.Release()
	}
	if p.file != nil {
		p.overflow.Release()
		p.file.Close()
	}
	p.held, p.file, p.rest = nil, nil, nil
}
