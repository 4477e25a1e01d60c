package aggregate

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/zeebo/xxh3"

	"freshet/internal/types"
	"freshet/internal/vector"
)

// A stored sketch is a BYTEA that names itself, so it stays one through any table, client or lake:
//
//	"FSK" | 'q' or 'd' | Version | body | XXH3-64 of all that, little-endian
//
//	body of 'q'   the least and the greatest value, little-endian doubles, then the bins' entries
//	body of 'd'   an encoded distinct sketch
var (
	quantileHeader = []byte{'F', 'S', 'K', 'q', Version}
	distinctHeader = []byte{'F', 'S', 'K', 'd', Version}
)

const checksumBytes = 8

func sealed(sketch []byte) []byte { return binary.LittleEndian.AppendUint64(sketch, xxh3.Hash(sketch)) }

// bodyOf returns nil unless value is a stored sketch with the given header.
func bodyOf(value, header []byte) []byte {
	end := len(value) - checksumBytes
	if end < len(header) || !bytes.HasPrefix(value, header) || binary.LittleEndian.Uint64(value[end:]) != xxh3.Hash(value[:end]) {
		return nil
	}
	return value[len(header):end]
}

// resolveQuantileSketch takes decimals as floats, so that sketches of any two columns merge.
func resolveQuantileSketch(args []types.Type) *Function {
	if len(args) != 1 {
		return nil
	}
	t := args[0]
	if t.Kind == types.KindDecimal {
		t = types.Float64
	}
	f := resolveQuantile([]types.Type{t, types.Float64})
	if f != nil {
		f.Args, f.Result, f.HasSetting = f.Args[:1], types.Bytes, false
		f.newKernel = func(*Function) kernel { return &quantileSketch{quantile{bins: tallies{countBits: binShift}}} }
	}
	return f
}

type quantileSketch struct{ quantile }

func (k *quantileSketch) merge(groups []uint32, from kernel, sources []uint32) {
	k.quantile.merge(groups, &from.(*quantileSketch).quantile, sources)
}

func (k *quantileSketch) finish(dst *vector.Vector, groups []uint32) error {
	var sketch []byte
	for _, g := range groups {
		bounds := k.bounds.states[g]
		if !bounds.least.seen {
			dst.AppendNulls(1)
			continue
		}
		if err := k.sortBins(g); err != nil {
			return err
		}
		sketch = append(sketch[:0], quantileHeader...)
		for _, bound := range [...]float64{bounds.least.value, bounds.greatest.value} {
			// Which zero or which NaN is the bound depends on the rows' order, and the bytes must not.
			if bound == 0 {
				bound = 0
			} else if math.IsNaN(bound) {
				bound = math.NaN()
			}
			sketch = binary.LittleEndian.AppendUint64(sketch, math.Float64bits(bound))
		}
		sketch = sealed(k.bins.appendEntries(sketch, k.entries))
		dst.AppendBytes(sketch)
	}
	return nil
}

func (k *quantile) addStored(g uint32, value []byte, fraction float64) {
	const boundsBytes = 16
	var least, greatest float64
	var err error = errDamagedSketch
	if body := bodyOf(value, quantileHeader); len(body) > boundsBytes {
		least, greatest = math.Float64frombits(binary.LittleEndian.Uint64(body)), math.Float64frombits(binary.LittleEndian.Uint64(body[8:]))
		k.entries, err = k.bins.readEntries(body[boundsBytes:], k.entries)
	}
	if err != nil {
		k.entries = append(k.entries[:0], strayBin<<binShift+1)
	}
	k.bounds.states[g].merge(least, greatest, fraction)
	k.bins.addAll(g, k.entries)
}

func resolveDistinctSketch(args []types.Type) *Function {
	f := resolveDistinct(args)
	if f != nil {
		f.Result, f.Counts, f.newKernel = types.Bytes, false, func(*Function) kernel { return new(distinctSketch) }
	}
	return f
}

type distinctSketch struct{ distinct }

func (k *distinctSketch) merge(groups []uint32, from kernel, sources []uint32) {
	k.distinct.merge(groups, &from.(*distinctSketch).distinct, sources)
}

func (k *distinctSketch) finish(dst *vector.Vector, groups []uint32) error {
	var sketch []byte
	for _, g := range groups {
		if k.tables[g].used == 0 {
			dst.AppendNulls(1)
			continue
		}
		sketch = sealed(k.appendEncoded(append(sketch[:0], distinctHeader...), g))
		dst.AppendBytes(sketch)
	}
	return nil
}

// addStored reports whether value is a stored sketch, and if so merges it.
func (k *distinct) addStored(g uint32, value []byte) bool {
	body := bodyOf(value, distinctHeader)
	return body != nil && k.addEncoded(g, body) == nil
}
