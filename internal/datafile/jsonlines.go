package datafile

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"freshet/internal/jsonb"
	"freshet/internal/message"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// jsonSource reads an object from each line. A key is a column, NULL where it is left out.
type jsonSource struct {
	in      *input
	options Options
	columns []*textColumn
	// kinds has the kind of each column's first value that is not null.
	kinds []jsonKind
	byKey map[string]int
}

type jsonKind string

const (
	jsonString  jsonKind = "a string"
	jsonNumber  jsonKind = "a number"
	jsonBoolean jsonKind = "a boolean"
	jsonNested  jsonKind = "an object or array"
)

type member struct {
	key   string
	value []byte
}

// kind is empty for null.
func (m member) kind() jsonKind {
	switch m.value[0] {
	case 'n':
		return ""
	case '"':
		return jsonString
	case 't', 'f':
		return jsonBoolean
	case '{', '[':
		return jsonNested
	}
	return jsonNumber
}

func (m member) text() string { return string(jsonb.AppendText(nil, m.value)) }

func surveyJSON(ctx context.Context, in *input, table []types.Field, options Options) (source, error) {
	options.Decimal = "point"
	spellings, err := spellingsFor(options, ',')
	if err != nil {
		return nil, err
	}
	s := &jsonSource{in: in, options: options, byKey: map[string]int{}}
	err = s.scan(ctx, func(members []member, line int) error {
		for _, m := range members {
			if _, known := s.byKey[m.key]; !known {
				if len(s.columns) == maxColumns {
					return fmt.Errorf("line %d: there are more than %d different keys", line, maxColumns)
				}
				s.byKey[m.key] = len(s.columns)
				s.columns, s.kinds = append(s.columns, newColumn(len(s.columns), m.key, table, spellings, options)), append(s.kinds, "")
			}
			if err := s.observe(m, line); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(s.columns) == 0 {
		return nil, errors.New("it has no object with a key")
	}
	for i, column := range s.columns {
		if err := column.settle(); err != nil {
			return nil, err
		}
		if column.Type == types.Null && s.kinds[i] != "" {
			column.Type = types.Text
		}
	}
	return s, nil
}

func (s *jsonSource) observe(m member, line int) error {
	at, kind := s.byKey[m.key], m.kind()
	column, text := s.columns[at], m.text()
	switch {
	case kind == "":
		return nil
	case column.declared, kind == s.kinds[at]:
	case s.kinds[at] != "":
		return fmt.Errorf("line %d, column %q: %.60s is %s, but an earlier value is %s; mend it, or pass --text %q",
			line, m.key, m.value, kind, s.kinds[at], m.key)
	case kind == jsonNested:
		column.Type, column.declared, column.candidates = types.JSONB, true, nil
	case kind == jsonString:
		// JSON has its own numbers and booleans, so a string can only be a date in disguise.
		column.candidates = slices.DeleteFunc(column.candidates, func(k *candidate) bool { return !k.suits(types.Date) })
	}
	s.kinds[at] = kind
	column.observe(text, line)
	return nil
}

// eachLine hands over the lines that are not blank, each valid during the call.
func (in *input) eachLine(ctx context.Context, encoding string, each func(text []byte, line int) error) error {
	decoder, err := decoderFor(encoding)
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(decoder(in.reader()))
	lines.Buffer(make([]byte, chunkBytes), maxRowBytes)
	line := 1
	for ; lines.Scan() && ctx.Err() == nil; line++ {
		if text := bytes.TrimSpace(lines.Bytes()); len(text) > 0 {
			if err := each(text, line); err != nil {
				return err
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than the limit of %d MiB", line, maxRowBytes>>20)
	}
	return errors.Join(lines.Err(), ctx.Err())
}

func (s *jsonSource) scan(ctx context.Context, each func(members []member, line int) error) error {
	var found []jsonb.Member
	var members []member
	return s.in.eachLine(ctx, s.options.Encoding, func(text []byte, line int) (err error) {
		if err := checkUTF8(text, line); err != nil {
			return err
		}
		if found, err = jsonb.AppendMembers(found[:0], text); err != nil {
			return fmt.Errorf("line %d: %w; JSON Lines has one whole object on each line", line, err)
		}
		members = members[:0]
		for _, m := range found {
			members = append(members, member{string(jsonb.AppendUnquoted(nil, m.Key(text))), m.Value(text)})
		}
		return each(members, line)
	})
}

func (s *jsonSource) fields() []types.Field { return fieldsOf(s.columns) }

func (s *jsonSource) read(ctx context.Context, emit emitter) error {
	batch := textBatch(len(s.columns))
	var lines []int
	size := 0
	flush := func() error {
		batch.Len = len(lines)
		err := emit(batch, func(row int) Place { return linePlace(lines[row]) })
		for _, column := range batch.Cols {
			column.Reset(types.Text)
		}
		lines, size = lines[:0], 0
		return err
	}
	err := s.scan(ctx, func(members []member, line int) error {
		for _, m := range members {
			at := s.byKey[m.key]
			if batch.Cols[at].Len > len(lines) {
				return fmt.Errorf("line %d has the key %q twice", line, m.key)
			}
			appendMember(batch.Cols[at], s.columns[at], m)
			size += len(m.value)
		}
		lines = append(lines, line)
		for _, column := range batch.Cols {
			if column.Len < len(lines) {
				column.AppendNulls(1)
			}
		}
		if len(lines) < vector.BatchRows && size < chunkBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

func appendMember(to *vector.Vector, column *textColumn, m member) {
	switch text := m.text(); {
	case m.kind() == "":
		to.AppendNulls(1)
	case column.Type.IsJSON():
		to.AppendBytes(m.value)
	case column.Type.IsArray() && m.value[0] == '[':
		to.AppendBytes(message.AppendArrayText(nil, m.value))
	case text == "" && column.Type.Kind == types.KindText:
		to.AppendBytes(nil)
	default:
		column.appendCell(to, text)
	}
}
