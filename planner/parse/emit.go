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
	// Cursor is nil unless FROM names one.
	Cursor   *Cursor
	Progress bool
	// Each is the text of an interval, or empty.
	Watermark, Lateness, Idle, For string
	NeverIdle                      bool
	// Materialized is not written. It stands for the query of a materialized view.
	Materialized bool
	// Limit is 0 if there is none.
	Limit int64
}

// Cursor is a number, or else the parameter with the number Param.
type Cursor struct {
	Seq   uint64
	Param int
}

// readEmit takes out the clauses that start at token i and end the statement.
func (r *rewriter) readEmit(first int) error {
	s, t := r.Statement, r.tokens
	s.Emit = new(Emit)
	i, err := s.readTiming(first)
	switch {
	case err != nil:
		return err
	case !t.is(i, "emit") || !t.is(i+1, "changes"):
		return t.errorAt(first, sqlerr.New(sqlerr.Syntax, "%s belongs to a push query, right before its EMIT CHANGES", strings.ToUpper(t.text(first))))
	case len(r.gauge.outer) > 0:
		return t.errorAt(i, sqlerr.New(sqlerr.Syntax, "EMIT CHANGES must end the whole statement"))
	}
	r.replace(first, len(t.list)-1, "")
	if i += 2; t.is(i, "from") {
		if err := r.readStart(i + 1); err != nil {
			return err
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
			WithHint("the clause is EMIT CHANGES [FROM START | FROM NOW | FROM cursor] [WITH PROGRESS] [FOR interval] [LIMIT n]"))
	}
	return nil
}

// readStart reads the token after FROM.
func (r *rewriter) readStart(i int) error {
	t, emit := r.tokens, r.Emit
	switch {
	case t.is(i, "start", "now"):
		emit.FromStart, emit.FromNow = t.is(i, "start"), t.is(i, "now")
		return nil
	case t.text(i) == "?":
		if r.Params > r.marks {
			return r.mixedParams(i)
		}
		emit.Cursor = &Cursor{Param: r.marks + 1}
		return r.countParam(i, r.marks+1)
	case t.kind(i) == pg.Token_PARAM:
		number, _ := strconv.Atoi(t.text(i)[1:])
		emit.Cursor = &Cursor{Param: number}
		return r.noteParam(i)
	}
	seq, err := strconv.ParseUint(t.text(i), 10, 63)
	if err != nil {
		return t.errorAt(i, sqlerr.New(sqlerr.Syntax, "EMIT CHANGES FROM takes START, NOW or a value of _cursor"))
	}
	emit.Cursor = &Cursor{Seq: seq}
	return nil
}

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
	case length == 1 && t.isUnit(i+1) && (quoted || t.kind(i) == pg.Token_ICONST || t.kind(i) == pg.Token_FCONST):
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
