// Package explain prints a logical plan: a line per node, with its inputs indented below it.
package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"freshet/planner/logical"
)

// Lines describes a plan. Times are shown in a zone.
func Lines(plan *logical.Plan, zone *time.Location) []string {
	p := &printer{zone: zone, parts: plan.Parts(), labels: map[*logical.Column]string{}, taken: map[string]bool{}}
	for _, part := range p.parts {
		logical.Walk(&part.Root, func(place *logical.Node) {
			if _, ok := (*place).(*logical.Scan); ok {
				p.scans++
			}
		})
	}
	if plan.Continuous {
		p.notes = recomputation(p.parts)
	}
	var lines []string
	for _, part := range p.parts {
		tree, heading := p.tree(part.Root, "  "), "Output "+list(part.Output, p.column)
		if part != plan {
			heading = "Once " + p.part(part) + " (" + list(part.Output, p.column) + ")"
		}
		lines = slices.Concat([]string{heading}, tree, lines)
	}
	return lines
}

type printer struct {
	zone  *time.Location
	parts []*logical.Plan
	// Stored columns are named with their table when there are several scans.
	scans int
	// labels names each column as it is first printed; taken holds the same names.
	labels   map[*logical.Column]string
	taken    map[string]bool
	numbered int
	// notes follow the lines of some nodes.
	notes map[logical.Node]string
}

// tree prints the inputs first, so that columns are numbered in the order they are computed.
func (p *printer) tree(node logical.Node, indent string) []string {
	var lines []string
	for _, input := range node.Inputs() {
		lines = append(lines, p.tree(*input, indent+"  ")...)
	}
	return slices.Insert(lines, 0, indent+p.node(node)+p.notes[node])
}

func (p *printer) node(node logical.Node) string {
	switch node := node.(type) {
	case *logical.Scan:
		return p.scan(node)
	case *logical.Values:
		return p.values(node)
	case *logical.Filter:
		return "Filter " + p.conditions(node.Conditions)
	case *logical.Compute:
		return "Compute " + list(node.Added, func(column *logical.Column) string {
			return p.column(column) + " := " + p.expr(node.Values[slices.Index(node.Added, column)])
		})
	case *logical.Aggregate:
		return "Aggregate" + clause(" ", list(node.Measures, p.measure)) + clause(" by ", list(node.Keys, p.column))
	case *logical.GroupingSets:
		return p.groupingSets(node)
	case *logical.Sort:
		return "Sort " + list(node.Keys, p.sortKey)
	case *logical.Limit:
		return "Limit" + clause(" ", p.expr(node.Count)) + clause(" offset ", p.expr(node.Offset))
	case *logical.GapFill:
		return p.gapFill(node)
	case *logical.Window:
		return "Window " + list(node.Calls, p.windowCall) + clause(" partition by ", list(node.Partition, p.column)) + clause(" order by ", list(node.Order, p.sortKey))
	case *logical.EventWindow:
		return p.eventWindow(node)
	case *logical.Admission:
		return "Drop rows whose windows ended " + node.Allowance.String() + " before the event clock"
	case *logical.Gate:
		return p.gate(node)
	case *logical.Clocked:
		return "Judge again each second"
	case *logical.Lookup:
		return "Lookup: each new event meets this as it then is"
	case *logical.Join:
		return p.join(node)
	case *logical.AsofJoin:
		return p.asofJoin(node)
	case *logical.Reference:
		return "Read " + p.part(node.Plan) + " (" + list(node.Output, p.column) + ")"
	case *logical.Union:
		return "Union " + p.union(node)
	case *logical.Expand:
		return p.expand(node)
	case *logical.Recursion:
		return p.recursion(node)
	case *logical.Working:
		return "Last round (" + list(node.Output, p.column) + ")"
	}
	return fmt.Sprintf("%T", node)
}

func (p *printer) scan(scan *logical.Scan) string {
	text := "Scan " + scan.Table.Name
	if scan.Alias != scan.Table.Name {
		text += " as " + scan.Alias
	}
	names := list(scan.Output, func(column *logical.Column) string { return column.Name })
	return text + " (" + names + ")" + clause(" using ", scan.Index.GetName()) + clause(" where ", p.conditions(scan.Conditions))
}

// shownRows is how many rows of a VALUES list are printed.
const shownRows = 3

func (p *printer) values(values *logical.Values) string {
	var rows []string
	for i := range min(values.Rows, shownRows) {
		rows = append(rows, "("+list(values.Cells[i*len(values.Output):][:len(values.Output)], p.expr)+")")
	}
	if values.Rows > shownRows {
		rows = append(rows, fmt.Sprintf("and %d more", values.Rows-shownRows))
	}
	return "Values " + strings.Join(rows, ", ")
}

func (p *printer) sortKey(key logical.SortKey) string {
	text := p.column(key.Column)
	if key.Descending {
		text += " DESC"
	}
	switch {
	case key.NullsFirst && !key.Descending:
		text += " NULLS FIRST"
	case !key.NullsFirst && key.Descending:
		text += " NULLS LAST"
	}
	return text
}

// column gives each column a label of its own, with a number where its name will not do.
func (p *printer) column(column *logical.Column) string {
	label, ok := p.labels[column]
	if ok {
		return label
	}
	if label = column.Name; column.Scan != nil && p.scans > 1 {
		label = column.Scan.Alias + "." + label
	}
	if label == "" || p.taken[label] {
		p.numbered++
		label = fmt.Sprintf("%s#%d", label, p.numbered)
	}
	p.labels[column], p.taken[label] = label, true
	return label
}

func list[T any](items []T, spell func(T) string) string { return joined(items, spell, ", ") }

func joined[T any](items []T, spell func(T) string, separator string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = spell(item)
	}
	return strings.Join(texts, separator)
}

// clause is nothing when its text is.
func clause(keyword, text string) string {
	if text == "" {
		return ""
	}
	return keyword + text
}
