// Package datafile reads the files that `freshet import` loads.
//
// It reads them twice. Survey settles each column's type, and how a CSV file spells its numbers
// and dates, from all of the values; Read then converts them. Where the values leave room for two
// readings, it stops and names the flag that settles it.
package datafile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Options override what would be found from a CSV file. They are the flags of `freshet import`.
type Options struct {
	Separator, Encoding string
	// HeaderLine counts from 1. Columns names the columns instead, and then no line does.
	HeaderLine int
	Columns    []string
	// Text lists the columns that stay text, and Nulls more words that mean NULL.
	Text, Nulls []string
	// Decimal is "point" or "comma", and DateOrder "dmy" or "mdy".
	Decimal, DateOrder string
	// Note is told of each line that is left out as a title.
	Note func(string)
}

// source is one surveyed file.
type source interface {
	// fields has the type that each column's values call for: types.Null if there are none.
	fields() []types.Field
	// read hands over values that convert to those types. where names the place of a row of the batch.
	read(ctx context.Context, emit func(rows *vector.Batch, where func(row int) string) error) error
}

// Files is files with the same columns, in any order.
type Files struct {
	// Fields describes the rows that Read returns.
	Fields []types.Field
	files  []file
}

type file struct {
	source
	path string
	// positions has, for each of Fields, its column in this file.
	positions []int
}

// Survey looks at files that are to be added to a table with the given fields, or to make a new
// one if those are nil.
func Survey(ctx context.Context, paths []string, table []types.Field, options Options) (*Files, error) {
	all := new(Files)
	for _, path := range paths {
		s, err := survey(ctx, path, table, options)
		if err == nil {
			err = all.add(path, s)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	for i, field := range all.Fields {
		if at := findField(table, field.Name); at >= 0 {
			all.Fields[i].Type = table[at].Type
		} else if field.Type == types.Null {
			all.Fields[i].Type = types.Text
		}
	}
	return all, nil
}

// otherFormats names what is not read, by extension, so that it is not mistaken for a broken CSV file.
var otherFormats = map[string]string{
	".json": "JSON", ".jsonl": "JSON Lines", ".ndjson": "JSON Lines", ".arrow": "Arrow", ".feather": "Arrow",
	".xls": "Excel", ".xlsx": "Excel", ".gz": "gzip", ".zip": "ZIP", ".zst": "Zstandard",
}

func survey(ctx context.Context, path string, table []types.Field, options Options) (source, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	extension := strings.ToLower(filepath.Ext(path))
	switch {
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case otherFormats[extension] != "":
		return nil, sqlerr.Unsupported("importing %s", otherFormats[extension]).WithHint("save it as CSV or Parquet")
	case extension == ".parquet" || hasParquetMagic(path):
		return surveyParquet(ctx, path)
	}
	return surveyCSV(ctx, path, table, options)
}

// findField matches as SQL does: exactly, or else in another letter case. It returns -1 for no match.
func findField(fields []types.Field, name string) int {
	if at := slices.IndexFunc(fields, func(f types.Field) bool { return f.Name == name }); at >= 0 {
		return at
	}
	return slices.IndexFunc(fields, func(f types.Field) bool { return strings.EqualFold(f.Name, name) })
}

func (all *Files) add(path string, s source) error {
	own := s.fields()
	for i, field := range own {
		if findField(own, field.Name) != i {
			return fmt.Errorf("two columns are named %q; rename one", field.Name)
		}
	}
	if all.files == nil {
		all.Fields = slices.Clone(own)
	}
	added := file{source: s, path: path}
	for i, field := range all.Fields {
		at := findField(own, field.Name)
		if at < 0 || len(own) != len(all.Fields) || slices.Contains(added.positions, at) {
			return fmt.Errorf("its columns %q differ from the columns %q of %s", names(own), names(all.Fields), all.files[0].path)
		}
		common, ok := convert.Common(field.Type, own[at].Type)
		if !ok {
			return fmt.Errorf("column %q is %s here but %s in earlier files; create the table first", field.Name, own[at].Type, field.Type)
		}
		all.Fields[i].Type, added.positions = common, append(added.positions, at)
	}
	all.files = append(all.files, added)
	return nil
}

func names(fields []types.Field) []string {
	list := make([]string, len(fields))
	for i, field := range fields {
		list[i] = field.Name
	}
	return list
}

// Read hands over the rows of every file in turn. A batch is valid during the call. An error of
// emit is returned as it is.
func (all *Files) Read(ctx context.Context, emit func(*vector.Batch) error) error {
	out := &vector.Batch{Cols: make([]*vector.Vector, len(all.Fields))}
	converted := make([]vector.Vector, len(all.Fields))
	for _, f := range all.files {
		var emitErr error
		err := f.read(ctx, func(rows *vector.Batch, where func(int) string) error {
			for i, field := range all.Fields {
				if out.Cols[i] = rows.Cols[f.positions[i]]; out.Cols[i].Type == field.Type {
					continue
				}
				converted[i].Reset(field.Type)
				err := convert.Assign(&converted[i], out.Cols[i], nil)
				if failed, ok := errors.AsType[*convert.RowError](err); ok {
					return fmt.Errorf("%s, column %q: %w", where(failed.Row), field.Name, failed.Err)
				} else if err != nil {
					return fmt.Errorf("column %q: %w", field.Name, err)
				}
				out.Cols[i] = &converted[i]
			}
			out.Len = rows.Len
			emitErr = emit(out)
			return emitErr
		})
		if emitErr != nil {
			return emitErr
		} else if err != nil {
			return fmt.Errorf("%s: %w", f.path, err)
		}
	}
	return nil
}
