package warehouse

import (
	"slices"

	"github.com/dustin/go-humanize"

	"freshet/internal/sqlerr"
	"freshet/internal/vector"
)

// A row cannot be divided, and several copies of it are under way while it is logged, sealed and
// exported. So its text may take this share of the budget, within these bounds.
const (
	rowsPerBudget = 32
	leastRowLimit = 8 << 20
	mostRowLimit  = 128 << 20
)

// checkRowSizes refuses the first row of in.out whose text, bytes, JSON and arrays pass the limit.
func (in *intake) checkRowSizes() error {
	limit := int(min(max(in.session.w.budget.Limit()/rowsPerBudget, leastRowLimit), mostRowLimit))
	if storedText(in.out.Cols) <= limit {
		return nil
	}
	text := func(lo, hi int) (bytes int) {
		for _, col := range in.out.Cols {
			if col != nil {
				bytes += col.TextBytes(lo, hi)
			}
		}
		return bytes
	}
	for row := 0; row < in.out.Len; {
		end, bytes := vector.FitBy(row, min(in.out.Len, row+vector.BatchRows), limit, text)
		if bytes > limit {
			return sqlerr.New(sqlerr.LimitExceeded, "row %d, column %q: the row has %d bytes of values, and the limit is %s",
				in.rowNumber(row), in.longestColumn(row), bytes, humanize.IBytes(uint64(limit))).
				WithHint("divide the value among rows; the limit is a thirty-second of --memory, from 8 to 128 MiB")
		}
		row = end
	}
	return nil
}

// storedText is no less than the text of any one row, and is found without reading a row.
func storedText(cols []*vector.Vector) (bytes int) {
	for _, col := range cols {
		if col != nil && col.Len > 0 && col.Type.Width() == 0 {
			stored, _ := col.Locate(0)
			bytes += len(stored.Data)
		}
	}
	return bytes
}

func (in *intake) longestColumn(row int) string {
	lengths := make([]int, len(in.out.Cols))
	for i, col := range in.out.Cols {
		if col != nil {
			lengths[i] = col.TextBytes(row, row+1)
		}
	}
	return in.def.Columns[slices.Index(lengths, slices.Max(lengths))].Name
}
