package aggregate

import (
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"

	"freshet/internal/compare"
	"freshet/internal/plan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// The distinct sketch is a set of hashes while that is small, which counts all but exactly. Then
// it becomes a HyperLogLog in as much memory, whose standard error is 0.8%.
const (
	hashBits     = 44
	registerBits = 14
	registers    = 1 << registerBits
	// mostHashes fills half of the words that the registers take.
	mostHashes = registers / 8 / 2
)

// An encoded sketch is one of these bytes, then the hashes or a byte for each register.
const (
	encodedHashes    = 0
	encodedRegisters = 1
)

func resolveDistinct(args []types.Type) *Function {
	if len(args) != 1 {
		return nil
	}
	return &Function{
		URN: plan.URNFreshet, Args: []types.Type{settle(args[0], types.Text)}, Result: types.Int64,
		Fields: []types.Type{types.Bytes}, IgnoresRepeats: true, Counts: true,
		family: distincts, newKernel: func(*Function) kernel { return new(distinct) },
	}
}

// distinct marks a group whose words are registers by a count of entries that no set reaches.
type distinct struct {
	tallies
	hashes, entries []uint64
	words           []int64
	rowWise         []uint32
}

const holdsRegisters = math.MaxUint32

func (k *distinct) isDense(g uint32) bool { return k.tables[g].used == holdsRegisters }

// registersOf first turns a set into registers.
func (k *distinct) registersOf(g uint32) []uint8 {
	if !k.isDense(g) {
		set := k.move(g, registers/8)
		k.tables[g].used = holdsRegisters
		k.addHashes(g, set)
	}
	return vector.Cast[uint8](k.slots(g))
}

// addHashes passes over zeros, which are the free slots of a set.
func (k *distinct) addHashes(g uint32, hashes []uint64) {
	for ; len(hashes) > 0 && !k.isDense(g); hashes = hashes[1:] {
		if hashes[0] == 0 {
			continue
		}
		if k.tallies.add(g, hashes[0]); k.tables[g].used >= mostHashes {
			k.registersOf(g)
		}
	}
	if len(hashes) == 0 {
		return
	}
	ranks := (*[registers]uint8)(vector.Cast[uint8](k.slots(g)))
	for _, hash := range hashes {
		if hash != 0 {
			ranks[hash%registers] = max(ranks[hash%registers], uint8(hashBits-registerBits+1-bits.Len64(hash>>registerBits)))
		}
	}
}

func (k *distinct) addRegisters(g uint32, others []uint8) {
	own := k.registersOf(g)
	for i, rank := range others {
		own[i] = max(own[i], rank)
	}
}

func (k *distinct) add(groups []uint32, in *input) {
	hashes, mayBeStored := k.hash(in.args[0]), in.args[0].Type == types.Bytes
	for i, g := range groups {
		if !mayBeStored || !k.addStored(g, in.args[0].Bytes(i)) {
			k.addHashes(g, hashes[i:i+1])
		}
	}
}

func (k *distinct) addRuns(groups, ends []uint32, in *input) {
	if in.args[0].Type == types.Bytes {
		k.rowWise = ExpandRuns(groups, ends, k.rowWise)
		k.add(k.rowWise, in)
		return
	}
	hashes, start := k.hash(in.args[0]), uint32(0)
	for run, end := range ends {
		k.addHashes(groups[run], hashes[start:end])
		start = end
	}
}

// hash gives equal values equal hashes, none of them 0. They are stored, so they change only
// with Version.
func (k *distinct) hash(v *vector.Vector) []uint64 {
	k.hashes = vector.Sized(k.hashes, v.Len)
	hashes := k.hashes
	clear(hashes)
	if compare.Collated(v.Type) {
		v = compare.Collate(new(vector.Vector), v)
	}
	if v.Type.Width() == 0 {
		for i := range hashes {
			hashes[i] = xxh3.Hash(v.Bytes(i))
		}
	}
	for word := range compare.Words(v.Type) {
		k.words = compare.Ordinals(k.words, v, nil, word)
		for i, ordinal := range k.words {
			hashes[i] = scramble(hashes[i] ^ uint64(ordinal))
		}
	}
	for i, hash := range hashes {
		hashes[i] = max(1, hash>>(64-hashBits))
	}
	return hashes
}

// scramble is a step of the SplitMix64 generator.
func scramble(x uint64) uint64 {
	x += goldenRatio
	x = (x ^ x>>30) * 0xBF58476D1CE4E5B9
	x = (x ^ x>>27) * 0x94D049BB133111EB
	return x ^ x>>31
}

func (k *distinct) merge(groups []uint32, from kernel, sources []uint32) {
	others := from.(*distinct)
	for i, g := range groups {
		if others.isDense(sources[i]) {
			k.addRegisters(g, others.registersOf(sources[i]))
		} else {
			k.addHashes(g, others.slots(sources[i]))
		}
	}
}

func (k *distinct) finish(dst *vector.Vector, groups []uint32) error {
	out := vector.Extend[int64](dst, len(groups))
	for i, g := range groups {
		if out[i] = int64(k.tables[g].used); k.isDense(g) {
			out[i] = estimate(k.registersOf(g))
		}
	}
	return nil
}

// estimate is Otmar Ertl's estimator, which corrects for empty registers by a series in place of
// tables of bias. Full registers need no correction below about 10^12 values.
func estimate(ranks []uint8) int64 {
	var histogram [256]int
	for _, rank := range ranks {
		histogram[rank]++
	}
	var sum float64
	for rank := hashBits - registerBits + 1; rank > 0; rank-- {
		sum = (sum + float64(histogram[rank])) / 2
	}
	empty := float64(histogram[0]) / registers
	series := empty
	for weight, before := 1.0, -1.0; series != before; weight *= 2 {
		empty *= empty
		before, series = series, series+empty*weight
	}
	return int64(math.Round(registers * registers / (2 * math.Ln2) / (sum + registers*series)))
}

func (k *distinct) encode(fields []*vector.Vector, groups []uint32) {
	var encoded []byte
	for _, g := range groups {
		encoded = k.appendEncoded(encoded[:0], g)
		fields[0].AppendBytes(encoded)
	}
}

func (k *distinct) appendEncoded(dst []byte, g uint32) []byte {
	if k.isDense(g) {
		return append(append(dst, encodedRegisters), k.registersOf(g)...)
	}
	k.entries = k.sorted(g, k.entries)
	return k.appendEntries(append(dst, encodedHashes), k.entries)
}

func (k *distinct) decode(fields []*vector.Vector) error {
	for i := range fields[0].Len {
		if err := k.addEncoded(uint32(i), fields[0].Bytes(i)); err != nil {
			return err
		}
	}
	return nil
}

// addEncoded changes nothing if it fails.
func (k *distinct) addEncoded(g uint32, encoded []byte) (err error) {
	switch {
	case len(encoded) == 1+registers && encoded[0] == encodedRegisters:
		k.addRegisters(g, encoded[1:])
	case len(encoded) > 0 && encoded[0] == encodedHashes:
		if k.entries, err = k.readEntries(encoded[1:], k.entries); err == nil {
			k.addHashes(g, k.entries)
		}
	default:
		return errDamagedSketch
	}
	return err
}
