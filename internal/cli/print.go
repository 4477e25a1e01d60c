package cli

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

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

func formatNamed(name string, out io.Writer, csv csvOptions) (printFormat, error) {
	terminal, toTerminal := terminalOf(out)
	switch strings.ToLower(name) {
	case "table":
		if toTerminal {
			return liveFormat(terminal), nil
		}
		return newTablePrinter, nil
	case "csv":
		csv.toTerminal = toTerminal
		return csv.format, nil
	case "json":
		return newJSONPrinter, nil
	}
	return nil, fmt.Errorf("--format %q is not one of table, csv and json", name)
}

func printRows(w io.Writer, rows *resultRows, format printFormat) error {
	out := bufio.NewWriter(w)
	p := format(out, rows.fields)
	err := rows.each(func(batch *vector.Batch) error {
		p.rows(cellsOf(batch, rows.zone))
		return out.Flush()
	})
	if err != nil {
		return err
	}
	p.end()
	return out.Flush()
}

func cellsOf(batch *vector.Batch, zone *time.Location) [][]cell {
	var text []byte
	cells := make([][]cell, batch.Len)
	for row := range cells {
		cells[row] = make([]cell, len(batch.Cols))
		for i, column := range batch.Cols {
			if cells[row][i].null = column.IsNull(row); !cells[row][i].null {
				text = convert.AppendText(text[:0], column, row, zone)
				cells[row][i].text = string(text)
				cells[row][i].nested = nestedJSON(column, row, zone)
			}
		}
	}
	return cells
}

func nestedJSON(column *vector.Vector, row int, zone *time.Location) string {
	if !column.Type.IsArray() && !column.Type.IsJSON() {
		return ""
	}
	var line bytes.Buffer
	_ = json.Compact(&line, convert.AppendJSON(nil, column, row, zone)) // It is valid.
	return line.String()
}

func countOf(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

type csvOptions struct {
	verbatim, toTerminal bool
	// notes is told the first time that text is guarded.
	notes io.Writer
}

func verbatimFlag(flags *pflag.FlagSet) *bool {
	return flags.Bool("verbatim", false, "in CSV, do not guard text that a spreadsheet would run as a formula")
}

type csvPrinter struct {
	csvOptions
	raw    *bufio.Writer
	out    *csv.Writer
	fields []types.Field
	noted  bool
}

func (o csvOptions) format(out *bufio.Writer, fields []types.Field) printer {
	p := &csvPrinter{csvOptions: o, raw: out, out: csv.NewWriter(out), fields: fields}
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = p.guard(field.Name)
	}
	p.write(names)
	return p
}

var signedNumber = regexp.MustCompile(`^\s*[+-]\d*\.?\d+([eE][+-]?\d+)?$`)

// guard puts an apostrophe before text that a spreadsheet would take for a formula, even once trimmed.
func (p *csvPrinter) guard(text string) string {
	if p.verbatim || strings.IndexAny(strings.TrimLeft(text, " \n"), "=+-@\t\r") != 0 || signedNumber.MatchString(text) {
		return text
	}
	if !p.noted {
		p.noted = true
		fmt.Fprintf(p.notes, "note: text such as %.30q is written after a ', so that no spreadsheet runs it; --verbatim leaves it as it is\n", text)
	}
	return "'" + text
}

func (p *csvPrinter) write(record []string) {
	if p.toTerminal {
		for i, text := range record {
			record[i] = printable(text)
		}
	}
	if len(record) == 1 && record[0] == "" {
		// Readers skip an empty line.
		p.out.Flush()
		fmt.Fprintln(p.raw, `""`)
		return
	}
	_ = p.out.Write(record)
}

func (p *csvPrinter) rows(rows [][]cell) {
	record := make([]string, len(p.fields))
	for _, row := range rows {
		for i, value := range row {
			if record[i] = value.text; p.fields[i].Type.Kind == types.KindText {
				record[i] = p.guard(value.text)
			}
		}
		p.write(record)
	}
	p.out.Flush()
}

func (p *csvPrinter) end() { p.out.Flush() }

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
		return escapeJSON(value.nested)
	case t.Kind == types.KindBool:
		return strconv.FormatBool(strings.HasPrefix(value.text, "t"))
	case t.IsNumber() && json.Valid([]byte(value.text)):
		return value.text
	}
	return jsonString(value.text)
}

func jsonString(text string) string {
	quoted, _ := json.Marshal(text) // A string always can be.
	return escapeJSON(string(quoted))
}

// escapeJSON deals with the characters that JSON lets stand in a string but a terminal obeys.
func escapeJSON(compact string) string {
	return escapeCommands(compact, func(r rune) string { return fmt.Sprintf(`\u%04x`, r) })
}
