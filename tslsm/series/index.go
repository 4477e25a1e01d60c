package series

import (
	"slices"
	"sync"

	"freshet/internal/keymap"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// tagIndex lists the series that have each value of one tag. It is built by the first lookup
// and extended by later ones, so a tag that no query names costs nothing.
type tagIndex struct {
	mu     sync.Mutex
	values *keymap.Map
	// The series with one value form a chain: newest has its head by value, and older each
	// series' successor, up to keymap.Missing.
	newest, older []uint32
}

// find returns, ascending and never nil, the series of tags that have one of some values.
func (x *tagIndex) find(tags, values *vector.Vector) []uint32 {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.extend(tags)
	ids := []uint32{}
	for _, value := range x.values.Find([]*vector.Vector{values}, values.Len, nil, nil) {
		if value == keymap.Missing {
			continue
		}
		for id := x.newest[value]; id != keymap.Missing; id = x.older[id] {
			if int(id) < tags.Len {
				ids = append(ids, id)
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (x *tagIndex) extend(tags *vector.Vector) {
	if x.values == nil {
		x.values = keymap.New([]types.Type{tags.Type})
	}
	if len(x.older) >= tags.Len {
		return
	}
	added := tags.Slice(len(x.older), tags.Len)
	for _, value := range x.values.Insert([]*vector.Vector{&added}, added.Len, nil, nil) {
		if int(value) == len(x.newest) {
			x.newest = append(x.newest, keymap.Missing)
		}
		x.older = append(x.older, x.newest[value])
		x.newest[value] = uint32(len(x.older) - 1)
	}
}
