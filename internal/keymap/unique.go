package keymap

import (
	"sync/atomic"

	"freshet/internal/compare"
	"freshet/internal/halt"
	"freshet/internal/simd"
	"freshet/internal/vector"
)

// UniqueBytes is the memory that OfUnique takes for so many keys.
func UniqueBytes(keys int) int64 { return 16 * int64(slotsFor(keys)) }

// OfUnique returns the map in which each row of a flat vector is the key with its own number, built
// by several goroutines. It returns nil if a key repeats, or if Insert suits the keys better: all but
// many scattered words do. The map shares the vector, and is only for Find.
//
// parallel must call its task with each number below tasks, and return once all calls have.
func OfUnique(key *vector.Vector, watch halt.Watch, tasks int, parallel func(task func(int)) error) (*Map, error) {
	slots := slotsFor(key.Len)
	if compare.Words(key.Type) != 1 || key.MayHaveNulls() || slots <= sparseSlots {
		return nil, nil
	}
	t, words := newWordTable(), compare.ViewOrdinals(new([]int64), key, nil)
	if t.least, t.greatest = simd.MinMax(words); t.isDense(len(words)) {
		return nil, nil
	}
	t.count, t.slots, t.room, t.homes = len(words), make([]wordSlot, slots), roomIn(slots), uint32(slots-lineSlots)
	var repeated atomic.Bool
	parts := make([]tablePart, tasks)
	border := func(task int) uint32 { return uint32(slots / lineSlots * task / tasks * lineSlots) }
	err := parallel(func(task int) {
		parts[task] = tablePart{wordTable: t, lo: border(task), hi: border(task + 1), watch: watch, repeated: &repeated}
		parts[task].fill(words)
	})
	if err != nil || repeated.Load() {
		return nil, err
	}
	for _, part := range parts {
		for _, row := range part.spilt {
			if t.put(words[row], row) != row {
				return nil, nil
			}
		}
	}
	return &Map{keys: []*vector.Vector{new(key.Slice(0, key.Len))}, table: t}, nil
}

// tablePart is the slots [lo, hi), which one goroutine fills with the keys whose home is there.
type tablePart struct {
	*wordTable
	lo, hi   uint32
	watch    halt.Watch
	repeated *atomic.Bool
	// spilt lists the rows that found no slot before hi.
	spilt []uint32
}

// fill stores the keys of one chunk while the lines of the next are on their way.
func (p *tablePart) fill(words []int64) {
	mapPages(&p.watch, p.slots[p.lo:p.hi])
	const stride = 4 * fetchedRows
	var rows, homes [2][stride]uint32
	var counts [2]uint32
	for lo, next := 0, 0; lo < len(words)+stride && !p.repeated.Load(); lo, next = lo+stride, next^1 {
		p.watch.Spend(stride)
		n := uint32(0)
		for row := lo; row < min(lo+stride, len(words)); row++ {
			home := p.home(words[row])
			rows[next][n], homes[next][n] = uint32(row), home
			n += bit(home-p.lo < p.hi-p.lo)
		}
		simd.Prefetch(p.slots, homes[next][:n])
		counts[next] = n
		for i, row := range rows[next^1][:counts[next^1]] {
			p.store(homes[next^1][i], words[row], row)
		}
	}
}

func (p *tablePart) store(home uint32, word int64, row uint32) {
	for at := p.pastOthers(home, word); at < p.hi; at++ {
		switch slot := &p.slots[at]; {
		case slot.idPlusOne == 0:
			*slot = wordSlot{word, row + 1}
			return
		case slot.key == word:
			p.repeated.Store(true)
			return
		}
	}
	p.spilt = append(p.spilt, row)
}
