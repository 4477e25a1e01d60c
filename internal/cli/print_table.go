package cli

import (
	"bufio"
	"fmt"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"

	"freshet/internal/types"
)

// tablePrinter aligns columns as psql does. It cannot wait for the last row, so the first batch
// with rows sets the widths, and later ones can only widen them.
type tablePrinter struct {
	out    *bufio.Writer
	fields []types.Field
	names  []cell
	widths []int
	count  int64
}

func newTablePrinter(out *bufio.Writer, fields []types.Field) printer { return newTable(out, fields) }

func newTable(out *bufio.Writer, fields []types.Field) *tablePrinter {
	p := &tablePrinter{out: out, fields: fields, widths: make([]int, len(fields))}
	for _, field := range fields {
		p.names = append(p.names, cell{text: field.Name})
	}
	p.measure(p.names)
	return p
}

func (c cell) shown() string {
	if c.null {
		return "NULL"
	}
	return printable(c.text)
}

func (p *tablePrinter) measure(row []cell) {
	for i, value := range row {
		p.widths[i] = max(p.widths[i], text.StringWidth(value.shown()))
	}
}

func (p *tablePrinter) rows(rows [][]cell) {
	for _, row := range rows {
		p.measure(row)
	}
	if p.count == 0 && len(rows) > 0 {
		p.header()
	}
	for _, row := range rows {
		p.line(row)
	}
	p.count += int64(len(rows))
}

func (p *tablePrinter) header() {
	p.line(p.names)
	rules := make([]string, len(p.widths))
	for i, width := range p.widths {
		rules[i] = strings.Repeat("-", width+2)
	}
	fmt.Fprintln(p.out, strings.Join(rules, "+"))
}

func (p *tablePrinter) line(row []cell) {
	padded := make([]string, len(row))
	for i, value := range row {
		shown := value.shown()
		padding := strings.Repeat(" ", p.widths[i]-text.StringWidth(shown))
		switch {
		case p.fields[i].Type.IsNumber():
			padded[i] = padding + shown
		case i < len(row)-1:
			padded[i] = shown + padding
		default:
			padded[i] = shown
		}
	}
	fmt.Fprintln(p.out, "", strings.Join(padded, " | "))
}

func (p *tablePrinter) end() {
	if p.count == 0 {
		p.header()
	}
	fmt.Fprintf(p.out, "(%s)\n", countOf(p.count, "row"))
}
