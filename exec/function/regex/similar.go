package regex

import (
	"strings"
	"unicode/utf8"

	"freshet/internal/sqlerr"
)

var fromSimilar = map[string]string{"%": ".*", "_": ".", "(": "(?:", ".": `\.`, "^": `\^`, "$": `\$`, `\`: `\\`}

// AppendSimilar rewrites a pattern of SIMILAR TO as a regular expression. The part between two
// escaped double quotes becomes its only group, and what precedes that matches as little as it can.
func AppendSimilar(dst []byte, pattern, escape string) ([]byte, error) {
	if utf8.RuneCountInString(escape) > 1 {
		return nil, sqlerr.New(sqlerr.InvalidEscape, "the escape of a SIMILAR TO pattern must be empty or one character")
	}
	markers := []string{")(", ")(?:"}
	lazy := escape != "" && strings.Contains(pattern, escape+`"`)
	escaped, classStart := false, -1
	dst = append(dst, "^(?:"...)
	for c := range strings.SplitSeq(pattern, "") {
		inClass, previous := classStart >= 0, dst[len(dst)-1]
		switch {
		case escaped && c == `"` && !inClass:
			if len(markers) == 0 {
				return nil, sqlerr.New(sqlerr.InvalidEscape, "a SIMILAR TO pattern may have at most two escaped double quotes")
			}
			dst, markers, lazy = append(dst, markers[0]...), markers[1:], false
		case escaped:
			dst = append(append(dst, '\\'), c...)
		case c == escape:
			escaped = true
			continue
		case inClass && c != `\`:
			if c == "^" && len(dst) == classStart {
				classStart++
			} else if c == "]" && len(dst) > classStart && previous != ':' {
				classStart = -1
			}
			dst = append(dst, c...)
		default:
			if other, ok := fromSimilar[c]; ok {
				dst = append(dst, other...)
			} else if dst = append(dst, c...); c == "[" {
				classStart = len(dst)
			}
			if lazy && strings.ContainsAny(c, "%*+?}") {
				dst = append(dst, '?')
			}
		}
		escaped = false
	}
	return append(dst, ")$"...), nil
}
