package warehouse

import (
	"context"
	"slices"

	"freshet/internal/compare"
	"freshet/internal/keymap"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// An INSERT ... ON CONFLICT gathers its rows into rounds, and asks storage once a round which of
// their keys are taken. A small round is a few lookups and a large one a single pass.
const (
	roundRows  = 1 << 20
	roundBytes = 64 << 20
	// roundsPerBudget keeps a round small where memory is.
	roundsPerBudget = 32
	// Looking a key up costs about as much as passing over this many stored rows. Fewer than
	// minPassRows keys cost little either way.
	rowsPerLookup = 64
	minPassRows   = 64
)

// upsert is an Insert step with ON CONFLICT.
type upsert struct {
	*writing
	step *statement.Step
	keys []*conflictKey
	// proposed is the rows of this round, fit to store, and before counts those of earlier rounds.
	proposed *vector.Batch
	before   int64
	// rivals is the stored rows that have this round's keys, if DO UPDATE needs them.
	rivals  *vector.Batch
	charged int64
}

// conflictKey knows who has each value of one key that the statement has proposed.
type conflictKey struct {
	*catalogpb.Index
	values *keymap.Map
	// holders has, by the id of each value, free, taken, or 1 plus its row in rivals. A row from an
	// earlier search is stale, and only keeps a pass from gathering a rival that it was not asked for.
	holders []int32
	// ids has each proposed row's id, or keymap.Missing if its key has a NULL and so equals no other.
	ids []uint32
}

const (
	free int32 = 0
	// taken is by a row of this statement, or for DO NOTHING by any row.
	taken int32 = -1
)

func (r *writing) newUpsert(step *statement.Step) *upsert {
	u := &upsert{writing: r, step: step, proposed: new(vector.Batch)}
	for _, index := range step.OnConflict.Keys {
		var keyTypes []types.Type
		for _, id := range index.Columns {
			keyTypes = append(keyTypes, step.Table.Column(id).ValueType())
		}
		u.keys = append(u.keys, &conflictKey{Index: index, values: keymap.New(keyTypes)})
	}
	return u
}

func (r *writing) upsert(ctx context.Context, step *statement.Step, in *intake) error {
	u, limit := r.newUpsert(step), min(roundBytes, r.w.budget.Limit()/roundsPerBudget)
	if r.w.tuning.SpillBytes > 0 {
		limit = r.w.tuning.SpillBytes
	}
	if err := r.eachBatch(ctx, step, func(rows *vector.Batch) error {
		if err := in.prepare(rows); err != nil {
			return err
		}
		if appendRows(u.proposed, in.out.Cols, rows.Len, nil); u.proposed.Len < roundRows && footprint(u.proposed) < limit {
			return u.charge()
		}
		return u.round(ctx)
	}); err != nil || u.proposed.Len == 0 {
		return err
	}
	return u.round(ctx)
}

func (u *upsert) charge() error {
	bytes := footprint(u.proposed)
	for _, key := range u.keys {
		bytes += key.values.Footprint() + 4*int64(cap(key.holders)+cap(key.ids))
	}
	bytes, u.charged = bytes-u.charged, bytes
	return u.account.Grow(bytes)
}

// round stores the proposed rows whose keys are free, and holds the others for DO UPDATE.
func (u *upsert) round(ctx context.Context) error {
	if err := u.findAllHolders(ctx); err != nil {
		return err
	}
	if u.isAhead {
		if err := u.catchUp(ctx); err != nil {
			return err
		}
	}
	accepted, conflicting, rivals, err := u.judge()
	if err != nil {
		return err
	}
	if len(accepted) > 0 {
		rows := pick(u.proposed, accepted)
		if err := u.w.admit(ctx, u.step.Table.Id, rows.Len); err != nil {
			return err
		}
		if err := u.tx.Append(ctx, u.step.Table, rows); err != nil {
			return err
		}
		if u.step.KeepsKeys {
			u.tx.KeepKeys(u.step.Table.Id, rows.Len)
		}
		if err := u.finish(u.step, inHand{count: rows.Len, written: rows.Cols, ordinals: u.ordinals(accepted)}); err != nil {
			return err
		}
	}
	for lo := 0; lo < len(conflicting); lo += vector.BatchRows {
		hi := min(lo+vector.BatchRows, len(conflicting))
		if err := u.hold(u.step.OnConflict.Pairs, inHand{
			count: hi - lo, written: pick(u.proposed, conflicting[lo:hi]).Cols, ordinals: u.ordinals(conflicting[lo:hi]),
			rival: appendRows(new(vector.Batch), u.rivals.Cols, 0, rivals[lo:hi]).Cols,
		}); err != nil {
			return err
		}
	}
	u.before, u.proposed = u.before+int64(u.proposed.Len), new(vector.Batch)
	return u.charge()
}

func (u *upsert) ordinals(rows []uint32) *vector.Vector {
	ordinals := make([]int64, len(rows))
	for i, row := range rows {
		ordinals[i] = u.before + int64(row)
	}
	return vector.Of(types.Int64, ordinals...)
}

// judge takes the proposed rows in order, since each that is accepted takes its keys from the later ones.
func (u *upsert) judge() (accepted, conflicting, rivals []uint32, err error) {
	// A batch of parameters stands for runs in turn, which only differ from this if a key repeats.
	isBatch := u.step.Direct != nil && u.params.Len > 1
	for row := range uint32(u.proposed.Len) {
		holder := free
		for _, key := range u.keys {
			if id := key.ids[row]; id != keymap.Missing && holder == free {
				holder = key.holders[id]
			}
		}
		switch {
		case holder == free:
			accepted = append(accepted, row)
		case u.step.OnConflict.Pairs == nil:
			continue
		case holder == taken:
			return nil, nil, nil, errRepeatedConflict
		default:
			if conflicting, rivals = append(conflicting, row), append(rivals, uint32(holder-1)); !isBatch {
				continue
			}
		}
		for _, key := range u.keys {
			if id := key.ids[row]; id != keymap.Missing {
				key.holders[id] = taken
			}
		}
	}
	return accepted, conflicting, rivals, nil
}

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

	source, request := u.snapshot.Source(def.Id), scan.Request{Index: key.Id}
	isPass := len(complete) >= minPassRows && int64(len(complete))*rowsPerLookup >= source.Estimate().Rows
	for i, values := range pick(&vector.Batch{Len: u.proposed.Len, Cols: columns}, complete).Cols {
		request.Filters = append(request.Filters, filtersFor(key.Columns[i], values, isPass)...)
	}
	for _, column := range def.Columns {
		if wantsRivals || slices.Contains(key.Columns, column.Id) {
			request.Columns = append(request.Columns, column.Id)
		}
	}
	request.Columns = append(request.Columns, catalogpb.SeqColumn)
	return scanEach(ctx, source, request, func(stored *vector.Batch) error {
		for i, id := range key.Columns {
			columns[i] = stored.Cols[slices.Index(request.Columns, id)]
		}
		u.noteHolders(key, key.values.Find(columns, stored.Len, nil, nil), stored)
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

// noteHolders takes in stored rows, whose last column is _seq, given the ids of their keys.
func (u *upsert) noteHolders(key *conflictKey, ids []uint32, stored *vector.Batch) {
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
		default:
			found = append(found, uint32(row))
			key.holders[id] = int32(u.rivals.Len + len(found))
		}
	}
	if found != nil {
		appendRows(u.rivals, stored.Cols, 0, found)
	}
}
