package expr

import (
	"slices"

	"freshet/internal/compare"
	"freshet/internal/halt"
	"freshet/internal/kernel"
	"freshet/internal/keymap"
	"freshet/internal/vector"
)

// A lookup beats a pass for each condition from fewestLookedUp on. Its operands each have a bit in a word.
const (
	fewestLookedUp = 8
	mostOperands   = 64
)

// lookup finds by hash the first of many conditions that a row meets, where each sets the same
// operands equal to constants: the branches of (a, b) IN ((1, 2), ...), or the WHENs of CASE a.
type lookup struct {
	operands []*Expr
	keys     *keymap.Map
	// first has, for each key, the first condition that names it.
	first []uint32
}

// newLookup returns nil unless the conditions have that form, and are many.
func newLookup(conditions []*Expr) *lookup {
	if len(conditions) < fewestLookedUp {
		return nil
	}
	var l lookup
	var constants []*vector.Vector
	for i, condition := range conditions {
		parts := condition.Conjuncts()
		if len(parts) > mostOperands || i > 0 && len(parts) != len(l.operands) {
			return nil
		}
		for at, part := range parts {
			operand, value := part.equality()
			if operand == nil || i > 0 && !operand.same(l.operands[at]) {
				return nil
			}
			if i == 0 {
				l.operands, constants = append(l.operands, operand), append(constants, vector.New(value.Type))
			}
			constants[at].AppendRange(value, 0, 1)
		}
	}
	l.keys = keymap.New(typesOf(l.operands))
	for condition, id := range l.keys.Insert(constants, len(conditions), nil, nil) {
		if int(id) == len(l.first) {
			l.first = append(l.first, uint32(condition))
		}
	}
	return &l
}

// equality takes apart a comparison of something that is not volatile with a value that is not NULL.
func (e *Expr) equality() (operand *Expr, value *vector.Vector) {
	if !e.calls("equal") {
		return nil, nil
	}
	operand, bound := e.args[0], e.args[1]
	if operand.isConstant() {
		operand, bound = bound, operand
	}
	if !bound.isConstant() || bound.value.IsNull(0) || bound.resultType != operand.resultType || operand.IsVolatile() {
		return nil, nil
	}
	return operand, bound.value
}

func (l *lookup) moved(place func(column int) int) *lookup {
	moved := *l
	moved.operands = make([]*Expr, len(l.operands))
	for i, operand := range l.operands {
		moved.operands[i] = operand.Moved(place)
	}
	return &moved
}

// finder is one evaluator's use of a lookup.
type finder struct {
	*lookup
	evaluators []*Evaluator
	values     []*vector.Vector
	// partial has, for each set of operands that have been NULL together, the keys of the others.
	partial           map[uint64]*keymap.Map
	nulls             []uint64
	ids, rows, starts []uint32
}

func (l *lookup) newFinder() *finder {
	f := &finder{lookup: l, values: make([]*vector.Vector, len(l.operands)), partial: map[uint64]*keymap.Map{}}
	for _, operand := range l.operands {
		f.evaluators = append(f.evaluators, operand.NewEvaluator())
	}
	return f
}

// evaluate computes the operands, and reports whether there is a lookup and they have not failed.
// If they have, the conditions must be tried in turn, since one part may guard the next.
func (f *finder) evaluate(rows *vector.Batch, sel []uint32) bool {
	if f == nil {
		return false
	}
	for i, evaluator := range f.evaluators {
		var err error
		if f.values[i], err = evaluator.Eval(rows, sel); err != nil {
			return false
		}
	}
	return true
}

// find returns the key of each listed row, or keymap.Missing.
func (f *finder) find(listed []uint32) []uint32 {
	f.ids = f.keys.Find(f.values, f.values[0].Len, listed, f.ids)
	return f.ids
}

// selectFound returns the rows of sel that meet some condition.
func (f *finder) selectFound(sel, out []uint32) []uint32 {
	out = kernel.Selection(out, sel, f.values[0].Len)
	kept := 0
	for i, id := range f.find(out) {
		if out[kept] = out[i]; id != keymap.Missing {
			kept++
		}
	}
	return out[:kept]
}

// markUnknown makes NULL, in the result of an OR, the rows that lack some operands and match a key in the others.
func (f *finder) markUnknown(result *vector.Vector) {
	if !slices.ContainsFunc(f.values, (*vector.Vector).MayHaveNulls) {
		return
	}
	f.nulls = vector.Sized(f.nulls, result.Len)
	clear(f.nulls)
	for i, value := range f.values {
		f.rows = compare.Predicate{Op: compare.IsNull}.Select(value, nil, f.rows)
		for _, row := range f.rows {
			f.nulls[row] |= 1 << i
		}
	}
	for first, lacking := range f.nulls {
		if lacking == 0 {
			continue
		}
		f.rows = f.rows[:0]
		for row := first; row < len(f.nulls); row++ {
			if f.nulls[row] == lacking {
				f.nulls[row], f.rows = 0, append(f.rows, uint32(row))
			}
		}
		f.ids = f.keysWithout(lacking).Find(without(f.values, lacking), result.Len, f.rows, f.ids)
		for i, id := range f.ids {
			result.NullFlags()[f.rows[i]] = id != keymap.Missing
		}
	}
}

func (f *finder) keysWithout(lacking uint64) *keymap.Map {
	// mostKept bounds the memory of rows whose NULLs fall in very many ways.
	const mostKept = 16
	keys := f.partial[lacking]
	if keys == nil {
		keys = keymap.New(typesOf(without(f.operands, lacking)))
		keys.Insert(without(f.keys.Keys(), lacking), f.keys.Len(), nil, nil)
		if len(f.partial) < mostKept {
			f.partial[lacking] = keys
		}
	}
	return keys
}

func without[T any](all []T, lacking uint64) (rest []T) {
	for i, item := range all {
		if lacking>>i&1 == 0 {
			rest = append(rest, item)
		}
	}
	return rest
}

// takeFound gives the merger the results of a CASE's open rows, whose operands the finder has.
func (v *Evaluator) takeFound(rows *vector.Batch) error {
	// The rows are sorted by key, with those that have none last.
	f := v.finder
	first, ids := f.first, f.find(v.open)
	none := uint32(len(first))
	for i, id := range ids {
		ids[i] = min(id, none)
	}
	v.taken, f.starts = kernel.SortByID(v.taken, f.starts, v.open, ids, len(first)+1, halt.Watch{})
	starts := f.starts
	for id := range none + 1 {
		result, taken := v.args[len(v.args)-1], v.taken[starts[id]:starts[id+1]:starts[id+1]]
		if id < none {
			result = v.args[2*first[id]+1]
		}
		if err := v.take(result, rows, taken); err != nil {
			return err
		}
	}
	return nil
}
