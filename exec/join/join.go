// Package join has the operators that join two inputs: by equal keys and any further condition,
// and by nearest time. They promise no order. A NULL key or time matches nothing, unless a key says
// otherwise.
//
// A join holds its right input, tells the left which keys can match (op.Narrow), and streams the
// left past it. A right input that outgrows memory is divided on disk; see overflow.go.
package join

import (
	"slices"

	"freshet/exec/op"
	"freshet/internal/keymap"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// unmatched stands in a list of right rows for a left row that has none.
const unmatched = keymap.Missing

// inputs is what every join has.
type inputs struct {
	left, right         op.Operator
	leftKeys, rightKeys []int
	// nullsMatch has a flag for each key.
	nullsMatch []bool
	kind       Kind
	part       part
}

func (in *inputs) addKey(key Key) {
	in.leftKeys, in.rightKeys = append(in.leftKeys, key.Left), append(in.rightKeys, key.Right)
	in.nullsMatch = append(in.nullsMatch, key.NullsMatch)
}

// strictKeys returns the right columns of those leading keys in which a NULL matches nothing.
func (in *inputs) strictKeys(count int) (columns []int) {
	for i, column := range in.rightKeys[:count] {
		if !in.nullsMatch[i] {
			columns = append(columns, column)
		}
	}
	return columns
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
	return keymap.New(vector.Pick(nil, in.right.Types(), in.rightKeys))
}

// stream is a join's output: the morsels of its left input, each joined by a cursor.
type stream struct {
	left      op.Stream
	given     []bool
	newCursor func(left op.Cursor) op.Cursor
	release   func()
}

func (s *stream) Morsels() int { return s.left.Morsels() }

// NewCursor cuts the batches that refer to long values, each of which may be repeated in every row.
func (s *stream) NewCursor() op.Cursor {
	return op.Split(s.newCursor(s.left.NewCursor()), s.given, func(_ int, values *vector.Vector) bool {
		stored, _ := values.Locate(0)
		return values.Type.Width() == 0 && stored.TextBytes(0, stored.Len) > stored.Len*shortText
	})
}

// shortText is the mean length up to which a full batch of values is small enough.
const shortText = vector.BatchBytes / vector.BatchRows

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
