package define

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/planner/parse"
	"freshet/planner/statement"
)

func (d definer) vacuum(node *pg.VacuumStmt) (statement.Statement, error) {
	purge := false
	for _, item := range node.Options {
		switch option := item.GetDefElem(); {
		case !d.source.Checkpoint && (option.Defname == "full" || option.Defname == "analyze"):
			// These ask for no more than VACUUM always does.
		case d.source.Checkpoint || option.Defname != "purge":
			return nil, parse.ErrorAt(option.Location, sqlerr.Unsupported("%s (%s)", d.source.Command(), strings.ToUpper(option.Defname)))
		case option.Arg != nil:
			return nil, parse.ErrorAt(option.Location, sqlerr.New(sqlerr.Syntax, "PURGE takes no value"))
		default:
			purge = true
		}
	}
	for _, item := range node.Rels {
		if err := parse.Only(item.GetVacuumRelation(), "relation"); err != nil {
			return nil, err
		}
	}
	tables, err := d.tables(node.Rels, func(item *pg.Node) *pg.RangeVar { return item.GetVacuumRelation().Relation })
	if err == nil && (d.source.Activate || d.source.Deactivate) {
		return d.activate(tables)
	}
	if d.source.Checkpoint {
		return &statement.Checkpoint{Tables: tables}, err
	}
	return &statement.Vacuum{Tables: tables, Purge: purge}, err
}

// truncate takes CASCADE and RESTRICT alike, as there are no foreign keys to follow.
func (d definer) truncate(node *pg.TruncateStmt) (statement.Statement, error) {
	tables, err := d.tables(node.Relations, (*pg.Node).GetRangeVar)
	out := &statement.Define{Truncate: tables}
	for _, table := range tables {
		if err := statement.CheckWritable(table); err != nil {
			return nil, err
		}
		for _, column := range table.Columns {
			if sequence := d.Catalog.Object(column.OwnedSequence); sequence != nil && node.RestartSeqs {
				out.Restarts = append(out.Restarts, statement.Restart{Key: sequence.Key(), Next: sequence.GetSequence().Start})
			}
		}
	}
	return out, err
}
