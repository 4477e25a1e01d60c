package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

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
