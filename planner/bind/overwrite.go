package bind

import (
	"slices"

	"freshet/internal/compare"
	"freshet/planner/logical"
	"freshet/proto/catalogpb"
)

// takesWholeRow reports whether a DO UPDATE leaves a row just as the INSERT proposed it, on a table
// where storage can then put the one in the other's place. stored and proposed are the two rows' columns.
func takesWholeRow(update *Step, stored, proposed []*logical.Column) bool {
	table := update.Table
	key := table.Key()
	isOtherKey := func(index *catalogpb.Index) bool { return index != key && (index.Unique || index.Primary) }
	if !key.GetPrimary() || slices.ContainsFunc(table.Indexes, isOtherKey) || table.VersionColumn != 0 {
		return false
	}
	for i, column := range table.Columns {
		// An update keeps the time of arrival.
		if column.Hidden || update.Inputs[i] < 0 {
			return false
		}
		value := update.Plan.Output[update.Inputs[i]]
		isSameInBoth := slices.Contains(key.Columns, column.Id) && !compare.HasVariants(column.ValueType())
		if value != proposed[i] && (value != stored[i] || !isSameInBoth) {
			return false
		}
	}
	return true
}
