package warehouse

import (
	"cmp"
	"context"
	"errors"

	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/planner/statement"
	"freshet/tslsm"
)

// outcome is what one commit of a statement gives.
type outcome struct {
	affected int64
	// changedRows is also set by the steps of a WITH clause, which affected leaves out.
	changedRows bool
	returned    heldRows
	// receipt is nil if the statement needed no commit.
	receipt *tslsm.Receipt
	// toFill lists the views that the commit makes or changes.
	toFill []uint64
}

// write runs a statement that changes rows, sequences or the catalog. The rows that it returns
// are computed before its commit, and are not seen until that is durable.
func (x *execution) write(ctx context.Context) (_ *Result, err error) {
	if err := x.settings.CheckMayWrite(); err != nil && x.planned.Command != "" {
		return nil, err
	}
	account := x.memory.NewPart()
	defer func() {
		if err != nil {
			account.Close()
		}
	}()
	total := outcome{returned: heldRows{account: account}}
	if needsTurns(x.planned.Statement, x.params) {
		err = x.commitInTurn(ctx, &total)
	} else if err = x.commitInto(ctx, &total); x.params.Len > 1 && errors.Is(err, errRepeatedConflict) {
		// The batch went as one INSERT and repeats a key, which runs in turn may do.
		err = x.commitInTurn(ctx, &total)
	}
	if total.receipt != nil {
		err = cmp.Or(x.awaitSync(total.receipt), err)
	}
	if err != nil {
		return nil, err
	}
	if _, ok := x.planned.Statement.(*statement.Define); ok {
		if err := x.awaitViews(ctx, total.toFill); err != nil {
			return nil, err
		}
	}
	if s, ok := x.planned.Statement.(*statement.Define); ok && len(s.DropTables) > 0 {
		x.w.followLinks()
		// The DROP has committed whatever happens here, and the background tries again.
		_ = x.w.tiers.Remove(ctx, idsOf(s.DropTables))
	}
	result := &Result{Fields: fieldsOf(x.planned.Statement), Affected: total.affected}
	if result.Fields != nil {
		result.rows, result.release = x.listedReturning(result, &total.returned), account.Close
	}
	return result, nil
}

// needsTurns reports whether each row of parameters must see what the one before has written.
func needsTurns(s statement.Statement, params *vector.Batch) bool {
	write, ok := s.(*statement.Write)
	return ok && params.Len != 1 && len(write.Locks) > 0 && !isDirect(write)
}

func isDirect(s *statement.Write) bool { return len(s.Steps) > 0 && s.Steps[0].Direct != nil }

// commitInTurn makes a commit for each row of parameters.
func (x *execution) commitInTurn(ctx context.Context, total *outcome) error {
	all := x.params
	for row := range all.Len {
		x.params = all.Slice(row, row+1)
		if err := x.commitInto(ctx, total); err != nil && row > 0 {
			return sqlerr.Within(err, "the first %d rows of parameters were applied, and the next failed", row)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (x *execution) commitInto(ctx context.Context, total *outcome) error {
	return RetryOnNewCatalog(ctx, func() error {
		one := outcome{returned: heldRows{account: total.returned.account}}
		if err := x.commit(ctx, &one); err != nil {
			return err
		}
		total.affected, total.receipt = total.affected+one.affected, cmp.Or(one.receipt, total.receipt)
		total.toFill, total.returned.batches = one.toFill, append(total.returned.batches, one.returned.batches...)
		return nil
	})
}

// commit plans the statement and makes its commit.
func (x *execution) commit(ctx context.Context, out *outcome) (err error) {
	tables := x.w.store.Catalog()
	if err := cmp.Or(x.replan(tables), x.checkAnnounced(), x.seeEarlierWrites()); err != nil {
		return err
	}
	tx := x.w.store.Begin()
	defer tx.Abort()
	var defines bool
	switch s := x.planned.Statement.(type) {
	case *statement.Write:
		if len(s.Steps) > 0 && s.Steps[0].Table.GetDerivation() != nil {
			return x.deleteDerived(ctx, s, out)
		}
		defines = len(s.Steps) > 0 && s.Steps[len(s.Steps)-1].Creates
		err = x.runSteps(ctx, tx, s, out)
	case *statement.Query:
		// A view or a function has been replaced by one that moves no sequence.
		err = x.runSteps(ctx, tx, &statement.Write{Result: s}, out)
	case *statement.Define:
		defines, err = true, x.define(ctx, tx, tables, s, out)
	case *statement.Attach:
		defines, err = true, x.attach(ctx, tx, tables, s)
	case *statement.Rebuild:
		defines, err = true, x.rebuild(ctx, tx, tables, s)
	case *statement.Link:
		return x.changeLink(ctx, tx, tables, s)
	case *statement.Nothing:
		return nil
	default:
		err = sqlerr.New(sqlerr.Internal, "no way to run a %T", s)
	}
	if err != nil {
		return err
	}
	receipt, err := tx.Commit(ctx)
	if out.receipt = &receipt; err == nil && (defines || out.changedRows) {
		x.session.noteWrite()
	}
	return lostName(err)
}

// admit returns when some rows may be written to a table: its views, and then its lake, can hold writers back.
func (w *Warehouse) admit(ctx context.Context, table uint64, rows int) error {
	if err := w.views.Admit(ctx, table); err != nil {
		return err
	}
	return w.tiers.Admit(ctx, table, rows)
}

func commitAndWait(ctx context.Context, tx *tslsm.Tx) error {
	receipt, err := tx.Commit(ctx)
	if err != nil {
		return err
	}
	return receipt.Wait()
}
