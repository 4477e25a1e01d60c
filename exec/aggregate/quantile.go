package aggregate

import (
	"math"

	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// The quantile sketch counts values by their nearest float of 7 significant bits, which is at
// most 0.79% away. Those floats are the bins of a logarithmic histogram found without a
// logarithm, and merging only adds counts, so the result depends on the rows and not their order.
const (
	binShift = 52 - 6
	// zeroBin is 0's. Others lie as far above or below it as the top bits of their magnitude say.
	zeroBin     = 1 << (63 - binShift)
	infinityBin = 0x7FF << (52 - binShift)
	// strayBin, above every number's, counts the bytes that were offered as sketches and are none.
	strayBin = zeroBin + infinityBin + 2
)

func binOf(x float64) uint64 {
	magnitude := (math.Float64bits(math.Abs(x)) + 1<<(binShift-1)) >> binShift
	if magnitude >= infinityBin {
		switch {
		case math.IsNaN(x):
			return zeroBin + infinityBin + 1
		case !math.IsInf(x, 0):
			magnitude = infinityBin - 1
		}
	}
	if x < 0 {
		return zeroBin - magnitude
	}
	return zeroBin + magnitude
}

func valueOfBin(bin uint64) float64 {
	if bin < zeroBin {
		return -math.Float64frombits((zeroBin - bin) << binShift)
	}
	return math.Float64frombits((bin - zeroBin) << binShift)
}

// resolveQuantile resolves approx_quantile, which is near the value that percentile_disc gives.
func resolveQuantile(args []types.Type) *Function {
	if len(args) != 2 {
		return nil
	}
	t := settle(args[0], types.Float64)
	if !t.IsNumber() && t != types.Bytes || !settle(args[1], types.Float64).IsNumber() {
		return nil
	}
	return &Function{
		URN: plan.URNFreshet, Args: []types.Type{t, types.Float64}, Result: types.Float64,
		Fields: []types.Type{types.Bytes, types.Float64, types.Float64, types.Float64}, family: quantiles, HasSetting: true,
		newKernel: func(*Function) kernel { return &quantile{bins: tallies{countBits: binShift}, scale: int(t.Scale)} },
	}
}

// quantileBounds keeps a result within the values that were seen.
type quantileBounds struct {
	least, greatest best[float64]
	// fraction is NaN if the group's rows do not agree on it.
	fraction float64
}

func (b *quantileBounds) merge(least, greatest, fraction float64) {
	if b.least.seen && b.fraction != fraction {
		fraction = math.NaN()
	}
	b.fraction = fraction
	b.least.offer(least, false)
	b.greatest.offer(greatest, true)
}

type quantile struct {
	bins   tallies
	bounds array[quantileBounds]
	scale  int

	floats, zeros []float64
	entries       []uint64
}

func (k *quantile) grow(n int)            { k.bins.grow(n); k.bounds.grow(n) }
func (k *quantile) reset()                { k.bins.reset(); k.bounds.reset() }
func (k *quantile) clear(groups []uint32) { k.bins.clear(groups); k.bounds.clear(groups) }
func (k *quantile) footprint() int64      { return k.bins.footprint() + k.bounds.footprint() }

func (k *quantile) add(groups []uint32, in *input) {
	var fractions []float64
	if len(in.args) > 1 {
		fractions = vector.Values[float64](in.args[1])
	} else {
		k.zeros = grown(k.zeros[:0], len(groups))
		fractions = k.zeros
	}
	if in.args[0].Type == types.Bytes {
		for i, g := range groups {
			k.addStored(g, in.args[0].Bytes(i), fractions[i])
		}
		return
	}
	values := asFloats(in.args[0], &k.floats)
	for i, g := range groups {
		k.bounds.states[g].merge(values[i], values[i], fractions[i])
		k.bins.add(g, binOf(values[i])<<binShift+1)
	}
}

func (k *quantile) merge(groups []uint32, from kernel, sources []uint32) {
	others := from.(*quantile)
	for i, g := range groups {
		if other := others.bounds.states[sources[i]]; other.least.seen {
			k.bounds.states[g].merge(other.least.value, other.greatest.value, other.fraction)
			k.bins.addAll(g, others.bins.slots(sources[i]))
		}
	}
}

func (k *quantile) finish(dst *vector.Vector, groups []uint32) error {
	out := vector.Extend[float64](dst, len(groups))
	for i, g := range groups {
		switch bounds := k.bounds.states[g]; {
		case !bounds.least.seen:
			setNull(dst, len(groups), i)
		case bounds.fraction >= 0 && bounds.fraction <= 1:
			if err := k.sortBins(g); err != nil {
				return err
			}
			out[i] = bounds.find(k.entries) / math.Pow10(k.scale)
		default:
			return sqlerr.New(sqlerr.InvalidParameterValue, "the fraction of approx_quantile must be a constant from 0 to 1")
		}
	}
	return nil
}

// sortBins sets entries to those of a group that has rows.
func (k *quantile) sortBins(g uint32) error {
	if k.entries = k.bins.sorted(g, k.entries); k.entries[len(k.entries)-1]>>binShift >= strayBin {
		return sqlerr.New(sqlerr.InvalidParameterValue, "a bytea value is not a sketch from quantile_sketch, or is damaged")
	}
	return nil
}

func (b *quantileBounds) find(entries []uint64) float64 {
	const countMask = 1<<binShift - 1
	var total uint64
	for _, entry := range entries {
		total += entry & countMask
	}
	rank := uint64(math.Ceil(b.fraction * float64(total)))
	if rank <= 1 {
		return b.least.value
	}
	if rank >= total {
		return b.greatest.value
	}
	for entries[0]&countMask < rank {
		rank, entries = rank-entries[0]&countMask, entries[1:]
	}
	found := best[float64]{valueOfBin(entries[0] >> binShift), true}
	found.offer(b.least.value, true)
	found.offer(b.greatest.value, false)
	return found.value
}

func (k *quantile) encode(fields []*vector.Vector, groups []uint32) {
	var encoded []byte
	for _, g := range groups {
		k.entries = k.bins.sorted(g, k.entries)
		encoded = k.bins.appendEntries(encoded[:0], k.entries)
		fields[0].AppendBytes(encoded)
		bounds := k.bounds.states[g]
		vector.Append(fields[1], bounds.least.value)
		vector.Append(fields[2], bounds.greatest.value)
		vector.Append(fields[3], bounds.fraction)
	}
}

func (k *quantile) decode(fields []*vector.Vector) (err error) {
	least, greatest := vector.Values[float64](fields[1]), vector.Values[float64](fields[2])
	for i, fraction := range vector.Values[float64](fields[3]) {
		if k.entries, err = k.bins.readEntries(fields[0].Bytes(i), k.entries); err != nil {
			return err
		}
		if len(k.entries) > 0 && !fields[3].IsNull(i) {
			k.bins.addAll(uint32(i), k.entries)
			k.bounds.states[i].merge(least[i], greatest[i], fraction)
		}
	}
	return nil
}
