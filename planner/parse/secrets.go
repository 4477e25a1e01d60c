package parse

import (
	"regexp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
)

// signsOfSecrets has the statements about users, sources and sinks whole, since PASSWORD may be misspelt in them, and URLs with a login.
var signsOfSecrets = regexp.MustCompile(`(?i)passw|secret|credential|token|\b(create|alter)\s+(user|role|source|sink)\b|://[^/\s]*:[^/\s]*@`)

// MayHoldSecret reports whether SQL, valid or not, may hold a password or a key, and so must not be repeated.
func MayHoldSecret(sql string) bool { return signsOfSecrets.MatchString(sql) }

// syntaxError leaves out the text that a message quotes if that may be a secret. The position still points at it.
func (t tokens) syntaxError(message string) *sqlerr.Error {
	if MayHoldSecret(t.sql) {
		message, _, _ = strings.Cut(message, " at or near ")
		// The grammar takes a stray word among a user's options for the name of one.
		if strings.HasPrefix(message, "unrecognized role option") {
			message = "unrecognized option of a user"
		}
	}
	return sqlerr.New(sqlerr.Syntax, "%.200s", message)
}

// Redact returns a statement with each of its quoted literals blanked, and of a source or a sink all the options.
func Redact(sql string) string {
	t, err := scan(sql)
	if err != nil {
		return ""
	}
	if open := slices.IndexFunc(t.list, func(token *pg.ScanToken) bool { return token.Token == openParen }); open >= 0 && t.isAboutLink() {
		return sql[:t.list[open].End] + "***)"
	}
	var blanks edits
	for _, token := range t.list {
		if token.Token == pg.Token_SCONST || token.Token == pg.Token_USCONST {
			blanks = append(blanks, edit{token.Start, token.End, "'***'"})
		}
	}
	return blanks.apply(sql)
}

// Shape returns a statement with no comments, and with ? for each constant: some drivers write the
// values of parameters into the text.
func Shape(sql string) string {
	t, err := scan(sql)
	if err != nil {
		return ""
	}
	var shape strings.Builder
	for i, token := range t.list {
		if i > 0 && t.list[i-1].End < token.Start {
			shape.WriteByte(' ')
		}
		switch token.Token {
		case pg.Token_SCONST, pg.Token_USCONST, pg.Token_BCONST, pg.Token_XCONST, pg.Token_ICONST, pg.Token_FCONST, pg.Token_TRUE_P, pg.Token_FALSE_P:
			shape.WriteByte('?')
		default:
			shape.WriteString(t.text(i))
		}
	}
	return shape.String()
}
