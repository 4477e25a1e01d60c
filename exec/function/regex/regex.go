// Package regex runs PostgreSQL's regular expressions, as far as they are regular. Go's
// regexp/syntax compiles them. The search is this package's own, since package regexp allocates
// for each match, cannot start inside a text, and knows word boundaries only in ASCII.
package regex

import (
	"errors"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"freshet/internal/sqlerr"
)

// The word boundaries that package syntax lacks are written as empty groups with these names.
const (
	wordStartGroup = "start"
	wordEndGroup   = "end"
)

const maxInstructions = 100_000

// options is what a call's flags, and those that open a pattern, ask for.
type options struct {
	ignoresCase, expanded, literal bool
	// Lines end . and [^x] if stopsAtLines, and anchor ^ and $ if anchorsAtLines.
	stopsAtLines, anchorsAtLines bool
}

func (o *options) set(flags string) error {
	for _, flag := range flags {
		switch flag {
		case 'i', 'c':
			o.ignoresCase = flag == 'i'
		case 'x', 't':
			o.expanded = flag == 'x'
		case 'q':
			o.literal = true
		case 'n', 'm', 'p', 'w', 's':
			o.stopsAtLines, o.anchorsAtLines = flag != 'w' && flag != 's', flag != 'p' && flag != 's'
		case 'b', 'e':
			return sqlerr.Unsupported("the regular expression flag %q", flag)
		default:
			return sqlerr.New(sqlerr.InvalidParameterValue, "the regular expression flag %q does not apply here", flag)
		}
	}
	return nil
}

func (o *options) syntaxFlags() syntax.Flags {
	flags := syntax.PerlX | syntax.UnicodeGroups
	for flag, on := range map[syntax.Flags]bool{
		syntax.FoldCase: o.ignoresCase, syntax.Literal: o.literal, syntax.MatchNL: !o.stopsAtLines, syntax.OneLine: !o.anchorsAtLines,
	} {
		if on {
			flags |= flag
		}
	}
	return flags
}

// Compile prepares a pattern under flags such as "in".
func Compile(pattern, flags string) (*Matcher, error) {
	if len(pattern) > maxInstructions {
		return nil, sqlerr.New(sqlerr.LimitExceeded, "a regular expression may have at most %d bytes", maxInstructions)
	}
	var o options
	if err := o.set(flags); err != nil {
		return nil, err
	}
	source := pattern
	if rest, ok := strings.CutPrefix(source, "***="); ok {
		source, o.literal = rest, true
	}
	if opening, rest, ok := strings.Cut(source, ")"); ok && !o.literal && strings.HasPrefix(opening, "(?") && new(options).set(opening[2:]) == nil {
		source, _ = rest, o.set(opening[2:])
	}
	if !o.literal {
		var err error
		if source, err = translate(source, o.expanded); err != nil {
			return nil, err
		}
	}
	tree, err := syntax.Parse(source, o.syntaxFlags())
	if failure, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, sqlerr.New(sqlerr.InvalidRegexp, "invalid regular expression %.100q: %s", pattern, failure.Code)
	}
	// Simplify rewrites the counted repeats, which hold a preference too.
	names, shortest := tree.CapNames(), preferenceOf(tree) == prefersShort
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	if len(program.Inst) > maxInstructions {
		return nil, sqlerr.New(sqlerr.LimitExceeded, "the regular expression %.100q has over %d steps once its repeats are written out", pattern, maxInstructions)
	}
	return newMatcher(program, names, shortest), nil
}

type preference uint8

const (
	noPreference preference = iota
	prefersLong
	prefersShort
)

// preferenceOf finds the first quantifier or choice, which decides the length of the whole match.
func preferenceOf(tree *syntax.Regexp) preference {
	switch tree.Op {
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		switch {
		case tree.Op == syntax.OpRepeat && tree.Min == tree.Max:
		case tree.Flags&syntax.NonGreedy != 0:
			return prefersShort
		default:
			return prefersLong
		}
	case syntax.OpAlternate:
		return prefersLong
	}
	for _, part := range tree.Sub {
		if p := preferenceOf(part); p != noPreference {
			return p
		}
	}
	return noPreference
}

// respellings holds what Go's syntax writes otherwise. Those of classes serve inside brackets too.
var (
	respellings = strings.NewReplacer(
		`\y`, `\b`, `\Y`, `\B`, `\Z`, `\z`, `\w`, `[\pL\d_]`, `\W`, `[^\pL\d_]`, `\s`, `[\s\v]`, `\S`, `[^\s\v]`,
		`\m`, `(?P<`+wordStartGroup+`>)`, `\M`, `(?P<`+wordEndGroup+`>)`, `\b`, `\x08`, `\B`, `\\`, `\e`, `\x1b`,
	)
	classRespellings = map[string]string{
		`\w`: `\pL\d_`, `\s`: `\s\v`, `\b`: `\x08`, `\B`: `\\`, `\e`: `\x1b`,
		"[:alpha:]": `\pL`, "[:alnum:]": `\pL\d`, "[:word:]": `\pL\d_`, "[:upper:]": `\p{Lu}`, "[:lower:]": `\p{Ll}`,
	}
	wordAnchors = strings.NewReplacer("[[:<:]]", `\m`, "[[:>:]]", `\M`)
	lookArounds = []string{"(?=", "(?!", "(?<=", "(?<!"}
)

// translate rewrites a pattern in Go's syntax.
func translate(pattern string, expanded bool) (string, error) {
	var out strings.Builder
	classStart := -1 // where the members of the open class begin
	for rest := wordAnchors.Replace(pattern); rest != ""; {
		token, inClass := nextToken(rest, classStart >= 0), classStart >= 0
		spelled := token
		switch {
		case len(token) > 2 && (token[1] == 'u' || token[1] == 'U'):
			spelled = `\x{` + token[2:] + `}`
		case inClass && token == "]" && out.Len() > classStart:
			classStart = -1
		case inClass && (strings.HasPrefix(rest, "[.") || strings.HasPrefix(rest, "[=")):
			return "", sqlerr.Unsupported("a collating element in a regular expression")
		case inClass:
			if other, ok := classRespellings[token]; ok {
				spelled = other
			}
		case token[0] == '[':
			classStart = out.Len() + len(token)
		case len(token) == 2 && token[0] == '\\' && token[1]-'1' < 9:
			return "", sqlerr.Unsupported("a back-reference in a regular expression")
		case slices.ContainsFunc(lookArounds, func(opening string) bool { return strings.HasPrefix(rest, opening) }):
			return "", sqlerr.Unsupported("look-ahead or look-behind in a regular expression")
		case strings.HasPrefix(rest, "(?P<"), strings.HasPrefix(rest, "(?<"):
			return "", sqlerr.New(sqlerr.InvalidRegexp, "a group in a regular expression cannot have a name")
		case expanded && token == "#":
			token, _, _ = strings.Cut(rest, "\n")
			spelled = ""
		case expanded && strings.TrimSpace(token) == "":
			spelled = ""
		case token != `\\`:
			spelled = respellings.Replace(token)
		}
		out.WriteString(spelled)
		rest = rest[len(token):]
	}
	return out.String(), nil
}

// nextToken returns an escape, the opening of a class, a named class or one character.
func nextToken(pattern string, inClass bool) string {
	_, size := utf8.DecodeRuneInString(pattern)
	switch {
	case strings.HasPrefix(pattern, `\u`):
		size = len(`\u0000`)
	case strings.HasPrefix(pattern, `\U`):
		size = len(`\U00000000`)
	case pattern[0] == '\\', !inClass && strings.HasPrefix(pattern, "[^"):
		size = 2
	case inClass && strings.HasPrefix(pattern, "[:"):
		size = strings.Index(pattern[:min(len(pattern), len("[:xdigit:]"))], ":]") + 2
	}
	return pattern[:min(size, len(pattern))]
}
