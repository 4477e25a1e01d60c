package read

import (
	"slices"

	"freshet/internal/types"
	"freshet/internal/vector"
)

// rowsPerEntry is how many rows of a batch must share a value for a dictionary to save work.
const rowsPerEntry = 2

// gathered joins rows of several windows. While those are all small dictionaries it stays one, over
// their entries joined, so that no row's text is copied and conditions are tried once an entry.
type gathered struct {
	// values has the rows, or the entries if there are codes.
	values, spare, coded vector.Vector
	codes                []uint32
}

func (g *gathered) reset(t types.Type) {
	g.values.Reuse(t)
	g.codes = g.codes[:0]
}

// addRange adds rows [lo, hi) of src, of the total that there will be.
func (g *gathered) addRange(src *vector.Vector, lo, hi, total int) {
	if codes := g.extend(src, hi-lo, total); codes != nil {
		copy(codes, src.Codes[lo:hi])
		g.addEntries(src.Dict, codes)
	} else {
		g.values.AppendRange(src, lo, hi)
	}
}

func (g *gathered) addRows(src *vector.Vector, rows []uint32, total int) {
	if codes := g.extend(src, len(rows), total); codes != nil {
		vector.Gather(codes, src.Codes, rows)
		g.addEntries(src.Dict, codes)
	} else {
		g.values.AppendRows(src, rows)
	}
}

// extend returns room for the codes of some rows of src, or nil once the rows are flat.
func (g *gathered) extend(src *vector.Vector, rows, total int) []uint32 {
	had := len(g.codes)
	if src.Dict != nil && rows > 0 && (had > 0 || g.values.Len == 0) && (g.values.Len+src.Dict.Len)*rowsPerEntry <= total {
		g.codes = slices.Grow(g.codes, rows)[:had+rows]
		return g.codes[had:]
	}
	if had > 0 {
		g.values, g.spare = g.spare, g.values
		g.values.Reset(g.spare.Type)
		g.values.AppendRows(&g.spare, g.codes)
		g.codes = g.codes[:0]
	}
	g.values.Reserve(total - g.values.Len)
	return nil
}

func (g *gathered) addEntries(entries *vector.Vector, codes []uint32) {
	first := uint32(g.values.Len)
	for i := range codes {
		codes[i] += first
	}
	g.values.AppendRange(entries, 0, entries.Len)
}

func (g *gathered) vector() *vector.Vector {
	if len(g.codes) == 0 {
		return &g.values
	}
	g.coded = vector.Vector{Type: g.values.Type, Len: len(g.codes), Dict: &g.values, Codes: g.codes}
	return &g.coded
}
