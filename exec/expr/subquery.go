package expr

import (
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
)

// SubqueryResult is what came of running a scalar subquery.
type SubqueryResult struct {
	// Value is flat and has one row.
	Value *vector.Vector
	// Failure, unless nil, is raised if some row needs the value, and only then.
	Failure error
}

func (c *compiler) subquery(subquery *pb.Expression_Subquery) (*Expr, error) {
	switch {
	case subquery.GetScalar() == nil:
		return nil, plan.Refuse(subquery, "subquery_type", "subquery")
	case c.Subquery == nil:
		return nil, sqlerr.Unsupported("a subquery in this place")
	}
	result, err := c.Subquery(subquery.GetScalar().GetInput())
	switch {
	case err != nil:
		return nil, err
	case result.Failure != nil:
		return &Expr{kind: failureKind, resultType: result.Value.Type, failure: result.Failure}, nil
	}
	return constant(result.Value), nil
}
