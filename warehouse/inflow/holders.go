package inflow

import (
	"context"
	"slices"

	"freshet/internal/compare"
	"freshet/internal/keymap"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// holders knows, by the id of each value of one key, which rows have it.
type holders struct {
	*catalogpb.Index
	// columns has the key's positions in the table.
	columns  []int
	numbered *keymap.Map
	// ids has each change's id, or keymap.Missing if its key has a NULL and so equals no other.
	ids []uint32
	// inherits says that some change keeps a column of the key, and so has its id only once it is played.
	inherits bool
	of       []holding
}

type holding struct {
	// stored is the _seq of a stored row, or 0. For the table's key, storedAt is its place in replay.values.
	stored   int64
	storedAt int32
	// last is the newest change.
	last int32
}

const nobody = -1

// findHolders numbers the values of a key, and reads the rows that have them, unless stored is nil.
// The table's key comes first, since it brings the values that the changes keep.
func (r *replay) findHolders(ctx context.Context, index *catalogpb.Index, stored scan.Source) error {
	key := &holders{Index: index}
	var given, possible []*vector.Vector
	var keyTypes []types.Type
	for _, id := range index.Columns {
		column := r.def.Position(id)
		values := r.Cols[column]
		key.columns, given, keyTypes = append(key.columns, column), append(given, values), append(keyTypes, values.Type)
		if r.values[column] != nil && len(r.keys) > 0 {
			values, key.inherits = r.values[column], true
		}
		possible = append(possible, values)
	}
	key.numbered, r.keys = keymap.New(keyTypes), append(r.keys, key)
	key.ids = key.number(given, r.Len)
	if stored == nil {
		return nil
	}
	request := scan.Request{Index: index.Id, Columns: append(slices.Clone(index.Columns), catalogpb.SeqColumn)}
	for i, values := range possible {
		operands := vector.New(values.Type)
		if operands.AppendRows(values, compare.WithoutNulls([]*vector.Vector{values}, vector.Iota(nil, 0, values.Len), nil)); operands.Len == 0 {
			return nil
		}
		request.Filters = append(request.Filters, scan.Filter{Column: index.Columns[i], Predicate: compare.OneOf(operands)})
	}
	for column, values := range r.values {
		if id := r.def.Columns[column].Id; values != nil && key == r.keys[0] && !slices.Contains(request.Columns, id) {
			request.Columns = append(request.Columns, id)
		}
	}
	return r.readHolders(ctx, key, stored, request)
}

// number returns the id of each of some values of the key.
func (key *holders) number(columns []*vector.Vector, rows int) []uint32 {
	ids, _ := key.numbered.InsertComplete(columns, rows)
	for len(key.of) < key.numbered.Len() {
		key.of = append(key.of, holding{last: nobody})
	}
	return ids
}

// readHolders takes a request whose columns are the key's, then _seq, then any with kept values.
func (r *replay) readHolders(ctx context.Context, key *holders, stored scan.Source, request scan.Request) error {
	rows, err := stored.Scan(ctx, request)
	if err != nil {
		return err
	}
	defer rows.Close()
	next := int32(r.Len)
	return scan.Each(rows, func(batch *scan.Batch) error {
		seqs := vector.Values[int64](batch.Cols[len(key.Columns)].Flat(new(vector.Vector)))
		var ids, found []uint32
		if columns := batch.Cols[:len(key.Columns)]; key.inherits {
			ids = key.number(columns, batch.Len)
		} else {
			ids = key.numbered.Find(columns, batch.Len, nil, nil)
		}
		for row, id := range ids {
			if id != keymap.Missing {
				key.of[id].stored, key.of[id].storedAt, found = seqs[row], next, append(found, uint32(row))
				next++
			}
		}
		for column, values := range r.values {
			if values != nil && key == r.keys[0] {
				values.AppendRows(batch.Cols[slices.Index(request.Columns, r.def.Columns[column].Id)], found)
			}
		}
		return nil
	})
}

// holder is the row that now has a change's value of a key.
type holder struct {
	// identity is the same by every key: a stored row's _seq, a change's number inverted, or 0 for no row.
	identity int64
	// place is the row's in replay.values, or nobody.
	place int32
}

func (r *replay) holder(key *holders, row int) holder {
	if id := key.ids[row]; id != keymap.Missing {
		switch h := key.of[id]; {
		case h.last != nobody && r.live[h.last]:
			return holder{^int64(h.last), h.last}
		case h.stored != 0 && !r.deleted[h.stored]:
			return holder{h.stored, h.storedAt}
		}
	}
	return holder{place: nobody}
}
