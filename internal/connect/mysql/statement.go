package mysql

import (
	"regexp"
	"slices"
	"strings"
)

// tableName is the table that a source copies.
type tableName struct {
	schema, table string
	// anyCase says that the database matches names without regard to case.
	anyCase bool
}

func (n tableName) same(a, b string) bool { return a == b || n.anyCase && strings.EqualFold(a, b) }

func (n tableName) is(schema, table string) bool {
	return n.same(schema, n.schema) && n.same(table, n.table)
}

// effect is what a statement in the binlog means for one table.
type effect uint8

const (
	nothing effect = iota
	commits
	// mayUndo says that rows which have been logged may not last.
	mayUndo
	truncates
	// redefines covers all DDL that may change the columns, the key or the rows.
	redefines
	changesRows
)

// tokens matches one token. It has no group for what is skipped: a comment, a string, and the marks
// around a comment that is executed.
var tokens = regexp.MustCompile(`(?s)/\*M?!\d*|\*/|/\*.*?\*/|(?:#|--\s)[^\n]*|'(?:[^'\\]|\\.)*'|` +
	"(`(?:[^`]|``)*`|" + `"(?:[^"]|"")*"|[\w$\x{80}-\x{10FFFF}]+|\S)`)

// statement is the tokens of one that are still to be read.
type statement struct {
	tokens []string
	// schema is that of names without one.
	schema string
	target tableName
}

// effectOf errs towards redefines, which costs a new snapshot and never a wrong row.
func effectOf(sql, schema string, target tableName) effect {
	// These two are nearly all the statements that a log of rows has.
	switch sql {
	case "BEGIN":
		return nothing
	case "COMMIT":
		return commits
	}
	s := &statement{schema: schema, target: target}
	for _, match := range tokens.FindAllStringSubmatch(sql, -1) {
		if match[1] != "" {
			s.tokens = append(s.tokens, match[1])
		}
	}
	if s.take("SET") && s.take("STATEMENT") {
		s.skipPast("FOR")
	}
	switch {
	case s.take("ROLLBACK"), s.take("XA") && s.take("END"):
		return mayUndo
	case s.take("TRUNCATE"):
		s.take("TABLE")
		return when(s.takeName(), truncates)
	case s.take("INSERT", "REPLACE", "UPDATE", "DELETE", "WITH"):
		return when(s.mentions(), changesRows)
	case s.take("ALTER"):
		return when(s.alters(), redefines)
	case s.take("RENAME"):
		return when(s.take("TABLE", "TABLES") && s.mentions(), redefines)
	case s.take("DROP"):
		return when(s.take("TABLE", "TABLES") && s.mentions() || s.takesSchema() || s.take("INDEX") && s.take("`PRIMARY`") && s.mentions(), redefines)
	case s.take("CREATE") && s.take("OR") && s.take("REPLACE"):
		return when(s.take("TABLE") && s.takeName() || s.takesSchema(), redefines)
	}
	return nothing
}

func when(applies bool, e effect) effect {
	if applies {
		return e
	}
	return nothing
}

// take moves past the next token if that is one of some words.
func (s *statement) take(words ...string) bool {
	found := len(s.tokens) > 0 && slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, s.tokens[0]) })
	if found {
		s.tokens = s.tokens[1:]
	}
	return found
}

// skipPast moves past the next of a token that is in no brackets, and is false if there is none.
func (s *statement) skipPast(word string) bool {
	for depth := 0; len(s.tokens) > 0; {
		switch {
		case depth == 0 && s.take(word):
			return true
		case s.take("("):
			depth++
		case s.take(")"):
			depth--
		default:
			s.tokens = s.tokens[1:]
		}
	}
	return false
}

func (s *statement) takeIdentifier() string {
	if len(s.tokens) == 0 {
		return ""
	}
	token := s.tokens[0]
	s.tokens = s.tokens[1:]
	if quote := token[:1]; len(token) > 1 && (quote == "`" || quote == `"`) {
		return strings.ReplaceAll(token[1:len(token)-1], quote+quote, quote)
	}
	return token
}

// takeName reads a table's name, and reports whether it is the target's.
func (s *statement) takeName() bool {
	schema, table := s.schema, s.takeIdentifier()
	if s.take(".") {
		schema, table = table, s.takeIdentifier()
	}
	return s.target.is(schema, table)
}

func (s *statement) mentions() bool {
	for len(s.tokens) > 0 {
		if s.takeName() {
			return true
		}
	}
	return false
}

func (s *statement) takesSchema() bool {
	if !s.take("DATABASE", "SCHEMA") {
		return false
	}
	_ = s.take("IF") && s.take("EXISTS")
	return s.target.same(s.takeIdentifier(), s.target.schema)
}

// alters reads the rest of an ALTER. One that touches only plain indexes and options changes no row.
func (s *statement) alters() bool {
	s.take("ONLINE")
	// IGNORE deletes the rows that a new unique index has no room for.
	ignores := s.take("IGNORE")
	if !s.take("TABLE") {
		return false
	}
	if _ = s.take("IF") && s.take("EXISTS"); !s.takeName() {
		// EXCHANGE PARTITION p WITH TABLE, and its like.
		return s.skipPast("TABLE") && s.takeName()
	}
	for more := true; more; more = s.skipPast(",") {
		harmless := s.take("ALGORITHM", "LOCK", "COMMENT", "AUTO_INCREMENT", "DISABLE", "ENABLE", "FORCE") ||
			s.take("ADD", "DROP", "RENAME") && s.take("INDEX", "KEY", "UNIQUE", "FULLTEXT", "SPATIAL") && !s.take("`PRIMARY`")
		if ignores || !harmless {
			return true
		}
	}
	return false
}
