package warehouse

import (
	"context"
	"slices"

	"freshet/exec"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/statement"
	"freshet/tslsm"
)

// maxKeptBytes is the parameters above which a rowWriter is not kept, since it holds on to copies.
const maxKeptBytes = 64 << 10

// rowWriter is what a prepared INSERT of one row keeps from one execution to the next.
type rowWriter struct {
	session *Session
	planned *plannedStatement
	// in is nil if the statement turned out to be more than that. row is nil if it is its parameters.
	in  *intake
	row *exec.Row
}

// mayAppendRow reports whether a statement reads nothing and returns nothing.
func mayAppendRow(s *statement.Write) bool {
	if len(s.Steps) != 1 || s.Result != nil || len(s.Locks) > 0 {
		return false
	}
	step := s.Steps[0]
	return step.Action == statement.Insert && !step.Creates && step.Held == nil && len(step.Tables) == 0
}

// appendRow runs an INSERT of one row with what its last execution has left, and reports whether
// the statement is one. A first execution is not taken for one, since most are the only.
func (x *execution) appendRow(ctx context.Context, tx *tslsm.Tx, s *statement.Write, out *outcome) (isOne bool, err error) {
	if x.params.Len != 1 || !mayAppendRow(s) || footprint(x.params) > maxKeptBytes || !x.prepared.hasRun.Swap(true) {
		return false, nil
	}
	step, params := s.Steps[0], x.params
	isPlanned := slices.EqualFunc(params.Cols, x.planned.Params, func(v *vector.Vector, t types.Type) bool { return v.Type == t })
	if step.Direct == nil && !isPlanned {
		if params, err = x.convertParams(); err != nil {
			return true, err
		}
	}
	w := x.prepared.spare.Swap(nil)
	if w == nil || w.session != x.session || w.planned != x.planned {
		w, err = x.newRowWriter(ctx, step, params)
	} else if w.in != nil {
		err = w.in.compileRules(x.now)
	}
	if err == nil && w.in != nil {
		out.affected, out.changedRows, err = 1, true, w.append(ctx, x, tx, params)
	}
	if err != nil {
		return true, err
	}
	x.prepared.spare.Store(w)
	return w.in != nil, nil
}

func (x *execution) newRowWriter(ctx context.Context, step *statement.Step, params *vector.Batch) (w *rowWriter, err error) {
	w, inputs := &rowWriter{session: x.session, planned: x.planned}, step.Direct
	if inputs == nil {
		env := exec.Env{Params: params.Cols, Now: x.now, Zone: x.settings.Zone, Server: server{x.session, true}}
		if w.row, inputs = exec.NewRow(ctx, step.Plan, env), step.Inputs; w.row == nil {
			return w, nil
		}
	}
	w.in, err = x.session.newIntake(step.Table, inputs, x.settings.Zone, x.now)
	return w, err
}

func (w *rowWriter) append(ctx context.Context, x *execution, tx *tslsm.Tx, row *vector.Batch) (err error) {
	if w.row != nil {
		if row, err = w.row.Run(ctx, row, x.now); err != nil {
			return err
		}
	}
	return w.in.append(ctx, tx, row)
}
