package warehouse

import (
	"context"
	"slices"

	"freshet/internal/compare"
	"freshet/internal/keymap"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// In a scan, finding a key costs about as much as passing over rowsPerLookup stored rows. Fewer than
// minPassRows keys cost little either way.
const (
	rowsPerLookup = 64
	minPassRows   = 64
)

func (u *upsert) findAllHolders(ctx context.Context) error {
	u.rivals = new(vector.Batch)
	for _, key := range u.keys {
		if err := u.findHolders(ctx, key); err != nil {
			return err
		}
	}
	return nil
}

// findHolders numbers the proposed values of a key, and reads the stored rows that have them.
func (u *upsert) findHolders(ctx context.Context, key *conflictKey) error {
	def := u.step.Table
	values := &vector.Batch{Len: u.proposed.Len, Cols: make([]*vector.Vector, len(key.Columns))}
	for i, id := range key.Columns {
		values.Cols[i] = u.proposed.Cols[def.Position(id)]
	}
	key.ids = slices.Repeat([]uint32{keymap.Missing}, values.Len)
	complete := compare.WithoutNulls(values.Cols, vector.Iota(nil, 0, values.Len), nil)
	if len(complete) == 0 {
		return nil
	}
	if values = pick(values, complete); !tslsm.StoredBy(def, key.Index) {
		key.number(complete, key.remember(values))
		return u.scanForHolders(ctx, key, values)
	}
	found, err := u.snapshot.LookUp(ctx, def.Id, values, u.wanted(nil), u.rivalMemory)
	if err != nil {
		return err
	}
	ids := found.Firsts
	if !u.isOnlyRound {
		ids = key.remember(values)
	}
	key.number(complete, ids)
	vector.Gather(found.Keys, ids, found.Keys)
	u.noteHolders(key, found.Keys, &found.Batch, true)
	return nil
}

// remember returns ids that hold in every round.
func (k *conflictKey) remember(values *vector.Batch) []uint32 {
	if k.values == nil {
		var keyTypes []types.Type
		for _, column := range values.Cols {
			keyTypes = append(keyTypes, column.Type)
		}
		k.values = keymap.New(keyTypes)
	}
	return k.values.Insert(values.Cols, values.Len, nil, nil)
}

// number gives some proposed rows their ids, and frees those that the statement has not taken.
func (k *conflictKey) number(rows, ids []uint32) {
	known := len(k.holders)
	k.holders = append(k.holders, make([]int32, max(0, int(slices.Max(ids))+1-known))...)
	for i, id := range ids {
		if k.ids[rows[i]] = id; k.holders[id] != taken {
			k.holders[id] = free
		}
		// Ids are given in order, so one that is not above all before it has come before.
		k.hasRepeated, known = k.hasRepeated || int(id) < known, int(id)+1
	}
}

// wanted returns what to read of a stored row: all of it for DO UPDATE, or else some columns. Its _seq follows.
func (u *upsert) wanted(least []uint32) []uint32 {
	ids := make([]uint32, 0, len(u.step.Table.Columns)+1)
	for _, column := range u.step.Table.Columns {
		if u.step.OnConflict.Pairs != nil || slices.Contains(least, column.Id) {
			ids = append(ids, column.Id)
		}
	}
	return append(ids, catalogpb.SeqColumn)
}

// scanForHolders is for a key that the rows are not stored by.
func (u *upsert) scanForHolders(ctx context.Context, key *conflictKey, keys *vector.Batch) error {
	wanted := u.wanted(key.Columns)
	source, request := u.snapshot.Source(u.step.Table.Id), scan.Request{Index: key.Id, Columns: wanted}
	isPass := keys.Len >= minPassRows && int64(keys.Len)*rowsPerLookup >= source.Estimate().Rows
	for i, values := range keys.Cols {
		request.Filters = append(request.Filters, filtersFor(key.Columns[i], values, isPass)...)
	}
	columns := make([]*vector.Vector, len(key.Columns))
	return scanEach(ctx, source, request, func(stored *vector.Batch) error {
		for i, id := range key.Columns {
			columns[i] = stored.Cols[slices.Index(wanted, id)]
		}
		before := footprint(u.rivals)
		u.noteHolders(key, key.values.Find(columns, stored.Len, nil, nil), stored, false)
		return u.rivalMemory.Grow(footprint(u.rivals) - before)
	})
}

// filtersFor asks for the rows that have some values or, in a pass, for all from the least to the greatest.
func filtersFor(column uint32, values *vector.Vector, isPass bool) []scan.Filter {
	if !isPass {
		return []scan.Filter{{Column: column, Predicate: compare.OneOf(values)}}
	}
	least, greatest := compare.Bounds(values, 0, values.Len)
	return []scan.Filter{
		scan.Where(column, compare.GreaterEqual, new(values.Slice(least, least+1))),
		scan.Where(column, compare.LessEqual, new(values.Slice(greatest, greatest+1))),
	}
}

// noteHolders takes in stored rows, whose last column is _seq, given the ids of their keys. If they are
// all that the round will find, and its own, they become the rivals without a copy.
func (u *upsert) noteHolders(key *conflictKey, ids []uint32, stored *vector.Batch, areAll bool) {
	var gone []uint32
	if changed := u.changed[u.step.Table]; changed != nil {
		gone = changed.Find(stored.Cols[len(stored.Cols)-1:], stored.Len, nil, nil)
	}
	var found []uint32
	for row, id := range ids {
		switch {
		case id == keymap.Missing || key.holders[id] != free || gone != nil && gone[row] != keymap.Missing:
		case u.step.OnConflict.Pairs == nil:
			key.holders[id] = taken
		case areAll:
			u.rivals, key.holders[id] = stored, int32(row+1)
		default:
			found = append(found, uint32(row))
			key.holders[id] = int32(u.rivals.Len + len(found))
		}
	}
	if found != nil {
		appendRows(u.rivals, stored.Cols, 0, found)
	}
}
