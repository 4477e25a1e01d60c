package group

import (
	"freshet/internal/types"
	"freshet/internal/vector"
)

// keyList is a keyIndex that makes each row a group of its own.
type keyList struct{ keys []*vector.Vector }

func newKeyList(keyTypes []types.Type) *keyList {
	return &keyList{vector.NewBatch(keyTypes).Cols}
}

func (l *keyList) Len() int               { return l.keys[0].Len }
func (l *keyList) Keys() []*vector.Vector { return l.keys }
func (l *keyList) Footprint() int64       { return vector.Footprint(l.keys) }

func (l *keyList) Insert(keys []*vector.Vector, rows int, sel, out []uint32) []uint32 {
	first := l.Len()
	for i, key := range keys {
		if sel == nil {
			l.keys[i].AppendRange(key, 0, rows)
		} else {
			l.keys[i].AppendRows(key, sel)
		}
	}
	return vector.Iota(out, first, l.Len())
}

func (l *keyList) Reset() {
	for _, key := range l.keys {
		key.Reset(key.Type)
	}
}
