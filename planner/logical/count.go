package logical

import (
	"freshet/internal/types"
	"freshet/internal/vector"
)

// RowCount returns the count of a LIMIT or an OFFSET for use in a condition, where nothing else
// would refuse a negative one.
func RowCount(count *Expr, clause string) *Expr {
	if n, known := count.Int64(); known && n >= 0 {
		return count
	}
	return Builtin("row_count", count, Constant(vector.OfStrings(types.Text, clause)))
}
