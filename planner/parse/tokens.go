package parse

import (
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	pg "github.com/pganalyze/pg_query_go/v6"
	"github.com/pganalyze/pg_query_go/v6/parser"

	"freshet/internal/sqlerr"
)

// Tokens of one character are numbered by that character.
const (
	openParen    = pg.Token('(')
	closeParen   = pg.Token(')')
	openBracket  = pg.Token('[')
	closeBracket = pg.Token(']')
	comma        = pg.Token(',')
	dot          = pg.Token('.')
	semicolon    = pg.Token(';')
)

// tokens is some of a text's tokens, without comments. An index out of range reads as nothing,
// so that callers look around freely.
type tokens struct {
	sql  string
	list []*pg.ScanToken
}

func scan(sql string) (tokens, error) { return scanAs(sql, sql) }

// scanAs returns the tokens that are left of a text once some of it has been blanked.
func scanAs(sql, blanked string) (tokens, error) {
	t := tokens{sql: sql}
	for offset, character := range sql {
		// The C scanner would take a zero byte as the end, and run what came before it.
		if character == 0 || character == utf8.RuneError && !strings.HasPrefix(sql[offset:], "\uFFFD") {
			return t, sqlerr.New(sqlerr.InvalidEncoding, "invalid byte 0x%02x in the statement, which must be UTF-8 text", sql[offset]).At(t.character(offset))
		}
	}
	// An editor's byte order mark would scan as part of the first word. Three blanks keep the offsets.
	if rest, marked := strings.CutPrefix(blanked, "\uFEFF"); marked {
		blanked = "   " + rest
	}
	scanned, err := pg.Scan(blanked)
	if failure, ok := errors.AsType[*parser.Error](err); ok {
		if failure.Cursorpos == 0 {
			return t, t.syntaxError(failure.Message)
		}
		return t, t.syntaxError(failure.Message).At(t.character(byteOffset(blanked, failure.Cursorpos)))
	}
	t.list = slices.DeleteFunc(scanned.GetTokens(), func(token *pg.ScanToken) bool {
		return token.Token == pg.Token_SQL_COMMENT || token.Token == pg.Token_C_COMMENT
	})
	return t, err
}

// statements returns the stretches between semicolons that are not empty.
func (t tokens) statements() []tokens {
	var found []tokens
	start := 0
	for i := 0; i <= len(t.list); i++ {
		if i == len(t.list) || t.list[i].Token == semicolon {
			if i > start {
				found = append(found, tokens{t.sql, t.list[start:i]})
			}
			start = i + 1
		}
	}
	return found
}

func (t tokens) at(i int) *pg.ScanToken {
	if i < 0 || i >= len(t.list) {
		return nil
	}
	return t.list[i]
}

func (t tokens) kind(i int) pg.Token { return t.at(i).GetToken() }

func (t tokens) text(i int) string { return t.sql[t.at(i).GetStart():t.at(i).GetEnd()] }

func (t tokens) isKeyword(i int) bool { return t.at(i).GetKeywordKind() != pg.KeywordKind_NO_KEYWORD }

// is reports whether a token is one of some words, unquoted.
func (t tokens) is(i int, words ...string) bool {
	text := t.text(i)
	return slices.ContainsFunc(words, func(word string) bool { return len(word) == len(text) && strings.EqualFold(text, word) })
}

// identifier returns the name that a token spells, or "".
func (t tokens) identifier(i int) string {
	text := t.text(i)
	switch {
	case t.kind(i) != pg.Token_IDENT && !t.isKeyword(i):
		return ""
	case text[0] == '"':
		return strings.ReplaceAll(text[1:len(text)-1], `""`, `"`)
	}
	return LowerCase(text)
}

// LowerCase folds an unquoted name as the grammar does: in ASCII only.
func LowerCase(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}

// endsOperand reports whether a token surely ends a name, a value or an expression.
func (t tokens) endsOperand(i int) bool {
	switch t.kind(i) {
	case pg.Token_IDENT, pg.Token_SCONST, pg.Token_ICONST, pg.Token_FCONST, pg.Token_PARAM, closeParen, closeBracket:
		return true
	}
	return false
}

// startsClause reports whether a word of ours can begin a clause here. None of them is reserved,
// so where a name is due it is that name.
func (t tokens) startsClause(i int) bool {
	if t.isKeyword(i - 1) {
		return !t.is(i-1, "select", "as", "from", "join")
	}
	return t.endsOperand(i-1) || strings.HasSuffix(t.text(i-1), "?")
}

// covering returns the first token that ends after a byte offset.
func (t tokens) covering(offset int) int {
	return sort.Search(len(t.list), func(i int) bool { return int(t.list[i].End) > offset })
}

// character counts characters up to a byte offset, from 1.
func (t tokens) character(offset int) int { return utf8.RuneCountInString(t.sql[:offset]) + 1 }

func (t tokens) errorAt(i int, err *sqlerr.Error) error {
	if i >= len(t.list) {
		return err.At(t.character(int(t.list[len(t.list)-1].End)))
	}
	return err.At(t.character(int(t.list[i].Start)))
}

func (t tokens) unexpected(i int) error {
	if i >= len(t.list) {
		return t.errorAt(i, sqlerr.New(sqlerr.Syntax, "syntax error at end of input"))
	}
	return t.errorAt(i, t.syntaxError(fmt.Sprintf(`syntax error at or near "%.60s"`, t.text(i))))
}
