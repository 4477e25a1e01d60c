package parse

import (
	"regexp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
)

// secretsFollow matches the words after which a text may hold a password or a key.
var secretsFollow = regexp.MustCompile(`(?i)passw|secret|\b(create|alter)\s+(user|role)\b`)

// syntaxError leaves out the text that a message quotes if that may be a secret. The position still points at it.
func (t tokens) syntaxError(message string) *sqlerr.Error {
	if secretsFollow.MatchString(t.sql) {
		message, _, _ = strings.Cut(message, " at or near ")
		// The grammar takes a stray word among a user's options for the name of one.
		if strings.HasPrefix(message, "unrecognized role option") {
			message = "unrecognized option of a user"
		}
	}
	return sqlerr.New(sqlerr.Syntax, "%.200s", message)
}

// Redact returns a statement with each of its quoted literals blanked.
func Redact(sql string) string {
	t, err := scan(sql)
	if err != nil {
		return ""
	}
	var blanks edits
	for _, token := range t.list {
		if token.Token == pg.Token_SCONST || token.Token == pg.Token_USCONST {
			blanks = append(blanks, edit{token.Start, token.End, "'***'"})
		}
	}
	return blanks.apply(sql)
}
