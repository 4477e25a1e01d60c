package push

import (
	"slices"

	"freshet/exec/op"
	"freshet/exec/window"
	"freshet/internal/compare"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Window is the leaf for some window functions. It recomputes each partition that is touched,
// unless it learns that only the first rows of each are wanted.
type Window struct {
	*leaf
	input op.Operator
	spec  window.Spec
	// numbers says that every function is row_number.
	numbers bool
	// lastPlace, unless nil, is the worst rank that is wanted.
	lastPlace *place
}

// place is a value in the column of a ranking.
type place struct {
	column int
	limit  int64
}

// Window returns the leaf for some window functions, all of which are row_number if it numbers.
func (f *Flow) Window(input op.Operator, spec window.Spec, numbers bool) *Window {
	ties := tieBreakers(input, spec)
	spec.Order, spec.Ties = slices.Concat(spec.Order, ties), len(ties)
	build := func(sides ...op.Operator) op.Operator { return window.New(sides[0], spec) }
	w := &Window{input: input, spec: spec, numbers: numbers}
	w.leaf = f.newLeaf(build(input).Types(), f.newRecomputed(build, []Side{w.side(input)}))
	f.windows = append(f.windows, w)
	return w
}

func (w *Window) side(input op.Operator) Side {
	return Side{Rows: input, Keys: w.spec.Partition, Outputs: w.spec.Partition, Time: NoTime}
}

// tieBreakers returns the further keys that leave a window's order no choice. A step must find
// the result that an earlier one sent, whatever order the rows are fetched in.
func tieBreakers(input op.Operator, spec window.Spec) (ties []op.SortKey) {
	stored := input.Stored()
	for column := range input.Types() {
		sorts := func(key op.SortKey) bool { return key.Column == column }
		switch ordered := slices.ContainsFunc(spec.Order, sorts); {
		case stored != nil && stored.Columns[column].Role == op.Seq && ordered:
			return nil
		case !ordered && !slices.Contains(spec.Partition, column):
			ties = append(ties, op.SortKey{Column: column})
		}
	}
	return ties
}

// KeepFirst is window.Window's.
func (w *Window) KeepFirst(column int, k int64) {
	if !w.spec.Ranks() || column < len(w.input.Types()) {
		return
	}
	if !w.numbers {
		w.lastPlace = &place{column, k}
		return
	}
	if t, ok := w.node.(*top); ok {
		t.limit = min(t.limit, max(1, k))
		return
	}
	w.node = w.flow.newTop(w, max(1, k))
}

// Slice returns the rows [offset, end) of an input in some order.
func (f *Flow) Slice(input op.Operator, keys []op.SortKey, offset, end int64) op.Operator {
	width := len(input.Types())
	numbered := f.Window(input, window.Spec{Order: keys, Calls: []window.Call{window.RowNumber()}}, true)
	numbered.KeepFirst(width, end)
	return pick(comparing(comparing(numbered, width, compare.Greater, offset), width, compare.LessEqual, end), span(0, width))
}

// comparing returns the rows in which a BIGINT column compares in some way with a number.
func comparing(input op.Operator, column int, how compare.Op, number int64) op.Operator {
	return passing(input, column, compare.Predicate{Op: how, Operands: vector.Of(types.Int64, number)})
}
