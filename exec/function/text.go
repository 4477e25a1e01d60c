package function

import (
	"math"
	"slices"
	"strings"

	"freshet/internal/kernel"
	"freshet/internal/plan"
)

var texts = []*Function{
	{
		Name: "concat_strict", Aliases: []string{"||"}, Description: "The two joined, or NULL if either is. One of them may be of any type.",
		Example: "'host_' || 7", Gives: "host_7", readsZone: true,
		overloads: []overload{
			takes(text, text).gives(text, building(joinBytes)), takes(bytea, bytea).gives(bytea, building(joinBytes)),
			takes(text, boolean).gives(text, building(joinBoolean)), takes(boolean, text).gives(text, building(joinBoolean)),
			takes(text, anything).gives(text, joining(0)), takes(anything, text).gives(text, joining(0)),
		},
	},
	{
		Name: "concat", Description: "The arguments joined as text, skipping NULLs.",
		Example: "concat('a', NULL, 1)", Gives: "a1", seesNulls: true, readsZone: true,
		overloads: []overload{takes(anything).gives(text, joining(0)).repeating()},
	},
	{
		Name: "concat_ws", Description: "The other arguments joined by the first, skipping NULLs.",
		Example: "concat_ws('-', 'a', NULL, 1)", Gives: "a-1", seesNulls: true, readsZone: true,
		overloads: []overload{takes(text, anything).gives(text, joining(1)).repeating()},
	},
	{
		Name: "char_length", Aliases: []string{"length", "character_length"}, Description: "The number of characters.",
		Example: "length('naïve')", Gives: "5", urn: plan.URNString,
		overloads: []overload{takes(text).gives(integer, counting(countCharacters)), takes(bytea).gives(integer, countBytes).in(plan.URNFreshet)},
	},
	{
		Name: "octet_length", Description: "The number of bytes.", Example: "octet_length('naïve')", Gives: "6", urn: plan.URNString,
		overloads: []overload{takes(text).gives(integer, countBytes), takes(bytea).gives(integer, countBytes).in(plan.URNFreshet)},
	},
	{
		Name: "bit_length", Description: "The number of bits.", Example: "bit_length('naïve')", Gives: "48", urn: plan.URNString,
		overloads: []overload{takes(text).gives(bigint, countBits), takes(bytea).gives(bigint, countBits).in(plan.URNFreshet)},
	},
	ofText("lower", plan.URNString, "In lower case.", "lower('ÀB')", "àb", appendLower),
	ofText("upper", plan.URNString, "In upper case.", "upper('àb')", "ÀB", appendUpper),
	ofText("initcap", plan.URNString, "Each word with a capital, and the rest in lower case.", "initcap('hi THOMAS')", "Hi Thomas", appendCapitalized),
	ofText("reverse", plan.URNString, "The characters, or bytes, backwards.", "reverse('abc')", "cba", appendReversed,
		takes(bytea).gives(bytea, rewriting(appendReversedBytes)).in(plan.URNFreshet)),
	trimming("trim", "both ends", "trim('xyaxy', 'xy')", "a", strings.Trim, trimBytes(true, true), "btrim"),
	trimming("ltrim", "the start", "ltrim('007', '0')", "7", strings.TrimLeft, trimBytes(true, false)),
	trimming("rtrim", "the end", "rtrim('1.500', '0')", "1.5", strings.TrimRight, trimBytes(false, true)),
	{
		Name: "overlay", Description: "With the second argument written from a position on, over as many characters as it has, or over a count.",
		Example: "overlay('Fxxxhet' PLACING 'res' FROM 2)", Gives: "Freshet",
		overloads: slices.Concat(
			takes(text, text, bigint, bigint).gives(text, overlay(boundary, countCharacters)).lastOptional(),
			takes(bytea, bytea, bigint, bigint).gives(bytea, overlay(byteBoundary, byteLength)).lastOptional(),
		),
	},
	{
		Name: "substring", Description: "The characters from a position, counted from 1, and up to a count; or what a regular expression, or its first group, matches; " +
			"or the marked part of a SIMILAR pattern.",
		Example: "substring('Freshet' FROM 2 FOR 3)", Gives: "res", urn: plan.URNString,
		overloads: append(slices.Clone(byPosition), takes(text, text, text).gives(text, firstGroup).in(plan.URNFreshet).lastOptional()...),
	},
	{Name: "substr", Description: "The characters from a position, and up to a count.", Example: "substr('Freshet', 5)", Gives: "het", overloads: byPosition},
	{
		Name: "left", Description: "The first n characters, or all but the last -n.", Example: "left('Freshet', 5)", Gives: "Fresh", urn: plan.URNString,
		overloads: []overload{takes(text, bigint).gives(text, slicing(func(r kernel.Row) string {
			return r.Text(0)[:boundary(r.Text(0), r.Int(1))]
		}))},
	},
	{
		Name: "right", Description: "The last n characters, or all but the first -n.", Example: "right('Freshet', 3)", Gives: "het", urn: plan.URNString,
		overloads: []overload{takes(text, bigint).gives(text, slicing(func(r kernel.Row) string {
			if r.Int(1) == 0 {
				return ""
			}
			return r.Text(0)[boundary(r.Text(0), -max(r.Int(1), -math.MaxInt64)):]
		}))},
	},
	{
		Name: "lpad", Description: "Cut, or filled on the left with spaces or other text, to a length.", Example: "lpad('7', 3, '0')", Gives: "007", urn: plan.URNString,
		overloads: takes(text, bigint, text).gives(text, padding(true)).lastOptional(),
	},
	{
		Name: "rpad", Description: "Cut, or filled on the right with spaces or other text, to a length.", Example: "rpad('ab', 5, 'xy')", Gives: "abxyx", urn: plan.URNString,
		overloads: takes(text, bigint, text).gives(text, padding(false)).lastOptional(),
	},
	{
		Name: "repeat", Description: "The text that many times.", Example: "repeat('ab', 2)", Gives: "abab", urn: plan.URNString,
		overloads: []overload{takes(text, bigint).gives(text, building(func(dst []byte, r kernel.Row) ([]byte, error) {
			return appendRepeated(dst, r.Text(0), r.Int(1))
		}))},
	},
	{
		Name: "replace", Description: "With every occurrence of the second argument changed to the third.",
		Example: "replace('a-b-c', '-', '+')", Gives: "a+b+c", urn: plan.URNString,
		overloads: []overload{takes(text, text, text).gives(text, building(replace))},
	},
	{
		Name: "translate", Description: "With each character of the second argument changed to the one at its place in the third, or removed.",
		Example: "translate('12345', '143', 'ax')", Gives: "a2x5",
		overloads: []overload{takes(text, text, text).gives(text, translate)},
	},
	{
		Name: "split_part", Description: "The nth part between delimiters, from the end if n is negative.", Example: "split_part('a/b/c', '/', 2)", Gives: "b",
		overloads: []overload{takes(text, text, bigint).gives(text, building(splitPart))},
	},
	{
		Name: "strpos", Aliases: []string{"position"}, Description: "Where the second argument first occurs in the first, from 1, or 0.",
		Example: "position('sh' IN 'Freshet')", Gives: "4", urn: plan.URNString,
		overloads: []overload{takes(text, text).gives(integer, position(countCharacters)), takes(bytea, bytea).gives(integer, position(byteLength)).in(plan.URNFreshet)},
	},
	textTest("starts_with", "Whether the first begins with the second.", "starts_with('Freshet', 'Fr')", strings.HasPrefix, "^@"),
	textTest("ends_with", "Whether the first ends with the second.", "ends_with('Freshet', 'et')", strings.HasSuffix),
	textTest("contains", "Whether the second occurs in the first.", "contains('Freshet', 'she')", strings.Contains),
	{
		Name: "ascii", Description: "The code point of the first character, or 0.", Example: "ascii('é')", Gives: "233",
		overloads: []overload{takes(text).gives(integer, counting(firstCodePoint))},
	},
	{
		Name: "chr", Description: "The character with a code point.", Example: "chr(233)", Gives: "é",
		overloads: []overload{takes(bigint).gives(text, building(character))},
	},
}

var byPosition = slices.Concat(
	takes(text, bigint, bigint).gives(text, substring(boundary)).lastOptional(),
	takes(bytea, bigint, bigint).gives(bytea, substring(byteBoundary)).in(plan.URNFreshet).lastOptional(),
)

func building(f func(dst []byte, r kernel.Row) ([]byte, error)) builder {
	return func(call) kernel.Func { return kernel.EachText(f) }
}

func slicing(f func(kernel.Row) string) builder {
	return building(func(dst []byte, r kernel.Row) ([]byte, error) { return append(dst, f(r)...), nil })
}

func counting(count func(string) int) builder {
	return shared(kernel.EachRow(func(r kernel.Row) (int32, error) { return int32(count(r.Text(0))), nil }))
}

func byteLength(s string) int { return len(s) }

var (
	countBytes = counting(byteLength)
	countBits  = shared(kernel.EachRow(func(r kernel.Row) (int64, error) { return 8 * int64(len(r.Bytes(0))), nil }))
)

func rewriting(f func(dst []byte, s string) []byte) builder {
	return building(func(dst []byte, r kernel.Row) ([]byte, error) { return f(dst, r.Text(0)), nil })
}

func ofText(name, urn, description, example, gives string, f func(dst []byte, s string) []byte, more ...overload) *Function {
	return &Function{
		Name: name, Description: description, Example: example, Gives: gives, urn: urn,
		overloads: append([]overload{takes(text).gives(text, rewriting(f))}, more...),
	}
}

func textTest(name, description, example string, test func(s, part string) bool, aliases ...string) *Function {
	each := kernel.EachRow(func(r kernel.Row) (bool, error) { return test(r.Text(0), r.Text(1)), nil })
	return &Function{
		Name: name, Aliases: aliases, Description: description, Example: example, Gives: "t", urn: plan.URNString,
		overloads: []overload{takes(text, text).gives(boolean, shared(each))},
	}
}

func trimming(name, where, example, gives string, trim func(s, characters string) string, ofBytes builder, aliases ...string) *Function {
	return &Function{
		Name: name, Aliases: aliases, Description: "Without spaces, or the given characters, at " + where + ".",
		Example: example, Gives: gives, urn: plan.URNString,
		overloads: append(
			takes(text, text).gives(text, slicing(func(r kernel.Row) string { return trim(r.Text(0), textOr(r, 1, " ")) })).lastOptional(),
			takes(bytea, bytea).gives(bytea, ofBytes).in(plan.URNFreshet),
		),
	}
}
