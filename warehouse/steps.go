package warehouse

import (
	"context"
	"slices"

	"freshet/exec"
	"freshet/internal/keymap"
	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// writing is the work on a statement.Write within one transaction.
type writing struct {
	*execution
	*outcome
	tx       *tslsm.Tx
	snapshot *tslsm.Snapshot
	account  *memory.Account
	env      exec.Env
	intakes  map[*statement.Step]*intake
	// one is nil unless the statement inserts one row, and has been run before.
	one *rowWriter
	// isAhead says that the snapshot is from before the lock, which is still to be taken.
	isAhead bool
	// held has each held table's rows in the present run, by name.
	held map[string]heldTable
	// changed has the _seq of the rows that have been updated or deleted, where a step may meet one again.
	changed map[*catalogpb.Table]*keymap.Map
	// unrepeated, unless nil, is a table for which the last upsert has shown that to be needless.
	unrepeated *catalogpb.Table
}

type heldTable struct {
	*heldRows
	def *catalogpb.Table
}

func (x *execution) runSteps(ctx context.Context, tx *tslsm.Tx, s *statement.Write, out *outcome) (err error) {
	if len(s.Steps) > 0 && s.Steps[0].Overwrites {
		tx.Overwrite(s.Steps[0].Table)
	}
	params, err := x.paramsOfPlans(s)
	if err != nil {
		return err
	}
	r := &writing{execution: x, outcome: out, tx: tx}
	if r.one, err = x.proposeRow(ctx, s, params); err != nil {
		return err
	}
	if r.one == nil {
		r.intakes = map[*statement.Step]*intake{}
		return r.run(ctx, s, params)
	}
	r.intakes = r.one.intakes
	if err = r.run(ctx, s, params); err == nil {
		x.planned.rowWriters.Put(r.one)
	}
	return err
}

// paramsOfPlans returns the parameters that a statement's plans read, in the types that they take.
func (x *execution) paramsOfPlans(s *statement.Write) (*vector.Batch, error) {
	switch {
	case isDirect(s):
		return noParams, nil
	case slices.EqualFunc(x.params.Cols, x.planned.Params, func(v *vector.Vector, t types.Type) bool { return v.Type == t }):
		return x.params, nil
	}
	return x.convertParams()
}

func (r *writing) run(ctx context.Context, s *statement.Write, params *vector.Batch) (err error) {
	x := r.execution
	if (isDirect(s) || r.one != nil) && s.Steps[0].OnConflict == nil && s.Result == nil {
		// Plain ingest reads nothing and holds nothing.
		return r.runStep(ctx, s.Steps[0])
	}
	locks := s.Locks
	if r.isAhead = r.one != nil && r.one.looksAhead(s); r.isAhead {
		// With no table to lock, Lock still gives the newest commit.
		locks = nil
	}
	if len(s.Locks) == 0 {
		r.snapshot = x.w.store.Snapshot()
		defer r.snapshot.Release()
	} else if r.snapshot, err = r.tx.Lock(ctx, idsOf(locks)...); err != nil {
		return err
	}
	if ids := derivedRead(s); ids != nil {
		if r.snapshot, err = x.frontierUnderLocks(ctx, ids); err != nil {
			return err
		}
		defer r.snapshot.Release()
	}
	if err := checkPlanned(r.snapshot, s); err != nil {
		return err
	}
	r.account, r.changed = x.memory.NewPart(), map[*catalogpb.Table]*keymap.Map{}
	defer r.account.Close()
	for row := range params.Len {
		if err := r.runOnce(ctx, s, x.env(r.snapshot, r.account, params, row)); err != nil {
			return err
		}
	}
	return nil
}

func idsOf(tables []*catalogpb.Table) (ids []uint64) {
	for _, def := range tables {
		ids = append(ids, def.Id)
	}
	return ids
}

func checkPlanned(snapshot *tslsm.Snapshot, s *statement.Write) error {
	defs := slices.Clone(s.Locks)
	if s.Result != nil {
		defs = append(defs, s.Result.Tables...)
	}
	for _, step := range s.Steps {
		defs = append(defs, step.Tables...)
	}
	return checkCurrent(snapshot, defs...)
}

// checkCurrent fails unless a snapshot has the tables as they were planned.
func checkCurrent(snapshot *tslsm.Snapshot, defs ...*catalogpb.Table) error {
	for _, def := range defs {
		if !statement.HasNoStorage(def) && snapshot.Catalog().Table(def.Id) != def {
			return errCatalogChanged
		}
	}
	return nil
}

// runOnce runs every plan, with one row of parameters.
func (r *writing) runOnce(ctx context.Context, s *statement.Write, env exec.Env) error {
	account := r.memory.NewPart()
	defer account.Close()
	r.env, r.held = env, map[string]heldTable{}
	r.env.Server = server{r.session, true}
	r.env.Source = func(schema, name string) (scan.Source, error) {
		if schema == statement.HeldSchema {
			return r.held[name].source(r.held[name].def), nil
		}
		return env.Source(schema, name)
	}
	for _, step := range s.Steps {
		for _, held := range heldBy(step) {
			if _, begun := r.held[held.Table.Name]; !begun {
				r.held[held.Table.Name] = heldTable{&heldRows{account: account}, held.Table}
			}
		}
		if err := r.runStep(ctx, step); err != nil {
			return err
		}
	}
	if s.Result == nil {
		return nil
	}
	return exec.Run(ctx, s.Result.Plan, r.env, r.returned.add)
}

func heldBy(step *statement.Step) (all []*statement.Held) {
	if step.OnConflict != nil && step.OnConflict.Pairs != nil {
		all = append(all, step.OnConflict.Pairs)
	}
	if step.Held != nil {
		all = append(all, step.Held)
	}
	return all
}

func (r *writing) runStep(ctx context.Context, step *statement.Step) error {
	in, err := r.intakeOf(step)
	switch {
	case err != nil:
		return err
	case step.OnConflict != nil:
		return r.upsert(ctx, step, in)
	}
	return r.eachBatch(ctx, step, func(planned *vector.Batch) (err error) {
		if step.Action == statement.Update || step.Action == statement.Delete {
			if planned, err = r.remove(step, planned); err != nil || planned.Len == 0 {
				return err
			}
		}
		rows := inHand{count: planned.Len, planned: planned.Cols}
		if in != nil {
			if err := in.append(ctx, r.tx, planned); err != nil {
				return err
			}
			if rows.written = in.out.Cols; step.KeepsKeys {
				r.tx.KeepKeys(step.Table.Id, planned.Len)
			}
		}
		return r.finish(step, rows)
	})
}

func (r *writing) eachBatch(ctx context.Context, step *statement.Step, use emitFunc) (err error) {
	var rows *vector.Batch
	switch {
	case step.Direct != nil:
		rows = r.params
	case r.one != nil:
		rows, err = r.rowOfStep(ctx, step)
	}
	switch {
	case err != nil:
		return err
	case rows == nil:
		return exec.Run(ctx, step.Plan, r.env, use)
	case rows.Len == 0:
		return nil
	}
	return use(rows)
}

// intakeOf returns nil for a step that adds no rows. One intake serves all of a step's runs, so
// that an error numbers its row among them all.
func (r *writing) intakeOf(step *statement.Step) (in *intake, err error) {
	if in = r.intakes[step]; in != nil || step.Action != statement.Insert && step.Action != statement.Update {
		return in, nil
	}
	def, inputs := step.Table, step.Inputs
	if step.Direct != nil {
		inputs = step.Direct
	}
	if step.Creates {
		def = r.tx.Create(def)
		r.tx.Require(func(c *tslsm.Catalog) error { return checkRoomFor(def, c) })
	}
	in, err = r.session.newIntake(def, inputs, r.settings.Zone, r.now)
	r.intakes[step] = in
	return in, err
}

var errRepeatedConflict = sqlerr.New(sqlerr.CardinalityViolation, "ON CONFLICT DO UPDATE cannot change a row twice").
	WithHint("the rows of one INSERT must have different keys")

// remove deletes the stored rows whose _seq comes first in some rows, and returns those of them
// that the statement had not changed before.
func (r *writing) remove(step *statement.Step, rows *vector.Batch) (*vector.Batch, error) {
	if step.Repeats != statement.NoRepeats && step.Table != r.unrepeated {
		changed := r.changed[step.Table]
		if changed == nil {
			changed = keymap.New([]types.Type{types.Int64})
			r.changed[step.Table] = changed
		}
		next, before := uint32(changed.Len()), changed.Footprint()
		ids := changed.Insert(rows.Cols[:1], rows.Len, nil, nil)
		fresh := ids[:0]
		for row, id := range ids {
			if id == next {
				fresh, next = append(fresh, uint32(row)), next+1
			}
		}
		if len(fresh) < rows.Len && step.Repeats == statement.RefuseRepeats {
			return nil, errRepeatedConflict
		}
		if err := r.account.Grow(changed.Footprint() - before); err != nil {
			return nil, err
		}
		rows = pick(rows, fresh)
	}
	remove := r.tx.Delete
	if step.Action == statement.Update && step.KeepsKeys {
		remove = r.tx.Replace
	}
	remove(step.Table.Id, vector.Values[int64](rows.Cols[0].Flat(new(vector.Vector)))[:rows.Len])
	return rows, nil
}

// inHand is the columns of each statement.Origin, for the same count rows.
type inHand struct {
	count                   int
	planned, written, rival []*vector.Vector
	ordinals                *vector.Vector
}

// finish counts and holds the rows that a step has acted on.
func (r *writing) finish(step *statement.Step, rows inHand) error {
	if r.changedRows = r.changedRows || step.Action != statement.Hold; step.Counted {
		r.affected += int64(rows.count)
	}
	if step.Held == nil {
		return nil
	}
	return r.held[step.Held.Table.Name].add(rows.heldAs(step.Held))
}

// heldAs returns the columns that a held table keeps.
func (rows inHand) heldAs(held *statement.Held) *vector.Batch {
	origins := [...][]*vector.Vector{
		statement.Planned: rows.planned, statement.Written: rows.written, statement.Rival: rows.rival, statement.Ordinal: {rows.ordinals},
	}
	kept := &vector.Batch{Len: rows.count}
	for _, source := range held.Sources {
		kept.Cols = append(kept.Cols, origins[source.From][source.Index])
	}
	return kept
}
