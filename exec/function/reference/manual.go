package main

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"freshet/exec/aggregate"
	"freshet/exec/function"
	"freshet/internal/types"
)

//go:embed rules.md
var rules string

func manual() []byte {
	page := []byte("<!-- Written by `make generate` from exec/function and exec/aggregate. -->\n" + rules)
	for _, group := range function.Groups() {
		page = fmt.Appendf(page, "\n## %s\n\n| Function | Takes and gives | Meaning | Example |\n|---|---|---|---|\n", group.Title)
		for _, f := range group.Functions {
			example := code(f.Example)
			if f.Gives != "" {
				example += " → " + code(f.Gives)
			}
			page = appendRow(page, spellings(f), signatures(f), escapeText.Replace(f.Description), example)
		}
	}
	page = append(page, "\n## Aggregates\n\n[Aggregates](aggregates.md) has their result types and exactness.\n\n| Aggregate | Takes | Meaning |\n|---|---|---|\n"...)
	for _, name := range aggregate.Names() {
		usage, description := aggregate.Describe(name)
		if description == "" {
			description = "Another name for " + code(aggregateSignatures(name)[0].Name) + "."
		}
		page = appendRow(page, code(name), code(usage), description)
	}
	return page
}

var escapeText = strings.NewReplacer(`\`, `\\`, `_`, `\_`, `*`, `\*`, `~`, `\~`, `$`, `\$`)

func code(text string) string { return "`" + text + "`" }

func appendRow(page []byte, cells ...string) []byte {
	for _, cell := range cells {
		page = fmt.Appendf(page, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
	}
	return append(page, "|\n"...)
}

// spellings leaves out the name that plans use where SQL has an operator for it.
func spellings(f *function.Function) string {
	var names []string
	if !slices.ContainsFunc(f.Aliases, function.IsOperator) || strings.HasPrefix(f.Example, f.Name+"(") {
		names = append(names, code(f.Name))
	}
	for _, alias := range f.Aliases {
		names = append(names, code(alias))
	}
	return strings.Join(names, ", ")
}

func signatures(f *function.Function) string {
	var lines []string
	for _, s := range f.Signatures() {
		var params []string
		for _, t := range s.Params {
			params = append(params, typeName(t, s.SameType))
		}
		if s.Variadic {
			params = append(params, "...")
		}
		lines = append(lines, fmt.Sprintf("(%s) → %s", strings.Join(params, ", "), typeName(s.Result, true)))
	}
	return strings.Join(lines, "<br>")
}

func typeName(t types.Type, sameType bool) string {
	switch kind := t.Kind; {
	case t.IsArray():
		return typeName(t.Element(), sameType) + "[]"
	case kind == types.KindFloat64:
		return "double"
	case kind != types.KindNull:
		return kind.String()
	case sameType:
		return "T"
	}
	return "any"
}
