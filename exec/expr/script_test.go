package expr_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/calendar"
)

// question is a line "expression => answer" of a script. A line "zone name" sets the time zone.
type question struct{ zone, sql, answer string }

func readScripts(t *testing.T, pattern string) (questions []question) {
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	for _, path := range paths {
		zone := "UTC"
		for line := range strings.SplitSeq(string(must(os.ReadFile(path))), "\n") {
			if name, ok := strings.CutPrefix(line, "zone "); ok {
				zone = name
			} else if line != "" && line[0] != '#' {
				sql, answer, found := strings.Cut(line, " => ")
				require.True(t, found, line)
				questions = append(questions, question{zone, sql, strings.Trim(answer, "`")})
			}
		}
	}
	require.NotEmpty(t, questions)
	return questions
}

func (q question) check(t *testing.T) {
	if got := answer(t, q.sql, must(calendar.LoadZone(q.zone))); got != q.answer {
		t.Errorf("in %s, %s gives %q instead of %q", q.zone, q.sql, got, q.answer)
	}
}

// The answers under testdata/postgres are PostgreSQL 18's. Those under testdata/own are where it
// lacks the function, or where Freshet differs on purpose.
func TestScripts(t *testing.T) {
	for _, q := range readScripts(t, "testdata/*/*.txt") {
		q.check(t)
	}
}
