package vector

import "freshet/internal/types"

// BatchBytes is to wide rows what BatchRows is to narrow ones. Producers end a batch at about this
// size, which only a batch of one row passes by much.
const BatchBytes = 1 << 20

// offsetBytes is what a text value takes beside its bytes.
const offsetBytes = 4

// TextBytes is the length of the text in rows [lo, hi) once it is written out, whatever v's form.
// It is 0 for a type of fixed width.
func (v *Vector) TextBytes(lo, hi int) int {
	switch {
	case lo == hi || v.Type.Width() > 0:
		return 0
	case v.Dict != nil:
		return v.Dict.storedBytes(v.Codes[lo:hi])
	case v.Const:
		return (hi - lo) * len(v.Bytes(0))
	}
	return int(v.Offsets[hi] - v.Offsets[lo])
}

func (v *Vector) textBytesOf(rows []uint32) (bytes int) {
	switch {
	case v.Type.Width() > 0:
	case v.Dict != nil:
		for _, row := range rows {
			bytes += len(v.Dict.Bytes(int(v.Codes[row])))
		}
	case v.Const:
		return v.TextBytes(0, len(rows))
	default:
		return v.storedBytes(rows)
	}
	return bytes
}

// storedBytes is the length of some stored values of text.
func (v *Vector) storedBytes(values []uint32) (bytes int) {
	offsets := v.Offsets
	for _, i := range values {
		bytes += int(offsets[i+1] - offsets[i])
	}
	return bytes
}

// Longest is the length of the longest value in a flat vector of text.
func (v *Vector) Longest() (longest int) {
	for i := range v.Len {
		longest = max(longest, int(v.Offsets[i+1]-v.Offsets[i]))
	}
	return longest
}

// FlatBytes is the size of a flat copy of rows [lo, hi). Nil columns take none.
func FlatBytes(cols []*Vector, lo, hi int) (bytes int) {
	for _, col := range cols {
		if col != nil {
			bytes += (hi-lo)*col.rowBytes() + col.TextBytes(lo, hi)
		}
	}
	return bytes
}

func (v *Vector) rowBytes() int {
	if width := v.Type.Width(); width > 0 {
		return width
	}
	return offsetBytes
}

// Fit returns the end and the FlatBytes of as many of the rows [lo, hi) as fit in some room, or
// else of the first alone.
func Fit(cols []*Vector, lo, hi, room int) (end, bytes int) {
	return FitBy(lo, hi, room, func(lo, hi int) int { return FlatBytes(cols, lo, hi) })
}

// FitRows is Fit for listed rows, of which it returns the leading ones.
func FitRows(cols []*Vector, rows []uint32, room int) []uint32 {
	end, _ := FitBy(0, len(rows), room, func(lo, hi int) int { return FlatBytesOf(cols, rows[lo:hi]) })
	return rows[:end]
}

// FlatBytesOf is FlatBytes for listed rows.
func FlatBytesOf(cols []*Vector, rows []uint32) (bytes int) {
	for _, col := range cols {
		if col != nil {
			bytes += len(rows)*col.rowBytes() + col.textBytesOf(rows)
		}
	}
	return bytes
}

// FitBy is Fit by any measure of rows. It measures each row once if all fit, and else about twice.
func FitBy(lo, hi, room int, size func(lo, hi int) int) (end, bytes int) {
	if bytes = size(lo, hi); bytes <= room || hi-lo <= 1 {
		return hi, bytes
	}
	for end, bytes = lo, 0; hi-end > 1; {
		middle := (end + hi) / 2
		if more := size(end, middle); bytes+more <= room {
			end, bytes = middle, bytes+more
		} else {
			hi = middle
		}
	}
	if end == lo {
		return lo + 1, size(lo, lo+1)
	}
	return end, bytes
}

// Oversized reports whether a buffer is worth letting go, when a use has filled so little of it.
// Without that, each of many columns would keep room for the longest value that it ever had.
func Oversized(capacity, filled int) bool { return capacity > 64<<10 && capacity > 8*filled }

// Reuse is Reset for a buffer that batch after batch passes through. It keeps no Oversized text.
func (v *Vector) Reuse(t types.Type) {
	if len(v.Offsets) > 1 && Oversized(cap(v.Data), len(v.Data)) {
		v.Data = nil
	}
	v.Reset(t)
}
