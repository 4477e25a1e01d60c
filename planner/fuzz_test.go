package planner_test

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"freshet/internal/sqlerr"
	"freshet/planner"
	"freshet/planner/parse"
)

// rewrittenStatements have between them all that the token pass adds to the grammar.
var rewrittenStatements = []string{
	"SELECT sid, WindowBegin(), avg(val) FROM readings GROUP BY sid TUMBLE(ts, INTERVAL 1 MINUTE) WATERMARK '5 seconds' ALLOWEDLATENESS '1 hour' IDLE NONE EMIT CHANGES",
	"SELECT count(*) FROM readings GROUP BY HOP(ts, '1 hour', '5 minutes') DELAY INTERVAL '1 second' EMIT CHANGES FROM START WITH PROGRESS FOR '1 second' LIMIT 3",
	"SELECT * FROM readings WHERE sid = ? AND '{}'::jsonb ? 'k' EMIT CHANGES FROM 12",
	"SELECT * FROM trades t ASOF LEFT JOIN quotes q ON t.sym = q.sym AND t.ts >= q.ts TOLERANCE '1 second'",
	"CREATE STREAM s AS SELECT * FROM readings EMIT CHANGES; DROP STREAM IF EXISTS s",
	"CREATE CONTINUOUS VIEW v WITH (retention = '1 day') AS SELECT sid, max(val::DOUBLE) FROM readings GROUP BY SESSION(ts, '1 minute'), 1",
	"ALTER MATERIALIZED VIEW v ADD COLUMN n AS count(*)",
	"CREATE SOURCE feed INTO readings WITH (connector = 'files', path = '*.csv')",
	"CREATE SINK out FROM readings WITH (connector = 'kafka')",
	"ALTER SOURCE feed SET (format = 'json')",
	"CREATE TOKEN t FOR u",
	"CREATE USER u PASSWORD U&'\\0041' /* a /* nested */ comment */",
	"COPY (SELECT $1::int FROM readings EMIT CHANGES) TO STDOUT",
	"DECLARE c CURSOR FOR SELECT 1; PREPARE p (int) AS SELECT $1; EXECUTE p (1)",
	"\uFEFF\"", "PREPARE p (int) AS SELECT $1", "EXECUTE p (1, 'a')", "DECLARE c CURSOR FOR SELECT 1",
	"DESCRIBE STREAM readings", "SHOW COLUMNS FROM sensors", "SHOW STREAMS", "CHECKPOINT readings, sensors", "DEACTIVATE v", "VACUUM (PURGE) readings",
	"\uFEFFEXPLAIN (FORMAT SUBSTRAIT) SELECT $é$;$é$, E'\\'', x'1f', 1e3 AS \"" + strings.Repeat("é", 40) + "\" -- end",
}

// FuzzStatement wants a plan, or an error that blames a place within the text.
func FuzzStatement(f *testing.F) {
	for _, sql := range rewrittenStatements {
		f.Add(sql)
	}
	tables := newCatalog(f)
	f.Fuzz(func(t *testing.T, sql string) {
		parse.Redact(sql)
		parse.Shape(sql)
		_, _ = parse.Statements(sql)
		statements, _ := parse.Split(sql)
		for _, statement := range statements {
			require.Contains(t, sql, statement)
		}
		planned, err := planner.Plan(sql, tables, planner.Options{})
		if err == nil {
			planned.Explain()
			return
		}
		refusal, ok := errors.AsType[*sqlerr.Error](err)
		require.True(t, ok, err)
		require.NotEqual(t, sqlerr.Internal, refusal.Code, err)
		require.LessOrEqual(t, refusal.Position, utf8.RuneCountInString(sql)+1, err)
	})
}

// Random bytes seldom make a statement that is whole but for one word.
func TestRewrittenStatementsMayBeCutAnywhere(t *testing.T) {
	tables := newCatalog(t)
	for _, sql := range rewrittenStatements {
		words := strings.Fields(sql)
		for lo := range words {
			for hi := lo + 1; hi <= len(words); hi++ {
				cut := strings.Join(words[:lo], " ") + " " + strings.Join(words[hi:], " ")
				if _, err := planner.Plan(cut, tables, planner.Options{}); err != nil {
					require.NotEqual(t, sqlerr.Internal, sqlerr.CodeOf(err), "%s: %v", cut, err)
				}
			}
		}
	}
}
