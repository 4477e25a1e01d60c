package function

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
)

var unicodeFunctions = []*Function{
	ofText("casefold", "", "In a form that is the same for text that differs only in case.", "casefold('ΣΟΦΟΣ') = casefold('σοφος')", "t", appendFolded),
	{
		Name: "normalize", Description: "In Unicode's normal form NFC, or NFD, NFKC or NFKD.", Example: "normalize('ﬁ', NFKC)", Gives: "fi",
		overloads: takes(text, text).gives(text, inNormalForm(func(form norm.Form) kernel.Func {
			var segments norm.Iter
			return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
				return appendNormal(dst, r.Text(0), form, &segments), nil
			})
		})).lastOptional(),
	},
	{
		Name: "is_normalized", Description: "Whether normalize would leave it as it is.", Example: "'ﬁ' IS NFKC NORMALIZED", Gives: "f",
		overloads: takes(text, text).gives(boolean, inNormalForm(func(form norm.Form) kernel.Func {
			var segments norm.Iter
			var normal []byte
			return kernel.EachRow(func(r kernel.Row) (bool, error) {
				normal = appendNormal(normal[:0], r.Text(0), form, &segments)
				return string(normal) == r.Text(0), nil
			})
		})).lastOptional(),
	},
	{
		Name: "unistr", Description: `With the escapes \XXXX, \uXXXX, \+XXXXXX and \UXXXXXXXX as the characters of those code points.`,
		Example: `unistr('caf\00e9')`, Gives: "café",
		overloads: []overload{takes(text).gives(text, building(unescapeUnicode))},
	},
}

var normalForms = map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}

func inNormalForm(kernelOf func(norm.Form) kernel.Func) builder {
	return func(call) kernel.Func {
		return configured(0, func(settings kernel.Row) (kernel.Func, error) {
			form, ok := normalForms[strings.ToUpper(textOr(settings, 1, "NFC"))]
			if !ok {
				return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the normal form must be NFC, NFD, NFKC or NFKD, not %.40q", settings.Text(1))
			}
			return kernelOf(form), nil
		})
	}
}

// appendNormal goes through an iterator that the caller keeps, since form.Append allocates one.
func appendNormal(dst []byte, s string, form norm.Form, segments *norm.Iter) []byte {
	if isASCII(s) {
		return append(dst, s...)
	}
	for segments.InitString(form, s); !segments.Done(); {
		dst = append(dst, segments.Next()...)
	}
	return dst
}

var errUnicodeEscape = sqlerr.New(sqlerr.Syntax, `an escape must be \\, \XXXX, \uXXXX, \+XXXXXX or \UXXXXXXXX, and name a character`)

func unescapeUnicode(dst []byte, r kernel.Row) ([]byte, error) {
	for s := r.Text(0); ; {
		plain, rest, found := strings.Cut(s, `\`)
		if dst = append(dst, plain...); !found {
			return dst, nil
		}
		if s, found = strings.CutPrefix(rest, `\`); found {
			dst = append(dst, '\\')
			continue
		}
		var c rune
		if c, s = cutCodePoint(rest); utf16.IsSurrogate(c) && strings.HasPrefix(s, `\`) {
			var low rune
			if low, s = cutCodePoint(s[1:]); utf16.DecodeRune(c, low) != unicode.ReplacementChar {
				c = utf16.DecodeRune(c, low)
			}
		}
		if c == 0 || !utf8.ValidRune(c) {
			return nil, errUnicodeEscape
		}
		dst = utf8.AppendRune(dst, c)
	}
}

// cutCodePoint reads what follows a backslash, and gives 0 if that is no escape.
func cutCodePoint(s string) (c rune, rest string) {
	digits := 4
	if s != "" {
		if form := strings.IndexByte("u+U", s[0]); form >= 0 {
			s, digits = s[1:], 4+2*form
		}
	}
	code, err := strconv.ParseUint(s[:min(digits, len(s))], 16, 31)
	if err != nil || len(s) < digits {
		return 0, s
	}
	return rune(code), s[digits:]
}
