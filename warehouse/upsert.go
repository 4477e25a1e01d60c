package warehouse

import (
	"context"

	"freshet/internal/keymap"
	"freshet/internal/memory"
	"freshet/internal/parallel"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// An INSERT ... ON CONFLICT gathers its rows into rounds, and asks storage once a round which of
// their keys are taken.
const (
	roundRows  = 1 << 20
	roundBytes = 64 << 20
	// roundsPerBudget keeps a round small where memory is.
	roundsPerBudget = 32
)

// upsert is an Insert step with ON CONFLICT.
type upsert struct {
	*writing
	step *statement.Step
	keys []*conflictKey
	// proposed is the rows of this round, fit to store, and before counts those of earlier rounds.
	proposed *vector.Batch
	before   int64
	// isOnlyRound says that this round has all of the statement's rows.
	isOnlyRound bool
	// rivals is the stored rows that have this round's keys, if DO UPDATE needs them. They may be far
	// larger than the proposed ones, and are charged to rivalMemory until the round ends.
	rivals      *vector.Batch
	rivalMemory *memory.Account
	charged     int64
}

// conflictKey knows who has each value of one key that the statement has proposed.
type conflictKey struct {
	*catalogpb.Index
	// values is nil as long as the lookup of an only round can number them.
	values *keymap.Map
	// hasRepeated is false only if no value has been proposed twice.
	hasRepeated bool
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
		u.keys = append(u.keys, &conflictKey{Index: index})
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
	u.isOnlyRound = u.before == 0
	return u.round(ctx)
}

func (u *upsert) charge() error {
	bytes := footprint(u.proposed)
	for _, key := range u.keys {
		if bytes += 4 * int64(cap(key.holders)+cap(key.ids)); key.values != nil {
			bytes += key.values.Footprint()
		}
	}
	bytes, u.charged = bytes-u.charged, bytes
	return u.account.Grow(bytes)
}

// round stores the proposed rows whose keys are free, and holds the others for DO UPDATE.
func (u *upsert) round(ctx context.Context) error {
	u.rivalMemory = u.memory.NewPart()
	defer u.rivalMemory.Close()
	if err := u.findAllHolders(ctx); err != nil {
		return err
	}
	if u.isAhead {
		if err := u.catchUp(ctx); err != nil {
			return err
		}
	}
	// If no key has come twice, and no other step changes the table, no row can be changed twice.
	if u.unrepeated = nil; u.step.KeepsKeys && u.step.OnConflict.Pairs != nil && !u.keys[0].hasRepeated {
		u.unrepeated = u.step.Table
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
	if err := u.holdPairs(ctx, conflicting, rivals); err != nil {
		return err
	}
	u.before, u.proposed, u.rivals = u.before+int64(u.proposed.Len), new(vector.Batch), nil
	return u.charge()
}

// holdPairs keeps, for DO UPDATE, some proposed rows beside their rivals.
func (u *upsert) holdPairs(ctx context.Context, conflicting, rivals []uint32) error {
	if len(conflicting) == 0 {
		return nil
	}
	held := u.held[u.step.OnConflict.Pairs.Table.Name]
	pairs := make([]*vector.Batch, (len(conflicting)+vector.BatchRows-1)/vector.BatchRows)
	if err := parallel.Do(ctx, parallel.Cores(len(pairs)), len(pairs), func(i int) error {
		lo, hi := i*vector.BatchRows, min((i+1)*vector.BatchRows, len(conflicting))
		// Many rows may have one large rival, so its copies are paid for before they are made.
		ahead := int64(vector.FlatBytesOf(u.rivals.Cols, rivals[lo:hi]))
		if err := held.account.Grow(ahead); err != nil {
			return err
		}
		rows := inHand{count: hi - lo, written: pick(u.proposed, conflicting[lo:hi]).Cols, ordinals: u.ordinals(conflicting[lo:hi])}
		if rows.rival = u.rivals.Cols; u.rivals.Len > 1 || rows.count > 1 {
			rows.rival = u.rivals.Picked(rivals[lo:hi]).Cols
		}
		pairs[i] = rows.heldAs(u.step.OnConflict.Pairs)
		return held.account.Grow(footprint(pairs[i]) - ahead)
	}); err != nil {
		return err
	}
	held.adopt(pairs)
	return nil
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
	conflicting, rivals = make([]uint32, 0, u.rivals.Len), make([]uint32, 0, u.rivals.Len)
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
