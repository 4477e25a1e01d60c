package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/logical"
	"freshet/planner/lookup"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// conflictKeys returns the unique indexes that an ON CONFLICT clause names: all, if it names none.
func (b *Binder) conflictKeys(clause *pg.OnConflictClause, table *catalogpb.Table) []*catalogpb.Index {
	keys := slices.DeleteFunc(slices.Clone(table.Indexes), func(index *catalogpb.Index) bool { return !index.Unique })
	target := clause.Infer
	if target == nil {
		if clause.Action == pg.OnConflictAction_ONCONFLICT_UPDATE {
			b.fail(clause.Location, sqlerr.New(sqlerr.Syntax, "ON CONFLICT DO UPDATE needs a key").WithHint("write ON CONFLICT (columns) DO UPDATE"))
		}
		return keys
	}
	if !b.only(target, "index_elems", "conname") {
		return nil
	}
	if target.Conname != "" {
		names := make([]string, len(keys))
		for i, key := range keys {
			names[i] = key.Name
		}
		if places := b.Match(target.Conname, names); len(places) > 0 {
			return keys[places[0]:][:1]
		}
		b.fail(target.Location, lookup.Suggest(sqlerr.New(sqlerr.UndefinedObject, "%q has no key called %q", table.Name, target.Conname), target.Conname, names))
		return nil
	}
	var ids []uint32
	for _, item := range target.IndexElems {
		b.only(item.GetIndexElem(), "name", "ordering", "nulls_ordering")
		column, err := b.Column(table, item.GetIndexElem().Name)
		if !b.ok(target.Location, err) {
			return nil
		}
		ids = append(ids, column.Id)
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	at := slices.IndexFunc(keys, func(key *catalogpb.Index) bool { return slices.Equal(slices.Sorted(slices.Values(key.Columns)), ids) })
	if at < 0 {
		b.failf(target.Location, sqlerr.InvalidColumnRef, "%q has no PRIMARY KEY or UNIQUE constraint on just the columns of ON CONFLICT", table.Name)
		return nil
	}
	return keys[at:][:1]
}

// updateOnConflict binds DO UPDATE as an Update of the pairs that an Insert holds, and returns
// its plan's place for the ordinal of each proposed row.
func (b *Binder) updateOnConflict(clause *pg.OnConflictClause, insert *Step, target relation) (update *Step, ordinal int) {
	table := insert.Table
	var pairs holding
	rows := relation{scope: slices.Clone(target.scope)}
	for i, e := range target.scope {
		pairs.add(e.name, e.column.Type, statement.Rival, i)
	}
	for i, column := range table.Declared() {
		pairs.add("excluded."+column.Name, column.ValueType(), statement.Written, i)
		rows.scope = append(rows.scope, entry{table: "excluded", name: column.Name})
	}
	ordinal = pairs.add("ordinal", types.Int64, statement.Ordinal, 0)
	held, scan := b.hold("conflicts", pairs)
	insert.OnConflict.Pairs, rows.node = held, scan
	for i := range rows.scope {
		rows.scope[i].column = scan.All[i]
	}
	update = &Step{Step: statement.Step{Action: statement.Update, Table: table, Repeats: statement.RefuseRepeats}}
	b.setColumns(update, scan.All[:len(target.scope)], clause.TargetList, rows.scope)
	insert.OnlyOverwrites = clause.WhereClause == nil && b.err == nil && takesWholeRow(update, scan.All[:len(target.scope)], scan.All[len(target.scope):])
	ordinal = update.add("ordinal", logical.Ref(scan.All[ordinal]))
	b.addStep(update, b.where(rows, clause.WhereClause))
	return update, ordinal
}
