package spill

import (
	"hash/maphash"
	"math/bits"

	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Partitioner divides rows among runs by the hash of some columns, and keeps their order within
// each. It belongs to one goroutine, and ends with Finish or Release.
//
// Equal keys of the same types, NULLs too, get the same partition from all partitioners that have
// the same count and level. Another level hashes anew, to divide a partition that is still too large.
type Partitioner struct {
	keys    []int
	level   int
	writers []*Writer

	hashes   []uint64
	ordinals []int64
	rows     [][]uint32
	collated vector.Vector
}

// NewPartitioner starts count runs that keep the flagged columns, or all if keep is nil.
func (f *File) NewPartitioner(columnTypes []types.Type, keep []bool, keys []int, count, level int) *Partitioner {
	p := &Partitioner{keys: keys, level: level, rows: make([][]uint32, count)}
	for range count {
		p.writers = append(p.writers, f.NewWriter(columnTypes, keep))
	}
	return p
}

// Append adds the rows of b that count.
func (p *Partitioner) Append(b *op.Batch) error {
	p.hashes = vector.Sized(p.hashes, b.Count())
	for i := range p.hashes {
		p.hashes[i] = uint64(p.level)
	}
	for _, key := range p.keys {
		p.mix(b, b.Cols[key])
	}
	for i, hash := range p.hashes {
		partition, _ := bits.Mul64(fold(hash, 0), uint64(len(p.rows)))
		p.rows[partition] = append(p.rows[partition], uint32(b.Row(i)))
	}
	for partition, rows := range p.rows {
		p.rows[partition] = rows[:0]
		if err := p.writers[partition].AppendRows(b.Cols, rows); err != nil {
			return err
		}
	}
	return nil
}

var textSeed = maphash.MakeSeed()

// mix folds a column into the hashes. A NULL is folded in as 0.
func (p *Partitioner) mix(b *op.Batch, col *vector.Vector) {
	if compare.Collated(col.Type) {
		col = compare.Collate(&p.collated, col)
	}
	words := compare.Words(col.Type)
	for word := range max(1, words) {
		if words > 0 {
			p.ordinals = compare.Ordinals(p.ordinals, col, b.Sel, word)
		} else {
			p.ordinals = vector.Sized(p.ordinals, len(p.hashes))
			for i := range p.ordinals {
				stored, at := col.Locate(b.Row(i))
				p.ordinals[i] = int64(maphash.Bytes(textSeed, stored.Bytes(at)))
			}
		}
		nullable := col.MayHaveNulls()
		for i, hash := range p.hashes {
			ordinal := p.ordinals[i]
			if nullable && col.IsNull(b.Row(i)) {
				ordinal = 0
			}
			p.hashes[i] = fold(hash, uint64(ordinal))
		}
	}
}

// fold multiplies by an odd constant, 2^64 over the golden ratio, and joins the product's halves.
func fold(hash, word uint64) uint64 {
	const golden = 0x9e3779b97f4a7c15
	hi, lo := bits.Mul64((hash+golden)*golden^word, golden)
	return hi ^ lo
}

// Finish returns a run for each partition, and releases the partitioner.
func (p *Partitioner) Finish() (runs []*Run, err error) {
	defer p.Release()
	runs = make([]*Run, len(p.writers))
	for i, writer := range p.writers {
		if runs[i], err = writer.Finish(); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

// Release gives the partitioner's memory back. It does nothing after Finish.
func (p *Partitioner) Release() {
	for _, writer := range p.writers {
		writer.Release()
	}
}
