package parse

import "freshet/internal/sqlerr"

// rewriteTokenCommand turns CREATE TOKEN name FOR user into CREATE ROLE name ROLE user, and DROP TOKEN into DROP ROLE.
func (s *Statement) rewriteTokenCommand() error {
	t := s.tokens
	s.replace(1, 1, "ROLE")
	if t.is(0, "drop") {
		return nil
	}
	if len(t.list) != 5 || !t.is(3, "for") || len(t.text(2)) > longestName {
		return t.errorAt(2, sqlerr.New(sqlerr.Syntax, "write CREATE TOKEN name FOR user, with a name of up to %d bytes", longestName))
	}
	s.replace(3, 3, "ROLE")
	return nil
}

// IsAbout reports whether the second word of the statement is this one, as TOKEN is in DROP TOKEN.
func (s *Statement) IsAbout(noun string) bool { return s.tokens.is(1, noun) }
