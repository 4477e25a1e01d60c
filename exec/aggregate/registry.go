package aggregate

import (
	"maps"
	"slices"
)

type definition struct {
	resolve            resolver
	usage, description string
}

const (
	pairUsage     = "(y, x)"
	timelineUsage = "(number, time [, 'linear' or 'locf'])"
	counterUsage  = "(number, time)"
	memberUsage   = "(key, value)"
)

var registry = withJSON(map[string]definition{
	"count":      {resolveCount, "(*) or (value)", "Counts the rows, or the values that are not NULL."},
	"count_rows": {resolveCountRows, "(values)", "Counts the rows, whatever is NULL. With DISTINCT it is count(DISTINCT (values))."},
	"sum":        {resolveSum(false), "(number or interval)", "Adds the values, exactly unless they are floats."},
	"avg":        {resolveSum(true), "(number or interval)", "The mean."},
	"min":        {resolveExtreme(Least), "(value)", "The least value."},
	"max":        {resolveExtreme(Greatest), "(value)", "The greatest value."},
	"any_value":  {resolveAny, "(value)", "One of the values."},
	"bool_and":   {resolveLogical(Least), "(boolean)", "Whether every value is true."},
	"bool_or":    {resolveLogical(Greatest), "(boolean)", "Whether some value is true."},
	"bit_and":    {resolveBitwise(bitAnd), "(integer)", "The bits that every value has."},
	"bit_or":     {resolveBitwise(bitOr), "(integer)", "The bits that some value has."},
	"bit_xor":    {resolveBitwise(bitXor), "(integer)", "The bits that an odd number of values have."},

	"array_agg":  {resolveArray, "(value that is not an array)", "The values as an array, NULLs included."},
	"string_agg": {resolveJoin, "(text or bytea, separator)", "The values joined, each but the first after its separator."},

	"var_samp":       {resolveSpread(spreadForm{sample: true}), "(number)", "The sample variance."},
	"var_pop":        {resolveSpread(spreadForm{}), "(number)", "The population variance."},
	"stddev_samp":    {resolveSpread(spreadForm{sample: true, root: true}), "(number)", "The sample standard deviation."},
	"stddev_pop":     {resolveSpread(spreadForm{root: true}), "(number)", "The population standard deviation."},
	"covar_samp":     {resolvePair(comoments.sampleCovariance), pairUsage, "The sample covariance."},
	"covar_pop":      {resolvePair(comoments.covariance), pairUsage, "The population covariance."},
	"corr":           {resolvePair(comoments.correlation), pairUsage, "The correlation coefficient."},
	"regr_slope":     {resolvePair(comoments.slope), pairUsage, "The slope of the line that fits by least squares."},
	"regr_intercept": {resolvePair(comoments.intercept), pairUsage, "Where that line meets the y axis."},
	"regr_r2":        {resolvePair(comoments.determination), pairUsage, "The square of the correlation coefficient."},
	"regr_avgx":      {resolvePair(comoments.meanX), pairUsage, "The mean of x."},
	"regr_avgy":      {resolvePair(comoments.meanY), pairUsage, "The mean of y."},
	"regr_sxx":       {resolvePair(comoments.squaresX), pairUsage, "The sum of the squared distances of x from its mean."},
	"regr_syy":       {resolvePair(comoments.squaresY), pairUsage, "The sum of the squared distances of y from its mean."},
	"regr_sxy":       {resolvePair(comoments.productsXY), pairUsage, "The sum of the products of those two distances."},
	"regr_count":     {resolvePairCount, pairUsage, "Counts the rows that have both values."},

	"mode":            {resolveMode, "() WITHIN GROUP (ORDER BY value)", "The most frequent value, and on a tie the first in order."},
	"percentile_disc": {resolvePercentile(false), "(fraction or fractions) WITHIN GROUP (ORDER BY value)", "The first value that has the fraction of the rows at or before it."},
	"percentile_cont": {resolvePercentile(true), "(fraction or fractions) WITHIN GROUP (ORDER BY number or interval)", "The value at the fraction, interpolated between two rows."},
	"median":          {resolveMedian, "(number or interval)", "The middle value, or the mean of the two middle ones."},

	"first":          {resolveEdge(First), "(value, time)", "The value of the earliest row, and on a tie of the one written first."},
	"last":           {resolveEdge(Last), "(value, time)", "The value of the latest row, and on a tie of the one written last."},
	"keyed_min":      {nil, memberUsage, "The value of the row with the least key."},
	"keyed_max":      {nil, memberUsage, "The value of the row with the greatest key."},
	"first_in_order": {resolveLeader, "(value ORDER BY keys)", "The value of the row that sorts first."},

	"time_weighted_avg": {resolveArea(true), timelineUsage, "The mean over time, from the first row to the last."},
	"time_integral":     {resolveArea(false), timelineUsage, "The area under the values, with time in seconds."},
	"counter_delta":     {resolveCounter(counterDelta), counterUsage, "How much a counter grew, where a fall is a restart from 0."},
	"counter_rate":      {resolveCounter(counterRate), counterUsage, "That growth per second, from the first row to the last."},
	"counter_resets":    {resolveCounter(counterResets), counterUsage, "How often a counter fell."},

	"approx_quantile":       {resolveQuantile, "(number or sketch, fraction)", "A quantile, within 1% of a true value."},
	"approx_count_distinct": {resolveDistinct, "(value or sketch)", "The number of distinct values, with a standard error of 0.8%."},
	"quantile_sketch":       {resolveQuantileSketch, "(number or sketch)", "A sketch to store, which approx_quantile merges."},
	"distinct_sketch":       {resolveDistinctSketch, "(value or sketch)", "A sketch to store, which approx_count_distinct merges."},
})

var aliases = map[string]string{"variance": "var_samp", "stddev": "stddev_samp", "every": "bool_and"}

// reversed are the aggregates that are another one with its two arguments swapped.
var reversed = map[string]string{"keyed_min": "first", "keyed_max": "last"}

// Canonical returns the call by which a plan computes the given one. Resolve takes only those.
func Canonical[Arg any](name string, args []Arg) (string, []Arg) {
	if target, ok := reversed[name]; ok && len(args) == 2 {
		return target, []Arg{args[1], args[0]}
	}
	return name, args
}

// Is reports whether name is an aggregate's.
func Is(name string) bool {
	_, known := registry[name]
	return known || aliases[name] != ""
}

// TakesWithinGroup reports whether SQL writes an aggregate's first argument in WITHIN GROUP.
func TakesWithinGroup(name string) bool {
	return name == "mode" || name == "percentile_cont" || name == "percentile_disc"
}

// Names lists the aggregates, sorted.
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
