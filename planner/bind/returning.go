package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/planner/logical"
	"freshet/planner/statement"
)

// returnable is the names that a RETURNING list may use, and what must be held for it.
type returnable struct {
	holding
	scope scope
	// places has each entry's place among the held columns, or -1 if the list does not use it.
	places []int
}

// offer lets a RETURNING list see the rows of a step. The columns of target are the new values,
// unless the step deletes. A new row has no _seq yet, and an inserted one no _time.
func offer(list []*pg.Node, step *Step, target *logical.Scan, rows scope) *returnable {
	out, used := new(returnable), mentionsIn(list...)
	for _, e := range rows {
		written := e.column.Scan == target && step.Action != statement.Delete
		place := -1
		switch {
		case written && (e.column == target.Seq() || e.hidden && step.Action == statement.Insert):
			continue
		case !used.has(e.table, e.name):
		case written:
			place = out.add(e.name, e.column.Type, statement.Written, slices.Index(target.All, e.column))
		default:
			place = out.add(e.name, e.column.Type, statement.Planned, step.add(e.name, logical.Ref(e.column)))
		}
		out.scope, out.places = append(out.scope, e), append(out.places, place)
	}
	return out
}

// returning binds a RETURNING list over held rows, which come in the order of a held column if
// its place is not -1.
func (b *Binder) returning(list []*pg.Node, offered *returnable, order int) (*statement.Held, *relation) {
	held, scan := b.hold("returned", offered.holding)
	q := &block{relation: relation{node: scan, scope: offered.scope}}
	for i, place := range offered.places {
		if place >= 0 {
			q.scope[i].column = scan.All[place]
		}
	}
	if order >= 0 {
		q.node = &logical.Sort{Unary: logical.Unary{Input: scan}, Keys: []logical.SortKey{{Column: scan.All[order]}}}
	}
	for _, node := range list {
		item := node.GetResTarget()
		if star := item.Val.GetColumnRef(); isStar(star) {
			b.star(q, star)
		} else {
			value := b.spelt(b.settle(b.expr(item.Val, context{scope: q.scope, clause: "RETURNING"})))
			q.targets = append(q.targets, target{name: b.targetName(item, q.scope), value: value})
		}
		if !b.fits(len(q.targets), "columns") {
			break
		}
	}
	return held, new(q.result())
}
