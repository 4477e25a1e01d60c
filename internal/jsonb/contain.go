package jsonb

import (
	"bytes"
	"slices"
)

// Matcher tests JSONB values for containment. The zero value is ready, and keeps its buffers.
type Matcher struct {
	// items is a stack, with the items of each container that is being searched.
	items       []item
	left, right []byte
}

type item struct{ key, value []byte }

// searchedItems is the size from which a container's items are sorted, so that matching two large
// ones does not take the product of their sizes.
const searchedItems = 32

// Contains is PostgreSQL's @>.
func (m *Matcher) Contains(whole, part []byte) bool {
	if KindOf(whole) != Array || KindOf(part) >= Array {
		return m.contains(whole, part)
	}
	for _, element := range Items(whole) {
		if m.contains(element, part) {
			return true
		}
	}
	return false
}

func (m *Matcher) contains(whole, part []byte) bool {
	switch kind := KindOf(whole); {
	case kind != KindOf(part):
		return false
	case kind < Array && (kind != Number || bytes.IndexByte(whole, '.') < 0 && bytes.IndexByte(part, '.') < 0):
		// Only decimals that end in zeros give a normal value a second spelling.
		return bytes.Equal(whole, part)
	case kind < Array:
		return m.order(item{value: whole}, item{value: part}) == 0
	}
	first := len(m.items)
	for key, value := range Items(whole) {
		m.items = append(m.items, item{key, value})
	}
	defer func() { m.items = m.items[:first] }()
	candidates := m.items[first:]
	sorted := len(candidates) >= searchedItems && Len(part) >= searchedItems
	if sorted {
		slices.SortFunc(candidates, m.order)
	}
	for key, value := range Items(part) {
		wanted, from := item{key, value}, 0
		if sorted {
			from, _ = slices.BinarySearchFunc(candidates, wanted, m.order)
		}
		if !slices.ContainsFunc(candidates[from:], func(c item) bool { return bytes.Equal(c.key, key) && m.contains(c.value, value) }) {
			return false
		}
	}
	return true
}

// order puts next to each other the items that could contain one another.
func (m *Matcher) order(a, b item) int {
	switch kind := KindOf(a.value); {
	case a.key != nil:
		return bytes.Compare(a.key, b.key)
	case kind != KindOf(b.value), kind >= Array:
		return int(kind) - int(KindOf(b.value))
	case kind == Number:
		m.left, m.right = appendNumberKey(m.left[:0], a.value), appendNumberKey(m.right[:0], b.value)
		return bytes.Compare(m.left, m.right)
	}
	return bytes.Compare(a.value, b.value)
}

// Has is PostgreSQL's ?: whether text is a key of an object, a string in an array, or the value.
func Has(value []byte, text string) bool {
	if KindOf(value) == String {
		return Spells(value, text)
	}
	for key, element := range Items(value) {
		if key != nil && Spells(key, text) || key == nil && KindOf(element) == String && Spells(element, text) {
			return true
		}
	}
	return false
}
