// Package consume reads a client's Substrait plan into a logical one, as package bind does for SQL.
//
// It trusts nothing in the plan. Functions are resolved by name and argument types, since the
// common producers send no URN, and types are derived anew. Like a binder, a reader keeps its first
// error and carries on with NULLs and empty relations, so only Plan looks at the error.
package consume

import (
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"
	"google.golang.org/protobuf/proto"

	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/bind"
	"freshet/planner/logical"
	"freshet/planner/lookup"
	"freshet/planner/parse"
)

// Limits on one plan, besides those that it shares with SQL.
const (
	maxRelations = 2000
	maxExprNodes = 2_000_000
	// maxNesting counts messages, of which a call takes three.
	maxNesting = 4 * parse.MaxDepth
)

type reader struct {
	plan      *pb.Plan
	resolver  lookup.Resolver
	views     *bind.Binder
	functions map[uint32]string
	params    []types.Type
	// parts has the relations that have been referred to. One that is being read is nil.
	parts map[int32]*logical.Plan
	// fixed has the computed columns that have one value throughout an execution.
	fixed map[*logical.Column]bool
	// enclosing has the subqueries around the present relation, outermost first.
	enclosing []*subquery
	// recursions has those whose working rows the present relation may read, by id.
	recursions map[uint32]*logical.Recursion

	relations, exprNodes int
	err                  error
}

// Plan reads a serialized plan, and returns the types of its dynamic parameters too.
func Plan(encoded []byte, resolver lookup.Resolver) (*logical.Plan, []types.Type, error) {
	if len(encoded) > parse.MaxBytes {
		return nil, nil, sqlerr.New(sqlerr.LimitExceeded, "the Substrait plan is longer than the limit of %d MiB", parse.MaxBytes>>20)
	}
	message := new(pb.Plan)
	if err := (proto.UnmarshalOptions{RecursionLimit: maxNesting}).Unmarshal(encoded, message); err != nil {
		return nil, nil, plan.Malformed("the bytes are not a Plan message of at most %d levels: %v", maxNesting, err)
	}
	r := &reader{
		plan: message, resolver: resolver, functions: plan.FunctionNames(message),
		parts: map[int32]*logical.Plan{}, fixed: map[*logical.Column]bool{},
	}
	result := r.root()
	for i, t := range r.params {
		if t == types.Null {
			r.params[i] = types.Text
		}
	}
	return result, r.params, r.err
}

func (r *reader) root() *logical.Plan {
	roots := slices.DeleteFunc(slices.Clone(r.plan.Relations), func(rel *pb.PlanRel) bool { return rel.GetRoot() == nil })
	if len(roots) != 1 {
		r.malformed("it has %d root relations instead of one", len(roots))
		return nil
	}
	r.refuseEnhancement(r.plan.AdvancedExtensions)
	root := roots[0].GetRoot()
	result := r.rel(root.Input).plan()
	if result.Names = root.Names; len(result.Names) != len(result.Output) {
		r.malformed("the root has %d names for %d fields", len(result.Names), len(result.Output))
	}
	return result
}

// fromDataFusion reports whether the plan's producer is DataFusion, which gives mark joins and
// grouping sets meanings of its own.
func (r *reader) fromDataFusion() bool { return r.plan.Version.GetProducer() == "datafusion" }

// ok records err unless it is nil, and reports whether all is well so far.
func (r *reader) ok(err error) bool {
	if r.err == nil {
		r.err = err
	}
	return r.err == nil
}

// fail records err, and returns the expression to carry on with.
func (r *reader) fail(err error) *logical.Expr {
	r.ok(err)
	return logical.Null(types.Null)
}

func (r *reader) malformed(format string, args ...any) *logical.Expr {
	return r.fail(plan.Malformed(format, args...))
}

func (r *reader) refuse(format string, args ...any) *logical.Expr {
	return r.fail(sqlerr.Unsupported(format, args...))
}

// fits reports whether a list is within the limit, and all is well so far.
func (r *reader) fits(count int, what string) bool {
	if count > bind.MaxColumns {
		r.ok(sqlerr.New(sqlerr.LimitExceeded, "a relation may have at most %d %s", bind.MaxColumns, what))
	}
	return r.err == nil
}

// countRelation reports whether one more is within the limit, and all is well so far.
func (r *reader) countRelation() bool {
	if r.relations++; r.relations > maxRelations {
		r.ok(sqlerr.New(sqlerr.TooComplex, "a plan may have at most %d relations and windows", maxRelations))
	}
	return r.err == nil
}

// spend counts expression nodes. A short plan can ask for very many by using a part repeatedly.
func (r *reader) spend(nodes int) bool {
	if r.exprNodes += nodes; r.exprNodes > maxExprNodes {
		r.ok(sqlerr.New(sqlerr.TooComplex, "the plan's expressions have more than the limit of %d parts", maxExprNodes))
	}
	return r.err == nil
}
