package exec

import (
	"context"
	"time"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/expr"
	"freshet/internal/halt"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Row runs a plan that is one row of VALUES, again and again. Building that anew would cost several
// times what evaluating it does. A Row belongs to one goroutine, and is of no use once it has failed.
type Row struct {
	cells []*pb.Expression
	// kept is nil for a cell that is compiled in each run, such as now().
	kept    []*expr.Evaluator
	exprs   expr.Env
	running context.Context
	out     vector.Batch
}

// NewRow returns nil for any other plan. It takes the parameters' types, the zone and the server from env.
func NewRow(ctx context.Context, p *pb.Plan, env Env) *Row {
	relations := p.GetRelations()
	if len(relations) != 1 {
		return nil
	}
	read := relations[0].GetRoot().GetInput().GetRead()
	rows := read.GetVirtualTable().GetExpressions()
	if len(rows) != 1 || read.Filter != nil || read.Projection != nil || read.GetCommon().GetEmit() != nil {
		return nil
	}
	r := &Row{cells: rows[0].Fields, running: ctx}
	r.exprs = expr.Env{Functions: plan.FunctionNames(p), Params: env.Params, Now: env.Now, Zone: env.Zone, Server: env.Server, Watch: halt.On(r)}
	var params []types.Type
	for _, param := range env.Params {
		params = append(params, param.Type)
	}
	r.kept, r.out = make([]*expr.Evaluator, len(r.cells)), vector.Batch{Len: 1, Cols: make([]*vector.Vector, len(r.cells))}
	for i, cell := range r.cells {
		if compiled, err := expr.CompileForReuse(cell, params, &r.exprs); err == nil {
			r.kept[i] = compiled.NewEvaluator()
		} else if _, err := expr.Compile(cell, nil, &r.exprs); err != nil {
			// It has a subquery.
			return nil
		}
	}
	return r
}

// Interrupted lets a long evaluation end with its statement.
func (r *Row) Interrupted() error { return context.Cause(r.running) }

// Run returns the row, which is valid until the next call and while params is.
func (r *Row) Run(ctx context.Context, params *vector.Batch, now time.Time) (_ *vector.Batch, err error) {
	defer sqlerr.Recover(&err)
	r.running, r.exprs.Params, r.exprs.Now = ctx, params.Cols, now
	for i, evaluator := range r.kept {
		if evaluator == nil {
			compiled, err := expr.Compile(r.cells[i], nil, &r.exprs)
			if err != nil {
				return nil, err
			}
			evaluator = compiled.NewEvaluator()
		}
		if r.out.Cols[i], err = evaluator.Eval(params, nil); err != nil {
			return nil, err
		}
	}
	return &r.out, nil
}
