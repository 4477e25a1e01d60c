package function

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"

	"freshet/internal/kernel"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
)

var patterns = []*Function{
	matching("like", "~~", plan.URNString, "Whether the whole text fits a pattern, in which % is any text, _ any character and \\ the escape.",
		"'Freshet' LIKE 'F_e%'", likeTest(false), true),
	matching("not_like", "!~~", "", "The opposite of LIKE.", "'Freshet' NOT LIKE 'f%'", likeTest(false), false),
	matching("ilike", "~~*", "", "LIKE, in any case.", "'Freshet' ILIKE 'f%'", likeTest(true), true),
	matching("not_ilike", "!~~*", "", "The opposite of ILIKE.", "'Freshet' NOT ILIKE 'x%'", likeTest(true), false),
	{
		Name: "like_escape", Description: "A LIKE pattern with another escape character, as the ESCAPE clause writes it.",
		Example: "'5%' LIKE '5!%' ESCAPE '!'", Gives: "t",
		overloads: []overload{takes(text, text).gives(text, building(likeEscape))},
	},
	matching("regexp_matches_any", "~", "", "Whether a regular expression, in RE2's syntax, matches anywhere.", "'Freshet' ~ 'sh.t$'", regexpTest(""), true),
	matching("regexp_matches_none", "!~", "", "The opposite of ~.", "'Freshet' !~ '^f'", regexpTest(""), false),
	matching("regexp_imatches_any", "~*", "", "~, in any case.", "'Freshet' ~* '^f'", regexpTest("i"), true),
	matching("regexp_imatches_none", "!~*", "", "The opposite of ~*.", "'Freshet' !~* '^x'", regexpTest("i"), false),
	{
		Name: "regexp_like", Description: "Whether a regular expression matches. The flag i ignores case, and n makes ^, $ and . respect lines.",
		Example: "regexp_like('Freshet', '^f', 'i')", Gives: "t",
		overloads: takes(text, text, text).gives(boolean, testedBy(true, func(settings kernel.Row) (func(string) bool, error) {
			return regexpTest(textOr(settings, 2, ""))(settings)
		})).lastOptional(),
	},
	{
		Name: "regexp_replace", Description: `With the first match replaced, or each with the flag g. \1 to \9 stand for groups, and \& for the match.`,
		Example: `regexp_replace('a1b22', '(\d+)', '<\1>', 'g')`, Gives: "a<1>b<22>",
		overloads: takes(text, text, text, text).gives(text, regexpReplace).lastOptional(),
	},
}

// matcher prepares the test of the pattern that is a call's second argument.
type matcher func(settings kernel.Row) (func(string) bool, error)

func matching(name, symbol, urn, description, example string, prepare matcher, wanted bool) *Function {
	return &Function{
		Name: name, Aliases: []string{symbol}, Description: description, Example: example, Gives: "t", urn: urn,
		overloads: []overload{takes(text, text).gives(boolean, testedBy(wanted, prepare))},
	}
}

func testedBy(wanted bool, prepare matcher) builder {
	return func(call) kernel.Func {
		return configured(0, func(settings kernel.Row) (kernel.Func, error) {
			matches, err := prepare(settings)
			return kernel.EachRow(func(r kernel.Row) (bool, error) { return matches(r.Text(0)) == wanted, nil }), err
		})
	}
}

var lazyQuantifier = regexp.MustCompile(`(?:^|[^\\])[*+?}]\?`)

func compileRegexp(pattern, flags string) (*regexp.Regexp, error) {
	caseMode, lineMode := "", "(?s)"
	for _, flag := range flags {
		switch flag {
		case 'i':
			caseMode = "(?i)"
		case 'c':
			caseMode = ""
		case 'n', 'm':
			lineMode = "(?m)"
		case 's':
			lineMode = "(?s)"
		default:
			return nil, sqlerr.Unsupported("the regular expression flag %q", flag)
		}
	}
	compiled, err := regexp.Compile(caseMode + lineMode + pattern)
	if failure, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, sqlerr.New(sqlerr.InvalidRegexp, "invalid regular expression %.100q: %s", pattern, failure.Code)
	}
	// PostgreSQL takes the longest match, unless the pattern asks for a short one.
	if err == nil && !lazyQuantifier.MatchString(pattern) {
		compiled.Longest()
	}
	return compiled, err
}

func regexpTest(flags string) matcher {
	return func(settings kernel.Row) (func(string) bool, error) {
		compiled, err := compileRegexp(settings.Text(1), flags)
		return compiled.MatchString, err
	}
}

func firstGroup(call) kernel.Func {
	return configured(0, func(settings kernel.Row) (kernel.Func, error) {
		compiled, err := compileRegexp(settings.Text(1), "")
		return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
			match, group := compiled.FindStringSubmatchIndex(r.Text(0)), 2*min(compiled.NumSubexp(), 1)
			if match == nil || match[group] < 0 {
				return nil, nil
			}
			return append(dst, r.Text(0)[match[group]:match[group+1]]...), nil
		}), err
	})
}

// toTemplate rewrites PostgreSQL's replacement text as that of regexp.Expand.
var toTemplate = strings.NewReplacer(`$`, `$$`, `\\`, `\`, `\&`, `${0}`,
	`\1`, `${1}`, `\2`, `${2}`, `\3`, `${3}`, `\4`, `${4}`, `\5`, `${5}`, `\6`, `${6}`, `\7`, `${7}`, `\8`, `${8}`, `\9`, `${9}`)

func regexpReplace(call) kernel.Func {
	return configured(0, func(settings kernel.Row) (kernel.Func, error) {
		flags, limit := textOr(settings, 3, ""), 1
		if strings.Contains(flags, "g") {
			flags, limit = strings.ReplaceAll(flags, "g", ""), -1
		}
		compiled, err := compileRegexp(settings.Text(1), flags)
		template := strings.Clone(toTemplate.Replace(settings.Text(2)))
		return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
			s, done := r.Text(0), 0
			for _, match := range compiled.FindAllStringSubmatchIndex(s, limit) {
				if dst = compiled.ExpandString(append(dst, s[done:match[0]]...), template, s, match); len(dst) > kernel.MaxTextBytes {
					return nil, kernel.ErrTooMuchText
				}
				done = match[1]
			}
			return append(dst, s[done:]...), nil
		}), err
	})
}
