package streaming_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// relation is a query with the columns (ts, k, g, v), which every table has too, so that any layer
// fits on any other. No layer leaves a choice to the engine: its ties are between identical rows.
type relation struct {
	sql string
	// windowed is set if a subscription would hold some of its rows back.
	windowed bool
}

type generator struct {
	*rand.Rand
	// tables are those that a query may read.
	tables []string
	// inOrder is set once a query depends on the order in which rows were written.
	inOrder bool
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

// vary replaces each {one|or|another} in a template by one of its choices. They do not nest.
func (g *generator) vary(template string) string {
	before, rest, found := strings.Cut(template, "{")
	if !found {
		return template
	}
	choices, after, _ := strings.Cut(rest, "}")
	return before + pick(g, strings.Split(choices, "|")...) + g.vary(after)
}

const (
	anyCondition = "{v > 3|v % 2 = 0|k IS NULL OR v < 6|g <> 'x'|k = 1|v IS NOT NULL}"
	anyInteger   = "{sum(v)|count(*)|count(v)|min(v)|max(v)|count(DISTINCT v)|sum(DISTINCT v)|sum(v) FILTER (WHERE g = 'x')}"
	anyRank      = "{row_number|row_number|rank|dense_rank}"
	anyWindow    = "{TUMBLE(ts, INTERVAL '5 seconds')|HOP(ts, INTERVAL '6 seconds', INTERVAL '2 seconds')|" +
		"HOP(ts, INTERVAL '5 seconds', INTERVAL '2 seconds')|SESSION(ts, INTERVAL '3 seconds')}"
	// whenDue marks where an oracle leaves out the windows that a subscription holds back.
	whenDue      = " /* when due */"
	anyTimeBound = "{|| AND y.ts BETWEEN x.ts - INTERVAL '4 seconds' AND x.ts + INTERVAL '2 seconds'| AND y.ts < x.ts| AND x.v < y.v}"
)

// rollups are the layers whose results outlive the expiry of their input, $x.
var rollups = []string{
	"SELECT * FROM $x WHERE " + anyCondition,
	"SELECT ts, {k|k % 2} AS k, {g|upper(g)} AS g, {v + 1|v / 3} AS v FROM $x",
	"SELECT {max|min}(ts) AS ts, k, min(g) AS g, (" + anyInteger + ")::int AS v FROM $x GROUP BY k {|HAVING count(*) > 2|HAVING max(v) < 8}",
	"SELECT time_bucket(INTERVAL '10 seconds', ts) AS ts, max(k) AS k, g, (" + anyInteger + ")::int AS v FROM $x GROUP BY 1, 3",
	"SELECT DISTINCT date_trunc('minute', ts) AS ts, k, g, v % 2 AS v FROM $x",
	"SELECT Window{Begin|End}() AS ts, k, max(g) AS g, (" + anyInteger + ")::int AS v FROM $x GROUP BY k, " + anyWindow + whenDue,
}

var rankings = []string{
	"SELECT DISTINCT ON (k) * FROM $x ORDER BY k, {ts DESC, v|ts, v|v DESC, ts}, g",
	"SELECT ts, k, g, {v|n::int} AS v FROM (SELECT *, " + anyRank + "() OVER " +
		"({PARTITION BY k|PARTITION BY g|} ORDER BY {v DESC, ts|ts DESC, v|ts, v}, k, g) AS n FROM $x) r WHERE n <= {1|2|3}",
	"SELECT * FROM $x ORDER BY {v DESC, ts|ts DESC, v}, k, g LIMIT {1|4} {|OFFSET 1}",
	"SELECT ts, k, g, ({lag(v)|lead(v, 2)|sum(v)|first_value(v)|count(*)|ntile(2)} OVER (PARTITION BY k ORDER BY ts, v, g))::int AS v FROM $x",
	"SELECT ts, k, g, ({sum|max}(v) OVER (PARTITION BY {k|g} {|ORDER BY ts, v, k, g ROWS 2 PRECEDING|" +
		"ORDER BY ts RANGE INTERVAL '4 seconds' PRECEDING|ORDER BY ts, v, k, g ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING}))::int AS v FROM $x",
}

const wholePartitions = "SELECT ts, k, g, ({sum(v)|max(v)|rank()|count(*)} OVER ({PARTITION BY k|} {|ORDER BY v|ORDER BY ts}))::int AS v FROM $x"

// pairings join $x and $y.
var pairings = []string{
	"SELECT date_trunc('minute', ts) AS ts, k, g, v % 2 AS v FROM $x {UNION|INTERSECT|EXCEPT} {|ALL} SELECT date_trunc('minute', ts), k, g, v % 2 FROM $y",
	"SELECT * FROM $x UNION {|ALL} SELECT * FROM $y",
	"SELECT * FROM $x WHERE {|NOT} EXISTS (SELECT FROM $y WHERE y.k = x.k" + anyTimeBound + ")",
	"SELECT * FROM $x WHERE v {|NOT} IN (SELECT {v|k} FROM $y)",
	"SELECT * FROM $x WHERE v >= (SELECT {avg|max}(y.v) FROM $y {|WHERE y.k = x.k})",
	"SELECT coalesce(x.ts, y.ts) AS ts, x.k, y.g, {x.v + y.v|y.v} AS v FROM $x {INNER|LEFT|RIGHT|FULL} JOIN $y ON x.k = y.k" + anyTimeBound,
	"SELECT coalesce(x.ts, y.ts) AS ts, y.k, x.g, x.v FROM $x {INNER|LEFT|FULL} JOIN $y ON x.g = y.g AND x.v = y.v",
}

// asOf needs a table for $y, whose equal times go by write order.
const asOf = "SELECT x.ts, x.k, y.g, y.v FROM $x ASOF {|LEFT} JOIN $y ON x.k = y.k AND x.ts {>=|>=|>|<=|<} y.ts {||TOLERANCE INTERVAL '5 seconds'}"

// aggregates end a query, and so may have any type. Pi keeps a float from rounding on a tie.
var aggregates = []string{
	anyInteger, anyInteger, "avg(v)", "sum(v * 0.5::float8)", "sum(v * 0.01)", "{min|max}({g|ts})", "bool_{and|or}(v > 2)", "bit_{and|or|xor}(v)",
	"round(({var_pop|stddev}(v) * pi())::numeric, 4)", "round((covar_pop(v, k) * pi())::numeric, 4) + 0",
	"array_agg(v ORDER BY ts, v)", "array_agg(DISTINCT g)", "string_agg(g, '' ORDER BY v DESC, g)",
	"jsonb_object_agg(coalesce(g, 'none'), v ORDER BY ts, v)", "keyed_{max|min}(v, v * 2)", "approx_quantile(v, 0.5)",
	"approx_count_distinct(v)", "median(v)", "mode() WITHIN GROUP (ORDER BY v)", "count(DISTINCT (g, v))",
}

// inWriteOrder are aggregates that only a table's rows settle.
var inWriteOrder = []string{"{first|last}(v, ts)", "array_agg(v ORDER BY ts)", "(array_agg(v ORDER BY ts DESC))[1]"}

func table(name string) relation { return relation{sql: name} }

func (r relation) isTable() bool { return !strings.Contains(r.sql, " ") }

func (r relation) as(alias string) string {
	if r.isTable() {
		return r.sql + " " + alias
	}
	return "(" + r.sql + ") " + alias
}

func (g *generator) layer(template string, inputs ...relation) relation {
	result := relation{sql: strings.Join(strings.Fields(g.vary(template)), " "), windowed: strings.Contains(template, anyWindow)}
	for i, input := range inputs {
		alias := []string{"x", "y"}[i]
		result.sql = strings.ReplaceAll(result.sql, "$"+alias, input.as(alias))
		result.windowed = result.windowed || input.windowed
	}
	return result
}

func (g *generator) relation(depth int) relation {
	if depth == 0 {
		return table(pick(g, g.tables...))
	}
	return g.over(g.relation(depth-1), depth)
}

func (g *generator) over(x relation, depth int) relation {
	switch n := g.IntN(100); {
	case n < 30:
		return g.layer(pick(g, rollups...), x)
	case n < 55:
		return g.layer(pick(g, rankings...), x)
	case n < 90:
		return g.layer(pick(g, pairings...), x, g.relation(g.IntN(depth)))
	}
	return g.layer(asOf, x, g.relation(0))
}

func (g *generator) values(x relation) string {
	choices := aggregates
	if slices.Contains(g.tables, x.sql) && g.chance(40) {
		choices, g.inOrder = slices.Concat(aggregates, inWriteOrder, inWriteOrder), true
	}
	var values []string
	for i := range 1 + g.IntN(3) {
		values = append(values, fmt.Sprintf("%s AS c%d", pick(g, choices...), i))
	}
	return strings.Join(values, ", ")
}

// summary is a last layer, of other columns.
func (g *generator) summary(x relation) relation {
	keys := pick(g, "", "k", "g", "k, g")
	if keys == "" {
		return g.layer("SELECT "+g.values(x)+" FROM $x", x)
	}
	return g.layer("SELECT "+pick(g, keys+", ", keys+", ", "")+g.values(x)+" FROM $x GROUP BY "+keys, x)
}

// windows is a last layer whose column t1 is each window's end.
func (g *generator) windows(x relation) relation {
	keys := pick(g, "", "k, ", "k, g, ")
	return g.layer("SELECT "+keys+"WindowBegin() AS t0, WindowEnd() AS t1, "+g.values(x)+" FROM $x GROUP BY "+keys+anyWindow, x)
}

// recent is a layer whose rows come or go as time passes.
func (g *generator) recent(x relation) relation {
	return g.layer("SELECT * FROM $x WHERE ts {>|>=|<} now() - INTERVAL '{5|12} seconds'", x)
}

func literal(at time.Time) string { return "TIMESTAMP '" + at.UTC().Format(time.DateTime) + "'" }
