package parse

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
)

// startsTiming reports whether a WATERMARK, DELAY, ALLOWEDLATENESS or IDLE clause starts at token i.
func (t tokens) startsTiming(i int) bool {
	return t.is(i, "watermark", "delay", "allowedlateness", "idle") && t.startsDuration(i+1)
}

// readTiming reads those clauses from token i on, and returns the token after them.
func (s *Statement) readTiming(i int) (int, error) {
	t, emit := s.tokens, s.Emit
	for t.startsTiming(i) {
		word, value := strings.ToUpper(t.text(i)), &emit.Watermark
		switch word {
		case "ALLOWEDLATENESS":
			value = &emit.Lateness
		case "IDLE":
			value = &emit.Idle
		}
		if *value != "" || word == "IDLE" && emit.NeverIdle {
			return 0, t.errorAt(i, sqlerr.New(sqlerr.Syntax, "%s repeats an earlier clause", word))
		}
		text, length := t.duration(i + 1)
		switch {
		case text != "":
			*value, i = text, i+1+length
		case word == "IDLE" && length == 0:
			emit.NeverIdle, i = true, i+2
		default:
			return 0, t.errorAt(i+1, sqlerr.New(sqlerr.Syntax, "%s needs an interval, as in %[1]s '5 seconds'", word))
		}
	}
	return i, nil
}

// followGroupBy puts in the comma that may be left out before TUMBLE, HOP and SESSION.
func (r *rewriter) followGroupBy(i int) {
	t, level := r.tokens, len(r.gauge.outer)
	switch {
	case t.kind(i) == pg.Token_BY && t.kind(i-1) == pg.Token_GROUP_P:
		if r.grouping == nil {
			r.grouping = map[int]bool{}
		}
		r.grouping[level] = true
	case !r.grouping[level]:
	case t.kind(i) == pg.Token_SELECT || t.kind(i) == pg.Token_HAVING || t.kind(i) == pg.Token_ORDER:
		r.grouping[level] = false
	case t.is(i, "tumble", "hop", "session") && t.kind(i+1) == openParen && (t.endsOperand(i-1) || t.isNameKeyword(i-1) || t.is(i-1, "end", "null", "true", "false")):
		r.replace(i, i, ", "+t.text(i))
	}
}
