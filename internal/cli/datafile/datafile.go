// Package datafile reads the files that `freshet import` loads.
//
// It reads them twice. Survey settles each column's type, and how a CSV file spells its numbers
// and dates, from all of the values; Read then converts them. Where the values leave room for two
// readings, it stops and names the flag that settles it.
package datafile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/bind"
)

// Options are mostly the flags of `freshet import`, which override what would be found from a file.
type Options struct {
	Separator, Encoding string
	// HeaderLine counts from 1. Columns names the columns instead, and then no line does.
	HeaderLine int
	Columns    []string
	// Text lists the columns that stay text, and Nulls more words that mean NULL.
	Text, Nulls []string
	// Decimal is "point" or "comma", and DateOrder "dmy" or "mdy".
	Decimal, DateOrder string
	// Time names a column that is to hold timestamps, and Epoch the unit of numbers in any that does.
	Time, Epoch string
	// FileColumn names one more column, which holds the name of each row's file.
	FileColumn string
	Stdin      io.Reader
	// Note is told of each line that is left out as a title, and of each unit that is inferred.
	Note func(string)
	// Progress is told, from any goroutine, how far a pass over a file has come.
	Progress func(step string, fraction float64)
}

// maxColumns stops a file whose keys or header are data from making a column of each.
const maxColumns = bind.MaxColumns

// emitter takes a batch, and what names the place of one of its rows.
type emitter func(rows *vector.Batch, where func(row int) string) error

// errFound is how an emitter ends a search.
var errFound = errors.New("found")

// source is one surveyed file.
type source interface {
	// fields has the type that each column's values call for: types.Null if there are none.
	fields() []types.Field
	// read hands over values that convert to those types.
	read(ctx context.Context, emit emitter) error
}

// Files is files with the same columns, in any order.
type Files struct {
	// Fields describes the rows that Read returns.
	Fields []types.Field
	files  []*file
	// inferred is set if the types come from the values, and not from a table.
	inferred bool
}

type file struct {
	source
	in *input
	// positions has, for each of Fields, its column in this file, and epochs is set where that has epoch times.
	positions []int
	epochs    []*epochColumn
}

// Survey looks at files that are to be added to a table with the given fields, or to make a new
// one if those are nil. The result must be closed.
func Survey(ctx context.Context, paths []string, table []types.Field, options Options) (*Files, error) {
	all := &Files{inferred: table == nil}
	for _, path := range paths {
		in, err := openInput(ctx, path, options)
		f := &file{in: in}
		if all.files = append(all.files, f); err == nil {
			err = all.add(ctx, f, table, options)
		}
		if err != nil {
			all.Close()
			return nil, fmt.Errorf("%s: %w", in.name, err)
		}
	}
	for i, field := range all.Fields {
		if at := FindField(table, field.Name); at >= 0 {
			all.Fields[i].Type = table[at].Type
		} else if field.Type == types.Null {
			all.Fields[i].Type = types.Text
		}
	}
	return all, nil
}

// Close closes the files, and frees the temporary copies.
func (all *Files) Close() {
	for _, f := range all.files {
		f.in.file.Close()
	}
}

// otherFormats names what is not read, by its first bytes, so that it is not mistaken for a broken CSV file.
var otherFormats = map[string]string{
	"PK\x03\x04": "Excel or ZIP", "\xd0\xcf\x11\xe0": "Excel", "\x28\xb5\x2f\xfd": "Zstandard", "\xfd7zXZ": "XZ", "Obj\x01": "Avro",
}

// stem is a file's name without its folder and extension, which is returned in lower case.
func stem(path string) (name, extension string) {
	if name = filepath.Base(path); strings.EqualFold(filepath.Ext(name), ".gz") {
		name = name[:len(name)-len(".gz")]
	}
	extension = filepath.Ext(name)
	return strings.TrimSuffix(name, extension), strings.ToLower(extension)
}

func survey(ctx context.Context, in *input, table []types.Field, options Options) (source, error) {
	head := in.head()
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	for magic, name := range otherFormats {
		if starts(magic) {
			return nil, sqlerr.Unsupported("importing %s", name).WithHint("save it as CSV or Parquet")
		}
	}
	switch _, extension := stem(in.name); {
	case extension == ".parquet" || starts("PAR1\x15"):
		return parquetFormat.survey(ctx, in)
	case starts("\xff\xff\xff\xff"):
		return arrowStreamFormat.survey(ctx, in)
	case extension == ".arrow" || extension == ".feather" || starts("ARROW1\x00"):
		return arrowFileFormat.survey(ctx, in)
	case slices.Contains([]string{".json", ".jsonl", ".ndjson"}, extension),
		extension != ".csv" && bytes.HasPrefix(bytes.TrimLeft(head, "\ufeff \t\r\n"), []byte("{")):
		return surveyJSON(ctx, in, table, options)
	}
	return surveyCSV(ctx, in, table, options)
}

// namedSource adds a column that holds the name of the file.
type namedSource struct {
	source
	column, name string
}

func (s namedSource) fields() []types.Field {
	return append(slices.Clone(s.source.fields()), types.Field{Name: s.column, Type: types.Text})
}

func (s namedSource) read(ctx context.Context, emit emitter) error {
	name := vector.OfStrings(types.Text, s.name)
	return s.source.read(ctx, func(rows *vector.Batch, where func(int) string) error {
		return emit(&vector.Batch{Len: rows.Len, Cols: append(slices.Clone(rows.Cols), new(name.Repeat(0, rows.Len)))}, where)
	})
}

// FindField matches as SQL does: exactly, or else in another letter case. It returns -1 for no match.
func FindField(fields []types.Field, name string) int {
	if at := slices.IndexFunc(fields, func(f types.Field) bool { return f.Name == name }); at >= 0 {
		return at
	}
	return slices.IndexFunc(fields, func(f types.Field) bool { return strings.EqualFold(f.Name, name) })
}

func (all *Files) add(ctx context.Context, f *file, table []types.Field, options Options) (err error) {
	f.in.step = "Checking " + f.in.name
	if f.source, err = survey(ctx, f.in, table, options); err != nil {
		return err
	}
	if options.FileColumn != "" {
		name, _ := stem(f.in.name)
		f.source = namedSource{f.source, options.FileColumn, name}
	}
	own := slices.Clone(f.fields())
	for _, name := range slices.Concat(options.Text, []string{options.Time}) {
		if name != "" && FindField(own, name) < 0 {
			return fmt.Errorf("it has no column %q, only %q", name, names(own))
		}
	}
	epochs := make([]*epochColumn, len(own))
	for i, field := range own {
		if FindField(own, field.Name) != i {
			return fmt.Errorf("two columns are named %q; rename one", field.Name)
		}
		at := FindField(table, field.Name)
		if at < 0 && table != nil {
			return fmt.Errorf("the table has no column %q, only %q", field.Name, names(table))
		}
		if at >= 0 && table[at].Type.IsTimestamp() || at < 0 && FindField(own, options.Time) == i {
			if own[i].Type, epochs[i], err = f.asTime(ctx, i, options); err != nil {
				return err
			}
		}
	}
	if all.Fields == nil {
		all.Fields = slices.Clone(own)
	}
	for i, field := range all.Fields {
		at := FindField(own, field.Name)
		if at < 0 || len(own) != len(all.Fields) || slices.Contains(f.positions, at) {
			return fmt.Errorf("its columns %q differ from the columns %q of %s", names(own), names(all.Fields), all.files[0].in.name)
		}
		common, ok := convert.Common(field.Type, own[at].Type)
		if !ok && table == nil {
			return fmt.Errorf("column %q is %s here but %s in earlier files; create the table first", field.Name, own[at].Type, field.Type)
		}
		all.Fields[i].Type, f.positions, f.epochs = common, append(f.positions, at), append(f.epochs, epochs[at])
	}
	return nil
}

// asTime returns the type of timestamp that a column calls for.
func (f *file) asTime(ctx context.Context, position int, options Options) (t types.Type, epoch *epochColumn, err error) {
	own := f.fields()[position].Type
	if own.IsTimestamp() {
		return own, nil, nil
	}
	if t = types.Timestamp; own.IsNumber() {
		if epoch, err = f.findEpoch(ctx, position, options); err == nil && epoch.perSecond > t.TicksPerSecond() {
			t.Precision = 9
		}
	}
	return t, epoch, err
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
		own := f.fields()
		f.in.step = "Loading " + f.in.name
		err := f.read(ctx, func(rows *vector.Batch, where func(int) string) error {
			for i, field := range all.Fields {
				if out.Cols[i] = rows.Cols[f.positions[i]]; out.Cols[i].Type == field.Type {
					continue
				}
				converted[i].Reset(field.Type)
				var err error
				switch from := own[f.positions[i]].Type; {
				case f.epochs[i] != nil:
					err = f.epochs[i].convert(&converted[i], out.Cols[i], from)
				case all.mayChangeValues(from, field.Type):
					err = assignExactly(&converted[i], out.Cols[i], from)
				default:
					err = convert.Assign(&converted[i], out.Cols[i], nil)
				}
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
			return fmt.Errorf("%s: %w", f.in.name, err)
		}
	}
	return nil
}

// Place names the file and the line of one of the rows of Read, which count from 0. It reads the
// files again, so that a load need remember nothing.
func (all *Files) Place(ctx context.Context, row int) (place string, ok bool) {
	for _, f := range all.files {
		f.in.step = "Searching " + f.in.name
		err := f.read(ctx, func(rows *vector.Batch, where func(int) string) error {
			if row < rows.Len {
				place = f.in.name + ": " + where(row)
				return errFound
			}
			row -= rows.Len
			return nil
		})
		if err != nil {
			break
		}
	}
	return place, place != ""
}
