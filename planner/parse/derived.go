package parse

// rewriteActivation turns ACTIVATE and DEACTIVATE into a VACUUM, which takes the same list of tables.
func (s *Statement) rewriteActivation() error {
	t := s.tokens
	if t.identifier(1) == "" {
		return t.unexpected(1)
	}
	s.Activate, s.Deactivate = t.is(0, "activate"), t.is(0, "deactivate")
	s.replace(0, 0, "VACUUM (full)")
	return nil
}

// rewriteAddedColumn takes the expression out of ALTER ... VIEW v ADD COLUMN c AS expression, and
// leaves a type in its place. Its tokens are left to be read with the query that it joins.
func (s *Statement) rewriteAddedColumn() {
	t := s.tokens
	as, last := t.outermost("as"), len(t.list)-1
	if t.outermost("add") < as && as < last {
		s.AddedColumn = s.TextAfter("as")
		s.replace(as, last, "text")
		s.tokens.list = t.list[:as]
	}
}

// WithTarget returns a query's text with one more item at the end of its outermost select list.
func (s *Statement) WithTarget(item string) string {
	t := s.tokens
	end := t.outermost("from")
	// In IS DISTINCT FROM, the word starts no clause.
	for end < len(t.list) && t.is(end-1, "distinct") {
		end += 1 + tokens{sql: t.sql, list: t.list[end+1:]}.outermost("from")
	}
	at := t.list[end-1].End
	return t.sql[:at] + ", " + item + t.sql[at:]
}
