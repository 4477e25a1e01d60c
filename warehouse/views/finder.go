package views

import (
	"context"
	"slices"

	"github.com/zeebo/xxh3"

	"freshet/internal/compare"
	"freshet/internal/keymap"
	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/tslsm/part"
	"freshet/tslsm/tombstone"
)

// tally is a multiset of rows.
type tally struct {
	keys   *keymap.Map
	counts []int
	ids    []uint32
}

func newTally(def *catalogpb.Table, columns []uint32) *tally {
	columnTypes := make([]types.Type, len(columns))
	for i, id := range columns {
		columnTypes[i] = def.Column(id).ValueType()
	}
	return &tally{keys: keymap.New(columnTypes)}
}

func (t *tally) add(rows *vector.Batch) {
	t.ids = t.keys.Insert(rows.Cols, rows.Len, nil, t.ids)
	t.counts = append(t.counts, make([]int, t.keys.Len()-len(t.counts))...)
	for _, id := range t.ids {
		t.counts[id]++
	}
}

// remove takes out one copy of each row that the tally has, if accept agrees.
func (t *tally) remove(cols []*vector.Vector, rows int, accept func(row int) bool) {
	t.ids = t.keys.Find(cols, rows, nil, t.ids)
	for row, id := range t.ids {
		if id != keymap.Missing && t.counts[id] > 0 && accept(row) {
			t.counts[id]--
		}
	}
}

// filters returns conditions that every row of the tally passes.
func (t *tally) filters(columns []uint32) (filters []scan.Filter) {
	for i, values := range t.keys.Keys() {
		switch nulls := len(compare.Predicate{Op: compare.IsNull}.Select(values, nil, nil)); {
		case nulls == values.Len:
			filters = append(filters, scan.Where(columns[i], compare.IsNull, nil))
		case nulls == 0 && !compare.Collated(values.Type):
			filters = append(filters, scan.Filter{Column: columns[i], Predicate: compare.OneOf(values)})
		}
	}
	return filters
}

// finder finds the _seq of the rows that are to be deleted, by a narrowed scan. A table with no key
// may narrow badly, so once its scans have cost as much as an index would, it gets one in memory.
type finder struct {
	columns []uint32
	keyed   bool
	memory  *memory.Account
	// taken is the rows that the present transaction deletes.
	taken tombstone.Set
	// scanned is the rows that scans have read since there was an index.
	scanned int64
	index   *rowIndex
}

// scansPerIndex is about how many times longer a row takes to index than to filter.
const scansPerIndex = 8

// take returns a row for each in a tally, if there is one, and none that it has returned before.
func (f *finder) take(ctx context.Context, source scan.Source, doomed *tally) (seqs []int64, err error) {
	if f.index == nil && !f.keyed && f.scanned > scansPerIndex*source.Estimate().Rows {
		f.index = &rowIndex{ids: keymap.New([]types.Type{types.UUID}), seqs: []int64{0}, under: []uint32{0}}
	}
	if f.index != nil {
		if err := f.catchUp(ctx, source); err != nil {
			return nil, err
		}
	}
	if f.index != nil {
		seqs = f.index.take(doomed)
	} else if seqs, err = f.search(ctx, source, doomed); err != nil {
		return nil, err
	}
	f.taken = f.taken.With(vector.Cast[uint64](seqs))
	return seqs, nil
}

// settle follows the end of a transaction.
func (f *finder) settle() {
	f.taken = tombstone.Set{}
	// The index keeps a place for every row that it has had.
	if f.index != nil && f.index.spent > max(len(f.index.seqs)/2, 64<<10) {
		f.forget()
	}
}

// forget must follow any removal of rows that take did not find.
func (f *finder) forget() {
	if f.index != nil {
		f.memory.Charge(-f.index.charged)
	}
	f.index, f.scanned = nil, 0
}

func (f *finder) each(ctx context.Context, source scan.Source, request scan.Request, use func(cols []*vector.Vector, seqs []int64) error) (scan.Counters, error) {
	request.Columns = append(slices.Clip(f.columns), catalogpb.SeqColumn)
	s, err := source.Scan(ctx, request)
	if err != nil {
		return scan.Counters{}, err
	}
	defer s.Close()
	var flat vector.Vector
	err = scan.Each(s, func(batch *scan.Batch) error {
		return use(batch.Cols[:len(f.columns)], vector.Values[int64](batch.Cols[len(f.columns)].Flat(&flat))[:batch.Len])
	})
	return s.Counters(), err
}

func (f *finder) search(ctx context.Context, source scan.Source, doomed *tally) (found []int64, err error) {
	request := scan.Request{Filters: doomed.filters(f.columns), Index: source.Table().Key().GetId()}
	work, err := f.each(ctx, source, request, func(cols []*vector.Vector, seqs []int64) error {
		doomed.remove(cols, len(seqs), func(row int) bool {
			free := !f.taken.Has(uint64(seqs[row]))
			if free {
				found = append(found, seqs[row])
			}
			return free
		})
		return nil
	})
	f.scanned += work.Read * part.BlockRows
	return found, err
}

// catchUp indexes the rows that were added since the last call, or gives the index up for lack of memory.
func (f *finder) catchUp(ctx context.Context, source scan.Source) error {
	x := f.index
	var refused error
	_, err := f.each(ctx, source, scan.Request{After: x.through}, func(cols []*vector.Vector, seqs []int64) error {
		x.add(cols, seqs, f.taken)
		size := x.ids.Footprint() + int64(4*cap(x.top)+12*cap(x.seqs))
		if refused = f.memory.Grow(size - x.charged); refused == nil {
			x.charged = size
		}
		return refused
	})
	if refused != nil {
		f.forget()
		return nil
	}
	return err
}

// rowIndex keeps a stack of _seq for each distinct row, which it knows by a hash of 128 bits.
type rowIndex struct {
	ids *keymap.Map
	// top is each row's uppermost entry in seqs, and under the one below each. Entry 0 is none.
	top, under []uint32
	seqs       []int64
	// through is the highest _seq that has been added, and spent the entries that were taken.
	through uint64
	spent   int
	charged int64
}

func hashesOf(cols []*vector.Vector, rows int) []*vector.Vector {
	keys, hashes := vector.New(types.Bytes), vector.New(types.UUID)
	compare.AppendKeys(keys, cols, nil, rows)
	words := vector.Extend[uint64](hashes, rows)
	for row := range rows {
		hash := xxh3.Hash128(keys.Bytes(row))
		words[2*row], words[2*row+1] = hash.Lo, hash.Hi
	}
	return []*vector.Vector{hashes}
}

func (x *rowIndex) add(cols []*vector.Vector, seqs []int64, except tombstone.Set) {
	ids := x.ids.Insert(hashesOf(cols, len(seqs)), len(seqs), nil, nil)
	x.top = append(x.top, make([]uint32, x.ids.Len()-len(x.top))...)
	for row, id := range ids {
		if x.through = max(x.through, uint64(seqs[row])); !except.Has(uint64(seqs[row])) {
			x.seqs, x.under = append(x.seqs, seqs[row]), append(x.under, x.top[id])
			x.top[id] = uint32(len(x.seqs) - 1)
		}
	}
}

func (x *rowIndex) take(doomed *tally) (seqs []int64) {
	rows := doomed.keys.Len()
	for row, id := range x.ids.Find(hashesOf(doomed.keys.Keys(), rows), rows, nil, nil) {
		for left := doomed.counts[row]; left > 0 && id != keymap.Missing && x.top[id] != 0; left-- {
			seqs, x.top[id] = append(seqs, x.seqs[x.top[id]]), x.under[x.top[id]]
		}
	}
	x.spent += len(seqs)
	return seqs
}
