package message

import (
	"bytes"

	"freshet/internal/jsonb"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
)

// jsonFormat reads one flat object, whose keys are the names of columns.
type jsonFormat struct {
	fields  []types.Field
	byName  map[string]int
	unknown func(key string) error
	members []jsonb.Member
	// recent has the key that was last seen at each place of an object. Most messages repeat them.
	recent []jsonKey
}

type jsonKey struct {
	quoted string
	// field is a position among the fields, or one of the constants below.
	field   int
	refusal error
}

const (
	unknownKey = -1 - iota
	opKey
	cursorKey
)

func newJSONFormat(fields []types.Field, unknown func(string) error) *jsonFormat {
	f := &jsonFormat{fields: fields, unknown: unknown, byName: map[string]int{OpKey: opKey, CursorKey: cursorKey}}
	for i, field := range fields {
		f.byName[field.Name] = i
	}
	return f
}

func (*jsonFormat) reset() {}

func (f *jsonFormat) resolve(quoted []byte) jsonKey {
	key, name := jsonKey{quoted: string(quoted)}, string(jsonb.AppendUnquoted(nil, quoted))
	var exact bool
	if key.field, exact = f.byName[name]; exact {
		return key
	}
	if key.field = FindField(f.fields, name); key.field == unknownKey && f.unknown != nil {
		key.refusal = f.unknown(name)
	}
	return key
}

var errNoColumns = sqlerr.New(sqlerr.UndefinedColumn, "none of its keys names a column")

func (f *jsonFormat) split(text []byte, cells []Span) (_ []byte, op Op, err error) {
	if f.members, err = jsonb.AppendMembers(f.members[:0], text); err != nil {
		return nil, op, sqlerr.New(sqlerr.InvalidText, "it is not valid JSON: %w", err)
	}
	if len(f.members) > types.MaxColumns {
		return nil, op, sqlerr.New(sqlerr.LimitExceeded, "it has more than %d keys", types.MaxColumns)
	}
	for len(f.recent) < len(f.members) {
		f.recent = append(f.recent, jsonKey{})
	}
	matched := false
	for i, m := range f.members {
		key := &f.recent[i]
		if key.quoted != string(m.Key(text)) {
			*key = f.resolve(m.Key(text))
		}
		switch {
		case key.field >= 0 && cells[key.field].Hi != 0:
			return nil, op, sqlerr.New(sqlerr.DuplicateColumn, "it has the key %.100s twice", key.quoted)
		case key.field >= 0:
			cells[key.field], matched = Span{Lo: m.Lo, Hi: m.Hi}, true
		case key.field == opKey:
			op, err = opNamed(m.Value(text))
		default:
			err = key.refusal
		}
		if err != nil {
			return nil, op, err
		}
	}
	if !matched {
		return nil, op, errNoColumns
	}
	return text, op, nil
}

func opNamed(value []byte) (Op, error) {
	switch string(value) {
	case `"insert"`, "null":
		return Insert, nil
	case `"upsert"`:
		return Upsert, nil
	case `"delete"`:
		return Delete, nil
	}
	return Insert, sqlerr.New(sqlerr.InvalidText, "its %s is %.40s, and not insert, upsert or delete", OpKey, value)
}

func (*jsonFormat) spell(text []byte, cell Span, t types.Type, scratch *[]byte) ([]byte, bool) {
	switch value := text[cell.Lo:cell.Hi]; {
	case value[0] == 'n':
		return nil, true
	case t.IsJSON():
		return value, false
	case value[0] == '"' && bytes.IndexByte(value, '\\') < 0:
		return value[1 : len(value)-1], false
	case value[0] == '"':
		*scratch = jsonb.AppendUnquoted(*scratch, value)
	case value[0] == '[' && t.IsArray():
		*scratch = AppendArrayText(*scratch, value)
	default:
		return value, false
	}
	return *scratch, false
}
