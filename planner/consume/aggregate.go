package consume

import (
	"cmp"
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"
	"google.golang.org/protobuf/proto"

	"freshet/exec/aggregate"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/logical"
)

func (r *reader) aggregate(rel *pb.AggregateRel) relation {
	in := r.rel(rel.Input)
	values, sets := r.groupings(rel, scope{fields: in.fields})
	if !r.fits(len(values)+len(rel.Measures), "fields") || !r.fits(len(sets), "grouping sets") {
		return failed()
	}
	var compute logical.Compute
	keys := r.computed(&compute, values)
	measures := make([]logical.Measure, len(rel.Measures))
	for i, measure := range rel.Measures {
		measures[i] = r.measure(measure, &compute, scope{fields: in.fields})
	}
	if r.err != nil {
		return failed()
	}
	input := logical.Unary{Input: compute.Over(in.node)}
	var out relation
	var before, after []*logical.Expr
	switch {
	case len(sets) > 1:
		node := &logical.GroupingSets{Unary: input, Keys: keys, Grouped: logical.Like(keys), Sets: sets, Measures: measures, Set: &logical.Column{Type: types.Int32}}
		out = relation{node, slices.Clone(node.Grouped)}
		if r.fromDataFusion() {
			before = append(before, r.absentKeys(node))
		} else {
			after = append(after, logical.Ref(node.Set))
		}
	case len(keys)+len(measures) == 0:
		return whole(&logical.Values{Rows: 1})
	default:
		out = relation{&logical.Aggregate{Unary: input, Keys: logical.Unique(keys), Measures: measures}, keys}
	}
	for i, measure := range measures {
		before = append(before, r.aggregateOutput(measure.Function, measure.Result, rel.Measures[i].Measure.OutputType))
	}
	added := r.columnsFor(&out, append(before, after...))
	return relation{out.node, slices.Concat(out.fields, added)}
}

// groupings returns the keys, and each set as places among them.
func (r *reader) groupings(rel *pb.AggregateRel, in scope) (keys []*logical.Expr, sets [][]int) {
	// DataFusion lists a key once for each set that has it, yet gives it one field.
	listed := len(rel.GroupingExpressions) > 0 && !r.fromDataFusion()
	if listed {
		keys = r.exprs(rel.GroupingExpressions, in)
	}
	var written []*pb.Expression
	used := map[int]bool{}
	for _, grouping := range rel.Groupings {
		var set []int
		if listed {
			for _, at := range grouping.ExpressionReferences {
				set = append(set, int(at))
			}
		} else {
			inline := grouping.GroupingExpressions //nolint:staticcheck // Ibis and DataFusion write them.
			if len(inline) < len(grouping.ExpressionReferences) {
				r.malformed("a grouping set refers to a key that is not listed")
			}
			for _, key := range inline {
				// Two fields that hold one value are still two keys.
				at := slices.IndexFunc(written, func(other *pb.Expression) bool { return proto.Equal(key, other) })
				if at < 0 || len(rel.Groupings) == 1 {
					at, keys, written = len(keys), append(keys, r.expr(key, in)), append(written, key)
				}
				if set = append(set, at); !r.fits(len(keys), "grouping keys") || !r.spend(at) {
					return nil, nil
				}
			}
		}
		for _, at := range set {
			if used[at] = true; at >= len(keys) {
				r.malformed("a grouping set refers to key %d of %d", at, len(keys))
			}
		}
		slices.Sort(set)
		sets = append(sets, slices.Compact(set))
	}
	if len(used) < len(keys) {
		r.malformed("a grouping key is in no set")
	}
	return keys, sets
}

// absentKeys is the field that DataFusion has after the keys: a bit for each, the last one lowest,
// that is set in the rows whose set lacks it.
func (r *reader) absentKeys(node *logical.GroupingSets) *logical.Expr {
	if len(node.Keys) > 63 {
		return r.refuse("DataFusion's grouping sets with more than 63 keys")
	}
	var cases []*logical.Expr
	for i, set := range node.Sets {
		mask := int64(uint64(1)<<len(node.Keys) - 1)
		for _, key := range set {
			mask &^= 1 << (len(node.Keys) - 1 - key)
		}
		cases = append(cases, r.apply("equal", logical.Ref(node.Set), logical.Constant(vector.Of(types.Int32, int32(i)))), logical.Int64(mask))
	}
	return logical.Case(append(cases, logical.Null(types.Int64))...)
}

func (r *reader) measure(m *pb.AggregateRel_Measure, compute *logical.Compute, in scope) logical.Measure {
	if m.Measure == nil {
		r.malformed("a measure has no function")
		return logical.Measure{}
	}
	c := r.call(m.Measure, in)
	order, keys := r.sortFields(m.Measure.Sorts, in)
	if (c.name == "first_value" || c.name == "last_value") && len(order) > 0 {
		for i := 0; i < len(order) && c.name == "last_value"; i++ {
			order[i].Descending, order[i].NullsFirst = !order[i].Descending, !order[i].NullsFirst
		}
		c.name = "first_in_order"
	}
	measure := logical.Measure{Distinct: r.isDistinct(m.Measure.Invocation, m.Measure.Phase)}
	if c.name == "count" && len(c.args) == 1 && c.args[0].Op == logical.OpConstant && !c.args[0].IsNull() && !measure.Distinct {
		c.args = nil
	}
	var args []*logical.Expr
	if measure.Function, args = r.resolveAggregate(c); r.err != nil {
		return measure
	}
	if measure.Function.Ordering == aggregate.Unordered {
		order, keys = nil, nil
	}
	values := slices.Concat(args, keys)
	if m.Filter != nil {
		filter := r.condition(m.Filter, in)
		measure.Filter = compute.Column(filter)
		for i, value := range values {
			if value.MayFail() {
				// The filter also spares a value from the rows that it drops.
				values[i] = logical.Case(r.repeated(filter), value, logical.Null(value.Type))
			}
		}
	}
	columns := r.computed(compute, values)
	measure.Result = &logical.Column{Type: measure.Function.Result}
	measure.Args, measure.Order = slices.Clip(columns[:len(args)]), sortedBy(order, columns[len(args):])
	return measure
}

// isDistinct also refuses a call that does only a part of an aggregation.
func (r *reader) isDistinct(invocation pb.AggregateFunction_AggregationInvocation, phase pb.AggregationPhase) bool {
	if phase != pb.AggregationPhase_AGGREGATION_PHASE_UNSPECIFIED && phase != pb.AggregationPhase_AGGREGATION_PHASE_INITIAL_TO_RESULT {
		r.refuse("the Substrait phase %s", phase)
	}
	return invocation == pb.AggregateFunction_AGGREGATION_INVOCATION_DISTINCT
}

// renamedAggregates is to aggregates what renamed is to scalar functions.
var renamedAggregates = map[string]string{
	"std_dev": "stddev_samp", "std_dev POPULATION": "stddev_pop",
	"var": "var_samp", "variance POPULATION": "var_pop",
	"approx_distinct": "approx_count_distinct",
}

// resolveAggregate returns a function and its cast arguments. The function is nil after an error.
func (r *reader) resolveAggregate(c call) (*aggregate.Function, []*logical.Expr) {
	name, args := aggregate.Canonical(cmp.Or(renamedAggregates[c.name+" "+c.chosen["distribution"]], renamedAggregates[c.name], c.name), c.args)
	function, err := aggregate.Resolve(name, logical.Types(args))
	if !r.ok(err) {
		return nil, nil
	}
	for i, arg := range args {
		if function.TakesJSON && arg.Type != types.JSON {
			args[i] = r.apply("to_json", r.settle(arg))
		}
	}
	if function.HasSetting && !r.isFixed(args[len(args)-1]) {
		r.malformed("the last argument of %s is not the same for every row", name)
	}
	return function, r.castEach(args, function.Args)
}

// aggregateOutput reads a result. Substrait's sum of integers is an i64, which need not be declared.
func (r *reader) aggregateOutput(function *aggregate.Function, result *logical.Column, declared *pb.Type) *logical.Expr {
	if declared == nil && function != nil && function.Name == "sum" && function.Args[0].IsInteger() {
		return r.cast(logical.Ref(result), types.Int64)
	}
	return r.asOutput(logical.Ref(result), declared)
}
