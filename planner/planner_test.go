package planner_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner"
	"freshet/planner/bind"
	"freshet/planner/decorrelate"
	"freshet/planner/define"
	"freshet/planner/lookup"
	"freshet/planner/optimize"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/planner/substrait"
	"freshet/proto/catalogpb"
)

func TestSplit(t *testing.T) {
	statements, err := parse.Split("\uFEFFSELECT ';' /* ; */ AS \";\";\r\n;-- a; b\nSELECT $$;$$ EMIT CHANGES")
	require.NoError(t, err)
	require.Equal(t, []string{`SELECT ';' /* ; */ AS ";"`, "SELECT $$;$$ EMIT CHANGES"}, statements)

	require.IsType(t, &statement.Nothing{}, mustPlan(t, " -- nothing\n;", newCatalog(t), planner.Options{}).Statement)
	require.IsType(t, &statement.Query{}, mustPlan(t, "\uFEFFSELECT 1", newCatalog(t), planner.Options{}).Statement)
}

func TestBytesThatAreNotText(t *testing.T) {
	for sql, position := range map[string]int{"DELETE FROM sensors\x00 WHERE false": 20, "SELECT 'é\xe9'": 10} {
		_, err := planner.Plan(sql, newCatalog(t), planner.Options{})
		require.Equal(t, sqlerr.InvalidEncoding, sqlerr.CodeOf(err))
		require.ErrorContains(t, err, fmt.Sprintf("at character %d", position))
	}
}

func TestDefine(t *testing.T) {
	table, err := define.FromFields("", "Load", []types.Field{{Name: "At", Type: types.TimestampTZNano}, {Name: "all null"}}, nil)
	require.NoError(t, err)
	require.Equal(t, "Load LAYOUT_TIME time(At) series()\n  1 At timestamptz(9)\n  2 all null text", describeTable(t, table))

	times := []types.Field{{Name: "a", Type: types.Timestamp}, {Name: "B", Type: types.Timestamp}, {Name: "s"}}
	stream, err := define.FromFields("", "s", times, map[string]string{"time": "B", "series": "s"})
	require.NoError(t, err)
	require.Contains(t, describeTable(t, stream), "time(B) series(s)")
	_, err = define.FromFields("", "s", times, map[string]string{"series": "gone"})
	require.ErrorContains(t, err, `column "gone" of "s" does not exist`)

	for message, fields := range map[string][]types.Field{
		"at least one column":  nil,
		"already has a column": {{Name: "a"}, {Name: "a"}},
		"cannot name a column": {{Name: ""}},
		"reserved":             {{Name: "_seq"}},
	} {
		_, err := define.FromFields("", "t", fields, nil)
		require.ErrorContains(t, err, message)
	}
}

func TestFindTable(t *testing.T) {
	tables := newCatalog(t)
	table, err := planner.FindTable(lookup.Resolver{Catalog: tables}, "", "FRAME")
	require.NoError(t, err)
	require.Equal(t, "Frame", table.Name)
	_, err = planner.FindTable(lookup.Resolver{Catalog: tables}, "public", "Frames")
	require.EqualError(t, err, `table "Frames" does not exist; did you mean "Frame"?`)
}

// nested wraps a core n times.
func nested(before, core, after string) func(n int) string {
	return func(n int) string { return strings.Repeat(before, n) + core + strings.Repeat(after, n) }
}

// Each shape plans at a modest depth, and is refused at one that would overflow the parser's stack.
func TestDepthLimit(t *testing.T) {
	tables := newCatalog(t)
	for name, shape := range map[string]func(int) string{
		"sum":          nested("", "1", "+1"),
		"marks":        nested("", "1", " *?"),
		"signs":        nested("- ", "1", ""),
		"casts":        nested("", "1", "::int"),
		"brackets":     nested("(", "1", "+1)"),
		"calls":        nested("abs(", "1", ")"),
		"not":          nested("NOT ", "true", ""),
		"is null":      nested("", "1", " IS NULL"),
		"case":         nested("CASE WHEN true THEN ", "1", " END"),
		"subqueries":   nested("* FROM (SELECT ", "1", ") s"),
		"alternations": nested("true AND (true OR (", "true", "))"),
	} {
		t.Run(name, func(t *testing.T) {
			mustPlan(t, "SELECT "+shape(200), tables, planner.Options{})
			_, err := planner.Plan("SELECT "+shape(50_000), tables, planner.Options{})
			require.Equal(t, sqlerr.TooComplex, sqlerr.CodeOf(err), err)
		})
	}
	for _, link := range []string{" UNION SELECT 1, 2", " JOIN t ON a AND b", " BETWEEN 1 AND 2 IS TRUE", " + t.or"} {
		_, err := parse.Parse("SELECT 1" + strings.Repeat(link, 5000))
		require.Equal(t, sqlerr.TooComplex, sqlerr.CodeOf(err), link)
	}
	mustPlan(t, "SELECT 1"+strings.Repeat("+1", parse.MaxDepth-2), tables, planner.Options{})
}

func TestLongListsAreNotDeep(t *testing.T) {
	tables := newCatalog(t)
	for _, sql := range []string{
		"SELECT 1 FROM readings WHERE sid IN (0" + strings.Repeat(", -1", 5000) + ")",
		"SELECT 1 FROM readings WHERE false" + strings.Repeat(" OR sid BETWEEN 1 AND 2", 2000),
		"SELECT CASE" + strings.Repeat(" WHEN sid = 1 THEN val + 1", 2000) + " END FROM readings",
	} {
		mustPlan(t, sql, tables, planner.Options{})
	}
}

func TestSizeLimits(t *testing.T) {
	doubling := "WITH t0 AS (SELECT 1 AS a)"
	for i := range 40 {
		doubling += fmt.Sprintf(", t%d AS NOT MATERIALIZED (SELECT x.a FROM t%d x, t%[2]d y)", i+1, i)
	}
	for message, sql := range map[string]string{
		"at most 256 tables":      doubling + " SELECT * FROM t40",
		"more than the limit":     "SELECT " + nested("(", "true", " BETWEEN false AND true)")(60),
		"at most 4096 columns":    "SELECT 1" + strings.Repeat(", 1", 4096),
		"at most 4096 conditions": "SELECT 1 WHERE true" + strings.Repeat(" AND true", 4096),
		"longer than the limit":   "SELECT '" + strings.Repeat("x", parse.MaxBytes) + "'",
	} {
		_, err := planner.Plan(sql, newCatalog(t), planner.Options{})
		require.ErrorContains(t, err, message)
	}
}

func valuesList(rows int) string {
	var sql strings.Builder
	sql.WriteString("INSERT INTO readings VALUES ")
	for i := range rows {
		fmt.Fprintf(&sql, "('2024-01-01 00:00:%02d', %d, %d.25),", i%60, i, i)
	}
	return strings.TrimSuffix(sql.String(), ",")
}

func TestValuesListTakesLinearMemory(t *testing.T) {
	tables := newCatalog(t)
	allocated := func(rows int) float64 {
		sql := valuesList(rows)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		insert := mustPlan(t, sql, tables, planner.Options{}).Statement.(*statement.Write).Steps[0]
		runtime.ReadMemStats(&after)
		require.Len(t, insert.Plan.Relations[0].GetRoot().Input.GetRead().GetVirtualTable().Expressions, rows)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	require.Less(t, allocated(10_000)/allocated(1000), 12.0)
}

// scriptStatements returns the statements of testdata that take one line.
func scriptStatements(t *testing.T) (statements []string) {
	paths, err := filepath.Glob("testdata/*")
	require.NoError(t, err)
	line := regexp.MustCompile(`(?m)^(SELECT|WITH|INSERT|UPDATE|DELETE|CREATE|ALTER|DROP) [^»;\n]*;?$`)
	for _, path := range paths {
		script, err := os.ReadFile(path)
		require.NoError(t, err)
		statements = append(statements, line.FindAllString(string(script), -1)...)
	}
	return statements
}

// Writing a plan checks that each column is there where it is used.
func TestAnyRulesMayBeLeftOut(t *testing.T) {
	tables, written, rng := newCatalog(t), 0, rand.New(rand.NewPCG(1, 0))
	env := optimize.Env{EstimateRows: func(table *catalogpb.Table) int64 { return 1000 * int64(len(table.Name)) }}
	for _, sql := range scriptStatements(t) {
		source, err := parse.Parse(sql)
		if err != nil || source.Node.GetSelectStmt() == nil {
			continue
		}
		for range 48 {
			chosen := rng.Uint64()
			plan, err := bind.New(source, tables, nil, nil).Query(source.Node.GetSelectStmt())
			if err != nil || decorrelate.Plan(plan) != nil {
				break
			}
			for i, rule := range optimize.Rules {
				if chosen>>i&1 == 1 {
					rule.Apply(plan, env)
				}
				require.NotPanics(t, func() { substrait.Write(plan) }, "after %s: %s", rule.Name, sql)
			}
			written++
		}
	}
	require.Greater(t, written, 1000)
}

// TestGarbledStatements splices the scripts' statements into each other. Each must plan or be
// refused: the binder carries on after an error, and no rule may lose a column.
func TestGarbledStatements(t *testing.T) {
	word := regexp.MustCompile(`'[^']*'|\w+|[<>=:]+|\S`)
	var statements [][]string
	for _, sql := range scriptStatements(t) {
		statements = append(statements, word.FindAllString(sql, -1))
	}
	rounds := 20_000
	if os.Getenv("FRESHET_TEST_LONG") != "" {
		rounds *= 50
	}
	tables, random, planned := newCatalog(t), rand.New(rand.NewPCG(1, 2)), 0
	for range rounds {
		words, donor := statements[random.IntN(len(statements))], statements[random.IntN(len(statements))]
		if random.IntN(2) == 0 {
			donor = words
		}
		at, from, length := random.IntN(len(words)), random.IntN(len(donor)), random.IntN(4)
		sql := strings.Join(slices.Concat(words[:at], donor[from:min(from+length, len(donor))], words[min(at+random.IntN(length+2), len(words)):]), " ")
		if _, err := planner.Plan(sql, tables, planner.Options{}); err != nil {
			require.NotEqual(t, sqlerr.Internal, sqlerr.CodeOf(err), "%s: %v", sql, err)
		} else {
			planned++
		}
	}
	require.Greater(t, planned, rounds/50)
}

func BenchmarkPlan(b *testing.B) {
	tables := newCatalog(b)
	for _, c := range []struct{ name, sql string }{
		{"insert", "INSERT INTO readings VALUES (?, ?, ?)"},
		{"bucketed", `SELECT time_bucket(INTERVAL '1 minute', ts) AS minute, max(price), max(size) FROM trades
			WHERE sym IN ('A', 'B', 'C', 'D') AND ts >= '2024-01-01 10:00:03' AND ts < '2024-01-01 11:00:03' GROUP BY 1 ORDER BY 1`},
		{"asof", "SELECT sum(price - bid) FROM trades t ASOF JOIN quotes q ON t.sym = q.sym AND t.ts >= q.ts"},
		{"values", valuesList(10_000)},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				mustPlan(b, c.sql, tables, planner.Options{})
			}
		})
	}
}
