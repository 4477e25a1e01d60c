package warehouse

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"freshet/exec"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// write runs a statement that changes rows or the catalog, and returns the rows affected.
func (x *execution) write(ctx context.Context) (affected int64, err error) {
	runs := []*vector.Batch{x.params}
	if x.params.Len != 1 && readsItsTarget(x.planned.Statement) {
		runs = splitRows(x.params)
	}
	var last *tslsm.Receipt
	for i, params := range runs {
		x.params = params
		var rows int64
		var receipt *tslsm.Receipt
		if err = retryOnNewCatalog(ctx, func() (err error) {
			rows, receipt, err = x.commit(ctx)
			return err
		}); err != nil {
			if i > 0 {
				err = within(err, "the first %d rows of parameters were applied, and the next failed", i)
			}
			break
		}
		affected, last = affected+rows, cmp.Or(receipt, last)
	}
	if last == nil {
		return affected, err
	}
	if affected > 0 || !countsRows(x.planned.Statement) {
		x.session.noteWrite()
	}
	if err := cmp.Or(last.Wait(), err); err != nil {
		return affected, err
	}
	if _, dropped := x.planned.Statement.(*statement.Drop); dropped {
		// The DROP has committed whatever happens here, and the background tries again.
		_ = x.w.tiers.removeDropped(ctx)
	}
	return affected, nil
}

func countsRows(s statement.Statement) bool {
	_, inserts := s.(*statement.Insert)
	return inserts || readsItsTarget(s)
}

func readsItsTarget(s statement.Statement) bool {
	switch s := s.(type) {
	case *statement.Insert:
		return slices.Contains(s.Tables, s.Table)
	case *statement.Update, *statement.Delete:
		return true
	}
	return false
}

func splitRows(params *vector.Batch) []*vector.Batch {
	rows := make([]*vector.Batch, params.Len)
	for row := range rows {
		rows[row] = &vector.Batch{Len: 1}
		for _, column := range params.Cols {
			value := column.Slice(row, row+1)
			rows[row].Cols = append(rows[row].Cols, &value)
		}
	}
	return rows
}

var errCatalogChanged = sqlerr.New(sqlerr.ConcurrentChange, "a table was changed while the statement was starting")

// retryOnNewCatalog repeats an attempt that lost a race with DDL. It pauses in between, since the
// winner's catalog can be planned against only once it is durable.
func retryOnNewCatalog(ctx context.Context, attempt func() error) error {
	for {
		if err := attempt(); err == nil || sqlerr.CodeOf(err) != sqlerr.ConcurrentChange {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(time.Millisecond):
		}
	}
}

// commit plans the statement and makes its commit. The receipt is nil if it needed none.
func (x *execution) commit(ctx context.Context) (affected int64, _ *tslsm.Receipt, err error) {
	tables := x.w.store.Catalog()
	if err := x.replan(tables); err != nil {
		return 0, nil, err
	}
	tx := x.w.store.Begin()
	defer tx.Abort()
	switch s := x.planned.Statement.(type) {
	case *statement.Insert:
		affected, err = x.insert(ctx, tx, s)
	case *statement.Update:
		affected, err = x.update(ctx, tx, s)
	case *statement.Delete:
		affected, err = x.delete(ctx, tx, s)
	case *statement.Truncate:
		for _, def := range s.Tables {
			tx.Truncate(def.Id)
		}
	case *statement.CreateTable:
		if s.IfNotExists && tables.Find(s.Def.Schema, s.Def.Name) != nil {
			return 0, nil, nil
		}
		tx.Create(s.Def)
	case *statement.AlterTable:
		err = alter(ctx, tx, s)
	case *statement.Drop:
		for _, def := range s.Tables {
			tx.Drop(def)
		}
	case *statement.Nothing:
		return 0, nil, nil
	default:
		err = sqlerr.New(sqlerr.Internal, "no way to run a %T", s)
	}
	if err != nil {
		return 0, nil, err
	}
	receipt, err := tx.Commit(ctx)
	if create, ok := x.planned.Statement.(*statement.CreateTable); ok && create.IfNotExists && sqlerr.CodeOf(err) == sqlerr.DuplicateTable {
		err = errCatalogChanged
	}
	return affected, &receipt, err
}

func alter(ctx context.Context, tx *tslsm.Tx, s *statement.AlterTable) error {
	if s.NeedsEmpty != nil {
		snapshot, err := tx.Lock(ctx, s.Old.Id)
		if err == nil {
			err = checkCurrent(snapshot, s.Old)
		}
		if err != nil {
			return err
		}
		if found, err := hasRows(ctx, snapshot.Source(s.Old.Id)); found || err != nil {
			return cmp.Or(err, s.NeedsEmpty)
		}
	}
	return tx.Alter(ctx, s.Old, proto.CloneOf(s.New))
}

// checkCurrent fails unless a snapshot has the tables as they were planned.
func checkCurrent(snapshot *tslsm.Snapshot, defs ...*catalogpb.Table) error {
	for _, def := range defs {
		if def.Schema != SystemSchema && snapshot.Catalog().Table(def.Id) != def {
			return errCatalogChanged
		}
	}
	return nil
}

// eachRow runs the plan of a write, once for each row of parameters, and counts the rows it gives.
func (x *execution) eachRow(ctx context.Context, tx *tslsm.Tx, target *catalogpb.Table, rows statement.Rows, use emitFunc) (count int64, err error) {
	params, err := x.convertParams()
	if err != nil {
		return 0, err
	}
	var snapshot *tslsm.Snapshot
	if !readsItsTarget(x.planned.Statement) {
		snapshot = x.w.store.Snapshot()
		defer snapshot.Release()
	} else if snapshot, err = tx.Lock(ctx, target.Id); err != nil {
		return 0, err
	}
	if err := cmp.Or(checkCurrent(snapshot, target), checkCurrent(snapshot, rows.Tables...)); err != nil {
		return 0, err
	}
	account := x.w.budget.NewAccount()
	defer account.Close()
	for row := range params.Len {
		if err := exec.Run(ctx, rows.Plan, x.env(snapshot, account, params, row), func(batch *vector.Batch) error {
			count += int64(batch.Len)
			return use(batch)
		}); err != nil {
			return 0, err
		}
	}
	return count, nil
}

func (x *execution) insert(ctx context.Context, tx *tslsm.Tx, s *statement.Insert) (int64, error) {
	inputs := s.Direct
	if inputs == nil {
		inputs = positions(0, len(visibleColumns(s.Table)))
	}
	in, err := x.w.newIntake(s.Table, inputs, x.settings.zone, x.now)
	if err != nil {
		return 0, err
	}
	if s.Direct != nil {
		return int64(x.params.Len), in.append(ctx, tx, x.params)
	}
	return x.eachRow(ctx, tx, s.Table, s.Rows, func(rows *vector.Batch) error { return in.append(ctx, tx, rows) })
}

func (x *execution) update(ctx context.Context, tx *tslsm.Tx, s *statement.Update) (int64, error) {
	in, err := x.w.newIntake(s.Table, positions(1, len(s.Table.Columns)), x.settings.zone, x.now)
	if err != nil {
		return 0, err
	}
	return x.eachRow(ctx, tx, s.Table, s.Rows, func(rows *vector.Batch) error {
		tx.Delete(s.Table.Id, seqsOf(rows))
		return in.append(ctx, tx, rows)
	})
}

func (x *execution) delete(ctx context.Context, tx *tslsm.Tx, s *statement.Delete) (int64, error) {
	return x.eachRow(ctx, tx, s.Table, s.Rows, func(rows *vector.Batch) error {
		tx.Delete(s.Table.Id, seqsOf(rows))
		return nil
	})
}

func seqsOf(rows *vector.Batch) []int64 { return vector.Values[int64](rows.Cols[0].Clone()) }

func positions(first, count int) []int {
	all := make([]int, count)
	for i := range all {
		all[i] = first + i
	}
	return all
}
