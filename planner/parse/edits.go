package parse

import "strings"

// edit replaces the bytes [start, end) of the original text.
type edit struct {
	start, end int32
	text       string
}

// edits are in order and do not overlap.
type edits []edit

func (e edits) apply(sql string) string {
	var out strings.Builder
	out.Grow(len(sql))
	done := int32(0)
	for _, edit := range e {
		out.WriteString(sql[done:edit.start])
		out.WriteString(edit.text)
		done = edit.end
	}
	out.WriteString(sql[done:])
	return out.String()
}

// original maps an offset of the rewritten text back. New text maps to the start of what it replaced.
func (e edits) original(offset int) int {
	for _, edit := range e {
		start := int(edit.start)
		if offset < start {
			break
		}
		if offset < start+len(edit.text) {
			return start
		}
		offset += int(edit.end) - start - len(edit.text)
	}
	return offset
}
