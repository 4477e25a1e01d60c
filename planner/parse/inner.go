package parse

import (
	"slices"
	"strings"
	"unicode/utf8"

	"freshet/planner/statement"
)

// Statements is Split for one text that a client sent, whose errors must point into it. A text with
// no statement gives an empty one.
func Statements(script string) (texts []statement.Text, err error) {
	whole := []statement.Text{{SQL: script}}
	if !strings.Contains(strings.TrimRight(script, "; \n"), ";") {
		return whole, nil
	}
	if len(script) > MaxBytes {
		return nil, errTooLong
	}
	scanned, _, err := skim(script)
	var counted, characters int
	for _, t := range scanned.statements() {
		start, end := int(t.list[0].Start), t.list[len(t.list)-1].End
		counted, characters = start, characters+utf8.RuneCountInString(script[counted:start])
		texts = append(texts, statement.Text{SQL: script[start:end], Before: characters})
	}
	if texts == nil {
		return whole, err
	}
	return texts, err
}

// liftInner takes the statement within a COPY, DECLARE, PREPARE or EXECUTE out of it, so that it may
// have all that Freshet adds to the grammar. What is malformed is left for the grammar to refuse.
func (s *Statement) liftInner() {
	t := s.tokens
	last := len(t.list) - 1
	switch {
	case t.is(0, "declare"):
		s.lift(t.outermost("for")+1, last, "SELECT")
	case t.is(0, "prepare"):
		s.lift(t.outermost("as")+1, last, "SELECT")
	case t.is(0, "execute"):
		const query = "SELECT "
		s.Inner = statement.Text{SQL: query + "NULL", Before: statement.Nowhere}
		if t.kind(2) == openParen && t.closing(2) > 3 && t.closing(2) <= last {
			s.Inner = t.between(3, t.closing(2)-1)
			s.Inner.SQL, s.Inner.Before = query+s.Inner.SQL, s.Inner.Before-len(query)
		}
	case !t.is(0, "copy"):
	case t.kind(1) == openParen && t.closing(1) <= last:
		s.lift(2, t.closing(1)-1, "SELECT")
	default:
		s.Inner = t.copiedTable()
	}
}

// SaysForward reports whether a FETCH or a MOVE has the word FORWARD, of which the tree keeps no sign.
func (s *Statement) SaysForward() bool { return s.tokens.is(1, "forward") }

func (s *Statement) lift(first, last int, standIn string) {
	if first <= last {
		s.Inner = s.tokens.between(first, last)
		s.replace(first, last, standIn)
		s.tokens.list = slices.Concat(s.tokens.list[:first], s.tokens.list[last+1:])
	}
}

func (t tokens) between(first, last int) statement.Text {
	start := int(t.list[first].Start)
	return statement.Text{SQL: t.sql[start:t.list[last].End], Before: t.character(start) - 1}
}

// closing returns the bracket that closes another, or the number of tokens.
func (t tokens) closing(open int) int {
	for i, depth := open, 0; i < len(t.list); i++ {
		switch t.kind(i) {
		case openParen:
			depth++
		case closeParen:
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(t.list)
}

// copiedTable returns the query that COPY table [(columns)] TO stands for.
func (t tokens) copiedTable() statement.Text {
	first, to := 1, t.outermost("to")
	if t.is(first, "binary") {
		first++
	}
	if to == len(t.list) || to <= first {
		return statement.Text{}
	}
	open := first
	for open < to && t.kind(open) != openParen {
		open++
	}
	columns := "*"
	if open+1 < to-1 {
		columns = t.between(open+1, to-2).SQL
	}
	return statement.Text{SQL: "SELECT " + columns + " FROM " + t.between(first, max(open-1, first)).SQL, Before: statement.Nowhere}
}
