// Package join has the operators that join two inputs: by equal keys, and by nearest time.
// Their output is the left columns, then the right, in no promised order. A NULL key or time
// matches nothing.
package join

import (
	"slices"

	"freshet/exec/op"
	"freshet/internal/keymap"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Kind says what becomes of a left row that matches nothing.
type Kind uint8

// The kinds of join.
const (
	// Inner drops it.
	Inner Kind = iota
	// Left keeps it, with NULLs on the right.
	Left
)

// unmatched stands in a list of right rows for a left row that has none.
const unmatched = keymap.Missing

// inputs is what every join has.
type inputs struct {
	left, right         op.Operator
	leftKeys, rightKeys []int
	kind                Kind
}

func (in *inputs) Types() []types.Type { return slices.Concat(in.left.Types(), in.right.Types()) }
func (in *inputs) Stored() *op.Stored  { return nil }

// needs divides flags on the output between the inputs, and adds the keys.
func (in *inputs) needs(columns []bool) (left, right op.Need) {
	width := len(in.left.Types())
	left.Columns, right.Columns = slices.Clone(columns[:width]), slices.Clone(columns[width:])
	left.Add(in.leftKeys...)
	right.Add(in.rightKeys...)
	return left, right
}

func (in *inputs) newKeyMap() *keymap.Map {
	return keymap.New(op.Pick(nil, in.right.Types(), in.rightKeys))
}

// stream is a join's output: the morsels of its left input, each joined by a cursor.
type stream struct {
	left      op.Stream
	newCursor func(left op.Cursor) op.Cursor
	release   func()
}

func (s *stream) Morsels() int         { return s.left.Morsels() }
func (s *stream) NewCursor() op.Cursor { return s.newCursor(s.left.NewCursor()) }

func (s *stream) Close() {
	s.left.Close()
	s.release()
}

// nextJoined returns what join makes of the next batch for which that is not nil.
func nextJoined(left op.Cursor, join func(*op.Batch) (*op.Batch, error)) (*op.Batch, error) {
	for {
		b, err := left.Next()
		if b == nil || err != nil {
			return nil, err
		}
		if b, err = join(b); b != nil || err != nil {
			return b, err
		}
	}
}

// selectedRows spells out the rows of a batch that count, using scratch if need be.
func selectedRows(scratch *[]uint32, b *op.Batch) []uint32 {
	if b.Sel != nil {
		return b.Sel
	}
	if len(*scratch) < b.Len {
		*scratch = vector.Iota(*scratch, 0, b.Len)
	}
	return (*scratch)[:b.Len]
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}
