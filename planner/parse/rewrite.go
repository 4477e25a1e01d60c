package parse

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
)

// longestName is the bytes of a name that the grammar keeps.
const longestName = 63

// rewriter is the state of the token pass.
type rewriter struct {
	*Statement
	gauge depthGauge
	asof  asofJoins
	// grouping flags the nesting levels that are within a GROUP BY.
	grouping map[int]bool
	// takenTo is the last token that an edit has taken out of the text.
	takenTo int
	// marks counts the parameters written as ?.
	marks int
}

// rewrite is the token pass. It fills in s.edits, and what the edits take out of the text.
func (s *Statement) rewrite() error {
	if first := s.tokens.list[0].Start; first > 0 {
		s.edits = append(s.edits, edit{0, first, ""})
	}
	if err := s.rewriteCommand(); err != nil {
		return err
	}
	t, r := s.tokens, rewriter{Statement: s, takenTo: -1}
	for i := 0; i < len(t.list) && s.Emit == nil; i++ {
		if err := r.gauge.step(t, i); err != nil {
			return err
		}
		if err := r.rewriteToken(i); err != nil {
			return err
		}
	}
	if len(r.asof.waiting) > 0 {
		return sqlerr.New(sqlerr.Syntax, "ASOF JOIN needs ON or USING")
	}
	slices.SortStableFunc(s.edits, func(a, b edit) int { return int(a.start - b.start) })
	return nil
}

func (s *Statement) replace(first, last int, text string) {
	s.edits = append(s.edits, edit{s.tokens.list[first].Start, s.tokens.list[last].End, text})
}

func (s *Statement) rewriteCommand() error {
	t := s.tokens
	onObject := t.is(0, "create", "drop", "alter")
	switch {
	case onObject && t.is(1, "stream"):
		s.Stream = true
		s.replace(1, 1, "TABLE")
	case t.is(0, "explain") && t.is(1, "create") && t.is(2, "stream"):
		s.Stream = true
		s.replace(2, 2, "TABLE")
	case t.is(0, "create", "drop") && t.is(1, "token"):
		return s.rewriteTokenCommand()
	case t.is(0, "checkpoint"):
		s.Checkpoint = true
		s.replace(0, 0, "VACUUM")
	case t.is(0, "describe", "desc"):
		s.rewriteDescribe(0)
	case t.is(0, "show") && t.is(1, "columns") && t.is(2, "from", "in"):
		s.rewriteDescribe(2)
	case t.is(0, "activate", "deactivate"):
		return s.rewriteActivation()
	case t.is(1, "materialized", "continuous") && (onObject || t.is(0, "refresh")):
		if s.replace(1, 1, "MATERIALIZED"); t.is(0, "alter") {
			s.rewriteAddedColumn()
		}
	case t.isAboutLink():
		return s.rewriteLink()
	}
	return nil
}

func (r *rewriter) rewriteToken(i int) error {
	if i <= r.takenTo {
		return nil
	}
	t := r.tokens
	r.followAsof(i)
	r.followGroupBy(i)
	switch t.kind(i) {
	case pg.Token_Op:
		return r.numberMarks(i)
	case pg.Token_PARAM:
		return r.noteParam(i)
	case pg.Token_ICONST, pg.Token_FCONST:
		if t.kind(i-1) == pg.Token_INTERVAL && t.isUnit(i+1) {
			r.replace(i, i+1, "'"+t.text(i)+" "+t.text(i+1)+"'")
		}
	case pg.Token_UIDENT:
		return t.errorAt(i, sqlerr.Unsupported(`a name written as U&"..."`))
	case pg.Token_IDENT:
		return r.rewriteWord(i)
	}
	return nil
}

func (r *rewriter) rewriteWord(i int) error {
	t := r.tokens
	switch {
	case len(t.text(i)) > longestName:
		if r.longNames == nil {
			r.longNames = map[string]string{}
		}
		standIn := "<long name " + strconv.Itoa(i) + ">"
		r.longNames[standIn] = t.identifier(i)
		r.replace(i, i, `"`+standIn+`"`)
	case !t.startsClause(i):
	case t.is(i, "asof") && t.is(i+1, "join", "left", "inner", "right", "full"):
		r.startAsof(i)
	case t.is(i, "emit") && t.is(i+1, "changes"), t.startsTiming(i):
		return r.readEmit(i)
	case t.is(i, "tolerance") && t.startsDuration(i+1):
		return r.readTolerance(i)
	}
	return nil
}

// numberMarks turns each ? into $n. The scanner takes ? for part of an operator, as in "x=?".
func (r *rewriter) numberMarks(i int) error {
	t := r.tokens
	text := t.text(i)
	if !strings.Contains(text, "?") || t.isJSONOperator(i) {
		return nil
	}
	if r.Params > r.marks {
		return r.mixedParams(i)
	}
	for at := range len(text) {
		if text[at] == '?' {
			r.marks++
			start := t.list[i].Start + int32(at)
			r.edits = append(r.edits, edit{start, start + 1, " $" + strconv.Itoa(r.marks) + " "})
		}
	}
	return r.countParam(i, r.marks)
}

// isJSONOperator reports whether a token that holds ? stands between two operands.
func (t tokens) isJSONOperator(i int) bool {
	if !t.is(i, "?", "?|", "?&", "@?") {
		return false
	}
	if !t.endsOperand(i-1) && !t.isNameKeyword(i-1) {
		return t.isKeyword(i-1) && t.kind(i+1) == pg.Token_SCONST
	}
	return t.is(i+1, "?", "null", "case", "cast") || t.isNameKeyword(i+1) ||
		slices.Contains([]pg.Token{pg.Token_SCONST, pg.Token_IDENT, pg.Token_PARAM, pg.Token_ARRAY, openParen}, t.kind(i+1))
}

// isNameKeyword reports whether a token is a keyword that can name a column, such as data or key,
// and is not among those that a parameter may follow.
func (t tokens) isNameKeyword(i int) bool {
	kind := t.at(i).GetKeywordKind()
	return (kind == pg.KeywordKind_UNRESERVED_KEYWORD || kind == pg.KeywordKind_COL_NAME_KEYWORD) &&
		!t.is(i, "between", "by", "escape", "zone", "rows", "range", "groups", "first", "next", "interval", "return", "set", "values")
}

func (r *rewriter) noteParam(i int) error {
	if r.marks > 0 {
		return r.mixedParams(i)
	}
	number, err := strconv.Atoi(r.tokens.text(i)[1:])
	if err != nil || number == 0 {
		return r.tokens.errorAt(i, sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter %.30s", r.tokens.text(i)))
	}
	return r.countParam(i, number)
}

func (r *rewriter) countParam(i, number int) error {
	if number > MaxParams {
		return r.tokens.errorAt(i, sqlerr.New(sqlerr.LimitExceeded, "a statement may have at most %d parameters", MaxParams))
	}
	r.Params = max(r.Params, number)
	return nil
}

func (r *rewriter) mixedParams(i int) error {
	return r.tokens.errorAt(i, sqlerr.New(sqlerr.Syntax, "parameters must be written all as ? or all as $n"))
}

// restore takes the token pass's marks out of the tree.
func (s *Statement) restore() {
	if s.asofs != nil {
		s.restoreAsof()
	}
	if s.longNames != nil {
		replaceStrings(s.Node, s.longNames)
	}
}
