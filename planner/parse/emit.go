package parse

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
)

// Emit is an EMIT CHANGES clause as it was written.
type Emit struct {
	FromStart, FromNow bool
	Progress           bool
	// For is the text of an interval, or empty.
	For string
	// Limit is 0 if there is none.
	Limit int64
}

// readEmit reads the clause that starts at token i and ends the statement.
func (s *Statement) readEmit(i int) error {
	t := s.tokens
	s.Emit = new(Emit)
	i += 2
	if t.is(i, "from") {
		s.Emit.FromStart, s.Emit.FromNow = t.is(i+1, "start"), t.is(i+1, "now")
		switch {
		case t.kind(i+1) == pg.Token_ICONST || t.kind(i+1) == pg.Token_FCONST || t.isParam(i+1):
			return t.errorAt(i+1, sqlerr.Unsupported("resuming EMIT CHANGES from a cursor"))
		case !s.Emit.FromStart && !s.Emit.FromNow:
			return t.unexpected(i + 1)
		}
		i += 2
	}
	if t.is(i, "with") && t.is(i+1, "progress") {
		s.Emit.Progress = true
		i += 2
	}
	if t.is(i, "for") {
		text, length := t.duration(i + 1)
		if text == "" {
			return t.errorAt(i+1, sqlerr.New(sqlerr.Syntax, "FOR needs an interval, as in FOR '5 seconds'"))
		}
		s.Emit.For = text
		i += 1 + length
	}
	if t.is(i, "limit") {
		limit, err := strconv.ParseInt(t.text(i+1), 10, 64)
		if err != nil || limit < 1 {
			return t.errorAt(i+1, sqlerr.New(sqlerr.Syntax, "the LIMIT of EMIT CHANGES must be a whole number above 0"))
		}
		s.Emit.Limit = limit
		i += 2
	}
	if i < len(t.list) {
		return t.errorAt(i, sqlerr.New(sqlerr.Syntax, `syntax error at or near "%.60s"`, t.text(i)).
			WithHint("the clause is EMIT CHANGES [FROM START | FROM NOW] [WITH PROGRESS] [FOR interval] [LIMIT n]"))
	}
	return nil
}

func (t tokens) isParam(i int) bool { return t.kind(i) == pg.Token_PARAM || t.text(i) == "?" }

func (t tokens) isUnit(i int) bool {
	units := []string{"microsecond", "millisecond", "second", "minute", "hour", "day", "week", "month", "year"}
	return slices.Contains(units, strings.TrimSuffix(LowerCase(t.text(i)), "s"))
}

// duration reads '5 seconds', INTERVAL '5 seconds', INTERVAL 5 SECOND or INTERVAL '5' SECOND.
// It returns the interval's text, or "", and the number of tokens it takes.
func (t tokens) duration(i int) (text string, length int) {
	if t.kind(i) == pg.Token_INTERVAL {
		i, length = i+1, 1
	}
	quoted := t.kind(i) == pg.Token_SCONST
	text = strings.Trim(t.text(i), "'")
	switch {
	case length == 1 && t.isUnit(i+1):
		return text + " " + t.text(i+1), 3
	case quoted:
		return text, length + 1
	}
	return "", 0
}

func (t tokens) startsDuration(i int) bool {
	_, length := t.duration(i)
	return length > 0 || t.is(i, "none")
}
