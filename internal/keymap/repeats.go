package keymap

import (
	"math/bits"
	"slices"

	"freshet/internal/simd"
	"freshet/internal/vector"
)

// repeats finds, from dictionary codes alone, the rows of a call that repeat an earlier row's
// key, so that only the rest need be encoded and hashed.
//
// A row is first matched by a signature of as many columns as fit a small table, the largest
// dictionary first. That one nearly always decides the others, as a host decides its region; the
// columns left out are checked afterwards.
type repeats struct {
	// distinct lists the rows to look up, in order.
	distinct []uint32
	// places gives each selected row's key as a place in distinct, unless the signatures are exact:
	// then they tell all keys apart, and firsts has the first selected row of each that occurs.
	places, firsts []uint32
	exact          bool

	columns                      []codes
	signatures, latest           []uint32
	models, differences, scratch []uint32
	marks                        []uint64
}

// codes is a dictionary column without its values.
type codes struct {
	values []uint32
	limit  int
}

// find reports false if the keys are not all coded or constant, or if too few of them repeat.
func (r *repeats) find(keys []*vector.Vector, sel []uint32, count int) bool {
	defer func() { clear(r.columns) }()
	r.columns = r.columns[:0]
	for _, key := range keys {
		if key.IsFlat() {
			return false
		}
		// The series columns of a scan share their codes.
		shared := func(other codes) bool { return &other.values[0] == &key.Codes[0] }
		if key.Dict != nil && key.Dict.Len > 1 && !slices.ContainsFunc(r.columns, shared) {
			r.columns = append(r.columns, codes{key.Codes, key.Dict.Len})
		}
	}
	slices.SortFunc(r.columns, func(a, b codes) int { return b.limit - a.limit })
	signed, limit := r.sign(sel, count)
	if r.exact = signed == len(r.columns) && limit <= count; r.exact {
		r.findFirsts(sel, limit)
		return true
	}
	if r.match(limit) > count/2 {
		return false
	}
	r.differences = vector.Sized(r.differences, count)
	clear(r.differences)
	for _, column := range r.columns[signed:] {
		values, differences := r.selected(column, sel, count), r.differences
		for i, model := range r.models[:len(values)] {
			differences[i] |= values[i] ^ values[model]
		}
	}
	r.distinct, r.places = r.distinct[:0], vector.Sized(r.places, count)
	for i, model := range r.models {
		if model == uint32(i) || r.differences[i] != 0 {
			r.places[i], r.distinct = uint32(len(r.distinct)), append(r.distinct, rowAt(sel, i))
		} else {
			r.places[i] = r.places[model]
		}
	}
	return true
}

func (r *repeats) findFirsts(sel []uint32, limit int) {
	signatures := r.signatures
	r.latest, r.marks = vector.Sized(r.latest, limit), vector.Sized(r.marks, simd.MaskWords(len(signatures)))
	// A signature that does not occur keeps row 0, which is the first of some other.
	first, marks := r.latest, r.marks
	clear(first)
	clear(marks)
	for i := len(signatures) - 1; i >= 0; i-- {
		first[signatures[i]] = uint32(i)
	}
	for _, i := range first {
		marks[i/64] |= 1 << (i % 64)
	}
	r.firsts = simd.Select(r.firsts, marks)
	if r.distinct = append(r.distinct[:0], r.firsts...); sel != nil {
		vector.Gather(r.distinct, sel, r.firsts)
	}
}

// spread sets the id of each selected row, given those of the distinct ones.
func (r *repeats) spread(ids, found []uint32) {
	if !r.exact {
		vector.Gather(ids, found, r.places)
		return
	}
	idOf := r.latest
	for at, i := range r.firsts {
		idOf[r.signatures[i]] = found[at]
	}
	vector.Gather(ids, idOf, r.signatures)
}

func (r *repeats) selected(column codes, sel []uint32, count int) []uint32 {
	if sel == nil {
		return column.values[:count]
	}
	r.scratch = vector.Sized(r.scratch, count)
	vector.Gather(r.scratch, column.values, sel)
	return r.scratch
}

// signaturesPerRow allows for the dictionary of a batch, which may have each value once for each
// block that went into it. Few of the signatures then occur.
const signaturesPerRow = 8

// sign sets each row's signature, below limit, from some leading columns.
func (r *repeats) sign(sel []uint32, count int) (signed, limit int) {
	r.signatures = vector.Sized(r.signatures, count)
	signatures := r.signatures
	if len(r.columns) == 0 {
		clear(signatures)
		return 0, 1
	}
	copy(signatures, r.selected(r.columns[0], sel, count))
	for signed, limit = 1, r.columns[0].limit; signed < len(r.columns); signed++ {
		column := r.columns[signed]
		if limit*column.limit > signaturesPerRow*count {
			break
		}
		for i, code := range r.selected(column, sel, count) {
			signatures[i] += code * uint32(limit)
		}
		limit *= column.limit
	}
	return signed, limit
}

// match gives each row a model: an earlier row with its signature that is its own model, or else
// itself. It counts the latter.
func (r *repeats) match(limit int) (models int) {
	signatures := r.signatures
	r.models = vector.Sized(r.models, len(signatures))
	r.latest = vector.Sized(r.latest, 1<<bits.Len(uint(min(limit, 2*len(signatures))-1)))
	clear(r.latest)
	latest, models := r.latest, 1
	for i, signature := range signatures {
		model := &latest[int(signature)&(len(latest)-1)]
		if signatures[*model] != signature {
			*model = uint32(i)
			models++
		}
		r.models[i] = *model
	}
	return models
}
