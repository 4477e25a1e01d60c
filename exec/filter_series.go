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
		origin := f.stored.Columns[columns[0]]
		passed, err := f.tagsThatPass(ctx, condition, origin.ID, rows/leastRowsPerTag)
		if err != nil {
			return nil, err
		}
		if passed != nil {
			filters = append(filters, scan.Filter{Column: origin.ID, Predicate: compare.OneOf(passed)})
		}
	}
	return filters, nil
}

// tagsThatPass returns nil if a column has more than so many tags, or if a list cannot stand for the
// condition: a NULL passes, or some tag fails, which is an error only if one of its rows is read.
func (f *filter) tagsThatPass(ctx *op.Context, condition *expr.Expr, id uint32, most int) (*vector.Vector, error) {
	passed := vector.New(f.stored.Source.Table().Column(id).ValueType())
	none := scan.Filter{Column: id, Predicate: compare.OneOf(passed)}
	empty, err := f.stored.Source.Scan(ctx.Context, scan.Request{Columns: []uint32{id}, Filters: []scan.Filter{none}})
	if err != nil {
		return nil, err
	}
	defer empty.Close()
	tags, evaluator := empty.Tags(id), condition.Moved(func(int) int { return 0 }).NewEvaluator()
	if tags.Len > most {
		return nil, nil
	}
	for lo := 0; lo < tags.Len; lo += vector.BatchRows {
		part := tags.Slice(lo, min(tags.Len, lo+vector.BatchRows))
		rows, failure := evaluator.Select(&vector.Batch{Len: part.Len, Cols: []*vector.Vector{&part}}, nil, nil)
		isNull := func(row uint32) bool { return part.IsNull(int(row)) }
		if err := ctx.Interrupted(); err != nil || failure != nil || slices.ContainsFunc(rows, isNull) {
			return nil, err
		}
		passed.AppendRows(&part, rows)
	}
	passed.Nulls = nil
	return passed, nil
}
