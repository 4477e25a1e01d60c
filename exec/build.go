package exec

import (
	"math"
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/expr"
	"freshet/exec/op"
	"freshet/exec/push"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/planpb"
)

// allRows is the limit of a consumer that has none.
const allRows = math.MaxInt64

// builder turns the relations of one plan into operators, for one execution.
type builder struct {
	env   *Env
	exprs expr.Env
	// measuring makes every operator keep a profile.
	measuring bool
	// flow is nil unless the plan is a push query's.
	flow *push.Flow
	// skipped is the OFFSET of the fetch that a push query's sort is being built for.
	skipped int64
	// standIn, unless nil, gives the rows of each read of a table.
	standIn func(*pb.ReadRel) (relation, error)
	// execution runs the scalar subqueries, whose profiles are kept in subqueries.
	execution  *op.Context
	subqueries []*profile
	// subtrees are the relations that may be referred to from here, and shared has those built so far.
	// lookedUp takes its place on the right of a lookup.
	subtrees         []*pb.PlanRel
	shared, lookedUp []*shared
	// recursions are those whose step is being built. rounds has an entry for each read of one's last round.
	recursions, rounds []*recursion
}

// relation is an operator, with what the builder knows of it besides.
type relation struct {
	op.Operator
	// bare is the operator without the meter that fills its profile, if it has one.
	bare    op.Operator
	profile *profile
}

// maker returns the operator, below any projections, from which a column comes unchanged, and
// its place there. The relation's one consumer may tell that operator which rows it has no use for.
func (r relation) maker(column int) (op.Operator, int) {
	if p, ok := r.bare.(*project); ok && p.outputs[column].computed == nil {
		return p.input.maker(p.outputs[column].column)
	}
	return r.bare, column
}

// rowMaker returns the operator below any projections that compute nothing.
func (r relation) rowMaker() op.Operator {
	if p, ok := r.bare.(*project); ok && !slices.ContainsFunc(p.outputs, func(o output) bool { return o.computed != nil }) {
		return p.input.rowMaker()
	}
	return r.bare
}

func newBuilder(p *pb.Plan, env *Env) *builder {
	b := &builder{env: env}
	b.exprs = expr.Env{Functions: plan.FunctionNames(p), Params: env.Params, Now: env.Now, Zone: env.Zone, Server: env.Server, Subquery: b.scalarSubquery}
	return b
}

func (b *builder) root(p *pb.Plan) (relation, error) {
	last := len(p.GetRelations()) - 1
	if last < 0 {
		return relation{}, plan.Malformed("it has no relation")
	}
	b.subtrees, b.shared, b.lookedUp = p.GetRelations()[:last], make([]*shared, last), make([]*shared, last)
	return b.rel(p.GetRelations()[last].GetRoot().GetInput(), allRows)
}

// rel builds a relation of which at most the first limit rows will be read.
func (b *builder) rel(rel *pb.Rel, limit int64) (out relation, err error) {
	if b.flow != nil && rel.GetExtensionMulti().GetDetail().MessageIs((*planpb.Recursion)(nil)) {
		return b.recomputedWhole(rel)
	}
	var common *pb.RelCommon
	switch rel := rel.GetRelType().(type) {
	case *pb.Rel_Project:
		return b.project(rel.Project, limit)
	case *pb.Rel_Read:
		common = rel.Read.GetCommon()
		out, err = b.read(rel.Read)
	case *pb.Rel_Filter:
		common = rel.Filter.GetCommon()
		out, err = b.filter(rel.Filter)
	case *pb.Rel_Aggregate:
		common = rel.Aggregate.GetCommon()
		out, err = b.aggregate(rel.Aggregate, limit)
	case *pb.Rel_Sort:
		common = rel.Sort.GetCommon()
		out, err = b.sort(rel.Sort, limit)
	case *pb.Rel_Fetch:
		common = rel.Fetch.GetCommon()
		out, err = b.fetch(rel.Fetch)
	case *pb.Rel_Join:
		common = rel.Join.GetCommon()
		out, err = b.join(rel.Join)
	case *pb.Rel_Cross:
		common = rel.Cross.GetCommon()
		out, err = b.cross(rel.Cross)
	case *pb.Rel_ExtensionMulti:
		common = rel.ExtensionMulti.GetCommon()
		if rel.ExtensionMulti.GetDetail().MessageIs((*planpb.AsofJoin)(nil)) {
			out, err = b.asofJoin(rel.ExtensionMulti)
		} else {
			out, err = b.extension(rel.ExtensionMulti.GetDetail(), rel.ExtensionMulti.GetInputs()...)
		}
	case *pb.Rel_ExtensionSingle:
		common = rel.ExtensionSingle.GetCommon()
		out, err = b.extension(rel.ExtensionSingle.GetDetail(), rel.ExtensionSingle.GetInput())
	case *pb.Rel_ExtensionLeaf:
		common = rel.ExtensionLeaf.GetCommon()
		out, err = b.extension(rel.ExtensionLeaf.GetDetail())
	case *pb.Rel_Set:
		common = rel.Set.GetCommon()
		out, err = b.union(rel.Set, limit)
	case *pb.Rel_Reference:
		out, err = b.reference(rel.Reference)
	case *pb.Rel_Window:
		common = rel.Window.GetCommon()
		out, err = b.window(rel.Window)
	}
	switch {
	case err != nil:
		return relation{}, err
	case out.Operator == nil:
		return relation{}, plan.Refuse(rel, "rel_type", "relation")
	}
	return b.emit(out, nil, common)
}

// field returns the column that e refers to.
func field(e *pb.Expression, input op.Operator) (int, error) {
	column, ok := plan.ParseField(e)
	if !ok {
		return 0, sqlerr.Unsupported("a Substrait key or argument that is not a plain field reference")
	}
	return column, checkColumn(column, len(input.Types()))
}

func checkColumn(column, width int) error {
	if column < 0 || column >= width {
		return plan.Malformed("there is no field %d among %d", column, width)
	}
	return nil
}

func fields(list []*pb.Expression, input op.Operator) (columns []int, err error) {
	columns = make([]int, len(list))
	for i, e := range list {
		if columns[i], err = field(e, input); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

func (b *builder) functionName(anchor uint32) (string, error) {
	name, ok := b.exprs.Functions[anchor]
	if !ok {
		return "", plan.Malformed("function %d is not declared", anchor)
	}
	return name, nil
}

// scalar evaluates an expression that reads no column.
func (b *builder) scalar(e *pb.Expression) (*vector.Vector, error) {
	if literal := e.GetLiteral(); literal != nil {
		return plan.ParseLiteral(literal)
	}
	compiled, err := expr.Compile(e, nil, &b.exprs)
	if err != nil {
		return nil, err
	}
	if value, ok := compiled.Constant(); ok {
		return value, nil
	}
	return compiled.NewEvaluator().Eval(&vector.Batch{Len: 1}, nil)
}

// integer evaluates a count, which is ifNull when it is NULL. The noun says what it counts.
func (b *builder) integer(e *pb.Expression, noun string, ifNull int64) (int64, error) {
	value, err := b.scalar(e)
	switch {
	case err != nil:
		return 0, err
	case value.IsNull(0):
		return ifNull, nil
	case !value.Type.IsInteger():
		return 0, sqlerr.New(sqlerr.DatatypeMismatch, "%s must be an integer, not %s", noun, value.Type)
	}
	return firstInteger(value), nil
}

func firstInteger(v *vector.Vector) int64 {
	v, i := v.Locate(0)
	switch v.Type.Physical() {
	case types.PhysInt16:
		return int64(vector.Values[int16](v)[i])
	case types.PhysInt32:
		return int64(vector.Values[int32](v)[i])
	}
	return vector.Values[int64](v)[i]
}
