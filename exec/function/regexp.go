package function

import (
	"iter"
	"slices"
	"strings"

	"freshet/exec/function/regex"
	"freshet/internal/array"
	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
)

var regexps = []*Function{
	matching("regexp_matches_any", "~", "", "Whether a regular expression matches anywhere.", "'Freshet' ~ 'sh.t$'", regexpTest(""), true),
	matching("regexp_matches_none", "!~", "", "The opposite of ~.", "'Freshet' !~ '^f'", regexpTest(""), false),
	matching("regexp_imatches_any", "~*", "", "~, in any case.", "'Freshet' ~* '^f'", regexpTest("i"), true),
	matching("regexp_imatches_none", "!~*", "", "The opposite of ~*.", "'Freshet' !~* '^x'", regexpTest("i"), false),
	{
		Name: "regexp_like", Description: "Whether a regular expression matches, under some flags.", Example: "regexp_like('Freshet', '^f', 'i')", Gives: "t",
		overloads: takes(text, text, text).gives(boolean, testedBy(true, func(c call, settings kernel.Row) (func(string) bool, error) {
			return regexpTest(textOr(settings, 2, ""))(c, settings)
		})).lastOptional(),
	},
	{
		Name: "regexp_count", Description: "The number of matches. It takes a position to start from, and flags.", Example: "regexp_count('a1b22', '\\d+')", Gives: "2",
		overloads: takes(text, text, bigint, text).gives(integer, searching(searchArgs{start: 2, flags: 3}, countMatches)).optionalFrom(2),
	},
	{
		Name: "regexp_instr", Description: "Where a match begins, or 0. It takes a position to start from, which match, 1 for the position after it, flags and a group.",
		Example: "regexp_instr('a1b22', '\\d+', 1, 2)", Gives: "4",
		overloads: takes(text, text, bigint, bigint, bigint, text, bigint).
			gives(integer, searching(searchArgs{start: 2, nth: 3, flags: 5, group: 6}, locateMatches)).optionalFrom(2),
	},
	{
		Name: "regexp_substr", Description: "The text of a match, or NULL. It takes a position to start from, which match, flags and a group.",
		Example: "regexp_substr('a1b22', '\\d+', 1, 2)", Gives: "22",
		overloads: takes(text, text, bigint, bigint, text, bigint).
			gives(text, searching(searchArgs{start: 2, nth: 3, flags: 4, group: 5}, extractMatches)).optionalFrom(2),
	},
	{
		Name: "regexp_replace",
		Description: `With the first match replaced, or each with the flag g. \1 to \9 stand for groups, and \& for the match. ` +
			"Before the flags may come a position to start from, and which match, or 0 for each.",
		Example: `regexp_replace('a1b22', '(\d+)', '<\1>', 'g')`, Gives: "a<1>b<22>",
		overloads: slices.Concat(
			takes(text, text, text, text).gives(text, searching(searchArgs{flags: 3, repeats: true}, replaceMatches)).lastOptional(),
			takes(text, text, text, bigint, bigint, text).
				gives(text, searching(searchArgs{start: 3, nth: 4, flags: 5, repeats: true}, replaceMatches)).optionalFrom(4),
		),
	},
	{
		Name: "regexp_match", Description: "The groups of the first match, or the match if there are none; or NULL. It takes flags.",
		Example: `regexp_match('k=7', '(\w)=(\d)')`, Gives: "{k,7}",
		overloads: takes(text, text, text).gives(textArray, searching(searchArgs{flags: 2}, listGroups)).lastOptional(),
	},
	{
		Name: "regexp_match_texts", Description: "The rows of the table function regexp_matches, each an array written as text: one for the first match, or with the flag g for each.",
		Example: `(SELECT max(m[1]) FROM regexp_matches('a1b22', '\d+', 'g') AS m)`, Gives: "22",
		overloads: takes(text, text, text).gives(textArray, searching(searchArgs{flags: 2, repeats: true}, listMatches)).lastOptional(),
	},
	{
		Name: "regexp_split_to_array", Description: "The parts between matches. It takes flags.", Example: `regexp_split_to_array('a, b,c', ',\s*')`, Gives: "{a,b,c}",
		overloads: takes(text, text, text).gives(textArray, searching(searchArgs{flags: 2}, splitAtMatches)).lastOptional(),
	},
	{
		Name: "similar_to_escape", Description: "The regular expression for a pattern of SIMILAR TO, and its escape character.",
		Example: "'abc' SIMILAR TO '%(b|d)_'", Gives: "t",
		overloads: takes(text, text).gives(text, building(func(dst []byte, r kernel.Row) ([]byte, error) {
			return regex.AppendSimilar(dst, r.Text(0), textOr(r, 1, `\`))
		})).lastOptional(),
	},
}

func (c call) compile(pattern, flags string) (*regex.Matcher, error) {
	m, err := regex.Compile(pattern, flags)
	if err == nil {
		m.Watch = c.watch
	}
	return m, err
}

func regexpTest(flags string) matcher {
	return func(c call, settings kernel.Row) (func(string) bool, error) {
		m, err := c.compile(settings.Text(1), flags)
		return m.Matches, err
	}
}

// searchArgs says which arguments hold a search's optional settings. It is 0 for those that the function lacks.
type searchArgs struct {
	start, nth, flags, group int
	// repeats allows the flag g.
	repeats bool
}

// search is a pattern and which of its matches count.
type search struct {
	*regex.Matcher
	start int64
	// nth counts from 1, and is 0 for every match.
	nth   int64
	group int
}

func searching(at searchArgs, prepare func(s search, settings kernel.Row) (kernel.Func, error)) builder {
	return func(c call) kernel.Func {
		// A position or a replacement may change with each row, and the pattern is not compiled again for it.
		var compiled *regex.Matcher
		var lastPattern, lastFlags string
		return configured(0, func(settings kernel.Row) (_ kernel.Func, err error) {
			number := func(arg int, name string, fallback, least int64) int64 {
				if arg == 0 {
					return fallback
				}
				value := valueOr(settings, arg, fallback)
				if value < least {
					err = sqlerr.New(sqlerr.InvalidParameterValue, "the %s of a regular expression's search must be at least %d, not %d", name, least, value)
				}
				return value
			}
			flags, usualNth, leastNth := textOr(settings, at.flags, ""), int64(1), int64(1)
			if at.repeats {
				if leastNth = 0; strings.Contains(flags, "g") {
					flags, usualNth = strings.ReplaceAll(flags, "g", ""), 0
				}
			}
			s := search{start: number(at.start, "start", 1, 1), nth: number(at.nth, "match number", usualNth, leastNth), group: int(number(at.group, "group", 0, 0))}
			if err != nil {
				return nil, err
			}
			if compiled == nil || settings.Text(1) != lastPattern || flags != lastFlags {
				lastPattern, lastFlags = strings.Clone(settings.Text(1)), strings.Clone(flags)
				if compiled, err = c.compile(lastPattern, lastFlags); err != nil {
					return nil, err
				}
			}
			if s.Matcher = compiled; s.group == 1 {
				s.group = min(s.Groups(), 1)
			}
			return prepare(s, settings)
		})
	}
}

// all yields the bounds of every match from the start on.
func (s *search) all(text string) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		from := boundary(text, s.start-1)
		if from == len(text) && s.start > 1 && s.start > int64(countCharacters(text))+1 {
			return
		}
		for match := s.Find(text, from); match != nil && yield(match); match = s.Find(text, from) {
			from = max(match[1], match[0]+1)
		}
	}
}

// chosen returns the bounds of the group in the nth match, or -1.
func (s *search) chosen(text string) (lo, hi int) {
	left := s.nth
	for match := range s.all(text) {
		if left--; left == 0 && s.group <= s.Groups() {
			return match[2*s.group], match[2*s.group+1]
		}
	}
	return -1, -1
}

func countMatches(s search, _ kernel.Row) (kernel.Func, error) {
	return kernel.EachRow(func(r kernel.Row) (count int32, _ error) {
		for range s.all(r.Text(0)) {
			count++
		}
		return count, nil
	}), nil
}

func locateMatches(s search, settings kernel.Row) (kernel.Func, error) {
	end := valueOr[int64](settings, 4, 0)
	if uint64(end) > 1 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the end option of regexp_instr must be 0 or 1, not %d", end)
	}
	return kernel.EachRow(func(r kernel.Row) (int32, error) {
		lo, hi := s.chosen(r.Text(0))
		if lo < 0 {
			return 0, nil
		}
		return int32(countCharacters(r.Text(0)[:lo+int(end)*(hi-lo)]) + 1), nil
	}), nil
}

func extractMatches(s search, _ kernel.Row) (kernel.Func, error) {
	return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
		if lo, hi := s.chosen(r.Text(0)); lo >= 0 {
			return append(dst, r.Text(0)[lo:hi]...), nil
		}
		return nil, nil
	}), nil
}

// firstGroup is substring with a regular expression, or with a pattern of SIMILAR TO and its escape.
func firstGroup(c call) kernel.Func {
	return configured(0, func(settings kernel.Row) (_ kernel.Func, err error) {
		pattern := settings.Bytes(1)
		if len(settings.Args) > 2 {
			if pattern, err = regex.AppendSimilar(nil, settings.Text(1), settings.Text(2)); err != nil {
				return nil, err
			}
		}
		m, err := c.compile(string(pattern), "")
		if err != nil {
			return nil, err
		}
		return extractMatches(search{m, 1, 1, min(m.Groups(), 1)}, settings)
	})
}

// insertion is some of a replacement's text, and the group that follows it, or -1.
type insertion struct {
	text  string
	group int
}

func parseReplacement(replacement string) (parts []insertion) {
	var plain []byte
	for i := 0; i < len(replacement); i++ {
		plain = append(plain, replacement[i])
		if replacement[i] == '\\' && i+1 < len(replacement) {
			if group := strings.IndexByte("&123456789", replacement[i+1]); group >= 0 {
				parts, plain = append(parts, insertion{string(plain[:len(plain)-1]), group}), plain[:0]
				i++
			} else if replacement[i+1] == '\\' {
				i++
			}
		}
	}
	return append(parts, insertion{string(plain), -1})
}

func replaceMatches(s search, settings kernel.Row) (kernel.Func, error) {
	parts := parseReplacement(settings.Text(2))
	return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
		text, done, number := r.Text(0), 0, int64(0)
		for match := range s.all(text) {
			if number++; number < s.nth {
				continue
			}
			dst, done = append(dst, text[done:match[0]]...), match[1]
			for _, part := range parts {
				if dst = append(dst, part.text...); part.group >= 0 && part.group <= s.Groups() && match[2*part.group] >= 0 {
					dst = append(dst, text[match[2*part.group]:match[2*part.group+1]]...)
				}
				if len(dst) > kernel.MaxTextBytes {
					return nil, kernel.ErrTooMuchText
				}
			}
			if s.nth > 0 {
				break
			}
		}
		return append(dst, text[done:]...), nil
	}), nil
}

func listGroups(s search, _ kernel.Row) (kernel.Func, error) {
	layout := array.LayoutOf(types.Text)
	return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
		match := s.Find(r.Text(0), 0)
		if match == nil {
			return nil, nil
		}
		for i := 2 * min(s.Groups(), 1); i < len(match); i += 2 {
			if match[i] < 0 {
				dst = layout.AppendNull(dst)
			} else {
				dst = array.AppendBytes(dst, r.Text(0)[match[i]:match[i+1]])
			}
		}
		return dst, nil
	}), nil
}

func listMatches(s search, _ kernel.Row) (kernel.Func, error) {
	var written []byte
	return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
		for match := range s.all(r.Text(0)) {
			written = appendGroups(written[:0], r.Text(0), match[2*min(s.Groups(), 1):])
			if dst = array.AppendBytes(dst, written); len(dst) > kernel.MaxTextBytes {
				return nil, kernel.ErrTooMuchText
			}
			if s.nth > 0 {
				break
			}
		}
		return dst, nil
	}), nil
}

// appendGroups writes the parts of a text between some pairs of bounds as an array's literal.
func appendGroups(dst []byte, text string, bounds []int) []byte {
	dst = append(dst, '{')
	for i := 0; i < len(bounds); i += 2 {
		if bounds[i] < 0 {
			dst = append(dst, "NULL,"...)
			continue
		}
		dst = append(dst, '"')
		for _, c := range []byte(text[bounds[i]:bounds[i+1]]) {
			if c == '"' || c == '\\' {
				dst = append(dst, '\\')
			}
			dst = append(dst, c)
		}
		dst = append(dst, '"', ',')
	}
	return append(dst[:len(dst)-1], '}')
}

// splitAtMatches ignores an empty match at either end of the text, or just after another match.
func splitAtMatches(s search, _ kernel.Row) (kernel.Func, error) {
	return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
		text, done := r.Text(0), 0
		for match := range s.all(text) {
			if match[0] < len(text) && match[1] > done {
				dst, done = array.AppendBytes(dst, text[done:match[0]]), match[1]
			}
		}
		return array.AppendBytes(dst, text[done:]), nil
	}), nil
}
