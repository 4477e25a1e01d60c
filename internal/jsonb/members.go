package jsonb

import "freshet/internal/sqlerr"

// Member is where one member of an object lies in the object's text.
type Member struct{ KeyLo, KeyHi, Lo, Hi uint32 }

// Key returns the member's name, as a JSON string.
func (m Member) Key(text []byte) []byte { return text[m.KeyLo:m.KeyHi] }

// Value returns the member's value, with no space around it.
func (m Member) Value(text []byte) []byte { return text[m.Lo:m.Hi] }

// AppendMembers adds the members of an object in their order, and in the same pass refuses all
// that Validate does.
func AppendMembers(members []Member, text []byte) ([]Member, error) {
	s := scanner{text: text}
	start := s.space(0)
	if s.at(start) != '{' {
		return members, sqlerr.New(sqlerr.InvalidText, "%.20q is not an object", text)
	}
	members, end := s.members(members, start)
	if wellFormed := end != refused && s.space(end) == len(text); !wellFormed || s.escapes {
		if cause := s.fault(wellFormed); cause != "" {
			return members, sqlerr.New(sqlerr.InvalidText, "%s", cause)
		}
	}
	return members, nil
}

func (s *scanner) members(members []Member, i int) ([]Member, int) {
	if i = s.space(i + 1); s.at(i) == '}' {
		return members, i + 1
	}
	for s.at(i) == '"' {
		keyEnd := s.quoted(i)
		colon := s.space(keyEnd)
		if s.at(colon) != ':' {
			break
		}
		start := s.space(colon + 1)
		end := s.value(start, 1)
		members = append(members, Member{uint32(i), uint32(keyEnd), uint32(start), uint32(end)})
		if i = s.space(end); s.at(i) == '}' {
			return members, i + 1
		} else if s.at(i) != ',' {
			break
		}
		i = s.space(i + 1)
	}
	return members, refused
}
