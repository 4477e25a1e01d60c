// Package tombstone records which rows are deleted, and since when. A row is named by its _seq
// alone, so one record masks it in every tier, and no reader has to merge by key.
//
// Every value here is immutable. A change returns a new value that shares what it left alone, so
// a scan keeps its own state at no cost.
package tombstone

import (
	"iter"
	"math/bits"
	"slices"
)

// A leaf has a bit for each of 4,096 numbers, and a branch has 64 children.
const (
	fanBits  = 6
	fan      = 1 << fanBits
	leafBits = 2 * fanBits
)

// Set is a set of _seq values: a radix tree of bitmaps. The zero value is empty.
type Set struct {
	root *node
	// levels is the number of branches above each leaf.
	levels int
}

// node is never empty: a subtree with no member is nil.
type node struct {
	count    int64
	children *[fan]*node
	words    *[fan]uint64
}

func spanBits(levels int) int { return leafBits + fanBits*levels }

// Len is the number of members.
func (s Set) Len() int64 { return s.root.len() }

func (n *node) len() int64 {
	if n == nil {
		return 0
	}
	return n.count
}

// Has reports whether seq is a member.
func (s Set) Has(seq uint64) bool { return s.leafOf(seq)[seq/64%fan]>>(seq%64)&1 != 0 }

func (s Set) leafOf(seq uint64) *[fan]uint64 {
	if seq>>spanBits(s.levels) != 0 {
		return &emptyLeaf
	}
	n := s.root
	for level := s.levels; level > 0 && n != nil; level-- {
		n = n.children[seq>>spanBits(level-1)%fan]
	}
	if n == nil {
		return &emptyLeaf
	}
	return n.words
}

// With returns the set with more members, which it sorts in place.
func (s Set) With(seqs []uint64) Set {
	if len(seqs) == 0 {
		return s
	}
	SortSeqs(seqs)
	for seqs[len(seqs)-1]>>spanBits(s.levels) != 0 {
		if s.root != nil {
			s.root = &node{count: s.root.count, children: &[fan]*node{s.root}}
		}
		s.levels++
	}
	s.root = s.root.changed(s.levels, seqs, true)
	return s
}

// Without returns the set with fewer members. It reorders seqs.
func (s Set) Without(seqs []uint64) Set {
	SortSeqs(seqs)
	within, _ := slices.BinarySearch(seqs, 1<<spanBits(s.levels))
	if within > 0 {
		s.root = s.root.changed(s.levels, seqs[:within], false)
	}
	return s
}

func (n *node) changed(level int, seqs []uint64, member bool) *node {
	if n == nil && !member {
		return nil
	}
	changed := &node{count: n.len()}
	if level == 0 {
		changed.words = new([fan]uint64)
		if n != nil {
			*changed.words = *n.words
		}
		changed.flip(seqs, member)
	} else {
		changed.children = new([fan]*node)
		if n != nil {
			*changed.children = *n.children
		}
		for shift := spanBits(level - 1); len(seqs) > 0; {
			end, _ := slices.BinarySearch(seqs, (seqs[0]>>shift+1)<<shift)
			child := &changed.children[seqs[0]>>shift%fan]
			changed.count -= (*child).len()
			*child = (*child).changed(level-1, seqs[:end], member)
			changed.count += (*child).len()
			seqs = seqs[end:]
		}
	}
	if changed.count == 0 {
		return nil
	}
	return changed
}

func (n *node) flip(seqs []uint64, member bool) {
	step := int64(-1)
	if member {
		step = 1
	}
	for _, seq := range seqs {
		if word, bit := &n.words[seq/64%fan], uint64(1)<<(seq%64); (*word&bit != 0) != member {
			*word ^= bit
			n.count += step
		}
	}
}

// Count is the number of members from lo to hi inclusive.
func (s Set) Count(lo, hi uint64) int64 {
	if s.root == nil {
		return 0
	}
	return s.below(hi+1) - s.below(lo)
}

func (s Set) below(seq uint64) (count int64) {
	if seq>>spanBits(s.levels) != 0 {
		return s.Len()
	}
	n := s.root
	for level := s.levels; level > 0 && n != nil; level-- {
		at := seq >> spanBits(level-1) % fan
		for _, child := range n.children[:at] {
			count += child.len()
		}
		n = n.children[at]
	}
	if n == nil {
		return count
	}
	at := seq / 64 % fan
	for _, word := range n.words[:at] {
		count += int64(bits.OnesCount64(word))
	}
	return count + int64(bits.OnesCount64(n.words[at]&(1<<(seq%64)-1)))
}

// All yields the members in ascending order.
func (s Set) All() iter.Seq[uint64] {
	return func(yield func(uint64) bool) { s.root.walk(s.levels, 0, yield) }
}

func (n *node) walk(level int, base uint64, yield func(uint64) bool) bool {
	if n == nil {
		return true
	}
	for i := range uint64(fan) {
		if level > 0 {
			if !n.children[i].walk(level-1, base+i<<spanBits(level-1), yield) {
				return false
			}
			continue
		}
		for word := n.words[i]; word != 0; word &= word - 1 {
			if !yield(base + i*64 + uint64(bits.TrailingZeros64(word))) {
				return false
			}
		}
	}
	return true
}
