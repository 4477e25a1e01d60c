// Package datafile reads the files that `freshet import` and the files source load.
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
	"freshet/internal/message"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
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
	// Format, unless empty, is one of Formats, and holds whatever a file's name and first bytes suggest.
	Format string
	// reject, unless nil, lets reading go on past a bad row, and is told of each that does not split into the header's columns.
	reject func(Place, error)
	// Note is told of each line that is left out as a title, and of each unit that is inferred.
	Note func(string)
	// Progress is told, from any goroutine, how far a pass over a file has come.
	Progress func(step string, fraction float64)
}

// maxColumns stops a file whose keys or header are data from making a column of each.
const maxColumns = types.MaxColumns

// Place is where a row lies in its file.
type Place struct {
	Name string
	// Bytes is the row as it is written, if the file is text and is read by Lenient. It is valid as long as its batch.
	Bytes []byte
}

func (p Place) String() string { return p.Name }

// emitter takes a batch, and what gives the place of one of its rows.
type emitter func(rows *vector.Batch, where func(row int) Place) error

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
	tolerant bool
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
	all.settleTypes(table)
	return all, nil
}

func (all *Files) settleTypes(table []types.Field) {
	for i, field := range all.Fields {
		if at := message.FindField(table, field.Name); at >= 0 {
			all.Fields[i].Type = table[at].Type
		} else if field.Type == types.Null {
			all.Fields[i].Type = types.Text
		}
	}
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

// The formats of files, besides those of messages.
const (
	parquetName = "parquet"
	arrowName   = "arrow"
)

// Formats lists the names of the formats.
var Formats = []string{message.CSV, message.JSON, parquetName, arrowName}

func (in *input) startsWith(magic string) bool { return bytes.HasPrefix(in.head(), []byte(magic)) }

const arrowStreamMagic = "\xff\xff\xff\xff"

func (in *input) format(options Options) (string, error) {
	for magic, name := range otherFormats {
		if in.startsWith(magic) {
			return "", sqlerr.Unsupported("importing %s", name).WithHint("save it as CSV or Parquet")
		}
	}
	switch _, extension := stem(in.name); {
	case options.Format != "":
		return options.Format, nil
	case extension == ".parquet" || in.startsWith("PAR1\x15"):
		return parquetName, nil
	case extension == ".arrow" || extension == ".feather" || in.startsWith("ARROW1\x00") || in.startsWith(arrowStreamMagic):
		return arrowName, nil
	case slices.Contains([]string{".json", ".jsonl", ".ndjson"}, extension),
		extension != ".csv" && bytes.HasPrefix(bytes.TrimLeft(in.head(), "\ufeff \t\r\n"), []byte("{")):
		return message.JSON, nil
	}
	return message.CSV, nil
}

func survey(ctx context.Context, in *input, table []types.Field, options Options) (source, error) {
	switch format, err := in.format(options); {
	case err != nil:
		return nil, err
	case format == parquetName:
		return parquetFormat.survey(ctx, in)
	case format == arrowName && in.startsWith(arrowStreamMagic):
		return arrowStreamFormat.survey(ctx, in)
	case format == arrowName:
		return arrowFileFormat.survey(ctx, in)
	case format == message.JSON:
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
	return s.source.read(ctx, func(rows *vector.Batch, where func(int) Place) error {
		return emit(&vector.Batch{Len: rows.Len, Cols: append(slices.Clone(rows.Cols), new(name.Repeat(0, rows.Len)))}, where)
	})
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
		if name != "" && message.FindField(own, name) < 0 {
			return fmt.Errorf("it has no column %q, only %q", name, names(own))
		}
	}
	epochs := make([]*epochColumn, len(own))
	for i, field := range own {
		if message.FindField(own, field.Name) != i {
			return fmt.Errorf("two columns are named %q; rename one", field.Name)
		}
		at := message.FindField(table, field.Name)
		if at < 0 && table != nil {
			return fmt.Errorf("the table has no column %q, only %q", field.Name, names(table))
		}
		if at >= 0 && table[at].Type.IsTimestamp() || at < 0 && message.FindField(own, options.Time) == i {
			if own[i].Type, epochs[i], err = f.asTime(ctx, i, options); err != nil {
				return err
			}
		}
	}
	if all.Fields == nil {
		all.Fields = slices.Clone(own)
	}
	for i, field := range all.Fields {
		at := message.FindField(own, field.Name)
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
		if epoch, err = f.findEpoch(ctx, position, options); err == nil && epoch.PerSecond > t.TicksPerSecond() {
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
	return all.readRows(ctx, func(rows *message.Rows, _ func(int) Place) error { return emit(&rows.Batch) })
}

// readRows is Read, and also tells where each row lies. There are faults only if the files are read tolerantly.
func (all *Files) readRows(ctx context.Context, emit func(rows *message.Rows, where func(row int) Place) error) error {
	out := &message.Rows{Batch: vector.Batch{Cols: make([]*vector.Vector, len(all.Fields))}, Fields: all.Fields}
	converted := make([]vector.Vector, len(all.Fields))
	for _, f := range all.files {
		var emitErr error
		own := f.fields()
		f.in.step = "Loading " + f.in.name
		err := f.read(ctx, func(rows *vector.Batch, where func(int) Place) error {
			out.Len, out.Faults = rows.Len, out.Faults[:0]
			for i, field := range all.Fields {
				if out.Cols[i] = rows.Cols[f.positions[i]]; out.Cols[i].Type == field.Type {
					continue
				}
				converted[i].Reset(field.Type)
				conversion := all.conversion(own[f.positions[i]].Type, field.Type, f.epochs[i])
				out.Cols[i], out.Faults = &converted[i], message.ConvertEach(&converted[i], out.Cols[i], conversion, field.Name, out.Faults)
			}
			if out.Faults = message.SortFaults(out.Faults); len(out.Faults) > 0 && !all.tolerant {
				return fmt.Errorf("%s, %w", where(out.Faults[0].Row), out.Faults[0].Err)
			}
			emitErr = emit(out, where)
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

// conversion is for values of the type from, which may come as text. epoch may be nil.
func (all *Files) conversion(from, to types.Type, epoch *epochColumn) func(dst, src *vector.Vector) error {
	switch {
	case epoch != nil:
		return func(dst, src *vector.Vector) error { return epoch.convert(dst, src, from) }
	case all.mayChangeValues(from, to):
		return func(dst, src *vector.Vector) error { return assignExactly(dst, src, from) }
	}
	return message.Assign
}

// Place names the file and the line of one of the rows of Read, which count from 0. It reads the
// files again, so that a load need remember nothing.
func (all *Files) Place(ctx context.Context, row int) (place string, ok bool) {
	for _, f := range all.files {
		f.in.step = "Searching " + f.in.name
		err := f.read(ctx, func(rows *vector.Batch, where func(int) Place) error {
			if row < rows.Len {
				place = f.in.name + ": " + where(row).Name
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
