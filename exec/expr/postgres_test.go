package expr_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"freshet/internal/calendar"
)

const answerFunction = `
CREATE FUNCTION pg_temp.answer(zone text, expression text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE result text;
BEGIN
  PERFORM set_config('TimeZone', zone, false);
  EXECUTE 'SELECT CASE WHEN v IS NULL THEN ''NULL'' ELSE concat(v) END FROM (SELECT ' || expression || ' AS v) AS one' INTO result;
  RETURN result;
EXCEPTION WHEN OTHERS THEN RETURN 'error ' || SQLSTATE;
END $$;
`

// askPostgres needs psql, and in FRESHET_TEST_POSTGRES the URL of a UTF-8 database.
func askPostgres(t *testing.T, questions []question) []string {
	url := os.Getenv("FRESHET_TEST_POSTGRES")
	if url == "" {
		t.Skip("FRESHET_TEST_POSTGRES is not set")
	}
	script := []byte(answerFunction)
	for _, q := range questions {
		script = fmt.Appendf(script, "SELECT pg_temp.answer('%s', $sql$%s$sql$);\n", q.zone, q.sql)
	}
	psql := exec.CommandContext(t.Context(), "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", url)
	psql.Stdin, psql.Stderr = strings.NewReader(string(script)), os.Stderr
	output, err := psql.Output()
	require.NoError(t, err)
	answers := strings.Split(strings.TrimSuffix(string(output), "\n"), "\n")
	require.Len(t, answers, len(questions))
	return answers
}

func TestRecordedAnswersArePostgres(t *testing.T) {
	questions := readScripts(t, "testdata/postgres/*.txt")
	for i, got := range askPostgres(t, questions) {
		assert.Equal(t, questions[i].answer, got, questions[i].sql)
	}
}

var templates = strings.Split(`{int} {+-*/%} {int}
{float} {+-*/} {float}
{float} {+-*/} {int}
{decimal} {+-*%} {decimal}
{int} {+-*%} {decimal}
{number} {compare} {number}
{number}::{number type}
({number}::text)::float8
round({decimal}, {small}) + trunc({decimal}, {small}) + 0.0000000000
round({decimal}) + floor({decimal}) + ceil({decimal})
{time} {+-} {interval}
{time} - {time}
{time} {compare} {time}
{time}::{time type}
{time} AT TIME ZONE '{zone}'
{interval} {+-} {interval}
{interval} {*/} ({small} * 0.3)
{interval} {compare} {interval}
({interval}::text)::interval
date_part('{field}', {time})
date_part('{unit}', {interval})
date_trunc('{unit}', {timestamp})
date_bin({width}, {timestamp}, '2001-02-03 04:05')
to_char({timestamp}, 'YYYY-MM-DD HH12:MI:SS.US am Day FMMonth IYYY IW ID D DDD Q')
{text} {like} {pattern}
{text} {compare} {text}
substring({text}, {small}, {small})
concat_ws('|', left({text}, {small}), right({text}, {small}), strpos({text}, {text}), split_part({text}, 'a', {small}))
lpad({text}, {small}, {text}) || rpad({text}, {small}, {text})
replace({text}, {text}, {text}) || translate({text}, {text}, {text}) || btrim({text}, {text}) || initcap({text})
age({timestamp}, {timestamp})
concat_ws('|', justify_hours({interval}), justify_days({interval}), justify_interval({interval}))
({day or null}, {day or null}) OVERLAPS ({day or null}, {day or null})
gcd({int}::int8, {int}) || ' ' || div({decimal}, {decimal}) || ' ' || width_bucket({decimal}, {decimal}, {decimal}, 7)
to_char({timestamp}, '{time pattern} {time pattern}{time pattern}')
to_timestamp(to_char({timestamp}, 'YYYY-MM-DD HH24:MI:SS.US'), '{time format}')
to_char({decimal} * {magnitude}, '{number format}')
to_char('{plain}'::float8, '{number format}')
to_number(to_char({decimal}, '{readable format}'), '{readable format}')::float8
overlay({text} PLACING {text} FROM {small} FOR {small})
concat_ws('|', regexp_replace({text}, '{regexp}', '<\&>', 'g'), regexp_count({text}, '{regexp}', 2), regexp_split_to_array({text}, '{regexp}'))
{text} SIMILAR TO {pattern}`, "\n")

var placeholder = regexp.MustCompile(`\{[^}]+\}`)

var zones = []string{"UTC", "America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu", "Europe/London"}

type generator struct{ *rand.Rand }

func (g generator) oneOf(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) word(letters string) (word string) {
	for range g.IntN(6) {
		word += g.oneOf(strings.Split(letters, "")...)
	}
	return word
}

func (g generator) expand(template string) string {
	return placeholder.ReplaceAllStringFunc(template, func(name string) string { return g.expand(g.value(name[1 : len(name)-1])) })
}

func (g generator) value(name string) string {
	const units = "microseconds milliseconds second minute hour day month quarter year decade century millennium"
	switch name {
	case "small":
		return fmt.Sprintf("(%d)", g.IntN(11)-3)
	case "int":
		bytes := 2 << g.IntN(3)
		return fmt.Sprintf("'%d'::int%d", int64(g.Uint64())>>(64-8*bytes+g.IntN(8*bytes)), bytes)
	case "float":
		return fmt.Sprintf("'%s'::float8", g.oneOf("0", "NaN", "-Infinity", "1e308", "1e-300", "2.5", "{plain}", "{plain}", "{plain}"))
	case "plain":
		return fmt.Sprintf("%.*f", g.IntN(5), g.NormFloat64()*1000)
	case "decimal":
		return fmt.Sprintf("'%.9f'::numeric(%d,%d)", g.NormFloat64()*1000, 14+g.IntN(10), g.IntN(10))
	case "number":
		return g.oneOf("{int}", "{decimal}", "'{plain}'::float8")
	case "number type":
		return g.oneOf("int2", "int4", "int8", "float8", "numeric(6,2)", "numeric(30,5)", "text")
	case "wall":
		day := g.oneOf("2024-03-10", "2024-11-03", "2024-03-31", "2024-10-27", "2024-04-07", "2024-10-06", "2000-02-29", "1969-12-31", "{day}", "{day}")
		return fmt.Sprintf("%s %d:%02d:%02d.%d", day, g.IntN(1+g.IntN(24)), g.IntN(60), g.IntN(60), g.IntN(1000))
	case "day":
		return fmt.Sprintf("%d-%02d-%02d", 1970+g.IntN(90), 1+g.IntN(12), 1+g.IntN(28))
	case "timestamp":
		return g.oneOf("timestamp '{wall}'", "timestamptz '{wall}'")
	case "time":
		return g.oneOf("{timestamp}", "{timestamp}", "date '{day}'")
	case "time type":
		return g.oneOf("date", "timestamp", "timestamptz", "text")
	case "interval":
		return fmt.Sprintf("interval '%d months %.1f days %.2f %s'", g.IntN(30)-15, g.NormFloat64()*9, g.NormFloat64()*50, g.oneOf("hours", "min", "s", "ms"))
	case "width":
		return fmt.Sprintf("'%d %s'", 1+g.IntN(50), g.oneOf("ms", "s", "min", "hours", "days"))
	case "zone":
		return g.oneOf(zones...)
	case "unit":
		return g.oneOf(strings.Fields(units)...)
	case "field":
		return g.oneOf("{unit}", "{unit}", "week", "dow", "isodow", "doy", "isoyear")
	case "text":
		return "'" + g.word("aaAbé _") + "'::text"
	case "pattern":
		return "'" + g.word("aAbé%%%__") + "'"
	case "day or null":
		return g.oneOf("NULL::date", fmt.Sprintf("date '2024-01-0%d'", 1+g.IntN(4)), fmt.Sprintf("date '2024-01-0%d'", 1+g.IntN(4)))
	case "time pattern":
		return g.oneOf("", "", "FM") + g.oneOf(strings.Fields("YYYY Y,YYY YY IYYY IY CC Q MM Month mon RM WW W IW DDth DDD IDDD D ID DAY J HH HH24 MI SS SSSS MS FF2 a.m. BC OF TZH TZM")...)
	case "time format":
		return g.oneOf("YYYY-MM-DD", "YYYY/MM/DD", "YY MM  DD", "YYYY-DD-MM", "FXYYYY-MM-DD") + g.oneOf("", " HH24", " HH:MI", " HH24:MI:SS.US", `"T"HH24.MI.SS`)
	case "magnitude":
		return g.oneOf("1", "1", "0.001", "0.0001", "0")
	case "number format":
		digits := g.oneOf("9", "999", "9,999", "0999", "99G990", "9099") + g.oneOf("", "", ".9", ".00", "D909", ".999", "V9")
		return g.oneOf("", "FM") + fmt.Sprintf(g.oneOf("%s", "%s", "S%s", "%sS", "MI%s", "%sMI", "%sPR", "SG%s", "PL%s", "L%s"), digits)
	case "readable format":
		return g.oneOf("99999.99", "FM99999.999", "99G999D9", "S00000.00", "99999.9MI", "99999PR", "99999.99S")
	case "regexp":
		return g.oneOf("{atom}", "{atom}{atom}", "{atom}{atom}{atom}", "{atom}|{atom}{atom}", "^{atom}", "{atom}$", "{atom}a*?", "a+?{atom}", `\m{atom}`, `{atom}\y`)
	case "atom":
		return g.oneOf("a", "a", "b", "é", ".", `\w`, `\s`, "[aA]", "[^a]", "(a|ab)") + g.oneOf("", "", "*", "+", "?")
	case "like":
		return g.oneOf("LIKE", "NOT LIKE", "ILIKE")
	case "compare":
		return g.oneOf("=", "<>", "<", "<=", ">", ">=")
	}
	return g.oneOf(strings.Split(name, "")...)
}

func TestRandomExpressionsAgreeWithPostgres(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 2))}
	each := 100
	if os.Getenv("FRESHET_TEST_LONG") != "" {
		each = 3000
	}
	questions := make([]question, each*len(templates))
	for i := range questions {
		questions[i] = question{zone: g.oneOf(zones...), sql: g.expand(templates[i%len(templates)])}
		// Where half an hour repeats, date_trunc differs on purpose: see testdata/own.
		if q := &questions[i]; strings.HasPrefix(q.sql, "date_trunc('hour'") && q.zone == "Australia/Lord_Howe" {
			q.zone = "America/New_York"
		}
	}
	for i, want := range askPostgres(t, questions) {
		q := questions[i]
		if got := answer(t, q.sql, must(calendar.LoadZone(q.zone))); got != want && !isNeighboringFloat(got, want) {
			t.Errorf("in %s, %s gives %q instead of %q", q.zone, q.sql, got, want)
		}
	}
}

// isNeighboringFloat forgives a double's 17th digit: date_part rounds twice in PostgreSQL, and once here.
func isNeighboringFloat(got, want string) bool {
	x, gotErr := strconv.ParseFloat(got, 64)
	y, wantErr := strconv.ParseFloat(want, 64)
	return gotErr == nil && wantErr == nil && len(want) > len(got) && math.Nextafter(x, y) == y
}
