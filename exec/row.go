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

// Row runs, again and again, a plan that only filters and projects one row: that of its VALUES, or
// one of its table that the caller has in hand. Building that anew would cost several times what
// evaluating it does. A Row belongs to one goroutine, and is of no use once it has failed.
type Row struct {
	stages  []*stage
	params  []types.Type
	exprs   expr.Env
	running context.Context
	// types are those of the columns after the last stage.
	types []types.Type
	out   vector.Batch
}

// stage is a filter, whose one cell is its condition, or else adds cells and then chooses columns.
type stage struct {
	input    []types.Type
	isFilter bool
	cells    []*pb.Expression
	// kept is nil for a cell that is compiled in each run, such as now().
	kept []*expr.Evaluator
	// chosen counts the input's columns and then the cells.
	chosen []int32

	// in is the row and then the parameters, and all is the row and then the cells.
	in       vector.Batch
	sel      []uint32
	all, out []*vector.Vector
}

// NewRow returns nil for any other plan. It takes the parameters' types, the zone and the server from env.
func NewRow(ctx context.Context, p *pb.Plan, env Env) *Row {
	r := &Row{running: ctx}
	r.exprs = expr.Env{Functions: plan.FunctionNames(p), Params: env.Params, Now: env.Now, Zone: env.Zone, Server: env.Server, Watch: halt.On(r)}
	for _, param := range env.Params {
		r.params = append(r.params, param.Type)
	}
	if relations := p.GetRelations(); len(relations) != 1 || !r.add(relations[0].GetRoot().GetInput()) {
		return nil
	}
	return r
}

// add appends the stages of a relation, and like the methods below reports whether it could.
func (r *Row) add(rel *pb.Rel) bool {
	switch rel := rel.GetRelType().(type) {
	case *pb.Rel_Read:
		return r.addRead(rel.Read) && r.addProject(nil, rel.Read.GetCommon())
	case *pb.Rel_Filter:
		return r.add(rel.Filter.GetInput()) && r.addFilter(rel.Filter.GetCondition()) && r.addProject(nil, rel.Filter.GetCommon())
	case *pb.Rel_Project:
		return r.add(rel.Project.GetInput()) && r.addProject(rel.Project.GetExpressions(), rel.Project.GetCommon())
	}
	return false
}

func (r *Row) addRead(read *pb.ReadRel) (ok bool) {
	if rows := read.GetVirtualTable().GetExpressions(); len(rows) == 1 {
		ok = r.addProject(rows[0].Fields, nil)
	} else if read.GetNamedTable() != nil {
		var err error
		r.types, err = baseTypesOf(read)
		ok = err == nil
	}
	return ok && (read.Filter == nil || r.addFilter(read.Filter)) && (read.Projection == nil || r.addStage(&stage{chosen: maskOf(read)}))
}

func (r *Row) addFilter(condition *pb.Expression) bool {
	return r.addStage(&stage{isFilter: true, cells: []*pb.Expression{condition}, chosen: firstColumns(len(r.types))})
}

func (r *Row) addProject(cells []*pb.Expression, common *pb.RelCommon) bool {
	if common.GetEmit() != nil {
		return r.addStage(&stage{cells: cells, chosen: common.GetEmit().GetOutputMapping()})
	}
	return len(cells) == 0 || r.addStage(&stage{cells: cells, chosen: firstColumns(len(r.types) + len(cells))})
}

func (r *Row) addStage(s *stage) bool {
	s.input, s.kept = r.types, make([]*expr.Evaluator, len(s.cells))
	all := append([]types.Type{}, s.input...)
	for i, cell := range s.cells {
		compiled, err := expr.CompileForReuse(cell, s.input, r.params, &r.exprs)
		if err == nil {
			s.kept[i] = compiled.NewEvaluator()
		} else if compiled, err = expr.Compile(cell, s.input, &r.exprs); err != nil {
			// It has a subquery.
			return false
		}
		all = append(all, compiled.Type())
	}
	r.stages, r.types = append(r.stages, s), nil
	for _, column := range s.chosen {
		r.types = append(r.types, all[column])
	}
	return true
}

// Interrupted lets a long evaluation end with its statement.
func (r *Row) Interrupted() error { return context.Cause(r.running) }

// Run takes the columns of the table's row and its _seq, or nil for VALUES. It returns one row or
// none, which is valid until the next call and while its arguments are.
func (r *Row) Run(ctx context.Context, row, params []*vector.Vector, now time.Time) (_ *vector.Batch, err error) {
	defer sqlerr.Recover(&err)
	r.running, r.exprs.Params, r.exprs.Now = ctx, params, now
	for _, s := range r.stages {
		s.in = vector.Batch{Len: 1, Cols: append(append(s.in.Cols[:0], row...), params...)}
		if s.isFilter {
			if passes, err := s.passes(&r.exprs); !passes || err != nil {
				return new(vector.Batch), err
			}
		} else if row, err = s.project(row, &r.exprs); err != nil {
			return nil, err
		}
	}
	r.out = vector.Batch{Len: 1, Cols: row}
	return &r.out, nil
}

func (s *stage) evaluator(cell int, env *expr.Env) (*expr.Evaluator, error) {
	if s.kept[cell] != nil {
		return s.kept[cell], nil
	}
	compiled, err := expr.Compile(s.cells[cell], s.input, env)
	if err != nil {
		return nil, err
	}
	return compiled.NewEvaluator(), nil
}

func (s *stage) passes(env *expr.Env) (bool, error) {
	condition, err := s.evaluator(0, env)
	if err == nil {
		s.sel, err = condition.Select(&s.in, nil, s.sel)
	}
	return len(s.sel) > 0, err
}

func (s *stage) project(row []*vector.Vector, env *expr.Env) ([]*vector.Vector, error) {
	s.all, s.out = append(s.all[:0], row...), s.out[:0]
	for cell := range s.cells {
		evaluator, err := s.evaluator(cell, env)
		if err != nil {
			return nil, err
		}
		value, err := evaluator.Eval(&s.in, nil)
		if err != nil {
			return nil, err
		}
		s.all = append(s.all, value)
	}
	for _, column := range s.chosen {
		s.out = append(s.out, s.all[column])
	}
	return s.out, nil
}
