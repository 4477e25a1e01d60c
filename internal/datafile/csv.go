package datafile

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"freshet/internal/types"
	"freshet/internal/vector"
)

// csvSource hands over numbers, or text in the spelling that SQL reads.
type csvSource struct {
	layout  *csvLayout
	columns []*textColumn
}

func surveyCSV(ctx context.Context, in *input, table []types.Field, options Options) (source, error) {
	layout, err := findLayout(in, options)
	if err != nil {
		return nil, err
	}
	if len(layout.header) > maxColumns {
		return nil, fmt.Errorf("it has %d columns, and the limit is %d", len(layout.header), maxColumns)
	}
	spellings, err := spellingsFor(options, layout.separator)
	if err != nil {
		return nil, err
	}
	s := &csvSource{layout: layout}
	for position, name := range layout.header {
		s.columns = append(s.columns, newColumn(position, name, table, spellings, options))
	}
	err = layout.scan(ctx, func(chunk *csvChunk) error {
		for _, column := range s.columns {
			if !column.undecided() {
				continue
			}
			for row, line := range chunk.lines {
				column.observe(chunk.cell(row, column.position), line)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, column := range s.columns {
		if err := column.settle(); err != nil {
			return nil, err
		}
	}
	if options.HeaderLine == 0 && options.Columns == nil && s.headerIsData() {
		return nil, fmt.Errorf("line %d looks like data, not column names; name the columns with --columns, or pass --header-line %d",
			layout.headerLine, layout.headerLine)
	}
	s.columns = slices.DeleteFunc(s.columns, func(c *textColumn) bool { return isBlank(layout.header[c.position]) && c.Type == types.Null })
	return s, nil
}

// headerIsData reports whether the name of every column of numbers or dates could be one of its
// values. A name that could be a missing value counts for neither side.
func (s *csvSource) headerIsData() bool {
	typed := slices.DeleteFunc(slices.Clone(s.columns), func(c *textColumn) bool {
		_, missing := c.respell(s.layout.header[c.position])
		return c.spelling == nil || missing
	})
	return len(typed) > 0 && !slices.ContainsFunc(typed, func(c *textColumn) bool {
		_, fits := c.spelling.read(c.Name)
		return !fits
	})
}

func (s *csvSource) fields() []types.Field { return fieldsOf(s.columns) }

func (s *csvSource) read(ctx context.Context, emit emitter) error {
	batch := textBatch(len(s.columns))
	return s.layout.scan(ctx, func(chunk *csvChunk) error {
		for i, column := range s.columns {
			column.fill(batch.Cols[i], chunk)
		}
		for _, bad := range chunk.misfits {
			s.layout.reject(chunk.placeOf(bad.line, bad.whole), bad.err)
		}
		batch.Len = len(chunk.lines)
		return emit(batch, chunk.place)
	})
}

func textBatch(columns int) *vector.Batch {
	return vector.NewBatch(slices.Repeat([]types.Type{types.Text}, columns))
}

func linePlace(line int) Place { return Place{Name: fmt.Sprintf("line %d", line)} }

func containsFold(words []string, word string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return len(w) == len(word) && strings.EqualFold(w, word) })
}
