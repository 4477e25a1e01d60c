package compare

import "freshet/internal/vector"

// MarkChanges flags each row of col, from one on, that differs from the row before. NULL
// equals NULL. It returns scratch, perhaps grown.
func MarkChanges(flags []bool, col *vector.Vector, from int, scratch []uint32) []uint32 {
	before, after := col.Slice(from-1, col.Len-1), col.Slice(from, col.Len)
	scratch = Columns(NotEqual, &before, &after, nil, scratch)
	for _, i := range scratch {
		flags[from+int(i)] = true
	}
	for row := from; col.MayHaveNulls() && row < col.Len; row++ {
		flags[row] = flags[row] || col.IsNull(row) != col.IsNull(row-1)
	}
	return scratch
}
