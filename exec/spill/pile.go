package spill

import (
	"freshet/exec/op"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// maxHeldBytes keeps each column in memory within the size of a vector.
const maxHeldBytes = 512 << 20

// Pile gathers rows: the first in memory, and the rest in a file once memory runs short. As an
// operator it gives them back in order, and takes no more once it has been opened.
type Pile struct {
	ctx   *op.Context
	types []types.Type
	keep  []bool
	held  *op.Buffer
	count int64

	file     *File
	overflow *Writer
	rest     *Run
}

// NewPile returns an empty pile that keeps the flagged columns. It must be released.
func NewPile(ctx *op.Context, columnTypes []types.Type, keep []bool) *Pile {
	return &Pile{ctx: ctx, types: columnTypes, keep: keep, held: op.NewBuffer(ctx, columnTypes, keep)}
}

// Len is the number of rows.
func (p *Pile) Len() int64 { return p.count }

// Append adds the rows of b that count.
func (p *Pile) Append(b *op.Batch) error {
	p.count += int64(b.Count())
	// A buffer grows by copying, so for a moment it takes twice its size.
	if bytes := op.Footprint(p.held.Cols); p.file == nil && (p.ctx.MustSpill(2*bytes) || bytes > maxHeldBytes && p.ctx.Spill != nil) {
		p.file = NewFile(p.ctx)
		p.overflow = p.file.NewWriter(p.types, p.keep)
	}
	if p.file != nil {
		return p.overflow.Append(b)
	}
	return p.held.Append(b)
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
	if p.file == nil {
		return heldRows{p}.Open(ctx, need)
	}
	if p.rest == nil {
		if p.rest, err = p.overflow.Finish(); err != nil {
			return nil, err
		}
	}
	return op.NewUnion(heldRows{p}, p.rest).Open(ctx, need)
}

type heldRows struct{ *Pile }

func (h heldRows) Open(ctx *op.Context, _ op.Need) (op.Stream, error) {
	return op.StreamOf(ctx, &h.held.Batch, nil, nil), nil
}

// Release gives back the pile's memory and its file. Later calls do nothing.
func (p *Pile) Release() {
	if p.held.Discard(); p.file != nil {
		p.overflow.Release()
		p.file.Close()
		p.file = nil
	}
}
