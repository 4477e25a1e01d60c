package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"freshet/internal/types"
)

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
