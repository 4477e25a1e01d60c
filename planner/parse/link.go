package parse

import (
	"strings"

	"freshet/internal/sqlerr"
)

// Link is a statement about a source or a sink. The tree has the rest: a CREATE TABLE with the
// table and the options, or an ALTER TABLE with the options to set or reset.
type Link struct {
	Sink bool
	Name string
	// Conditional says that IF EXISTS or IF NOT EXISTS was written.
	Conditional bool
	// Verb is create, drop, pause, resume, set or reset.
	Verb string
}

func (t tokens) isAboutLink() bool {
	return t.is(0, "create", "drop", "alter") && t.is(1, "source", "sink")
}

func (s *Statement) rewriteLink() error {
	t, last := s.tokens, len(s.tokens.list)-1
	link := &Link{Sink: t.is(1, "sink"), Verb: LowerCase(t.text(0))}
	name := 2
	if link.Verb == "create" && t.is(2, "if") && t.is(3, "not") && t.is(4, "exists") {
		name = 5
	} else if link.Verb != "create" && t.is(2, "if") && t.is(3, "exists") {
		name = 4
	}
	s.Link, link.Name, link.Conditional = link, t.identifier(name), name > 2
	if link.Name == "" || len(t.text(name)) > longestName || t.kind(name+1) == dot {
		return t.errorAt(name, sqlerr.New(sqlerr.Syntax, "%s takes a name of up to %d bytes, with no schema", s.Command(), longestName))
	}
	if link.Verb == "create" {
		return s.rewriteCreateLink(name)
	}
	switch next := name + 1; {
	case link.Verb == "drop" && (name == last || next == last && t.is(next, "cascade", "restrict")):
		s.replace(0, last, "VACUUM")
	case link.Verb == "drop":
		return t.unexpected(next)
	case next == last && t.is(next, "pause", "resume"):
		link.Verb = LowerCase(t.text(next))
		s.replace(0, last, "VACUUM")
	case t.is(next, "set", "reset") && t.kind(next+1) == openParen:
		link.Verb = LowerCase(t.text(next))
		s.replace(0, name, "ALTER TABLE link")
	default:
		return t.errorAt(next, sqlerr.New(sqlerr.Syntax, "%s takes PAUSE, RESUME, SET (...) or RESET (...)", s.Command()))
	}
	return nil
}

func (s *Statement) rewriteCreateLink(name int) error {
	t, preposition := s.tokens, "into"
	if s.Link.Sink {
		preposition = "from"
	}
	with := name + 3
	for t.kind(with) == dot {
		with += 2
	}
	at := name + 1
	if t.is(at, preposition) {
		at = with
	}
	if !t.is(at, "with") || at != with {
		return t.errorAt(at, sqlerr.New(sqlerr.Syntax, "write %s name %s table WITH (connector = '...', ...)", s.Command(), strings.ToUpper(preposition)))
	}
	s.replace(0, name+1, "CREATE TABLE")
	s.replace(with, with, "() WITH")
	return nil
}
