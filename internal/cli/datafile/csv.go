package datafile

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"freshet/internal/types"
	"freshet/internal/vector"
)

// csvSource hands over text in the spelling that SQL reads.
type csvSource struct {
	layout  *csvLayout
	columns []*csvColumn
}

func surveyCSV(ctx context.Context, path string, table []types.Field, options Options) (source, error) {
	layout, err := findLayout(path, options)
	if err != nil {
		return nil, err
	}
	spellings, err := spellingsFor(options, layout.separator)
	if err != nil {
		return nil, err
	}
	s := &csvSource{layout: layout}
	begin := func() {
		for position := len(s.columns); position < len(layout.header); position++ {
			s.columns = append(s.columns, newColumn(position, layout.header[position], table, spellings, options))
		}
	}
	err = layout.scan(func(r record) error {
		begin()
		for _, column := range s.columns {
			column.observe(r.cells[column.position], r.line)
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	begin()
	for _, column := range s.columns {
		if err := column.settle(); err != nil {
			return nil, err
		}
	}
	if options.HeaderLine == 0 && options.Columns == nil && s.headerIsData() {
		return nil, fmt.Errorf("line %d looks like data, not column names; name the columns with --columns, or pass --header-line %d",
			layout.headerLine, layout.headerLine)
	}
	s.columns = slices.DeleteFunc(s.columns, func(c *csvColumn) bool { return isBlank(layout.header[c.position]) && c.Type == types.Null })
	return s, nil
}

// headerIsData reports whether the name of every column of numbers or dates could be one of its values.
func (s *csvSource) headerIsData() bool {
	typed := slices.DeleteFunc(slices.Clone(s.columns), func(c *csvColumn) bool { return c.spelling == nil })
	return len(typed) > 0 && !slices.ContainsFunc(typed, func(c *csvColumn) bool {
		_, fits := c.spelling.read(c.Name)
		return !fits
	})
}

func (s *csvSource) fields() []types.Field {
	fields := make([]types.Field, len(s.columns))
	for i, column := range s.columns {
		fields[i] = column.Field
	}
	return fields
}

func (s *csvSource) read(_ context.Context, emit func(*vector.Batch, func(int) string) error) error {
	const batchBytes = 4 << 20
	batch := new(vector.Batch)
	for range s.columns {
		batch.Cols = append(batch.Cols, vector.New(types.Text))
	}
	var lines []int
	size := 0
	flush := func() error {
		batch.Len = len(lines)
		err := emit(batch, func(row int) string { return fmt.Sprintf("line %d", lines[row]) })
		for _, column := range batch.Cols {
			column.Reset(types.Text)
		}
		lines, size = lines[:0], 0
		return err
	}
	err := s.layout.scan(func(r record) error {
		for i, column := range s.columns {
			if text, null := column.respell(r.cells[column.position]); null {
				batch.Cols[i].AppendNulls(1)
			} else {
				batch.Cols[i].AppendBytes([]byte(text))
				size += len(text)
			}
		}
		if lines = append(lines, r.line); len(lines) < vector.BatchRows && size < batchBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

func containsFold(words []string, word string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return len(w) == len(word) && strings.EqualFold(w, word) })
}
