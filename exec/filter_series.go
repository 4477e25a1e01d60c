package exec

import (
	"slices"

	"freshet/exec/expr"
	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/vector"
)

// Conditions are tried on the tags of a table that fills so many batches, and has so many rows for each series.
const (
	leastBatchesForTags = 8
	leastRowsPerTag     = 16
)

// seriesFilters turns conditions on one series column, such as host LIKE 'web%', into lists of the
// tags that pass. The scan then reads no other series. The conditions still judge every row read.
func (f *filter) seriesFilters(ctx *op.Context) (filters []scan.Filter, err error) {
	rows := int(f.stored.Source.Estimate().Rows)
	if rows < leastBatchesForTags*ctx.BatchRows {
		return nil, nil
	}
	for _, condition := range f.conditions {
		columns := condition.Columns()
		if len(columns) != 1 || f.stored.Columns[columns[0]].Role != op.Series || condition.IsVolatile() {
			continue
		}
		column := columns[0]
		id := f.stored.Columns[column].ID
		none := scan.Filter{Column: id, Predicate: compare.OneOf(vector.New(f.Types()[column]))}
		empty, err := f.stored.Source.Scan(ctx.Context, scan.Request{Columns: []uint32{id}, Filters: []scan.Filter{none}})
		if err != nil {
			return nil, err
		}
		var passed *vector.Vector
		if tags := empty.Tags(id); tags.Len <= rows/leastRowsPerTag {
			passed = passingTags(condition, tags)
		}
		if empty.Close(); passed != nil {
			filters = append(filters, scan.Filter{Column: id, Predicate: compare.OneOf(passed)})
		}
	}
	return filters, nil
}

// passingTags returns nil if a list cannot stand for the condition: a NULL passes, or some tag
// fails, which is an error only if one of its rows is read.
func passingTags(condition *expr.Expr, tags *vector.Vector) *vector.Vector {
	evaluator, passed := condition.Moved(func(int) int { return 0 }).NewEvaluator(), vector.New(tags.Type)
	for lo := 0; lo < tags.Len; lo += vector.BatchRows {
		part := tags.Slice(lo, min(tags.Len, lo+vector.BatchRows))
		rows, err := evaluator.Select(&vector.Batch{Len: part.Len, Cols: []*vector.Vector{&part}}, nil, nil)
		if err != nil || slices.ContainsFunc(rows, func(row uint32) bool { return part.IsNull(int(row)) }) {
			return nil
		}
		passed.AppendRows(&part, rows)
	}
	passed.Nulls = nil
	return passed
}
