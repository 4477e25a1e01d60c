package expr_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"freshet/exec/expr"
	"freshet/exec/function"
	"freshet/internal/array"
	"freshet/internal/calendar"
	"freshet/internal/compare"
	"freshet/internal/convert"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"
)

var (
	newYork     = must(calendar.LoadZone("America/New_York"))
	money       = types.Decimal(10, 2)
	varchar     = types.Type{Kind: types.KindText, Length: 20}
	instants    = "2024-11-03 05:30:00|2024-11-03 06:30:00|2024-11-03 06:00:00|2024-03-10 07:00:00.5|1969-12-31 23:59:59|2024-01-31|2262-01-01"
	documents   = `null|1|1.0|true|"a"|[]| [1, "a", [null]]|{}|{"a": {"a": [12]}, "i": null}`
	sampleTexts = map[types.Kind]string{
		types.KindBool:        "t|f",
		types.KindInt16:       "0|1|2|-1|3|32767|-32768",
		types.KindInt32:       "0|1|2|-1|3|10|2147483647|-2147483648",
		types.KindInt64:       "0|1|2|-1|3|10|12|9223372036854775807|-9223372036854775808",
		types.KindFloat32:     "0|0.1|1|-2.5|3e38|NaN",
		types.KindFloat64:     "0|-0|0.1|1|2|-2.5|1e308|NaN|Infinity",
		types.KindDecimal:     "0|1|1.23|1.24|-2.5|99999999.99",
		types.KindText:        "|a|é b|a%|hour|month|UTC|Europe/Berlin|12|2024-01-01|(|i|YYYY",
		types.KindBytes:       `|a|\x00ff`,
		types.KindDate:        "2024-11-03|2024-11-04|1969-12-31|5000000-01-01",
		types.KindTimestamp:   instants,
		types.KindTimestampTZ: instants,
		types.KindInterval:    "0|1 hour|90 min|1 day|24 hours|1 month|-1 day|2000000000 months",
		types.KindTime:        "0:00|9:30:00.5|24:00",
		types.KindUUID:        "00000000-0000-0000-0000-000000000000|017f22e2-79b0-7cc3-98c4-dc0c0c07398f|c232ab00-9414-11ec-b3c8-9f6bdeced846",
		types.KindJSON:        documents,
		types.KindJSONB:       documents,
	}
	sampleTypes = []types.Type{
		types.Bool, types.Int16, types.Int32, types.Int64, types.Float32, types.Float64, money, types.Numeric, types.Text, varchar,
		types.Bytes, types.Date, types.Timestamp, types.TimestampNano, types.TimestampTZ, types.TimestampTZNano, types.Interval,
		types.Time, types.UUID, types.JSON, types.JSONB,
	}
)

// sampleValues gives arrays of up to two of their elements' samples, the smallest first.
func sampleValues(t types.Type) *vector.Vector {
	samples := vector.New(t)
	if !t.IsArray() {
		return must(samples, convert.Cast(samples, vector.OfStrings(types.Text, strings.Split(sampleTexts[t.Kind], "|")...), nil, nil))
	}
	elements := sampleValues(t.Element())
	elements.AppendNulls(1)
	for _, span := range [][2]int{{0, 0}, {1, 2}, {0, 2}, {elements.Len - 2, elements.Len}} {
		samples.AppendBytes(array.Pack(nil, elements, span[0], span[1]))
	}
	return samples
}

// randomColumn has any form, with NULLs or without, and real values under its NULLs.
func randomColumn(rng *rand.Rand, t types.Type, rows int) *vector.Vector {
	samples := sampleValues(t)
	pick := func(n, below int) []uint32 {
		picks := make([]uint32, n)
		for i := range picks {
			picks[i] = uint32(rng.IntN(below))
		}
		return picks
	}
	stored := func(n int) *vector.Vector {
		v := vector.New(t)
		v.AppendRows(samples, pick(n, 1+rng.IntN(samples.Len)))
		for _, row := range pick(rng.IntN(2)*rng.IntN(n+1), n) {
			v.NullFlags()[row] = true
		}
		return v
	}
	switch rng.IntN(4) {
	case 0:
		return new(stored(1).Repeat(0, rows))
	case 1:
		dictionary := stored(1 + rng.IntN(rows+2))
		return &vector.Vector{Type: t, Len: rows, Dict: dictionary, Codes: pick(rows, dictionary.Len)}
	}
	return new(stored(rows+1).Slice(1, rows+1))
}

// outcome is the text of one row's result, evaluated alone, or "" and the error.
func outcome(e *expr.Expr, batch *vector.Batch, row int) (string, error) {
	alone := &vector.Batch{Len: 1}
	for _, col := range batch.Cols {
		alone.Cols = append(alone.Cols, new(col.Slice(row, row+1)).Clone())
	}
	value, err := e.NewEvaluator().Eval(alone, nil)
	if err != nil {
		return "", err
	}
	return spell(value, 0, time.UTC), nil
}

// checkBatches requires that one Evaluator gives on batches what fresh ones give on single rows,
// and that rows which would fail do no harm unless they are selected.
func checkBatches(t *testing.T, rng *rand.Rand, name string, e *expr.Expr, input []types.Type, batches int) {
	evaluator := e.NewEvaluator()
	for range batches {
		batch := &vector.Batch{Len: rng.IntN(12)}
		for _, columnType := range input {
			batch.Cols = append(batch.Cols, randomColumn(rng, columnType, batch.Len))
		}
		sel, passing, expected, share := []uint32{}, []uint32{}, map[uint32]string{}, 2*rng.Float64()
		fails := false
		for row := range uint32(batch.Len) {
			text, err := outcome(e, batch, int(row))
			if fails = fails || err != nil; err != nil {
				require.NotEqual(t, sqlerr.Internal, sqlerr.CodeOf(err), name)
			} else if rng.Float64() < share {
				if sel, expected[row] = append(sel, row), text; text == "t" {
					passing = append(passing, row)
				}
			}
		}
		_, err := evaluator.Eval(batch, nil)
		require.Equal(t, fails, err != nil, "%s: %v", name, err)

		result, err := evaluator.Eval(batch, sel)
		require.NoError(t, err, name)
		require.Equal(t, e.Type(), result.Type, name)
		require.Equal(t, batch.Len, result.Clone().Len, name)
		for _, row := range sel {
			require.Equal(t, expected[row], spell(result, int(row), time.UTC), "%s of %v", name, spellRow(batch, row))
		}
		if e.Type() == types.Bool {
			got, err := evaluator.Select(batch, sel, sel)
			require.NoError(t, err, name)
			require.Equal(t, passing, got, name)
		}
	}
}

func spellRow(batch *vector.Batch, row uint32) (values []string) {
	for _, col := range batch.Cols {
		values = append(values, spell(col, int(row), time.UTC))
	}
	return values
}

func TestEverySignatureOnEveryForm(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	ofKind := func(kind types.Kind) types.Type {
		for {
			if t := sampleTypes[rng.IntN(len(sampleTypes))]; t.Kind == kind || kind == types.KindNull && t != types.JSON {
				return t
			}
		}
	}
	for _, group := range function.Groups() {
		for _, f := range group.Functions {
			for _, signature := range slices.Repeat(f.Signatures(), 4) {
				if signature.Variadic {
					signature.Params = append(signature.Params, slices.Repeat(signature.Params[len(signature.Params)-1:], rng.IntN(3))...)
				}
				var input []types.Type
				var args []*pb.Expression
				shared := ofKind(types.KindNull)
				for i, param := range signature.Params {
					scalar := ofKind(types.KindNull)
					if kind := cmp.Or(param.Elem, param.Kind); kind != types.KindNull && kind != types.KindArray {
						scalar = ofKind(kind)
					} else if signature.SameType {
						scalar = shared
					}
					if param.IsArray() {
						scalar = types.ArrayOf(scalar)
					}
					input, args = append(input, scalar), append(args, plan.Field(i))
				}
				resolved := must(function.Resolve(f.Name, input))
				require.Equal(t, resolved, must(function.Resolve(resolved.Name, resolved.Args)))
				if resolved.Volatility != function.Volatile {
					b := newBinder(t, newYork, input...)
					checkBatches(t, rng, f.Name, must(expr.Compile(b.apply(f.Name, args...), input, &b.env)), input, 8)
				}
			}
		}
	}
}

func TestEveryCastOnEveryForm(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	all := slices.Clone(sampleTypes)
	for _, element := range []types.Type{types.Int16, money, types.Text, types.TimestampTZ, types.JSONB} {
		all = append(all, types.ArrayOf(element))
	}
	for _, from := range all {
		for _, to := range all {
			if input := []types.Type{from}; convert.Allowed(from, to, convert.Explicit) {
				e := must(expr.Compile(castTo(plan.Field(0), to), input, &expr.Env{Zone: newYork}))
				checkBatches(t, rng, from.String()+" to "+to.String(), e, input, 12)
			}
		}
	}
}

// The columns a to h.
var table = []types.Type{types.Int32, types.Int32, types.Bool, varchar, money, types.Timestamp, types.Float64, types.Date}

func TestCompoundExpressionsOnEveryForm(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	for _, sql := range []string{
		"b <> 0 AND a::int8 / b > 0 AND c",
		"b = 0 OR a::int8 % b = 1 OR NOT c",
		"NOT (a < b OR c) OR (d LIKE 'a%' AND e > 1)",
		"CASE WHEN b = 0 THEN 'none' WHEN c THEN d WHEN a > 2 THEN (a / b)::text END",
		"CASE WHEN c THEN a + 1 ELSE e END",
		"coalesce(a, 10 / b, nullif(e, 0))",
		"a IN (1, 2, b)", "a NOT IN (1, NULL)", "d NOT IN ('a', 'hour')",
		"upper(d::text) || 'x' = 'AX'",
		"time_bucket('1 hour', f) = f",
		"CASE WHEN a = 0 THEN 1 WHEN a = 1 THEN b WHEN a = 2 THEN 10 / b WHEN a = 3 THEN 3 WHEN a = 1 THEN 4 WHEN a = 5 THEN 5 WHEN a = 6 THEN 6 WHEN a = 7 THEN 7 END",
		"a = 0 AND b = 0 OR a = 1 AND b = 0 OR a = 1 AND b = 1 OR a = 2 AND b = 1 OR a = 2 AND b = 2 OR a = 3 AND b = 2 OR a = 5 AND b = 5 OR a = 7 AND b = 0",
	} {
		checkBatches(t, rng, sql, newBinder(t, time.UTC, table...).mustCompile(sql), table, 60)
	}
}

// Select goes by the predicate and Eval by the casts, so checkBatches compares the two.
func TestPredicatesSeeThroughCastsAndBuckets(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 10))
	conditions := []string{"c", "NOT c", "NOT a IS NULL", "a = 1 OR a IN (2, 2.5) OR 3 = a", "d IN ('a', NULL)", "e IN (1.23, 1.235)", "a = NULL"}
	for _, op := range []string{"=", "<>", "<", "<=", ">", ">="} {
		for _, template := range []string{
			"a ? 2", "2::int8 ? a", "a ? 1.5", "a ? 2.4", "a ? -0.5::float8", "NOT (g ? 1)", "d ? 'a'", "e ? 1", "e ? '1.234'", "e ? 1.235",
			"e ? 1.23::float8", "f ? timestamptz '2024-11-03 06:00'", "f ? '2024-11-03 06:00:00.0000001'::timestamp(9)", "h ? timestamp '2024-11-03 12:00'",
		} {
			conditions = append(conditions, strings.Replace(template, "?", op, 1))
		}
		if op != "=" && op != "<>" {
			conditions = append(conditions, "time_bucket('1 hour', f) "+op+" '2024-11-03 05:00'", "date_trunc('hour', f) "+op+" '2024-11-03 05:15'")
		}
	}
	for _, sql := range conditions {
		e := newBinder(t, time.UTC, table...).mustCompile(sql)
		column, p, ok := e.Predicate()
		require.True(t, ok, sql)
		require.Equal(t, []int{column}, e.Columns(), sql)
		require.True(t, p.Op >= compare.IsNull || p.Operands.Type == table[column], sql)
		checkBatches(t, rng, sql, e, table, 15)
	}
}

func TestCastsThatLoseOrderGiveNoPredicate(t *testing.T) {
	for _, sql := range []string{
		"e::int4 = 1", "f::date = '2024-11-03'", "a::text < '2'", "f > timestamptz '2024-11-03 06:00'", "d < 'longer than twenty characters'",
		"a::int8::float8 < 1e300", "a < 'NaN'::float8", "a = 1 OR b = 1", "a = 1 OR a > 5", "a < b", "g::float4 = 0.1::float4",
	} {
		_, _, ok := newBinder(t, newYork, table...).mustCompile(sql).Predicate()
		require.False(t, ok, sql)
	}
}

func TestBucket(t *testing.T) {
	const minute, day = int64(60e6), int64(86_400e6)
	input := []types.Type{types.Timestamp, types.TimestampTZ, types.TimestampNano}
	for sql, expected := range map[string][]int64{
		"time_bucket('5 min', a)":                     {0, 5 * minute, 0},
		"time_bucket('1 hour', b, interval '-1 min')": {1, 60 * minute, 59 * minute},
		"date_trunc('week', a)":                       {0, 7 * day, 4 * day},
		"date_trunc('second', c)":                     {2, 1e9, 0},
		"date_trunc('day', b, 'UTC')":                 {1, day, 0},
		"date_trunc('day', b)":                        nil,
		"date_trunc('month', a)":                      nil,
		"time_bucket('0', a)":                         nil,
		"time_bucket('1 day', a + interval '1 hour')": nil,
	} {
		column, width, start, ok := newBinder(t, newYork, input...).mustCompile(sql).Bucket()
		if require.Equal(t, expected != nil, ok, sql); ok {
			require.Equal(t, expected, []int64{int64(column), width, start}, sql)
		}
	}
}

func TestTheResultHoldsThroughEachStepOfAPeriod(t *testing.T) {
	from, to := time.Date(2039, 9, 1, 0, 0, 0, 0, time.UTC).UnixMicro(), time.Date(2041, 4, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
	for sql, expected := range map[string]time.Duration{
		"date_trunc('quarter', a, 'UTC')":                    24 * time.Hour,
		"time_bucket('1 month', a, interval '6 hours')":      6 * time.Hour,
		"date_trunc('day', a)":                               time.Hour,
		"time_bucket('90 min', a, 'Europe/London')":          30 * time.Minute,
		"date_trunc('month', a, 'Asia/Kathmandu')":           15 * time.Minute,
		"time_bucket('1 week', a, 'Australia/Lord_Howe')":    30 * time.Minute,
		"time_bucket('1 day', a, 'UTC', interval '1 month')": 24 * time.Hour,
	} {
		e := newBinder(t, newYork, types.TimestampTZ).mustCompile(sql)
		_, width, start, ok := e.Period(from, to)
		require.True(t, ok, sql)
		require.Equal(t, expected.Microseconds(), width, sql)
		ends := vector.New(types.TimestampTZ)
		for step := from + start; step < to; step += width {
			vector.Append(ends, step, step+width-1)
		}
		results := must(e.NewEvaluator().Eval(&vector.Batch{Len: ends.Len, Cols: []*vector.Vector{ends}}, nil))
		for pair := range slices.Chunk(vector.Values[int64](results), 2) {
			require.Equal(t, pair[0], pair[1], sql)
		}
	}
}

func TestConstantsAndDictionariesAreNotExpanded(t *testing.T) {
	tags := &vector.Vector{Type: types.Text, Len: 1000, Dict: vector.OfStrings(types.Text, "a", "b"), Codes: make([]uint32, 1000)}
	batch := &vector.Batch{Len: 1000, Cols: []*vector.Vector{tags, new(vector.Of(types.Int32, int32(7)).Repeat(0, 1000))}}
	b := newBinder(t, time.UTC, types.Text, types.Int32)
	require.Equal(t, 2, must(b.mustCompile("upper(a) || b").NewEvaluator().Eval(batch, nil)).Dict.Len)
	require.True(t, must(b.mustCompile("sqrt(b + 2)").NewEvaluator().Eval(batch, nil)).Const)
}

func TestRandomDiffersForEachRow(t *testing.T) {
	values := vector.Values[float64](must(newBinder(t, nil).mustCompile("random()").NewEvaluator().Eval(&vector.Batch{Len: 100}, nil)))
	slices.Sort(values)
	require.Len(t, slices.Compact(values), 100)
	require.True(t, values[0] >= 0 && values[99] < 1)
}

var benchmarks = []string{
	"a + b", "g * 2 + g", "e * 0.908", "e * (1 - e)", "e / 3", "a % 123 = 0", "g > 50 AND a < b", "e::float8", "g::numeric(10,2)",
	"time_bucket('1 minute', f)", "date_trunc('month', f)", "extract(hour FROM f)", "f + interval '1 day'",
	"CASE WHEN g > 50 THEN g ELSE 0 END", "coalesce(g, 0)", "greatest(g, 50)", "round(g, 1)", "d LIKE '%_7%'", "upper(d)",
}

func benchmarkBatch() *vector.Batch {
	batch := &vector.Batch{Len: vector.BatchRows}
	for _, t := range table {
		batch.Cols = append(batch.Cols, vector.New(t))
	}
	rng := rand.New(rand.NewPCG(11, 12))
	for row := range int64(batch.Len) {
		vector.Append(batch.Cols[0], rng.Int32N(1e6))
		vector.Append(batch.Cols[1], rng.Int32N(1e6))
		batch.Cols[3].AppendBytes([]byte("host_" + string(rune('0'+row%10))))
		vector.Append(batch.Cols[4], rng.Int64N(1e6))
		vector.Append(batch.Cols[5], 1.7e15+row*1e6)
		vector.Append(batch.Cols[6], math.Round(rng.Float64()*1e4)/100)
	}
	return batch
}

func TestSteadyEvaluationDoesNotAllocate(t *testing.T) {
	batch := benchmarkBatch()
	for _, sql := range benchmarks {
		evaluator := newBinder(t, time.UTC, table...).mustCompile(sql).NewEvaluator()
		must(evaluator.Eval(batch, nil))
		// Under the race detector a pool drops some of its buffers.
		require.Less(t, testing.AllocsPerRun(20, func() { must(evaluator.Eval(batch, nil)) }), 8.0, sql)
	}
}

func BenchmarkEval(b *testing.B) {
	batch := benchmarkBatch()
	for _, sql := range benchmarks {
		evaluator := newBinder(b, time.UTC, table...).mustCompile(sql).NewEvaluator()
		b.Run(sql, func(b *testing.B) {
			for b.Loop() {
				must(evaluator.Eval(batch, nil))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*batch.Len), "ns/row")
		})
	}
}
