package tombstone

// Stretch is the members of a Set within a range, laid out so that a test takes no branch.
type Stretch struct {
	first  uint64
	leaves []*[fan]uint64
}

var emptyLeaf [fan]uint64

// Leaves is about the work of making a stretch from lo to hi.
func Leaves(lo, hi uint64) int { return int(hi>>leafBits-lo>>leafBits) + 1 }

// Stretch returns the members from lo to hi inclusive.
func (s Set) Stretch(lo, hi uint64) *Stretch {
	stretch := &Stretch{first: lo >> leafBits, leaves: make([]*[fan]uint64, Leaves(lo, hi))}
	for i := range stretch.leaves {
		stretch.leaves[i] = s.leafOf((stretch.first + uint64(i)) << leafBits)
	}
	return stretch
}

// AppendAbsent adds to sel the places, from first on, of the seqs that are not members. They must
// be within the range, and sel must have room for all.
func (s *Stretch) AppendAbsent(sel []uint32, seqs []uint64, first int) []uint32 {
	n, sel := len(sel), sel[:cap(sel)]
	for row := first; row < len(seqs); row++ {
		seq := seqs[row]
		sel[n] = uint32(row)
		n += int(^s.leaves[seq>>leafBits-s.first][seq/64%fan] >> (seq % 64) & 1)
	}
	return sel[:n]
}
