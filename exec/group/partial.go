package group

import (
	"cmp"

	"freshet/exec/op"
	"freshet/exec/spill"
	"freshet/internal/keymap"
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
	// passingGroups pass together, within the cache.
	passingGroups = 4 * vector.BatchRows
)

// partial is one goroutine's share of a pool: a table, and what it has flushed.
type partial struct {
	*pool
	table *Table
	// besides is memory that the table's user has and that a flush does not free.
	besides, bytes int64
	reservation    op.Reservation
	// written is nil until a flush, and then has the runs of each partition but those still in out.
	written [][]*spill.Run
	out     *spill.Partitioner
	encoded op.Batch

	// rows counts those that the table has taken, and toPass those still to pass.
	rows, toPass, trialGroups int

	groups []uint32
}

// newPartial takes an empty table, or nil for a new one.
func (p *pool) newPartial(table *Table) *partial {
	if table == nil {
		table = newTable(p.keyTypes, p.measures, p.ctx.Watch())
	}
	part := &partial{pool: p, table: table, reservation: p.ctx.Reserve(), trialGroups: firstTrialGroups}
	p.partials = append(p.partials, part)
	p.tables.Add(1)
	return part
}

func (p *partial) release() {
	if p.out != nil {
		p.out.Release()
	}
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
		return p.restart()
	case err != nil:
		return err
	case p.toPass > 0 && groups >= passingGroups:
		return p.pass()
	case p.toPass <= 0 && p.mayPass && groups >= p.trialGroups:
		if p.trialGroups *= 2; fewRepeats*(p.rows-groups) < groups && p.table.keys.(*keymap.Map).Hashes() {
			p.toPass = (1 + passingRounds) * groups
			return p.restart()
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

// restart flushes the table, and frees its memory.
func (p *partial) restart() error {
	if err := p.flush(); err != nil {
		return err
	}
	p.toPass, p.rows = p.toPass-p.rows, 0
	if p.table = newTable(p.keyTypes, p.measures, p.ctx.Watch()); p.toPass > 0 {
		p.table.keys = newKeyList(p.keyTypes)
	}
	return p.account()
}

// pass is restart for a table that is soon filled again. Partitions fill their blocks across such
// tables, unless there are too many partials for each to hold a block of each.
func (p *partial) pass() error {
	crowded := p.ctx.MustSpill(p.tables.Load() * int64(p.fanout) * spill.BlockBytes(p.ctx))
	switch {
	case crowded && p.table.Len() < firstTrialGroups:
		return nil
	case crowded || p.toPass <= p.rows:
		return p.restart()
	}
	p.toPass, p.rows = p.toPass-p.rows, 0
	defer p.table.reset()
	return p.divide()
}

// stride is a number of groups whose states take little memory.
func (p *partial) stride() int {
	const bytes = 1 << 20
	return max(1, min(vector.BatchRows, int(bytes*int64(p.table.Len())/max(1, p.bytes))))
}

// divide adds the table's groups to the partitions.
func (p *partial) divide() error {
	rowTypes := p.rowTypes()
	if p.written == nil {
		p.written, p.encoded.Cols = make([][]*spill.Run, p.fanout), vector.NewBatch(rowTypes).Cols
	}
	if p.out == nil {
		keys := make([]int, len(p.keyTypes))
		for i := range keys {
			keys[i] = i
		}
		p.out = p.spillFile().NewPartitioner(rowTypes, nil, keys, p.fanout, p.level)
	}
	// The keys are views, which would keep the table in memory.
	defer clear(p.encoded.Cols[:len(p.keyTypes)])
	for lo, stride := 0, p.stride(); lo < p.table.Len(); lo += stride {
		p.encode(&p.encoded.Batch.Batch, lo, min(lo+stride, p.table.Len()))
		if err := p.out.Append(&p.encoded); err != nil {
			return err
		}
	}
	return nil
}

// flush is divide that leaves everything in written.
func (p *partial) flush() error {
	if err := p.divide(); err != nil {
		return err
	}
	runs, err := p.out.Finish()
	p.out = nil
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
		rows.Cols[i] = new(key.Slice(lo, hi))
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
