package jsonb

import (
	"strconv"
	"strings"

	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
)

// The functions of this file write valid JSON, which a Normalizer must still make JSONB of.

// appendItem adds an item to the list that begins at start. An element has a nil key.
func appendItem(dst []byte, start int, key, item []byte) []byte {
	if len(dst) > start {
		dst = append(dst, ',')
	}
	if key != nil {
		dst = append(append(dst, key...), ':')
	}
	return append(dst, item...)
}

func appendOpening(dst []byte, kind Kind) []byte { return append(dst, "[{"[kind-Array]) }
func appendClosing(dst []byte, kind Kind) []byte { return append(dst, "]}"[kind-Array]) }

// AppendJoined is PostgreSQL's ||: two objects merge, and anything else makes one array.
func AppendJoined(dst, a, b []byte) []byte {
	kind := Array
	if KindOf(a) == Object && KindOf(b) == Object {
		kind = Object
	}
	dst = appendOpening(dst, kind)
	start := len(dst)
	for _, items := range [...][]byte{a, b} {
		if KindOf(items) == kind {
			items = inside(items)
		}
		if len(items) > 0 {
			dst = appendItem(dst, start, nil, items)
		}
	}
	return appendClosing(dst, kind)
}

// AppendWithout adds an object less some of its keys, or an array less some of its strings.
func AppendWithout(dst, value []byte, dropped func(quoted []byte) bool) ([]byte, error) {
	kind := KindOf(value)
	if kind < Array {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "cannot delete from a jsonb %s", kind)
	}
	dst = appendOpening(dst, kind)
	start := len(dst)
	for key, item := range Items(value) {
		name := key
		if kind == Array {
			name = item
		}
		if KindOf(name) != String || !dropped(name) {
			dst = appendItem(dst, start, key, item)
		}
	}
	return appendClosing(dst, kind), nil
}

// AppendStripped adds a value less the members that are null, at any depth, and less its spaces.
// If inArrays is set, null elements go too.
func AppendStripped(dst, value []byte, inArrays bool) []byte {
	var key []byte
	for rest := skipSpace(value); len(rest) > 0; rest = skipComma(rest) {
		token := rest[:1]
		if nesting[rest[0]] == 0 {
			token, _ = cutValue(rest)
		}
		rest = skipSpace(rest[len(token):])
		isFirst := len(dst) == 0 || nesting[dst[len(dst)-1]] > 0
		switch {
		case len(rest) > 0 && rest[0] == ':':
			key, rest = token, rest[1:]
			continue
		case token[0] == 'n' && (key != nil || inArrays && len(dst) > 0):
		case isFirst || nesting[token[0]] < 0:
			dst = appendItem(dst, len(dst), key, token)
		default:
			dst = appendItem(dst, 0, key, token)
		}
		key = nil
	}
	return dst
}

// AppendPretty adds a JSONB value with each item on a line of its own.
func AppendPretty(dst, value []byte, depth int) []byte {
	kind := KindOf(value)
	if kind < Array || len(dst) > kernel.MaxTextBytes {
		return append(dst, value...)
	}
	dst = appendOpening(dst, kind)
	start := len(dst)
	for key, item := range Items(value) {
		dst = appendNewLine(appendItem(dst, start, nil, nil), depth+1)
		if key != nil {
			dst = append(append(dst, key...), ": "...)
		}
		if dst = AppendPretty(dst, item, depth+1); len(dst) > kernel.MaxTextBytes {
			break
		}
	}
	return appendClosing(appendNewLine(dst, depth), kind)
}

func appendNewLine(dst []byte, depth int) []byte {
	dst = append(dst, '\n')
	for range depth {
		dst = append(dst, "    "...)
	}
	return dst
}

// Step follows one step of a path, which is a key or the digits of an index. It may return nil.
func Step(value []byte, step string, unique bool) []byte {
	if KindOf(value) != Array {
		return Field(value, step, unique)
	}
	if index, ok := parseIndex(step); ok {
		return Element(value, index)
	}
	return nil
}

func parseIndex(step string) (int, bool) {
	// Most steps are keys, and ParseInt would allocate an error for each.
	if step == "" || strings.Trim(step, " +-0123456789") != "" {
		return 0, false
	}
	index, err := strconv.ParseInt(strings.TrimLeft(step, " "), 10, 32)
	return int(index), err == nil
}

// Action is what a Change does at the end of its path.
type Action uint8

// The actions. Those from Set on add the value where the path's last step finds nothing.
const (
	Delete Action = iota
	Replace
	Set
	InsertBefore
	InsertAfter
)

// Change is an edit to one item of a JSONB value.
type Change struct {
	Action Action
	Path   []string
	Value  []byte
}

// Append adds the changed value. A path that breaks off before its last step changes nothing.
func (c Change) Append(dst, value []byte) ([]byte, error) {
	if kind := KindOf(value); kind < Array {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "cannot follow a path into a jsonb %s", kind)
	}
	return c.appendFrom(dst, value, 0)
}

func (c Change) appendFrom(dst, value []byte, depth int) (_ []byte, err error) {
	kind := KindOf(value)
	if kind < Array || depth == len(c.Path) {
		return append(dst, value...), nil
	}
	step, last := c.Path[depth], depth+1 == len(c.Path)
	index, isIndex := parseIndex(step)
	if kind == Array {
		if !isIndex {
			return nil, sqlerr.New(sqlerr.InvalidText, "step %d of the path meets an array, and %.100q is not an integer", depth+1, step)
		}
		if index < 0 {
			index += Len(value)
		}
	}
	dst = appendOpening(dst, kind)
	start, at, missing := len(dst), 0, last && c.Action >= Set
	if missing && kind == Array && index < 0 {
		dst, missing = append(dst, c.Value...), false
	}
	for key, item := range Items(value) {
		switch found := kind == Array && at == index || kind == Object && Spells(key, step); {
		case !found:
			dst = appendItem(dst, start, key, item)
		case !last:
			dst, err = c.appendFrom(appendItem(dst, start, key, nil), item, depth+1)
		default:
			dst, err = c.appendFound(dst, start, key, item)
			missing = false
		}
		if at++; err != nil {
			return nil, err
		}
	}
	if missing {
		if dst = appendItem(dst, start, nil, nil); kind == Object {
			dst = append(AppendQuoted(dst, step), ':')
		}
		dst = append(dst, c.Value...)
	}
	return appendClosing(dst, kind), nil
}

func (c Change) appendFound(dst []byte, start int, key, item []byte) ([]byte, error) {
	switch {
	case c.Action == Delete:
		return dst, nil
	case c.Action <= Set:
		return appendItem(dst, start, key, c.Value), nil
	case key != nil:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "cannot insert the key %.100s, which exists", key).WithHint("jsonb_set replaces a value")
	case c.Action == InsertBefore:
		return appendItem(appendItem(dst, start, nil, c.Value), start, nil, item), nil
	}
	return appendItem(appendItem(dst, start, nil, item), start, nil, c.Value), nil
}
