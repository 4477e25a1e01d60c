package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/logical"
	"freshet/proto/planpb"
)

// The values that locf and interpolate give to a gap are expressions over its neighbors.
const (
	previous        = planpb.GapFill_Neighbor_PREVIOUS
	previousNotNull = planpb.GapFill_Neighbor_PREVIOUS_NOT_NULL
	following       = planpb.GapFill_Neighbor_NEXT
)

const gapValueClause = "the value of locf or interpolate"

type neighbor struct {
	result *logical.Column
	of     *logical.Expr
	kind   planpb.GapFill_Neighbor_Kind
}

func (g *gapFill) neighbor(of *logical.Expr, kind planpb.GapFill_Neighbor_Kind) *logical.Expr {
	at := slices.IndexFunc(g.neighbors, func(n neighbor) bool { return n.kind == kind && n.of.Same(of) })
	if at < 0 {
		at, g.neighbors = len(g.neighbors), append(g.neighbors, neighbor{&logical.Column{Type: of.Type}, of, kind})
	}
	return logical.Ref(g.neighbors[at].result)
}

// orBeyond is a neighbor's value, or another in the rows that have no neighbor on that side.
func (b *Binder) orBeyond(value, beyond *logical.Expr, side planpb.GapFill_Neighbor_Kind, user string) *logical.Expr {
	both := b.unify([]*logical.Expr{value, beyond}, user)
	return logical.Case(logical.Builtin("is_null", b.gaps.neighbor(b.gaps.bucket, side)), both[1], both[0])
}

// gapValue binds the arguments' names, and the first of them, for a call that needs a gap fill.
func (b *Binder) gapValue(node *pg.FuncCall, in context, names ...string) (*logical.Expr, []*pg.Node) {
	switch name := lastName(node.Funcname); {
	case b.gaps == nil:
		b.failf(node.Location, sqlerr.Grouping, "%s needs %s among the keys of GROUP BY", name, gapFillName)
	case in.grouping == nil || in.clause == "HAVING" || in.clause == gapValueClause:
		b.failf(node.Location, sqlerr.Grouping, "%s is not allowed in %s", name, in.clause)
	}
	args := b.namedArguments(node, 1, names...)
	if b.err != nil || !b.fits(len(b.gaps.neighbors), "locf and interpolate calls") {
		return failed(), args
	}
	return b.settle(b.expr(args[0], context{scope: in.scope, clause: gapValueClause, grouping: in.grouping})), args
}

func isGiven(arg *pg.Node) bool { return arg != nil && !arg.GetAConst().GetIsnull() }

func (b *Binder) locf(node *pg.FuncCall, in context) *logical.Expr {
	value, args := b.gapValue(node, in, "value", "prev", "treat_null_as_missing")
	skipsNulls := logical.Bool(false)
	if isGiven(args[2]) {
		if skipsNulls = b.folded(b.condition(args[2], context{clause: "treat_null_as_missing"})); skipsNulls.Op != logical.OpConstant {
			b.failf(skipsNulls.Location, sqlerr.InvalidParameterValue, "treat_null_as_missing must be TRUE or FALSE")
		}
	}
	switch {
	case b.err != nil:
		return failed()
	case skipsNulls.IsBool(true) && isGiven(args[1]):
		return b.apply("coalesce", node.Location, b.gaps.neighbor(value, previousNotNull), b.expr(args[1], in))
	case skipsNulls.IsBool(true):
		value = b.gaps.neighbor(value, previousNotNull)
	case isGiven(args[1]):
		value = b.orBeyond(b.gaps.neighbor(value, previous), b.expr(args[1], in), previous, "locf")
	default:
		value = b.gaps.neighbor(value, previous)
	}
	return located(value, node.Location)
}

// interpolate keeps the type of an integer or a float. A decimal becomes DOUBLE PRECISION.
func (b *Binder) interpolate(node *pg.FuncCall, in context) *logical.Expr {
	value, args := b.gapValue(node, in, "value", "prev", "next")
	if b.err == nil && !value.Type.IsNumber() {
		b.failf(value.Location, sqlerr.DatatypeMismatch, "interpolate takes a number, not %s", value.Type)
	}
	if b.err != nil {
		return failed()
	}
	g, result, computed := b.gaps, value.Type, types.Float64
	if result.IsInteger() {
		computed = types.Int64
	} else if !result.IsFloat() {
		result = computed
	}
	line := []*logical.Expr{logical.Cast(g.bucket, g.scale)}
	for i, side := range []planpb.GapFill_Neighbor_Kind{previous, following} {
		time, known := logical.Cast(g.neighbor(g.bucket, side), g.scale), logical.Cast(g.neighbor(value, side), computed)
		if isGiven(args[i+1]) {
			beyondTime, beyondValue := b.point(args[i+1], computed, in)
			time, known = b.orBeyond(time, beyondTime, side, "interpolate"), b.orBeyond(known, beyondValue, side, "interpolate")
		}
		line = append(line, time, known)
	}
	interpolated := b.apply("interpolate_between", node.Location, line...)
	if b.err != nil {
		return failed()
	}
	// A row that has no time is on no line, and keeps its value.
	return located(logical.Cast(logical.Case(logical.Builtin("is_null", g.bucket), line[2], interpolated), result), node.Location)
}

// point binds a time and a value: a row of the two, or a subquery that selects them.
func (b *Binder) point(node *pg.Node, valueType types.Type, in context) (time, value *logical.Expr) {
	parts := node.GetRowExpr().GetArgs()
	if link := node.GetSubLink(); link != nil && link.SubLinkType == pg.SubLinkType_EXPR_SUBLINK {
		parts = splitSubquery(link)
	}
	if len(parts) != 2 {
		return b.failf(b.gaps.location, sqlerr.DatatypeMismatch, "prev and next of interpolate must be (time, value), or a subquery that selects that"), failed()
	}
	time, value = b.expr(parts[0], in), b.expr(parts[1], in)
	if !isOpen(time) && !measures(time.Type, b.gaps.scale) || !isOpen(value) && !value.Type.IsNumber() {
		b.failf(time.Location, sqlerr.DatatypeMismatch, "prev and next of interpolate must be of types (%s, a number), not (%s, %s)", b.gaps.scale, time.Type, value.Type)
	}
	return b.coerce(time, b.gaps.scale), b.coerce(value, valueType)
}

// splitSubquery returns a scalar subquery for each field of the one row that a subquery selects.
func splitSubquery(link *pg.SubLink) (parts []*pg.Node) {
	targets := link.Subselect.GetSelectStmt().GetTargetList()
	if len(targets) != 1 {
		return nil
	}
	for _, field := range targets[0].GetResTarget().GetVal().GetRowExpr().GetArgs() {
		part := proto.CloneOf(link)
		part.Subselect.GetSelectStmt().TargetList[0].GetResTarget().Val = field
		parts = append(parts, &pg.Node{Node: &pg.Node_SubLink{SubLink: part}})
	}
	return parts
}
