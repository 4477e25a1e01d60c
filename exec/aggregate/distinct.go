package aggregate

import (
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"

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
		Fields: []types.Type{types.Bytes}, IgnoresRepeats: true,
		family: distincts, newKernel: func() kernel { return new(distinct) },
	}
}

// distinct marks a group whose words are registers by a count of entries that no set reaches.
type distinct struct {
	tallies
	hashes []uint64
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

func (k *distinct) addHash(g uint32, hash uint64) {
	if !k.isDense(g) {
		if k.tallies.add(g, hash); k.tables[g].used >= mostHashes {
			k.registersOf(g)
		}
		return
	}
	register := &vector.Cast[uint8](k.slots(g))[hash%registers]
	*register = max(*register, uint8(hashBits-registerBits+1-bits.Len64(hash>>registerBits)))
}

func (k *distinct) addHashes(g uint32, slots []uint64) {
	for _, hash := range slots {
		if hash != 0 {
			k.addHash(g, hash)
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
	k.hashes = hashValues(in.args[0], k.hashes)
	for i, g := range groups {
		k.addHash(g, max(1, k.hashes[i]>>(64-hashBits)))
	}
}

// hashValues gives equal values equal hashes. They are stored, so they change only with Version.
func hashValues(v *vector.Vector, out []uint64) []uint64 {
	out = vector.Sized(out, v.Len)
	width := v.Type.Width()
	hashWord := func(word int64) uint64 { return xxh3.Hash(vector.Cast[byte]([]int64{word})) }
	for i := range out {
		switch v.Type.Physical() {
		case types.PhysBytes:
			out[i] = xxh3.Hash(v.Bytes(i))
		case types.PhysFloat32:
			out[i] = hashWord(floatRank(float64(vector.Values[float32](v)[i])))
		case types.PhysFloat64:
			out[i] = hashWord(floatRank(vector.Values[float64](v)[i]))
		case types.PhysInterval:
			out[i] = xxh3.Hash(vector.Cast[byte]([]types.Int128{span(vector.Values[types.IntervalValue](v)[i])}))
		default:
			out[i] = xxh3.Hash(v.Data[i*width:][:width])
		}
	}
	return out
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
		if k.isDense(g) {
			encoded = append(append(encoded[:0], encodedRegisters), k.registersOf(g)...)
		} else {
			k.hashes = k.sorted(g, k.hashes)
			encoded = k.appendEntries(append(encoded[:0], encodedHashes), k.hashes)
		}
		fields[0].AppendBytes(encoded)
	}
}

func (k *distinct) decode(fields []*vector.Vector) (err error) {
	for i := range fields[0].Len {
		switch encoded := fields[0].Bytes(i); {
		case len(encoded) == 1+registers && encoded[0] == encodedRegisters:
			k.addRegisters(uint32(i), encoded[1:])
		case len(encoded) > 0 && encoded[0] == encodedHashes:
			if k.hashes, err = k.readEntries(encoded[1:], k.hashes); err != nil {
				return err
			}
			k.addHashes(uint32(i), k.hashes)
		default:
			return errDamagedSketch
		}
	}
	return nil
}
