package function

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"freshet/internal/convert"
	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
)

// textOr returns an optional argument.
func textOr(r kernel.Row, arg int, fallback string) string {
	if arg < len(r.Args) {
		return r.Text(arg)
	}
	return fallback
}

// joining joins the arguments from first on. Any argument before that is their separator.
func joining(first int) builder {
	return func(c call) kernel.Func {
		return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
			if first > 0 && r.Args[0].IsNull(r.Index) {
				return nil, nil
			}
			separator := ""
			for _, arg := range r.Args[first:] {
				if arg.IsNull(r.Index) {
					continue
				}
				if dst = convert.AppendText(append(dst, separator...), arg, r.Index, c.location); len(dst) > kernel.MaxTextBytes {
					return nil, kernel.ErrTooMuchText
				}
				if first > 0 {
					separator = r.Text(0)
				}
			}
			return dst, nil
		})
	}
}

func joinBytes(dst []byte, r kernel.Row) ([]byte, error) {
	return append(append(dst, r.Text(0)...), r.Text(1)...), nil
}

// joinBoolean spells the boolean as a cast does, where concat would write t or f.
func joinBoolean(dst []byte, r kernel.Row) ([]byte, error) {
	for i, arg := range r.Args {
		if arg.Type == types.Bool {
			dst = strconv.AppendBool(dst, kernel.Get[bool](r, i))
		} else {
			dst = append(dst, r.Text(i)...)
		}
	}
	return dst, nil
}

// boundaryFunc finds the offset after a count of characters, or of bytes.
type boundaryFunc func(s string, n int64) int

var errNegativeLength = sqlerr.New(sqlerr.NegativeSubstring, "negative substring length not allowed")

func substring(boundary boundaryFunc) builder {
	return building(func(dst []byte, r kernel.Row) ([]byte, error) {
		s, from := r.Text(0), r.Int(1)
		s = s[boundary(s, max(from, 1)-1):]
		if len(r.Args) > 2 {
			count := r.Int(2)
			if count < 0 {
				return nil, errNegativeLength
			}
			if from < 1 {
				count = max(count+from, 1) - 1
			}
			s = s[:boundary(s, count)]
		}
		return append(dst, s...), nil
	})
}

func overlay(boundary boundaryFunc, length func(string) int) builder {
	return building(func(dst []byte, r kernel.Row) ([]byte, error) {
		s, inserted, from := r.Text(0), r.Text(1), min(r.Int(2), math.MaxInt32)
		if from < 1 {
			return nil, errNegativeLength
		}
		count := min(valueOr(r, 3, int64(length(inserted))), math.MaxInt32)
		dst = append(append(dst, s[:boundary(s, from-1)]...), inserted...)
		return append(dst, s[boundary(s, max(from-1+count, 0)):]...), nil
	})
}

// trimBytes is strings.Trim and its kin for bytes, which need not be characters.
func trimBytes(left, right bool) builder {
	return slicing(func(r kernel.Row) string {
		s, unwanted := r.Text(0), r.Text(1)
		for left && s != "" && strings.IndexByte(unwanted, s[0]) >= 0 {
			s = s[1:]
		}
		for right && s != "" && strings.IndexByte(unwanted, s[len(s)-1]) >= 0 {
			s = s[:len(s)-1]
		}
		return s
	})
}

func appendRepeated(dst []byte, s string, times int64) ([]byte, error) {
	if s == "" {
		return dst, nil
	}
	if times > int64(kernel.MaxTextBytes/len(s)) {
		return nil, kernel.ErrTooMuchText
	}
	for range times {
		dst = append(dst, s...)
	}
	return dst, nil
}

func padding(onLeft bool) builder {
	return building(func(dst []byte, r kernel.Row) (_ []byte, err error) {
		s, length, fill := r.Text(0), max(r.Int(1), 0), textOr(r, 2, " ")
		s = s[:boundary(s, length)]
		if !onLeft {
			dst = append(dst, s...)
		}
		if missing, unit := length-int64(countCharacters(s)), int64(countCharacters(fill)); unit > 0 {
			if dst, err = appendRepeated(dst, fill, missing/unit); err != nil {
				return nil, err
			}
			dst = append(dst, fill[:boundary(fill, missing%unit)]...)
		}
		if onLeft {
			dst = append(dst, s...)
		}
		return dst, nil
	})
}

func replace(dst []byte, r kernel.Row) ([]byte, error) {
	s, from, to := r.Text(0), r.Text(1), r.Text(2)
	for from != "" {
		before, after, found := strings.Cut(s, from)
		if !found {
			break
		}
		if dst, s = append(append(dst, before...), to...), after; len(dst) > kernel.MaxTextBytes {
			return nil, kernel.ErrTooMuchText
		}
	}
	return append(dst, s...), nil
}

func translate(call) kernel.Func {
	return configured(0, func(settings kernel.Row) (kernel.Func, error) {
		from, to := []rune(settings.Text(1)), []rune(settings.Text(2))
		changes := make(map[rune]rune, len(from))
		for i, c := range slices.Backward(from) {
			if changes[c] = -1; i < len(to) {
				changes[c] = to[i]
			}
		}
		change := func(c rune) rune {
			if changed, ok := changes[c]; ok {
				return changed
			}
			return c
		}
		var ofASCII [utf8.RuneSelf]rune
		for c := range ofASCII {
			ofASCII[c] = change(rune(c))
		}
		return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
			return appendMapped(dst, r.Text(0), func(c rune) rune {
				if c < utf8.RuneSelf {
					return ofASCII[c]
				}
				return change(c)
			}), nil
		}), nil
	})
}

func splitPart(dst []byte, r kernel.Row) ([]byte, error) {
	s, delimiter, n := r.Text(0), r.Text(1), r.Int(2)
	switch {
	case n == 0:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "field position must not be zero")
	case delimiter == "" && (n == 1 || n == -1):
		return append(dst, s...), nil
	case delimiter == "":
		return dst, nil
	case n < 0:
		n += int64(strings.Count(s, delimiter)) + 2
	}
	for part := range strings.SplitSeq(s, delimiter) {
		if n--; n == 0 {
			return append(dst, part...), nil
		}
	}
	return dst, nil
}

func position(length func(string) int) builder {
	return shared(kernel.EachRow(func(r kernel.Row) (int32, error) {
		before, _, found := strings.Cut(r.Text(0), r.Text(1))
		if !found {
			return 0, nil
		}
		return int32(length(before) + 1), nil
	}))
}

func firstCodePoint(s string) int {
	if s == "" {
		return 0
	}
	first, _ := utf8.DecodeRuneInString(s)
	return int(first)
}

func character(dst []byte, r kernel.Row) ([]byte, error) {
	code := r.Int(0)
	if code <= 0 || code > unicode.MaxRune || !utf8.ValidRune(rune(code)) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%d is not the code point of a character", code)
	}
	return utf8.AppendRune(dst, rune(code)), nil
}
