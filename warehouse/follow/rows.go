package follow

import "freshet/internal/vector"

// appendRange copies rows [lo, hi) into the first columns of a batch.
func appendRange(into, rows *vector.Batch, lo, hi int) {
	for i, column := range rows.Cols {
		into.Cols[i].AppendRange(column, lo, hi)
	}
	into.Len += hi - lo
}

func clearRows(rows *vector.Batch) {
	rows.Len = 0
	for _, column := range rows.Cols {
		column.Reset(column.Type)
	}
}

// isFull reports whether some flat rows make a batch. A column may lag behind the others.
func isFull(rows *vector.Batch) bool {
	bytes := 0
	for _, column := range rows.Cols {
		bytes += len(column.Data)
	}
	return rows.Len >= vector.BatchRows || bytes >= vector.BatchBytes
}
