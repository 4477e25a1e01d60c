package warehouse

import (
	"context"
	"slices"

	"freshet/internal/compare"
	"freshet/internal/keymap"
	"freshet/internal/scan"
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
	def, wantsRivals := u.step.Table, u.step.OnConflict.Pairs != nil
	var columns []*vector.Vector
	for _, id := range key.Columns {
		columns = append(columns, u.proposed.Cols[def.Position(id)])
	}
	ids, complete := key.values.InsertComplete(columns, u.proposed.Len)
	if key.ids = ids; len(complete) == 0 {
		return nil
	}
	key.holders = append(key.holders, make([]int32, key.values.Len()-len(key.holders))...)
	for _, row := range complete {
		if holder := &key.holders[key.ids[row]]; *holder != taken {
			*holder = free
		}
	}

	var wanted []uint32
	for _, column := range def.Columns {
		if wantsRivals || slices.Contains(key.Columns, column.Id) {
			wanted = append(wanted, column.Id)
		}
	}
	keys := pick(&vector.Batch{Len: u.proposed.Len, Cols: columns}, complete)
	if !tslsm.StoredBy(def, key.Index) {
		return u.scanForHolders(ctx, key, keys, append(wanted, catalogpb.SeqColumn))
	}
	if !wantsRivals {
		wanted = nil
	}
	found, err := u.snapshot.LookUp(ctx, def.Id, keys, append(wanted, catalogpb.SeqColumn))
	if err != nil {
		return err
	}
	for i, number := range found.Keys {
		found.Keys[i] = key.ids[complete[number]]
	}
	u.noteHolders(key, found.Keys, &found.Batch, true)
	return nil
}

// scanForHolders is for a key that the rows are not stored by.
func (u *upsert) scanForHolders(ctx context.Context, key *conflictKey, keys *vector.Batch, wanted []uint32) error {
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
		u.noteHolders(key, key.values.Find(columns, stored.Len, nil, nil), stored, false)
		return nil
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
