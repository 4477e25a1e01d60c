package warehouse

import (
	"context"
	"slices"

	"freshet/internal/pgtypes"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// Submit is Execute, except that a change of rows may return before it is durable, so that the next
// can share its sync. The session's later statements see it all the same. Nothing of its result, or
// of theirs, may reach the client before Settle has succeeded.
func (s *Session) Submit(ctx context.Context, p *Prepared, params *vector.Batch) (*Result, error) {
	return s.execute(ctx, p, params, true)
}

// ErrResultChanged is for a client that can read only the columns that it was told of when it prepared.
var ErrResultChanged = sqlerr.New(sqlerr.NotSupported, "the statement's columns have changed since it was prepared").WithHint("prepare it again")

// checkAnnounced keeps a submitted write from committing if its rows could not be sent: drivers
// answer that error by running the statement again.
func (x *execution) checkAnnounced() error {
	if !x.isSubmitted || pgtypes.HaveSameForms(fieldsOf(x.planned.Statement), x.prepared.Fields()) {
		return nil
	}
	return ErrResultChanged
}

// Settle returns when all that was submitted is durable and visible.
func (s *Session) Settle() error {
	last := s.unsynced.Load()
	if last == nil {
		return nil
	}
	err := last.Wait()
	if err == nil {
		s.unsynced.CompareAndSwap(last, nil)
	}
	return err
}

// awaitSync waits for a statement's commit, unless that may be left to Settle.
func (x *execution) awaitSync(receipt *tslsm.Receipt) error {
	if _, changesRows := x.planned.Statement.(*statement.Write); changesRows && x.isSubmitted {
		x.session.unsynced.Store(receipt)
		return nil
	}
	return receipt.Wait()
}

// seeEarlierWrites waits for the session's submitted writes, if the statement would miss them
// otherwise. One that takes locks reads what is not yet durable too.
func (x *execution) seeEarlierWrites() error {
	switch s := x.planned.Statement.(type) {
	case *statement.Begin, *statement.Commit, *statement.Savepoint:
		return nil
	case *statement.Write:
		if len(s.Locks) > 0 && s.Locks[0].Derivation == nil || !readsTables(s) {
			return nil
		}
	}
	return x.session.Settle()
}

func readsTables(s *statement.Write) bool {
	isNotHeld := func(def *catalogpb.Table) bool { return def.Schema != statement.HeldSchema }
	return s.Result != nil && slices.ContainsFunc(s.Result.Tables, isNotHeld) ||
		slices.ContainsFunc(s.Steps, func(step *statement.Step) bool { return slices.ContainsFunc(step.Tables, isNotHeld) })
}
