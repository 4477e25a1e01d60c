package group

import (
	"cmp"

	"freshet/exec/op"
	"freshet/exec/spill"
	"freshet/internal/keymap"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// A table that has left the cache and still finds almost no key twice only costs time. It is
// flushed, and for a while rows pass into partitions as groups of their own. Then keys are looked
// up again, in a table that may grow twice as large, so that those which come round seldom are
// found out in the end.
const (
	firstTrialGroups = 1 << 17
	// fewRepeats is the groups for each repeated key from which a table fails its trial.
	fewRepeats = 16
	// passingRounds is how many times as many rows pass as the failed table had.
	passingRounds = 16
)

// partial is one goroutine's share of a pool: a table, and what it has flushed.
type partial struct {
	*pool
	table *Table
	// besides is memory that the table's user has and that a flush does not free.
	besides, bytes int64
	reservation    op.Reservation
	// written is nil, or has the runs of each partition.
	written [][]*spill.Run

	// rows counts those that the table has taken, and toPass those still to pass.
	rows, toPass, trialGroups int

	groups []uint32
}

func (p *pool) newPartial() *partial {
	part := &partial{pool: p, table: newTable(p.keyTypes, p.measures), reservation: p.ctx.Reserve(), trialGroups: firstTrialGroups}
	p.partials = append(p.partials, part)
	p.tables.Add(1)
	return part
}

func (p *partial) release() {
	if p.table != nil {
		p.tables.Add(-1)
		p.held.Add(-p.bytes)
		p.reservation.Release()
		p.table, p.bytes = nil, 0
	}
}

func (p *partial) account() error {
	bytes := p.table.Footprint()
	if bytes != p.bytes {
		p.held.Add(bytes - p.bytes)
		p.bytes = bytes
	}
	return p.reservation.Resize(bytes + p.besides)
}

// took follows each batch that is added to the table, which it may replace.
func (p *partial) took(rows int) error {
	err := p.account()
	if p.rows += rows; p.ctx.Spill == nil || p.table.Len() < 2 {
		return err
	}
	switch groups := p.table.Len(); {
	case p.isTooLarge(err != nil):
		return p.restart(false)
	case err != nil:
		return err
	case p.toPass > 0 && groups >= firstTrialGroups:
		return p.restart(true)
	case p.toPass <= 0 && p.mayPass && groups >= p.trialGroups:
		if p.trialGroups *= 2; fewRepeats*(p.rows-groups) < groups && p.table.keys.(*keymap.Map).Hashes() {
			p.toPass = (1 + passingRounds) * groups
			return p.restart(false)
		}
	}
	return nil
}

// isTooLarge lets the larger tables go first when memory is short. A partition that is small
// already would gain nothing from being divided again.
func (p *partial) isTooLarge(refused bool) bool {
	if p.level > 0 && (p.level == deepestLevel || p.bytes < partitions/2*spill.BlockBytes(p.ctx)) {
		return false
	}
	held := p.held.Load()
	return refused || p.ctx.MustSpill(held) && 2*p.bytes*p.tables.Load() >= held
}

// restart flushes the table and leaves an empty one, in the same memory if asked.
func (p *partial) restart(keepMemory bool) error {
	if err := p.flush(); err != nil {
		return err
	}
	if p.toPass, p.rows = p.toPass-p.rows, 0; keepMemory && p.toPass > 0 {
		p.table.keys.(*keyList).reset()
		for _, m := range p.table.measures {
			m.states.Reset(0)
		}
		return nil
	}
	if p.table = newTable(p.keyTypes, p.measures); p.toPass > 0 {
		p.table.keys = newKeyList(p.keyTypes)
	}
	return p.account()
}

// stride is a number of groups whose states take little memory.
func (p *partial) stride() int {
	const bytes = 1 << 20
	return max(1, min(vector.BatchRows, int(bytes*int64(p.table.Len())/max(1, p.bytes))))
}

// flush adds the table's groups to the partitions.
func (p *partial) flush() error {
	rowTypes, keys := p.rowTypes(), make([]int, len(p.keyTypes))
	rows := op.Selected(&vector.Batch{Cols: make([]*vector.Vector, len(rowTypes))}, nil)
	for i, t := range rowTypes {
		if rows.Cols[i] = vector.New(t); i < len(keys) {
			keys[i] = i
		}
	}
	out := p.spillFile().NewPartitioner(rowTypes, nil, keys, partitions, p.level)
	defer out.Release()
	for lo, stride := 0, p.stride(); lo < p.table.Len(); lo += stride {
		p.encode(&rows.Batch.Batch, lo, min(lo+stride, p.table.Len()))
		if err := out.Append(rows); err != nil {
			return err
		}
	}
	runs, err := out.Finish()
	if p.written == nil {
		p.written = make([][]*spill.Run, partitions)
	}
	for partition, run := range runs {
		if run.Rows() > 0 {
			p.written[partition] = append(p.written[partition], run)
		}
	}
	return err
}

// encode sets rows to the groups [lo, hi), as a partition has them.
func (p *partial) encode(rows *vector.Batch, lo, hi int) {
	rows.Len, p.groups = hi-lo, vector.Iota(p.groups, lo, hi)
	for i, key := range p.table.Keys() {
		*rows.Cols[i] = key.Slice(lo, hi)
	}
	fields := rows.Cols[len(p.keyTypes):]
	for _, field := range fields {
		field.Reset(field.Type)
	}
	for _, m := range p.table.measures {
		m.states.Encode(fields[:len(m.Function.Fields)], p.groups)
		fields = fields[len(m.Function.Fields):]
	}
}

// absorb adds rows of a partition.
func (p *partial) absorb(b *op.Batch) error {
	p.groups = p.table.insert(b.Cols[:len(p.keyTypes)], b.Len, nil, p.groups)
	fields := b.Cols[len(p.keyTypes):]
	for _, m := range p.table.measures {
		if err := m.states.Absorb(p.groups, fields[:len(m.Function.Fields)]); err != nil {
			return err
		}
		fields = fields[len(m.Function.Fields):]
	}
	return p.took(b.Len)
}

// merge adds the groups of another partial, and releases it.
func (p *partial) merge(from *partial) error {
	keys := make([]*vector.Vector, len(p.keyTypes))
	for lo := 0; lo < from.table.Len(); lo += vector.BatchRows {
		hi := min(lo+vector.BatchRows, from.table.Len())
		for i, key := range from.table.Keys() {
			keys[i] = new(key.Slice(lo, hi))
		}
		p.groups, from.groups = p.table.insert(keys, hi-lo, nil, p.groups), vector.Iota(from.groups, lo, hi)
		for i, m := range p.table.measures {
			m.states.Merge(p.groups, from.table.measures[i].states, from.groups)
		}
		if err := cmp.Or(p.account(), p.ctx.Interrupted()); err != nil {
			return err
		}
	}
	from.release()
	return nil
}

// keyList is a keyIndex that makes each row a group of its own.
type keyList struct{ keys []*vector.Vector }

func newKeyList(keyTypes []types.Type) *keyList {
	list := new(keyList)
	for _, t := range keyTypes {
		list.keys = append(list.keys, vector.New(t))
	}
	return list
}

func (l *keyList) Len() int               { return l.keys[0].Len }
func (l *keyList) Keys() []*vector.Vector { return l.keys }
func (l *keyList) Footprint() int64       { return op.Footprint(l.keys) }

func (l *keyList) Insert(keys []*vector.Vector, rows int, sel, out []uint32) []uint32 {
	first := l.Len()
	for i, key := range keys {
		if sel == nil {
			l.keys[i].AppendRange(key, 0, rows)
		} else {
			l.keys[i].AppendRows(key, sel)
		}
	}
	return vector.Iota(out, first, l.Len())
}

func (l *keyList) reset() {
	for _, key := range l.keys {
		key.Reset(key.Type)
	}
}
