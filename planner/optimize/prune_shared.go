package optimize

import (
	"slices"

	"freshet/planner/logical"
)

// pruneShared narrows each shared plan to the columns that its readers use. Readers come first,
// since narrowing one may leave it with less use for the plans that it reads in turn.
func pruneShared(plan *logical.Plan, env Env) {
	read := map[*logical.Plan][]*logical.Column{}
	for _, part := range slices.Backward(plan.Parts()) {
		if columns, ok := read[part]; ok {
			part.Output = slices.DeleteFunc(slices.Clone(part.Output), func(column *logical.Column) bool { return !slices.Contains(columns, column) })
			pruneColumns(part, env)
		}
		logical.Walk(&part.Root, func(place *logical.Node) {
			if reference, ok := (*place).(*logical.Reference); ok {
				read[reference.Plan] = append(read[reference.Plan], reference.Source...)
			}
		})
	}
}

// ofUsed returns the entries of a list that stand at the places of used columns.
func (used usedColumns) ofUsed(list, columns []*logical.Column) (kept []*logical.Column) {
	for i, column := range columns {
		if used[column] {
			kept = append(kept, list[i])
		}
	}
	return kept
}
