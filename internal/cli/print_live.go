package cli

import (
	"bufio"
	"container/list"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/term"

	"freshet/internal/types"
	"freshet/planner/statement"
)

// livePrinter shows a push query on a terminal. It keeps a keyed result and redraws it in place
// at the end of each step, and lets any other scroll.
type livePrinter struct {
	out      *bufio.Writer
	terminal int
	// fields are the query's own. In a row, _op and _cursor follow them.
	fields []types.Field
	// scrolling is nil once the result is known to be keyed.
	scrolling printer
	// current has the rows in the order in which their keys came.
	current list.List
	byKey   map[string]*list.Element
	drawn   int
}

func liveFormat(terminal int) printFormat {
	return func(out *bufio.Writer, fields []types.Field) printer {
		own := len(fields) - 2
		if own < 1 || fields[own].Name != statement.OpName || fields[own+1].Name != statement.CursorName {
			return newTablePrinter(out, fields)
		}
		p := &livePrinter{out: out, terminal: terminal, fields: fields[:own], byKey: map[string]*list.Element{}}
		if slices.ContainsFunc(fields, func(f types.Field) bool { return f.Key }) {
			p.draw()
		} else {
			p.scrolling = newTablePrinter(out, fields)
		}
		return p
	}
}

func (p *livePrinter) rows(rows [][]cell) {
	op, cursor := len(p.fields), len(p.fields)+1
	// An aggregate with no GROUP BY has a key of no columns, which only its upserts reveal.
	if slices.ContainsFunc(rows, func(row []cell) bool { return row[op].text == "upsert" && p.drawn == 0 }) {
		p.scrolling = nil
	}
	if p.scrolling != nil {
		p.scrolling.rows(rows)
		return
	}
	lastStep := -1
	for i, row := range rows {
		if !row[cursor].null {
			lastStep = i
		}
	}
	for i, row := range rows {
		if p.apply(row[op].text, row[:op]); i == lastStep {
			p.draw()
		}
	}
}

func (p *livePrinter) apply(op string, row []cell) {
	var key []byte
	for i, field := range p.fields {
		if field.Key {
			key = strconv.AppendQuote(strconv.AppendBool(key, row[i].null), row[i].text)
		}
	}
	switch held := p.byKey[string(key)]; {
	case op == "upsert" && held != nil:
		held.Value = row
	case op == "upsert":
		p.byKey[string(key)] = p.current.PushBack(row)
	case op == "delete" && held != nil:
		p.current.Remove(held)
		delete(p.byKey, string(key))
	}
}

// draw stays within the screen, since the cursor cannot return to a line that has wrapped or scrolled off.
func (p *livePrinter) draw() {
	// The header, its rule, the count and the cursor's line.
	const frame = 4
	width, height, _ := term.GetSize(p.terminal)
	if width == 0 || height == 0 {
		width, height = 80, 24
	}
	var shown [][]cell
	for row := p.current.Front(); row != nil && len(shown) < height-frame; row = row.Next() {
		shown = append(shown, row.Value.([]cell))
	}
	var picture strings.Builder
	buffered := bufio.NewWriter(&picture)
	table := newTable(buffered, p.fields)
	if table.rows(shown); len(shown) == 0 {
		table.header()
	}
	count := countOf(int64(p.current.Len()), "row")
	if len(shown) < p.current.Len() {
		count = fmt.Sprintf("the first %d of %s", len(shown), count)
	}
	fmt.Fprintf(buffered, "(%s, live)\n", count)
	buffered.Flush()
	if p.drawn > 0 {
		fmt.Fprint(p.out, text.CursorUp.Sprintn(p.drawn))
	}
	p.drawn = 0
	for line := range strings.SplitSeq(strings.TrimSuffix(picture.String(), "\n"), "\n") {
		fmt.Fprintf(p.out, "\r%s%s\n", clip(line, width-1), eraseLine)
		p.drawn++
	}
	fmt.Fprint(p.out, eraseBelow)
}

const eraseLine, eraseBelow = "\x1b[K", "\x1b[J"

// clip cuts a line to a number of a terminal's columns.
func clip(line string, width int) string {
	for at, r := range line {
		if width -= text.RuneWidth(r); width < 0 {
			return line[:at]
		}
	}
	return line
}

func (p *livePrinter) end() {
	if p.scrolling != nil {
		p.scrolling.end()
	}
}
