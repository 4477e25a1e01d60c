package op

import "freshet/internal/vector"

// Emit opens an operator and gives emit all its columns, in order, on the caller's goroutine.
// Every row of such a batch counts, and none is empty. Small batches are joined first, since
// each one may become a message.
func Emit(ctx *Context, o Operator, emit func(*vector.Batch) error) error {
	need := NeedAll(o)
	stream, err := o.Open(ctx, need)
	if err != nil {
		return err
	}
	defer stream.Close()
	joined := NewStreamBuffer(ctx, stream, o.Types(), need.Columns)
	defer joined.Release()
	flush := func() error {
		if joined.Len == 0 {
			return nil
		}
		defer joined.Reset()
		return emit(&joined.Batch)
	}
	err = Deliver(ctx, stream, o.Types(), need.Columns, func(b *Batch) error {
		if b.Sel == nil && 2*b.Len >= ctx.BatchRows {
			if err := flush(); err != nil {
				return err
			}
			return emit(&b.Batch.Batch)
		}
		if err := joined.Append(b); err != nil || !joined.Full(ctx) {
			return err
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}
