package function

import (
	"strings"
	"unicode/utf8"

	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
)

// segment is the part of a LIKE pattern between two %: literals, with one _ between each two.
// It matches a fixed number of characters, so its first match is always the best to take and
// nothing ever backtracks past it.
type segment []string

var errTrailingEscape = sqlerr.New(sqlerr.InvalidEscape, "LIKE pattern must not end with escape character")

func parseLike(pattern string) ([]segment, error) {
	var segments []segment
	var current segment
	var literal []byte
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; c {
		case '%', '_':
			current, literal = append(current, string(literal)), literal[:0]
			if c == '%' {
				segments, current = append(segments, current), nil
			}
		case '\\':
			if i++; i == len(pattern) {
				return nil, errTrailingEscape
			}
			fallthrough
		default:
			literal = append(literal, pattern[i])
		}
	}
	return append(segments, append(current, string(literal))), nil
}

// cutPrefix returns what follows the segment, if s begins with it.
func (g segment) cutPrefix(s string) (rest string, ok bool) {
	s, ok = strings.CutPrefix(s, g[0])
	for _, literal := range g[1:] {
		if !ok || s == "" {
			return "", false
		}
		s, ok = strings.CutPrefix(s[boundary(s, 1):], literal)
	}
	return s, ok
}

// cutSuffix returns what precedes the segment, if s ends with it.
func (g segment) cutSuffix(s string) (rest string, ok bool) {
	s, ok = strings.CutSuffix(s, g[len(g)-1])
	for i := len(g) - 2; i >= 0; i-- {
		if !ok || s == "" {
			return "", false
		}
		s, ok = strings.CutSuffix(s[:boundary(s, -1)], g[i])
	}
	return s, ok
}

// cutFirst returns what follows the segment's first match in s.
func (g segment) cutFirst(s string) (rest string, ok bool) {
	for {
		at := strings.Index(s, g[0])
		if at < 0 {
			return "", false
		}
		if rest, ok = g.cutPrefix(s[at:]); ok || at == len(s) {
			return rest, ok
		}
		s = s[at+boundary(s[at:], 1):]
	}
}

func matchLike(segments []segment, s string) bool {
	s, ok := segments[0].cutPrefix(s)
	if last := len(segments) - 1; ok && last > 0 {
		s, ok = segments[last].cutSuffix(s)
		for i := 1; ok && i < last; i++ {
			s, ok = segments[i].cutFirst(s)
		}
		return ok
	}
	return ok && s == ""
}

func likeTest(ignoresCase bool) matcher {
	return func(_ call, settings kernel.Row) (func(string) bool, error) {
		if !ignoresCase {
			segments, err := parseLike(settings.Text(1))
			return func(s string) bool { return matchLike(segments, s) }, err
		}
		segments, err := parseLike(strings.ToLower(settings.Text(1)))
		var lower []byte
		return func(s string) bool {
			lower = appendLower(lower[:0], s)
			return matchLike(segments, textOf(lower))
		}, err
	}
}

// likeEscape rewrites a pattern so that the backslash is its escape.
func likeEscape(dst []byte, r kernel.Row) ([]byte, error) {
	escape, escaped := r.Text(1), false
	if utf8.RuneCountInString(escape) > 1 {
		return nil, sqlerr.New(sqlerr.InvalidEscape, "the escape of a LIKE pattern must be empty or one character")
	}
	for c := range strings.SplitSeq(r.Text(0), "") {
		switch {
		case escaped:
			dst, escaped = append(dst, c...), false
		case c == escape:
			dst, escaped = append(dst, '\\'), true
		case c == `\`:
			dst = append(dst, `\\`...)
		default:
			dst = append(dst, c...)
		}
	}
	return dst, nil
}
