package encoding

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// ErrMalformed is matched by every error of Decode. The caller adds the file and the offset.
var ErrMalformed = errors.New("malformed block")

// reader takes a block apart. It keeps its first failure and reads zeros from then on, so callers
// check err only before they use what they read as a size or an index.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) fail(reason string) {
	if r.err == nil {
		r.rest, r.err = nil, fmt.Errorf("%w: %s", ErrMalformed, reason)
	}
}

// take returns the next n bytes, or none.
func (r *reader) take(n int) []byte {
	if n > len(r.rest) {
		r.fail("it ends early")
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) byte() byte {
	if taken := r.take(1); taken != nil {
		return taken[0]
	}
	return 0
}

func (r *reader) uvarint() uint64 {
	value, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.fail("a number is cut short or too long")
		return 0
	}
	r.rest = r.rest[size:]
	return value
}

func (r *reader) varint() int64 {
	zigzag := r.uvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// count reads a number from 1 to limit, or fails and returns 0.
func (r *reader) count(limit int) int {
	n := r.uvarint()
	if n == 0 || n > uint64(limit) {
		r.fail("a count is out of range")
		return 0
	}
	return int(n)
}
