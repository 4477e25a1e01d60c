package exec

import (
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/expr"
	"freshet/exec/op"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func (b *builder) project(rel *pb.ProjectRel, limit int64) (relation, error) {
	input, err := b.rel(rel.GetInput(), limit)
	if err != nil {
		return relation{}, err
	}
	added := make([]*expr.Expr, len(rel.GetExpressions()))
	for i, e := range rel.GetExpressions() {
		if added[i], err = expr.Compile(e, input.Types(), &b.exprs); err != nil {
			return relation{}, err
		}
	}
	return b.emit(input, added, rel.GetCommon())
}

// emit returns the columns that a relation emits, out of those of input and then those added.
func (b *builder) emit(input relation, added []*expr.Expr, common *pb.RelCommon) (relation, error) {
	if common.GetEmit() != nil {
		return b.choose(input, added, common.GetEmit().GetOutputMapping())
	}
	if len(added) == 0 {
		return input, nil
	}
	return b.choose(input, added, firstColumns(len(input.Types())+len(added)))
}

func firstColumns(n int) []int32 {
	columns := make([]int32, n)
	for i := range columns {
		columns[i] = int32(i)
	}
	return columns
}

// choose returns the listed columns, out of those of input and then those added.
func (b *builder) choose(input relation, added []*expr.Expr, chosen []int32) (relation, error) {
	inputTypes := input.Types()
	p := &project{input: input, outputs: make([]output, len(chosen)), types: make([]types.Type, len(chosen))}
	computes := false
	for i, column := range chosen {
		if err := checkColumn(int(column), len(inputTypes)+len(added)); err != nil {
			return relation{}, err
		}
		if int(column) < len(inputTypes) {
			p.outputs[i].column, p.types[i] = int(column), inputTypes[column]
			continue
		}
		e := added[int(column)-len(inputTypes)]
		p.types[i] = e.Type()
		if column, ok := e.Field(); ok {
			p.outputs[i].column = column
		} else {
			p.outputs[i].computed, computes = e, true
		}
	}
	p.trace(input.Stored())
	if computes {
		return b.measured(p, "Project", input), nil
	}
	return relation{Operator: p, bare: p, profile: input.profile}, nil
}

// project computes those of its columns that are needed, and passes the others on untouched.
type project struct {
	input   relation
	outputs []output
	types   []types.Type
	stored  *op.Stored
}

// output is an expression, or else a column of the input.
type output struct {
	computed *expr.Expr
	column   int
}

// trace works out where each column comes from, if the input is stored.
func (p *project) trace(input *op.Stored) {
	if input == nil {
		return
	}
	p.stored = new(*input)
	p.stored.Columns = make([]op.Origin, len(p.outputs))
	for i, out := range p.outputs {
		if out.computed == nil {
			p.stored.Columns[i] = input.Columns[out.column]
		} else {
			p.stored.Columns[i] = originOf(out.computed, input)
		}
	}
}

func originOf(e *expr.Expr, input *op.Stored) op.Origin {
	if value, ok := e.Constant(); ok {
		return op.Origin{Constant: value}
	}
	columns := e.Columns()
	if len(columns) != 1 || input.Columns[columns[0]].Role != op.Time {
		return op.Origin{}
	}
	id := input.Columns[columns[0]].ID
	if _, width, start, ok := e.Bucket(); ok {
		return op.Origin{Role: op.Bucket, ID: id, Width: width, Start: start}
	}
	times := input.Times()
	if _, width, start, ok := e.Period(times.Min, times.Max); ok {
		return op.Origin{Role: op.Period, ID: id, Width: width, Start: start}
	}
	return op.Origin{}
}

func (p *project) Types() []types.Type { return p.types }
func (p *project) Stored() *op.Stored  { return p.stored }

func (p *project) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	below := need
	below.Columns = make([]bool, len(p.input.Types()))
	for i, out := range p.outputs {
		switch {
		case !need.Columns[i]:
		case out.computed == nil:
			below.Add(out.column)
		default:
			below.Add(out.computed.Columns()...)
			if p.stored == nil || p.stored.Columns[i].Role == op.Computed {
				below.Summaries = nil
			}
		}
	}
	input, err := p.input.Open(ctx, below)
	if err != nil {
		return nil, err
	}
	return &projectStream{op.Transform(input, func() op.Step { return p.newStep(need.Columns) }), input, p.outputs}, nil
}

func (p *project) newStep(needed []bool) op.Step {
	computed := make([]*expr.Expr, len(p.outputs))
	for i, out := range p.outputs {
		if needed[i] {
			computed[i] = out.computed
		}
	}
	evaluators := expr.NewEvaluators(computed)
	var out op.Batch
	// nodes is not nil even with no outputs, as under count(*): nil would turn nodes into rows.
	cols, nodes := make([]*vector.Vector, len(p.outputs)), make([][]*vector.Vector, len(p.outputs))
	return func(b *op.Batch) (_ *op.Batch, err error) {
		out = *b
		out.Cols = cols
		if b.Nodes != nil {
			clear(nodes)
			out.Nodes = nodes
		}
		for i, from := range p.outputs {
			switch {
			case !needed[i]:
			case from.computed != nil:
				if cols[i], err = evaluators[i].Eval(&b.Batch.Batch, b.Sel); err != nil {
					return nil, err
				}
			default:
				cols[i] = b.Cols[from.column]
				if b.Nodes != nil {
					nodes[i] = b.Nodes[from.column]
				}
			}
		}
		return &out, nil
	}
}

type projectStream struct {
	op.StoredStream
	input   op.Stream
	outputs []output
}

func (s *projectStream) RowsIn(morsel int) (int, bool) { return scan.RowsIn(s.input, morsel) }

func (s *projectStream) Tags(column int) *vector.Vector {
	if from := s.outputs[column]; from.computed == nil {
		return s.StoredStream.Tags(from.column)
	}
	return nil
}
