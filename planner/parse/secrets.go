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
