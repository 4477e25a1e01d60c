package parse

// outermost returns the first token outside all brackets that is a word, or the number of tokens.
func (t tokens) outermost(word string) int {
	depth := 0
	for i := range t.list {
		switch {
		case t.kind(i) == openParen:
			depth++
		case t.kind(i) == closeParen:
			depth--
		case depth == 0 && t.kind(i-1) != dot && t.is(i, word):
			return i
		}
	}
	return len(t.list)
}

// TextAfter returns the statement as it was written, from just after a word that it has outside
// all brackets. The printer of trees would lose what Freshet adds to the grammar.
func (s *Statement) TextAfter(word string) string {
	t := s.tokens
	return t.sql[t.list[t.outermost(word)+1].Start:t.list[len(t.list)-1].End]
}

// HasWordBefore reports whether a word comes just before the first use of another.
func (s *Statement) HasWordBefore(word, other string) bool {
	return s.tokens.is(s.tokens.outermost(other)-1, word)
}

// rewriteDescribe turns DESCRIBE, or the SHOW COLUMNS that ends at a token, into the query to describe.
func (s *Statement) rewriteDescribe(last int) {
	t := s.tokens
	s.Describe = true
	if t.is(last+1, "stream") && last+2 < len(t.list) && t.kind(last+2) != dot {
		last++
	}
	if t.is(last+1, "select", "with", "values", "table") || t.kind(last+1) == openParen {
		s.replace(0, last, "")
	} else {
		s.replace(0, last, "TABLE")
	}
}
