package op

import (
	"slices"

	"freshet/internal/compare"
	"freshet/internal/keyfilter"
	"freshet/internal/scan"
	"freshet/internal/vector"
)

// Wanted tells an operator that its consumer, such as a join, will discard every row that does not have
// one of some values in a column. The operator may drop any of those rows sooner.
type Wanted struct {
	Column int
	// Values is flat, holds no NULL, is not empty, and may repeat.
	Values *vector.Vector
	// Op, unless it is Equal, is instead how the column must compare with the one value.
	Op compare.Op
	// Sought says that so few rows are expected that even a long list of values is worth searching.
	Sought bool
	// Whole asks that rows with equal values be dropped all or none, as below a GROUP BY.
	Whole bool
}

// At returns the same wish for another column.
func (w Wanted) At(column int) Wanted {
	w.Column = column
	return w
}

// Predicate returns the test that the wanted rows pass.
func (w Wanted) Predicate() compare.Predicate {
	if w.Op == compare.Equal {
		return compare.OneOf(w.Values)
	}
	return compare.Predicate{Op: w.Op, Operands: w.Values}
}

// Narrower is an operator that can act on what is Wanted, or pass it on to an input.
type Narrower interface {
	// Narrowed returns a new operator with the same Types and Stored.
	Narrowed(w Wanted) Operator
}

// Narrow returns o, made to drop unwanted rows if it can.
func Narrow(o Operator, w Wanted) Operator {
	if narrower, ok := o.(Narrower); ok {
		return narrower.Narrowed(w)
	}
	return o
}

// maxListedValues bounds the values that are handed to a scan. More would seldom rule out much.
// Where they are sought, maxSoughtValues does so for the columns by which storage finds rows.
const (
	maxListedValues = 256
	maxSoughtValues = 1 << 16
)

// Narrowed gives the scan a list of the values where it can find rows by them or they are text.
// Otherwise the scan skips blocks by their range, and a sieve tests the rows that are left.
func (r *read) Narrowed(w Wanted) Operator {
	narrowed, origin := *r, r.stored.Columns[w.Column]
	add := func(filters ...scan.Filter) { narrowed.request.Filters = slices.Concat(r.request.Filters, filters) }
	isWord, key := compare.Words(w.Values.Type) == 1, r.stored.Source.Table().Key().GetColumns()
	findsRows := origin.Role == Series || len(key) > 0 && key[0] == origin.ID
	switch {
	case w.Values.Len == 1, w.Values.Len <= maxListedValues && (findsRows || !isWord || w.Sought),
		w.Values.Len <= maxSoughtValues && (findsRows || !isWord) && w.Sought:
		add(scan.Filter{Column: origin.ID, Predicate: w.Predicate()})
	case isWord && origin.Role != Series:
		least, greatest := compare.Bounds(w.Values, 0, w.Values.Len)
		from := scan.Where(origin.ID, compare.GreaterEqual, new(w.Values.Slice(least, least+1)))
		to, filter := scan.Where(origin.ID, compare.LessEqual, new(w.Values.Slice(greatest, greatest+1))), keyfilter.New(w.Values)
		// A value out of range that the sieve may accept would otherwise be dropped from some blocks only.
		from.Rough = !w.Whole || filter.IsExact()
		to.Rough = from.Rough
		add(from, to)
		narrowed.sieves = append(slices.Clip(r.sieves), sieve{column: w.Column, filter: filter, always: w.Whole})
	}
	return &narrowed
}

// sieve drops the rows that a join would.
type sieve struct {
	column int
	filter *keyfilter.Filter
	always bool
	// rest is the number of batches still to pass untested, since the last test dropped too little.
	rest int
	// idle counts the tests in a row that did so.
	idle int
}

// restBatches is how long a sieve first rests. It then tries again, as rows often lie in order of
// key. Each test in vain doubles the rest, up to mostDoublings times.
const (
	restBatches   = 16
	mostDoublings = 3
)

// sift returns the step that puts batches through sieves.
func sift(sieves []sieve) Step {
	sieves = slices.Clone(sieves)
	var out Batch
	var words []int64
	var all, kept []uint32
	return func(b *Batch) (*Batch, error) {
		if b.Nodes != nil {
			return b, nil
		}
		if len(all) < b.Len {
			all, kept = vector.Iota(all, 0, b.Len), vector.Sized(kept, b.Len)
		}
		var sel []uint32
		rows := all[:b.Len]
		for i := range sieves {
			s, tested := &sieves[i], len(rows)
			if s.rest--; s.rest >= 0 || tested == 0 {
				continue
			}
			column := b.Cols[s.column]
			// What lies under a NULL is arbitrary, and might be taken for a member.
			if sel = s.filter.Select(compare.ViewOrdinals(&words, column, sel), rows, kept); column.MayHaveNulls() {
				sel = compare.Predicate{Op: compare.IsNotNull}.Select(column, sel, sel)
			}
			if rows = sel; !s.always && 4*len(rows) > 3*tested {
				s.rest, s.idle = restBatches<<min(s.idle, mostDoublings), s.idle+1
			} else {
				s.idle = 0
			}
		}
		return out.Narrow(b, rows), nil
	}
}
