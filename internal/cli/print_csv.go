package cli

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/spf13/pflag"

	"freshet/internal/types"
)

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
