package warehouse

import (
	"context"

	"freshet/exec"
	"freshet/internal/vector"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// maxKeptBytes is the most that a rowWriter is given, since it holds on to copies.
const maxKeptBytes = 64 << 10

// rowWriter is what the plan of an INSERT of one row keeps from one execution to the next.
type rowWriter struct {
	// server is what the compiled expressions call. Each execution gives it its own session.
	server server
	// intakes is nil if the statement turned out to be more than that.
	intakes map[*statement.Step]*intake
	// values is nil if the row is the parameters, and update unless it can run a DO UPDATE.
	values, update *exec.Row
	// pairs names the held table that update reads.
	pairs string
	// proposed is what values gave in this execution.
	proposed *vector.Batch
	// lockFirst counts the executions that are still not to look ahead.
	lockFirst int
}

// mayInsertOneRow reports whether a statement is an INSERT that takes its rows from no table, with
// at most its DO UPDATE for another step.
func mayInsertOneRow(s *statement.Write) bool {
	if len(s.Steps) == 0 {
		return false
	}
	first, steps := s.Steps[0], 1
	if first.OnConflict != nil && first.OnConflict.Pairs != nil {
		steps++
	}
	return len(s.Steps) == steps && first.Action == statement.Insert && !first.Creates && len(first.Tables) == 0
}

// proposeRow computes the row of an INSERT of one row, with what its last execution has left and
// before any lock is taken. It returns nil for any other statement, and for a first execution,
// since most are the only. The caller hands the writer back to rowWriters if all goes well.
func (x *execution) proposeRow(ctx context.Context, s *statement.Write, params *vector.Batch) (w *rowWriter, err error) {
	if x.params.Len != 1 || !mayInsertOneRow(s) || footprint(x.params) > maxKeptBytes || !x.planned.hasRun.Swap(true) {
		return nil, nil
	}
	if w, _ = x.planned.rowWriters.Get().(*rowWriter); w == nil {
		w = x.newRowWriter(ctx, s, params)
	}
	if w.intakes == nil {
		x.planned.rowWriters.Put(w)
		return nil, nil
	}
	w.server.Session = x.session
	for _, in := range w.intakes {
		in.session = x.session
		if err := in.compileRules(x.now); err != nil {
			return nil, err
		}
	}
	if w.values != nil {
		w.proposed, err = w.values.Run(ctx, nil, params.Cols, x.now)
	}
	return w, err
}

func (x *execution) newRowWriter(ctx context.Context, s *statement.Write, params *vector.Batch) *rowWriter {
	w := &rowWriter{server: server{x.session, true}}
	env := exec.Env{Params: params.Cols, Now: x.now, Zone: x.settings.Zone, Server: &w.server}
	if !isDirect(s) {
		if w.values = exec.NewRow(ctx, s.Steps[0].Plan, env); w.values == nil {
			return w
		}
	}
	if w.intakes = map[*statement.Step]*intake{}; len(s.Steps) > 1 {
		w.update, w.pairs = exec.NewRow(ctx, s.Steps[1].Plan, env), s.Steps[0].OnConflict.Pairs.Table.Name
	}
	return w
}

// rowOfStep returns the one row, or none, of a step of a rowWriter's statement. It returns nil
// where the step's plan must be run.
func (r *writing) rowOfStep(ctx context.Context, step *statement.Step) (*vector.Batch, error) {
	if step.Action == statement.Insert {
		return r.one.proposed, nil
	}
	if r.one.update == nil {
		return nil, nil
	}
	pairs := r.held[r.one.pairs]
	if pairs.count == 0 {
		return new(vector.Batch), nil
	}
	pair := pairs.batches[0]
	if footprint(pair) > maxKeptBytes {
		return nil, nil
	}
	row := make([]*vector.Vector, 0, len(pairs.def.Columns)+1)
	for _, column := range pairs.def.Columns {
		row = append(row, pairs.def.UnstoredColumn(pair, column.Id))
	}
	row = append(row, pairs.def.UnstoredColumn(pair, catalogpb.SeqColumn))
	return r.one.update.Run(ctx, row, r.env.Params, r.now)
}
