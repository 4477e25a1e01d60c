package join

import (
	"freshet/exec/op"
	"freshet/internal/keymap"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
)

// holding is what a join allows to be done with its right input.
type holding struct {
	// distinct says that one row of each key will do.
	distinct bool
	// keys is the number of leading keys by which the inputs may be divided.
	keys int
	// witnesses says that each part also needs to know whether the whole has any row, and any
	// whose one key is NULL, as IN does.
	witnesses bool
}

// slotBytesPerRow is about what a key takes in a key map, besides two copies of its value.
const slotBytesPerRow = 32

// collector reads a right input into a table, until that outgrows memory and all goes to disk.
type collector struct {
	*inputs
	ctx      *op.Context
	need     op.Need
	how      holding
	source   *op.Gauge
	table    *table
	overflow *overflow
}

// collect returns either the right input's rows, in a table yet to be built, or their overflow.
func (in *inputs) collect(ctx *op.Context, need op.Need, how holding) (*table, *overflow, error) {
	stream, err := in.right.Open(ctx, need)
	if err != nil {
		return nil, nil, err
	}
	defer stream.Close()
	source := &op.Gauge{Stream: stream}
	if how.distinct {
		source.Stream = op.Transform(stream, in.newThinning)
	}
	c := &collector{inputs: in, ctx: ctx, need: need, how: how, source: source}
	c.table = &table{buffer: op.NewBuffer(ctx, in.right.Types(), need.Columns), lists: ctx.Reserve()}
	if err = op.Deliver(ctx, source, in.right.Types(), need.Columns, c.add); err == nil && c.overflow == nil {
		return c.table, nil, nil
	}
	c.release()
	if err == nil {
		return nil, c.overflow, nil
	}
	if c.overflow != nil {
		c.overflow.release()
	}
	return nil, nil, err
}

func (c *collector) release() {
	if c.table != nil {
		c.table.release()
		c.table = nil
	}
}

func (c *collector) add(b *op.Batch) error {
	if c.overflow != nil {
		return c.overflow.add(b)
	}
	rows := c.table.buffer
	if rows.Len+b.Count() >= unmatched {
		return sqlerr.New(sqlerr.LimitExceeded, "a join holds at most %d rows of one side", unmatched-1)
	}
	rows.MakeRoom(c.ctx, c.source)
	if err := rows.Append(b); err != nil || !c.canDivide() {
		return err
	}
	indexBytes := int64(rows.Len)*(listBytesPerRow+slotBytesPerRow) + vector.Footprint(vector.Pick(nil, rows.Cols, c.rightKeys))
	if !c.ctx.MustSpill(vector.Footprint(rows.Cols) + indexBytes) {
		return nil
	}
	defer c.release()
	c.overflow = c.newOverflow()
	held := op.StreamOf(c.ctx, &rows.Batch, nil, nil)
	return inTurn(c.ctx, held, c.overflow.add)
}

// canDivide is false for a part that is down to a batch, or that no division would make smaller.
func (c *collector) canDivide() bool {
	switch {
	case c.part.final || c.part.level > 0 && c.table.buffer.Len <= c.ctx.BatchRows:
		return false
	case c.how.keys == 0 || c.part.skewed:
		_, hasMirror := mirrors[c.kind]
		return (c.kind.isAdditive() || hasMirror) && !c.part.byKeyAlone
	}
	return true
}

// inTurn gives consume every batch of a stream, on the caller's goroutine.
func inTurn(ctx *op.Context, stream op.Stream, consume func(*op.Batch) error) error {
	alone := *ctx
	alone.Cores = 1
	return op.Drain(&alone, stream, func(_, _ int, b *op.Batch) error { return consume(b) })
}

// rememberedKeys bounds the keys whose repeats a cursor drops, so that their map stays in cache.
const rememberedKeys = 1 << 14

// newThinning returns a step that drops the repeats of the first keys that it sees. A key that is
// common enough to matter is among those.
func (in *inputs) newThinning() op.Step {
	seen := in.newKeyMap()
	var out op.Batch
	var keys []*vector.Vector
	var ids, all, sel []uint32
	return func(b *op.Batch) (*op.Batch, error) {
		keys, sel = vector.Pick(keys, b.Cols, in.rightKeys), sel[:0]
		next := uint32(seen.Len())
		if next < rememberedKeys {
			ids = seen.Insert(keys, b.Len, b.Sel, ids)
		} else {
			ids = seen.Find(keys, b.Len, b.Sel, ids)
		}
		for i, row := range selectedRows(&all, b) {
			if ids[i] == next || ids[i] == keymap.Missing {
				sel, next = append(sel, row), next+uint32(bit(ids[i] == next))
			}
		}
		return out.Narrow(b, sel), nil
	}
}
