package parquetscan

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/parquet-go/format"

	"freshet/internal/compare"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// span is the rows [lo, hi) of a file.
type span struct{ lo, hi int64 }

// narrow keeps the parts of some spans of one row group in which, by the statistics of the group
// and of its pages, a row may pass.
func (c *Column) narrow(spans []span, group int, p compare.Predicate) ([]span, error) {
	stored := &c.footer.RowGroups[group].Columns[c.leaf.at]
	stats := &stored.MetaData.Statistics
	switch {
	case p.Op == compare.IsNull && c.leaf.defined == 0:
		return nil, nil
	case p.Operands == nil || stats.MinValue == nil || stats.MaxValue == nil:
		// A writer that leaves out a chunk's bounds may fill those of its pages with zeros.
		return spans, nil
	case !c.mayMatch(p, stats.MinValue, stats.MaxValue):
		return nil, nil
	case stored.ColumnIndexLength <= 0 || stored.OffsetIndexLength <= 0:
		return spans, nil
	}
	var index format.ColumnIndex
	if err := c.readIndex(group, &index, columnIndexOf); err != nil {
		return nil, err
	}
	k, err := c.chunkOf(group)
	if err != nil {
		return nil, err
	}
	if pages := len(k.starts) - 1; len(index.NullPages) != pages || len(index.MinValues) != pages || len(index.MaxValues) != pages {
		return nil, c.file.damaged(stored.ColumnIndexOffset, "the two indexes of a column's pages differ in length")
	}
	var kept []span
	for _, s := range spans {
		for page := holding(k.starts, s.lo); k.starts[page] < s.hi; page++ {
			if index.NullPages[page] || !c.mayMatch(p, index.MinValues[page], index.MaxValues[page]) {
				continue
			}
			next := span{max(s.lo, k.starts[page]), min(s.hi, k.starts[page+1])}
			if last := len(kept) - 1; last >= 0 && kept[last].hi == next.lo {
				next.lo, kept = kept[last].lo, kept[:last]
			}
			kept = append(kept, next)
		}
	}
	return kept, nil
}

// mayMatch is false only if no value between two stored bounds passes.
func (c *Column) mayMatch(p compare.Predicate, lowest, highest []byte) bool {
	lo, hi := c.bound(lowest), c.bound(highest)
	if lo == nil || hi == nil {
		return true
	}
	if c.as.IsFloat() {
		// Bounds leave NaN out, which is above every number. Old writers let it spoil them.
		hi = fromFloats([]float64{math.NaN()}, c.as)
		if compare.Rows(lo, 0, hi, 0) == 0 {
			return true
		}
	}
	return p.MayMatch(lo, hi, 0)
}

// bound returns nil where stored values are not ordered as those of the type are, or writers
// disagree on their order.
func (c *Column) bound(stored []byte) *vector.Vector {
	as := c.as
	switch l := c.leaf; {
	case l.repeats > 0 || l.Type.V == format.Int96 || as.Kind == types.KindUUID:
		return nil
	case l.Type.V == format.ByteArray && (as.Kind == types.KindText || as.Kind == types.KindBytes):
		// A bound may be cut in the middle of a character.
		return vector.OfStrings(as, string(stored))
	case l.Type.V == format.ByteArray && as.Kind != types.KindDecimal:
		return nil
	case l.Type.V == format.ByteArray:
		stored = append(binary.LittleEndian.AppendUint32(nil, uint32(len(stored))), stored...)
	}
	value, _ := c.leaf.decode(format.Plain, stored, 1, as) // Reading the pages names the fault.
	return value
}
