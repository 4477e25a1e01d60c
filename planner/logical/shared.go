package logical

import "slices"

// Reference reads the rows of a plan that is evaluated once, however many read it.
type Reference struct {
	leaf
	Plan *Plan
	// Output[i] holds the plan's column Source[i].
	Output, Source []*Column
}

// NewReference reads all of a plan's result, into new columns.
func NewReference(plan *Plan) *Reference {
	return &Reference{Plan: plan, Output: Like(plan.Output), Source: slices.Clone(plan.Output)}
}

// Columns implements Node.
func (r *Reference) Columns() []*Column { return r.Output }

// Exprs implements Node.
func (*Reference) Exprs() []**Expr { return nil }

// Like returns new columns with the names and types of some others.
func Like(columns []*Column) []*Column {
	made := make([]*Column, len(columns))
	for i, column := range columns {
		made[i] = &Column{Name: column.Name, Type: column.Type, Alias: column.Alias}
	}
	return made
}

// EachPart visits the plans that a node itself uses, by a Reference or in a subquery.
func EachPart(node Node, visit func(*Plan)) {
	if reference, ok := node.(*Reference); ok {
		visit(reference.Plan)
	}
	for _, place := range node.Exprs() {
		(*place).Find(func(part *Expr) bool {
			if part.Op == OpSubquery {
				visit(part.Subquery.Plan)
			}
			return false
		})
	}
}

// Parts lists the plans that p uses, each once and before any that uses it, and then p.
func (p *Plan) Parts() (parts []*Plan) {
	var add func(*Plan)
	add = func(part *Plan) {
		if !slices.Contains(parts, part) {
			Walk(&part.Root, func(place *Node) { EachPart(*place, add) })
			parts = append(parts, part)
		}
	}
	add(p)
	return parts
}
