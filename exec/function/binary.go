package function

import (
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"hash/crc32"
	"math/bits"
	"strconv"

	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
)

var binaries = []*Function{
	{
		Name: "encode", Description: "Bytes as text: hex, base64 or escape.", Example: "encode('abc', 'base64')", Gives: "YWJj",
		overloads: []overload{takes(bytea, text).gives(text, coding(encoders, "encoding"))},
	},
	{
		Name: "decode", Description: "The inverse of encode.", Example: "decode('YWJj', 'base64')", Gives: `\x616263`,
		overloads: []overload{takes(text, text).gives(bytea, coding(decoders, "encoding"))},
	},
	{
		Name: "convert_to", Description: "Text as its bytes in UTF8 or LATIN1.", Example: "convert_to('é', 'LATIN1')", Gives: `\xe9`,
		overloads: []overload{takes(text, text).gives(bytea, coding(charsetWriters, "character set"))},
	},
	{
		Name: "convert_from", Description: "The inverse of convert_to.", Example: `convert_from('\xc3a9', 'UTF8')`, Gives: "é",
		overloads: []overload{takes(bytea, text).gives(text, coding(charsetReaders, "character set"))},
	},
	{
		Name: "md5", Description: "The MD5 digest, in hexadecimal.", Example: "left(md5('abc'), 8)", Gives: "90015098",
		overloads: []overload{takes(text).gives(text, building(md5Digest)), takes(bytea).gives(text, building(md5Digest))},
	},
	digesting("224", `\x2309`, sha256.New224), digesting("256", `\xba78`, sha256.New),
	digesting("384", `\xcb00`, sha512.New384), digesting("512", `\xddaf`, sha512.New),
	checksum("crc32", "CRC-32", "891568578", crc32.IEEE), checksum("crc32c", "CRC-32C", "910901175", crc32.Castagnoli),
	{
		Name: "bit_count", Description: "The number of bits that are set.", Example: `bit_count('\x0107'::bytea)`, Gives: "4",
		overloads: []overload{takes(bytea).gives(bigint, shared(kernel.EachRow(func(r kernel.Row) (count int64, _ error) {
			for _, c := range r.Bytes(0) {
				count += int64(bits.OnesCount8(c))
			}
			return count, nil
		})))},
	},
	gettingBits("get_byte", "The byte at an index, from 0.", `get_byte('\x0107', 1)`, "7", 8),
	gettingBits("get_bit", "The bit at an index, from the lowest of the first byte.", `get_bit('\x0107', 8)`, "1", 1),
	settingBits("set_byte", "With the byte at an index changed.", `set_byte('\x0107', 1, 255)`, `\x01ff`, 8),
	settingBits("set_bit", "With the bit at an index changed.", `set_bit('\x0107', 8, 0)`, `\x0106`, 1),
	inBase("to_hex", "hexadecimal", "ff", 16), inBase("to_oct", "octal", "377", 8), inBase("to_bin", "binary", "11111111", 2),
}

func md5Digest(dst []byte, r kernel.Row) ([]byte, error) {
	sum := md5.Sum(r.Bytes(0))
	return hex.AppendEncode(dst, sum[:]), nil
}

func digesting(size, gives string, newHash func() hash.Hash) *Function {
	build := func(call) kernel.Func {
		digest := newHash()
		return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
			digest.Reset()
			_, err := digest.Write(r.Bytes(0))
			return digest.Sum(dst), err
		})
	}
	return &Function{
		Name: "sha" + size, Description: "The SHA-" + size + " digest.", Example: "substr(sha" + size + "('abc'), 1, 2)", Gives: gives,
		overloads: []overload{takes(bytea).gives(bytea, build)},
	}
}

func checksum(name, title, gives string, polynomial uint32) *Function {
	build := func(call) kernel.Func {
		table := crc32.MakeTable(polynomial)
		return kernel.EachRow(func(r kernel.Row) (int64, error) { return int64(crc32.Checksum(r.Bytes(0), table)), nil })
	}
	return &Function{
		Name: name, Description: "The " + title + " checksum.", Example: name + "('abc')", Gives: gives,
		overloads: []overload{takes(bytea).gives(bigint, build)},
	}
}

// locateBits finds the field of some width, in bits, that a row's second argument numbers.
func locateBits(r kernel.Row, width int64) (index, shift int64, err error) {
	n, count := r.Int(1), int64(len(r.Bytes(0)))*8/width
	if n < 0 || n >= count {
		return 0, 0, sqlerr.New(sqlerr.ArraySubscript, "index %d is outside the range 0 to %d", n, count-1)
	}
	return n * width / 8, n * width % 8, nil
}

func gettingBits(name, description, example, gives string, width int64) *Function {
	get := kernel.EachRow(func(r kernel.Row) (int32, error) {
		index, shift, err := locateBits(r, width)
		if err != nil {
			return 0, err
		}
		return int32(r.Bytes(0)[index]) >> shift & (1<<width - 1), nil
	})
	return &Function{
		Name: name, Description: description, Example: example, Gives: gives,
		overloads: []overload{takes(bytea, bigint).gives(integer, shared(get))},
	}
}

func settingBits(name, description, example, gives string, width int64) *Function {
	set := building(func(dst []byte, r kernel.Row) ([]byte, error) {
		index, shift, err := locateBits(r, width)
		if err != nil {
			return nil, err
		}
		if width == 1 && uint64(r.Int(2)) > 1 {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "a bit must be 0 or 1, not %d", r.Int(2))
		}
		dst = append(dst, r.Bytes(0)...)
		dst[index] = dst[index]&^byte((1<<width-1)<<shift) | byte(r.Int(2)<<shift)
		return dst, nil
	})
	return &Function{
		Name: name, Description: description, Example: example, Gives: gives,
		overloads: []overload{takes(bytea, bigint, bigint).gives(bytea, set)},
	}
}

func inBase(name, title, gives string, base int) *Function {
	return &Function{
		Name: name, Description: "An integer's two's complement, in " + title + ".", Example: name + "(255)", Gives: gives,
		overloads: []overload{
			takes(integer).gives(text, building(func(dst []byte, r kernel.Row) ([]byte, error) {
				return strconv.AppendUint(dst, uint64(kernel.Get[uint32](r, 0)), base), nil
			})),
			takes(bigint).gives(text, building(func(dst []byte, r kernel.Row) ([]byte, error) {
				return strconv.AppendUint(dst, uint64(r.Int(0)), base), nil
			})),
		},
	}
}
