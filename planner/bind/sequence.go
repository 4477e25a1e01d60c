package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/planner/lookup"
)

// noteSequence looks at a call of a function that takes a sequence's name. It makes a name that
// is written out mean the same in every session, and takes off the cast to regclass that
// PostgreSQL's own dumps put on it.
func (b *Binder) noteSequence(node *pg.FuncCall, name string) {
	privilege := sequencePrivileges[name]
	if privilege == 0 || len(node.Args) == 0 {
		return
	}
	b.Effects.Counts = b.Effects.Counts || name != "currval"
	if cast := node.Args[0].GetTypeCast(); cast != nil && lastName(cast.TypeName.Names) == "regclass" {
		node.Args[0] = cast.Arg
	}
	// A stored default is bound with no catalog, and its name is settled already.
	if literal := node.Args[0].GetAConst(); literal.GetSval() != nil && b.Catalog != nil {
		if sequence, err := b.Sequence(literal.GetSval().Sval, literal.Location); b.ok(literal.Location, err) {
			literal.GetSval().Sval = lookup.Spell(".", sequence.Schema, sequence.Name)
			b.references.need(sequence)
			b.ok(literal.Location, b.Actor.Invoker().Require(privilege, sequence))
		}
	} else {
		b.ok(node.Location, b.Actor.Invoker().RequireAdmin(name+" of a sequence whose name is computed"))
	}
}
