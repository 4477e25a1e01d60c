package bind

import (
	"slices"
	"unicode"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/logical"
)

const gapFillName = "time_bucket_gapfill"

// gapFill is a block's call of time_bucket_gapfill, and what its locf and interpolate calls need.
type gapFill struct {
	location int32
	// bucket is the call as one of time_bucket. It is then rewritten to read the groups.
	bucket *logical.Expr
	// time is the argument as it was written; scale is the type that time_bucket takes it as.
	time  *logical.Expr
	scale types.Type
	// zone, start and finish are nil if they were not given.
	width, zone, start, finish *logical.Expr

	limits    []gapLimit
	neighbors []neighbor
}

type gapLimit struct {
	value            *logical.Expr
	upper, inclusive bool
}

// places returns what must be rewritten to read the groups. g may be nil.
func (g *gapFill) places() (places []**logical.Expr) {
	if g == nil {
		return nil
	}
	for i := range g.neighbors {
		places = append(places, &g.neighbors[i].of)
	}
	return append(places, &g.bucket)
}

func (b *Binder) restoreGaps(outer *gapFill) { b.gaps = outer }

// findGapFill binds the call that is a whole item of the select list or of GROUP BY, if there is
// one. It comes before the select list, where an interpolate that needs it may stand first.
func (b *Binder) findGapFill(q *block, node *pg.SelectStmt) *gapFill {
	for _, item := range slices.Concat(node.TargetList, node.GroupClause) {
		if target := item.GetResTarget(); target != nil {
			item = target.Val
		}
		if call := item.GetFuncCall(); call != nil && lastName(call.Funcname) == gapFillName {
			g := b.gapFillArguments(call, context{scope: q.scope, clause: "the arguments of " + gapFillName})
			b.limitGaps(g, q.node)
			return g
		}
	}
	return nil
}

func (b *Binder) gapFillCall(node *pg.FuncCall, in context) *logical.Expr {
	if b.gaps == nil {
		return b.misplacedGapFill(node.Location)
	}
	g, known := b.gapFillArguments(node, in), b.gaps
	same := func(a, b *logical.Expr) bool { return a == b || a != nil && b != nil && a.Equal(b) }
	repeats := g.bucket.Equal(known.bucket) && same(g.start, known.start) && same(g.finish, known.finish)
	if node.Location != known.location && !repeats {
		return b.refuse(node.Location, "more than one %s in a query", gapFillName)
	}
	return located(known.bucket, node.Location)
}

func (b *Binder) misplacedGapFill(location int32) *logical.Expr {
	return b.fail(location, sqlerr.New(sqlerr.Grouping, "%s must be a whole key of a plain GROUP BY", gapFillName).
		WithHint("to use its result in an expression, put the grouping in a subquery"))
}

func (b *Binder) gapFillArguments(node *pg.FuncCall, in context) *gapFill {
	g := &gapFill{location: node.Location, bucket: failed()}
	names := []string{"bucket_width", "ts", "start", "finish", "timezone"}
	if positional := positionalCount(node); positional > 2 && b.namesZone(node.Args[2], positional, in) {
		names = []string{"bucket_width", "ts", "timezone", "start", "finish"}
	}
	given := map[string]*logical.Expr{}
	for i, arg := range b.namedArguments(node, 2, names...) {
		// As in TimescaleDB, a NULL start or finish is one that is left out.
		if arg != nil && (i < 2 || names[i] == "timezone" || !arg.GetAConst().GetIsnull()) {
			given[names[i]] = b.expr(arg, in)
		}
	}
	if b.err != nil {
		return g
	}
	g.time = given["ts"]
	args := []*logical.Expr{given["bucket_width"], g.time}
	if zone := given["timezone"]; zone != nil {
		args = append(args, b.settle(zone))
	}
	if g.bucket = b.apply("time_bucket", node.Location, args...); b.err != nil {
		return g
	}
	call := g.bucket
	if g.width, g.scale = call.Args[0], call.Type; len(call.Args) > 2 {
		g.zone = call.Args[2]
	}
	if g.scale == types.Date {
		g.scale = types.Timestamp
	}
	g.start, g.finish = b.gapLimit(given["start"], g), b.gapLimit(given["finish"], g)
	for _, setting := range []*logical.Expr{g.width, g.zone, g.start, g.finish} {
		if setting != nil && !setting.IsFixed() {
			b.failf(setting.Location, sqlerr.InvalidParameterValue, "the width, time zone, start and finish of %s must be the same for every row", gapFillName)
		}
	}
	if g.zone != nil && g.zone.Type.Kind != types.KindText {
		b.failf(g.zone.Location, sqlerr.DatatypeMismatch, "the time zone of %s must be text, not %s", gapFillName, g.zone.Type)
	}
	return g
}

// namesZone tells whether the third of some positional arguments is the time zone, or the start.
func (b *Binder) namesZone(arg *pg.Node, positional int, in context) bool {
	e := b.expr(arg, in)
	if isQuoted(e) {
		text := e.Value.Bytes(0)
		return len(text) == 0 || !unicode.IsDigit(rune(text[0]))
	}
	return e.Type.Kind == types.KindText || isOpen(e) && !e.IsNull() && positional != 4
}

// gapLimit converts a start or finish, which may be nil.
func (b *Binder) gapLimit(e *logical.Expr, g *gapFill) *logical.Expr {
	if e == nil {
		return nil
	}
	if !isOpen(e) && !measures(e.Type, g.scale) {
		return b.failf(e.Location, sqlerr.DatatypeMismatch, "the start and finish of %s must be of type %s, not %s", gapFillName, g.bucket.Type, e.Type)
	}
	return b.coerce(e, g.scale)
}

// measures reports whether a value of type t is a place on a gap fill's scale.
func measures(t, scale types.Type) bool {
	if scale == types.Int64 {
		return t.IsInteger()
	}
	return t.IsTimestamp() || t == types.Date
}

// limitGaps takes the start and the finish from the arguments, or else from the conditions of WHERE.
func (b *Binder) limitGaps(g *gapFill, input logical.Node) {
	if b.err != nil {
		return
	}
	var found []gapLimit
	if filter, ok := input.(*logical.Filter); ok {
		for _, condition := range logical.And(filter.Conditions...).Conjuncts(nil) {
			found = append(found, b.limitsIn(condition, g)...)
		}
	}
	for _, given := range []gapLimit{{value: g.start, inclusive: true}, {value: g.finish, upper: true}} {
		side := []gapLimit{given}
		if given.value == nil {
			side = slices.DeleteFunc(slices.Clone(found), func(limit gapLimit) bool { return limit.upper != given.upper })
		}
		if g.limits = append(g.limits, side...); len(side) == 0 {
			b.fail(g.location, sqlerr.New(sqlerr.InvalidParameterValue, "%s needs a start and a finish", gapFillName).
				WithHint("give them as arguments, or bound its time on both sides in WHERE"))
		}
	}
}

func (b *Binder) limitsIn(condition *logical.Expr, g *gapFill) (limits []gapLimit) {
	if !condition.Calls("lt", "lte", "gt", "gte") {
		return nil
	}
	for side, arg := range condition.Args {
		if other := condition.Args[1-side]; arg.Unwidened().Equal(g.time.Unwidened()) && other.IsFixed() && measures(other.Type, g.scale) {
			value := b.coerce(b.repeated(other, 1, gapFillName), g.scale)
			limits = append(limits, gapLimit{value, condition.Calls("lt", "lte") == (side == 0), condition.Calls("lte", "gte")})
		}
	}
	return limits
}

// fillGaps follows the grouping and HAVING, so a group that HAVING drops becomes a gap.
func (b *Binder) fillGaps(q *block) {
	g := b.gaps
	if g == nil || b.err != nil {
		return
	}
	grouped := q.node
	if filter, ok := grouped.(*logical.Filter); ok {
		grouped = filter.Input
	}
	groups, ok := grouped.(*logical.Aggregate)
	if !ok || g.bucket.Op != logical.OpColumn {
		b.misplacedGapFill(g.location)
		return
	}
	var settings, values logical.Compute
	node := &logical.GapFill{Bucket: g.bucket.Column, Width: settings.Column(g.width)}
	node.Keys = slices.DeleteFunc(slices.Clone(groups.Keys), func(key *logical.Column) bool { return key == node.Bucket })
	if g.zone != nil {
		node.Zone = settings.Column(g.zone)
	}
	for _, limit := range g.limits {
		node.Limits = append(node.Limits, logical.GapLimit{Value: settings.Column(limit.value), Upper: limit.upper, Inclusive: limit.inclusive})
	}
	for _, n := range g.neighbors {
		node.Neighbors = append(node.Neighbors, logical.Neighbor{Result: n.result, Of: values.Column(n.of), Kind: n.kind})
	}
	node.Left, node.Right, q.node = values.Over(q.node), settings.Over(oneRow().node), node
}

// namedArguments returns a plain call's argument for each name, or nil where it is left out. The
// first few are required.
func (b *Binder) namedArguments(node *pg.FuncCall, required int, names ...string) []*pg.Node {
	b.only(node, "funcname", "args", "funcformat")
	name, args := lastName(node.Funcname), make([]*pg.Node, len(names))
	if copy(args, b.byParameter(name, node, names)); len(node.Args) > len(names) {
		b.failf(node.Location, sqlerr.UndefinedFunction, "%s does not take %d arguments", name, len(node.Args))
	}
	if at := slices.Index(args[:required], nil); at >= 0 {
		b.failf(node.Location, sqlerr.UndefinedFunction, "%s needs its parameter %s", name, names[at])
	}
	return args
}
