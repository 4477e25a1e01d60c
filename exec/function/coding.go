package function

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
)

// coder appends its source in another spelling.
type coder func(dst, source []byte) ([]byte, error)

var (
	encoders = map[string]coder{
		"hex":    func(dst, source []byte) ([]byte, error) { return hex.AppendEncode(dst, source), nil },
		"base64": encodeBase64,
		"escape": encodeEscapes,
	}
	decoders = map[string]coder{
		"hex":    ignoringSpaces("hex", hex.AppendDecode),
		"base64": ignoringSpaces("base64", base64.StdEncoding.AppendDecode),
		"escape": decodeEscapes,
	}
	charsetWriters = map[string]coder{"utf8": copyUTF8, "latin1": writeLatin1}
	charsetReaders = map[string]coder{"utf8": copyUTF8, "latin1": readLatin1}
)

// coding applies the coder that the second argument names.
func coding(coders map[string]coder, kind string) builder {
	return func(call) kernel.Func {
		return configured(0, func(settings kernel.Row) (kernel.Func, error) {
			code, ok := coders[strings.ToLower(strings.ReplaceAll(settings.Text(1), "-", ""))]
			if !ok {
				return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the %s %.40q is not one that Freshet has", kind, settings.Text(1))
			}
			return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) { return code(dst, r.Bytes(0)) }), nil
		})
	}
}

// encodeBase64 ends a line after each 76 characters, as MIME does.
func encodeBase64(dst, source []byte) ([]byte, error) {
	const bytesPerLine = 57
	for line := range slices.Chunk(source, bytesPerLine) {
		if dst = base64.StdEncoding.AppendEncode(dst, line); len(line) == bytesPerLine {
			dst = append(dst, '\n')
		}
	}
	return dst, nil
}

func ignoringSpaces(name string, decode coder) coder {
	return func(dst, source []byte) ([]byte, error) {
		decoded, err := decode(dst, source)
		if err != nil {
			if decoded, err = decode(dst, bytes.Join(bytes.Fields(source), nil)); err != nil {
				return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the text %.40q is not valid %s", source, name)
			}
		}
		return decoded, nil
	}
}

func encodeEscapes(dst, source []byte) ([]byte, error) {
	for _, c := range source {
		switch {
		case c == 0 || c >= utf8.RuneSelf:
			dst = append(dst, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
		case c == '\\':
			dst = append(dst, c, c)
		default:
			dst = append(dst, c)
		}
	}
	return dst, nil
}

func decodeEscapes(dst, source []byte) ([]byte, error) {
	for {
		plain, rest, found := bytes.Cut(source, []byte{'\\'})
		if dst = append(dst, plain...); !found {
			return dst, nil
		}
		if len(rest) > 0 && rest[0] == '\\' {
			dst, source = append(dst, '\\'), rest[1:]
			continue
		}
		c, err := strconv.ParseUint(string(rest[:min(3, len(rest))]), 8, 8)
		if err != nil || len(rest) < 3 {
			return nil, sqlerr.New(sqlerr.InvalidText, "a backslash must be followed by another, or by three octal digits up to 377")
		}
		dst, source = append(dst, byte(c)), rest[3:]
	}
}

var errNotText = sqlerr.New(sqlerr.InvalidEncoding, "the bytes are not valid in that character set, or include a zero")

func copyUTF8(dst, source []byte) ([]byte, error) {
	if !utf8.Valid(source) || bytes.IndexByte(source, 0) >= 0 {
		return nil, errNotText
	}
	return append(dst, source...), nil
}

func writeLatin1(dst, source []byte) ([]byte, error) {
	for _, c := range string(source) {
		if c > unicode.MaxLatin1 {
			return nil, sqlerr.New(sqlerr.Untranslatable, "LATIN1 has no character %q", c)
		}
		dst = append(dst, byte(c))
	}
	return dst, nil
}

func readLatin1(dst, source []byte) ([]byte, error) {
	for _, c := range source {
		if c == 0 {
			return nil, errNotText
		}
		dst = utf8.AppendRune(dst, rune(c))
	}
	return dst, nil
}
