package function

import (
	"bytes"
	"encoding/binary"
	"errors"

	"freshet/internal/kernel"
	"freshet/internal/vector"
)

// configured is the kernel of a function whose arguments, but for the one at input, are settings
// that are costly to read and nearly always constant: a pattern, a unit, a time zone. configure
// turns them into a kernel of the input alone, and is called again only when they change.
func configured(input int, configure func(settings kernel.Row) (kernel.Func, error)) kernel.Func {
	var (
		current   kernel.Func
		key, next []byte
		part      vector.Vector
		parts     = []*vector.Vector{&part}
	)
	return func(out *vector.Vector, args []*vector.Vector, rows int) (err error) {
		for lo, hi := 0, 0; lo < rows; lo = hi {
			if next = appendSettings(next[:0], args, input, lo); current == nil || !bytes.Equal(key, next) {
				key, next = next, key
				if current, err = configure(kernel.Row{Args: args, Index: lo}); err != nil {
					current = nil
					return kernel.Blame(lo, err)
				}
			}
			if hi = lo + 1; settingsAreConstant(args, input) {
				hi = rows
			}
			part = args[input].Slice(lo, hi)
			if err := current(out, parts, hi-lo); err != nil {
				if failure, ok := errors.AsType[*kernel.RowError](err); ok {
					lo += failure.Row
				}
				return kernel.Blame(lo, err)
			}
		}
		return nil
	}
}

func settingsAreConstant(args []*vector.Vector, input int) bool {
	for i, arg := range args {
		if i != input && !arg.Const {
			return false
		}
	}
	return true
}

func appendSettings(key []byte, args []*vector.Vector, input, row int) []byte {
	for i, arg := range args {
		if i == input {
			continue
		}
		stored, at := arg.Locate(row)
		if width := arg.Type.Width(); width > 0 {
			key = append(key, stored.Data[at*width:][:width]...)
		} else {
			key = append(binary.AppendUvarint(key, uint64(len(stored.Bytes(at)))), stored.Bytes(at)...)
		}
	}
	return key
}
