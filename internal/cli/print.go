package cli

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"freshet/internal/convert"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// cell is a value as PostgreSQL spells it.
type cell struct {
	text string
	null bool
	// nested is the JSON of an array or of a JSON value.
	nested string
}

// printer writes one result. It leaves write errors in its bufio.Writer, which reports them at Flush.
type printer interface {
	// rows prints a batch at once, since a push query may send no other for a long time.
	rows([][]cell)
	end()
}

type printFormat func(*bufio.Writer, []types.Field) printer

func formatNamed(name string, verbatim bool) (printFormat, error) {
	switch strings.ToLower(name) {
	case "table":
		return newTablePrinter, nil
	case "csv":
		return func(out *bufio.Writer, fields []types.Field) printer { return newCSVPrinter(out, fields, verbatim) }, nil
	case "json":
		return newJSONPrinter, nil
	}
	return nil, fmt.Errorf("--format %q is not one of table, csv and json", name)
}

func printRows(w io.Writer, rows *resultRows, format printFormat) error {
	out := bufio.NewWriter(w)
	p := format(out, rows.fields)
	var text []byte
	err := rows.each(func(batch *vector.Batch) error {
		cells := make([][]cell, batch.Len)
		for row := range cells {
			cells[row] = make([]cell, len(batch.Cols))
			for i, column := range batch.Cols {
				if cells[row][i].null = column.IsNull(row); !cells[row][i].null {
					text = convert.AppendText(text[:0], column, row, rows.zone)
					cells[row][i].text = string(text)
					cells[row][i].nested = nestedJSON(column, row, rows.zone)
				}
			}
		}
		p.rows(cells)
		return out.Flush()
	})
	if err != nil {
		return err
	}
	p.end()
	return out.Flush()
}

func nestedJSON(column *vector.Vector, row int, zone *time.Location) string {
	if !column.Type.IsArray() && !column.Type.IsJSON() {
		return ""
	}
	var line bytes.Buffer
	_ = json.Compact(&line, convert.AppendJSON(nil, column, row, zone)) // It is valid.
	return line.String()
}

// printable spells out control characters, which a terminal would obey.
func printable(text string) string {
	if !strings.ContainsFunc(text, unicode.IsControl) {
		return text
	}
	var escaped strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) {
			escaped.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

func countOf(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

type csvPrinter struct {
	out      *csv.Writer
	fields   []types.Field
	verbatim bool
}

func newCSVPrinter(out *bufio.Writer, fields []types.Field, verbatim bool) printer {
	p := csvPrinter{out: csv.NewWriter(out), fields: fields, verbatim: verbatim}
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = p.guard(field.Name)
	}
	_ = p.out.Write(names)
	return p
}

// guard puts an apostrophe before text that a spreadsheet would take for a formula.
func (p csvPrinter) guard(text string) string {
	if p.verbatim || strings.IndexAny(text, "=+-@\t\r") != 0 {
		return text
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return text
	}
	return "'" + text
}

func (p csvPrinter) rows(rows [][]cell) {
	record := make([]string, len(p.fields))
	for _, row := range rows {
		for i, value := range row {
			if record[i] = value.text; p.fields[i].Type.Kind == types.KindText {
				record[i] = p.guard(value.text)
			}
		}
		_ = p.out.Write(record)
	}
	p.out.Flush()
}

func (csvPrinter) end() {}

// jsonPrinter writes an object to a line.
type jsonPrinter struct {
	out    *bufio.Writer
	fields []types.Field
}

func newJSONPrinter(out *bufio.Writer, fields []types.Field) printer { return jsonPrinter{out, fields} }

func (p jsonPrinter) rows(rows [][]cell) {
	for _, row := range rows {
		separator := "{"
		for i, value := range row {
			fmt.Fprintf(p.out, "%s%s: %s", separator, jsonString(p.fields[i].Name), jsonValue(value, p.fields[i].Type))
			separator = ", "
		}
		fmt.Fprintln(p.out, "}")
	}
}

func (jsonPrinter) end() {}

func jsonValue(value cell, t types.Type) string {
	switch {
	case value.null:
		return "null"
	case value.nested != "":
		return value.nested
	case t.Kind == types.KindBool:
		return strconv.FormatBool(strings.HasPrefix(value.text, "t"))
	case t.IsNumber() && json.Valid([]byte(value.text)):
		return value.text
	}
	return jsonString(value.text)
}

func jsonString(text string) string {
	quoted, _ := json.Marshal(text) // A string always can be.
	return string(quoted)
}
