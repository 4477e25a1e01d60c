package read

import (
	"slices"

	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/tslsm/part"
)

// Points is places in a tree's order, ascending and distinct: series and times, or keys.
type Points struct {
	Series []uint32
	Times  []int64
	Keys   *vector.Vector
	// Through, unless nil, makes each key the start of a range that ends with the keys that have
	// this prefix.
	Through *vector.Vector
	// Unique says that the keys are whole, and that at most one row counts for each.
	Unique bool
}

// Len is the number of points.
func (p *Points) Len() int {
	if p.Keys != nil {
		return p.Keys.Len
	}
	return len(p.Series)
}

// PointsOf returns the places of some rows, which are given by their series ids and stored
// times, or by their keys alone.
func PointsOf(cols ...*vector.Vector) *Points {
	rows := vector.Iota(nil, 0, cols[0].Len)
	new(compare.Sorter).Sort(rows, cols, nil)
	rows = slices.CompactFunc(rows, func(a, b uint32) bool {
		return !slices.ContainsFunc(cols, func(col *vector.Vector) bool { return compare.Rows(col, int(a), col, int(b)) != 0 })
	})
	sorted := make([]*vector.Vector, len(cols))
	for i, col := range cols {
		sorted[i] = vector.New(col.Type)
		sorted[i].AppendRows(col, rows)
	}
	if len(cols) == 1 {
		return &Points{Keys: sorted[0]}
	}
	return &Points{Series: vector.Values[uint32](sorted[0]), Times: vector.Values[int64](sorted[1])}
}

// maxPrefixes bounds the keys that IN lists on several columns multiply into.
const maxPrefixes = 1 << 16

// WholeKeys returns the only values of a unique key that can pass some filters, or nil if those do
// not name them. A scan of such points takes parts that are not sorted.
func WholeKeys(key []uint32, filters []scan.Filter) *Points {
	for _, column := range key {
		if !slices.ContainsFunc(filters, func(f scan.Filter) bool { return f.Column == column && names(f) }) {
			return nil
		}
	}
	points := keyRanges(key, filters)
	if points.Unique = points.Through == nil; !points.Unique {
		return nil
	}
	return points
}

func names(f scan.Filter) bool { return f.Op == compare.Equal || f.Op == compare.In }

// keyRanges returns ranges that hold every key that passes the filters, or nil for all keys.
func keyRanges(key []uint32, filters []scan.Filter) *Points {
	prefixes := vector.OfStrings(types.Bytes, "")
	for i, column := range key {
		var equal, lowest, highest *vector.Vector
		for _, f := range filters {
			switch {
			case f.Column != column:
			case names(f) && (i == 0 || prefixes.Len*f.Operands.Len <= maxPrefixes):
				equal = f.Operands
			case f.Op == compare.Greater || f.Op == compare.GreaterEqual:
				lowest = f.Operands
			case f.Op == compare.Less || f.Op == compare.LessEqual:
				highest = f.Operands
			}
		}
		if equal != nil {
			prefixes = extended(prefixes, equal)
			continue
		}
		if i == 0 && lowest == nil && highest == nil {
			return nil
		}
		return &Points{Keys: extended(prefixes, lowest), Through: extended(prefixes, highest)}
	}
	return &Points{Keys: prefixes}
}

// extended follows each prefix with each of some values, if there are any to add.
func extended(prefixes, values *vector.Vector) *vector.Vector {
	if values == nil {
		return prefixes
	}
	endings, keys := vector.New(types.Bytes), vector.New(types.Bytes)
	compare.AppendKeys(endings, []*vector.Vector{values}, nil, values.Len)
	endings = PointsOf(endings).Keys
	for i := range prefixes.Len {
		for j := range endings.Len {
			keys.AppendBytes(slices.Concat(prefixes.Bytes(i), endings.Bytes(j)))
		}
	}
	return keys
}

// narrow returns the extents that hold the scan's points, or else each source whole.
func (s *Scan) narrow() (extents []extent, err error) {
	points := s.tree.Points
	if points == nil && s.tree.Shape.Keyed() {
		points = keyRanges(s.tree.Shape.Key, s.request.Filters)
	}
	if points == nil {
		for at, src := range s.sources {
			extents = append(extents, extent{at, 0, uint32(src.info.Rows)})
		}
		return extents, nil
	}
	if points.Unique {
		return s.extentsOfKeys(points.Keys)
	}
	var probes []part.Probe
	if points.Keys != nil && points.Through == nil {
		for i := range points.Len() {
			probes = append(probes, part.ProbeOf(points.Keys.Bytes(i)))
		}
	}
	r := s.newSeeker()
	for at := range s.sources {
		c, err := r.cursor(at)
		if err != nil {
			return nil, err
		}
		if extents, err = c.appendExtents(extents, at, points, probes); err != nil {
			return nil, err
		}
		r.closeCursors()
	}
	return extents, nil
}

func (c *cursor) appendExtents(extents []extent, at int, points *Points, probes []part.Probe) (_ []extent, err error) {
	reached := uint32(0)
	for i := range points.Len() {
		lo, hi := reached, uint32(c.info.Rows)
		var from, through position
		switch {
		case points.Through != nil:
			from.key, through.key = points.Keys.Bytes(i), points.Through.Bytes(i)
		case points.Keys != nil:
			if !c.index.Keys.MayHave(probes[i]) {
				continue
			}
			from.key, through.key = points.Keys.Bytes(i), points.Keys.Bytes(i)
		default:
			time, directory := points.Times[i], c.index.Series
			if time < c.times.Min || time > c.times.Max {
				continue
			}
			entry, found := directory.Find(points.Series[i])
			if !found || time < directory.First[entry] || time > directory.Last[entry] {
				continue
			}
			lo, hi, from.time, through.time = max(lo, directory.Start(entry)), directory.Ends[entry], time, time
		}
		if lo, err = c.seek(lo, hi, from, atOrAfter); err != nil {
			return nil, err
		}
		if reached, err = c.seek(lo, hi, through, after); err != nil {
			return nil, err
		}
		extents = appendExtent(extents, extent{at, lo, reached})
	}
	return extents, nil
}

// appendExtent joins neighbours, and leaves out an extent with no rows.
func appendExtent(extents []extent, e extent) []extent {
	if n := len(extents) - 1; n >= 0 && extents[n].source == e.source && extents[n].hi == e.lo {
		extents[n].hi = e.hi
	} else if e.lo < e.hi {
		extents = append(extents, e)
	}
	return extents
}

// extentsOfKeys returns just the row that counts for each of some whole keys.
func (s *Scan) extentsOfKeys(keys *vector.Vector) (extents []extent, err error) {
	parts, places := make([]part.Part, len(s.sources)), make([]place, keys.Len)
	for at, src := range s.sources {
		parts[at] = src.part
	}
	if err := s.tree.locate(s.ctx, parts, keys, places); err != nil {
		return nil, err
	}
	found, _ := byPart(places, len(parts))
	for _, i := range found {
		extents = appendExtent(extents, extent{int(places[i].part - 1), places[i].row, places[i].row + 1})
	}
	return extents, nil
}
