package convert

import (
	"encoding/hex"
	"strings"

	"freshet/internal/kernel"
	"freshet/internal/types"
)

const uuidBytes = 16

// parseUUID reads 32 hexadecimal digits, perhaps in braces, with a hyphen after any group of four.
func parseUUID(text string) (types.Int128, fault) {
	if strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") {
		text = text[1 : len(text)-1]
	}
	var digits [2 * uuidBytes]byte
	for at := 0; at < len(digits); at += 4 {
		if at > 0 {
			text = strings.TrimPrefix(text, "-")
		}
		text = text[copy(digits[at:at+4], text):]
	}
	var value [uuidBytes]byte
	if _, err := hex.Decode(value[:], digits[:]); err != nil || text != "" {
		return types.Int128{}, malformed
	}
	return types.UUIDOf(value[:]), none
}

func appendUUID(dst []byte, value types.Int128) []byte {
	rest := types.AppendUUID(make([]byte, 0, uuidBytes), value)
	for _, size := range [...]int{4, 2, 2, 2} {
		dst, rest = append(hex.AppendEncode(dst, rest[:size]), '-'), rest[size:]
	}
	return hex.AppendEncode(dst, rest)
}

func (c cast) betweenUUIDAndBytes() kernel.Func {
	if c.from == types.UUID {
		return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
			return types.AppendUUID(dst, kernel.Get[types.Int128](r, 0)), nil
		})
	}
	return kernel.EachRow(func(r kernel.Row) (types.Int128, error) {
		if value := r.Bytes(0); len(value) == uuidBytes {
			return types.UUIDOf(value), nil
		}
		return types.Int128{}, c.explain(malformed, r)
	})
}
