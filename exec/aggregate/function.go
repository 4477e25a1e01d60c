// Package aggregate holds each aggregate function once, as a flat state that can be updated,
// merged, run over window frames, encoded and finished. GROUP BY, windows, push queries and the
// summary nodes of SSTables all use these same states.
//
// Resolve finds a Function, which is immutable. Its States are an array indexed by group number,
// hold no pointer per group, and belong to one goroutine.
package aggregate

import (
	"maps"
	"slices"
	"strings"

	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
)

// Function is an aggregate with its argument types settled.
type Function struct {
	// Name and URN identify it in a plan. Resolving Name and Args again gives the same function.
	Name, URN string
	// Args are the types to which the caller casts the arguments.
	Args   []types.Type
	Result types.Type
	// Fields are the columns of an encoded state.
	Fields []types.Type
	// Retractable says that a row can be taken back exactly.
	Retractable bool
	// IgnoresRepeats says that adding the same arguments again changes nothing.
	IgnoresRepeats bool
	Pick           Pick

	family    family
	newKernel func() kernel
}

// Pick is the one row on which an aggregate's result depends, if there is such a row.
type Pick uint8

// The picks. The first two go by the first argument, the others by the arguments after it.
const (
	NoPick Pick = iota
	Least
	Greatest
	First
	Last
)

// family is a kind of state. Functions of one family differ only in how they finish, or pick.
type family uint8

const (
	counting family = iota
	summing
	picking
	spreading
	quantiles
	distincts
)

// Version names the meaning of encoded states and of summary nodes. Whoever stores either must
// store it too, and not use those of another version.
const Version = 1

type definition struct {
	// resolve returns nil if the arguments do not fit.
	resolve            func(args []types.Type) *Function
	usage, description string
}

var registry = map[string]definition{
	"count":                 {resolveCount, "(*) or (value)", "Counts the rows, or the values that are not NULL."},
	"sum":                   {resolveSum(false), "(number or interval)", "Adds the values, exactly unless they are floats."},
	"avg":                   {resolveSum(true), "(number or interval)", "The mean."},
	"min":                   {resolveExtreme(Least), "(value)", "The least value."},
	"max":                   {resolveExtreme(Greatest), "(value)", "The greatest value."},
	"bool_and":              {resolveLogical(Least), "(boolean)", "Whether every value is true."},
	"bool_or":               {resolveLogical(Greatest), "(boolean)", "Whether some value is true."},
	"var_samp":              {resolveSpread(spreadForm{sample: true}), "(number)", "The sample variance."},
	"var_pop":               {resolveSpread(spreadForm{}), "(number)", "The population variance."},
	"stddev_samp":           {resolveSpread(spreadForm{sample: true, root: true}), "(number)", "The sample standard deviation."},
	"stddev_pop":            {resolveSpread(spreadForm{root: true}), "(number)", "The population standard deviation."},
	"first":                 {resolveEdge(First), "(value, time)", "The value of the earliest row, and on a tie of the one written first."},
	"last":                  {resolveEdge(Last), "(value, time)", "The value of the latest row, and on a tie of the one written last."},
	"approx_quantile":       {resolveQuantile, "(number, fraction)", "A quantile, within 1% of a true value."},
	"approx_count_distinct": {resolveDistinct, "(value)", "The number of distinct values, with a standard error of 0.8%."},
}

var aliases = map[string]string{"variance": "var_samp", "stddev": "stddev_samp", "every": "bool_and"}

// unbuilt are aggregates that are refused as such, and not as unknown names.
var unbuilt = []string{
	"array_agg", "bit_and", "bit_or", "bit_xor", "corr", "covar_pop", "covar_samp", "distinct_sketch",
	"json_agg", "jsonb_agg", "keyed_max", "keyed_min", "mode", "percentile_cont", "percentile_disc",
	"quantile_sketch", "regr_intercept", "regr_r2", "regr_slope", "string_agg",
}

// Is reports whether name is an aggregate's.
func Is(name string) bool {
	_, known := registry[name]
	return known || aliases[name] != "" || slices.Contains(unbuilt, name)
}

// Names lists, sorted, the names that resolve.
func Names() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(registry)), maps.Keys(aliases))
	slices.Sort(names)
	return names
}

// Describe returns the arguments that one of Names takes, and what it computes. An alias has no
// description.
func Describe(name string) (usage, description string) {
	if target, ok := aliases[name]; ok {
		return registry[target].usage, ""
	}
	return registry[name].usage, registry[name].description
}

// Resolve finds the aggregate that takes arguments of the given types. types.Null stands for an
// argument whose type is still open.
func Resolve(name string, args []types.Type) (*Function, error) {
	if !Is(name) {
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "aggregate %s does not exist", name)
	}
	canonical := name
	if target, ok := aliases[name]; ok {
		canonical = target
	}
	def, built := registry[canonical]
	if !built {
		return nil, sqlerr.Unsupported("the aggregate %s", name)
	}
	f := def.resolve(args)
	if f == nil {
		spelt := make([]string, len(args))
		for i, t := range args {
			spelt[i] = t.String()
		}
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %s(%s) does not exist", name, strings.Join(spelt, ", ")).
			WithHint("%s takes %s", name, def.usage)
	}
	f.Name = canonical
	return f, nil
}

// settle gives an argument whose type is open the type that the function prefers.
func settle(t, preferred types.Type) types.Type {
	if t == types.Null {
		return preferred
	}
	return t
}

// arithmeticURN is where Substrait defines sum, avg, min and max over a type.
func arithmeticURN(t types.Type) string {
	switch {
	case t.Kind == types.KindDecimal:
		return plan.URNArithmeticDecimal
	case t.IsNumber():
		return plan.URNArithmetic
	}
	return plan.URNFreshet
}
