package define

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/planner/lookup"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// columnIDs resolves a list of column names, of which none may come twice.
func (d *draft) columnIDs(names []string) (ids []uint32, err error) {
	for _, name := range names {
		column, err := d.Column(d.def, name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(ids, column.Id) {
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "column %q is listed twice", column.Name)
		}
		ids = append(ids, column.Id)
	}
	return ids, nil
}

func (d *draft) addIndex(index *catalogpb.Index, names []string) (err error) {
	if index.Columns, err = d.columnIDs(names); err != nil {
		return err
	}
	named, suffix := index.Columns, "idx"
	switch {
	case index.Primary && d.old != nil:
		return sqlerr.Unsupported("adding a PRIMARY KEY to a table that exists").WithHint("add a UNIQUE constraint")
	case index.Primary && d.def.Key().GetPrimary():
		return sqlerr.New(sqlerr.InvalidDefinition, "%q has more than one PRIMARY KEY", d.def.Name)
	case index.Primary:
		named, suffix = nil, "pkey"
		for _, id := range index.Columns {
			d.def.Column(id).NotNull = true
		}
	case index.Unique:
		suffix = "key"
	}
	index.Name, err = d.constraintName(index.Name, named, suffix)
	index.Id, d.def.Indexes = d.nextID(), append(d.def.Indexes, index)
	return err
}

// indexedElsewhere reports whether another table has an index of a name. DROP INDEX names no
// table, so such names are unique in the schema.
func (d *draft) indexedElsewhere(name string) bool {
	return slices.ContainsFunc(d.Catalog.Tables(), func(table *catalogpb.Table) bool {
		return table != d.old && table.Schema == d.def.Schema && table.Name != d.def.Name && slices.ContainsFunc(table.Indexes, func(index *catalogpb.Index) bool { return index.Name == name })
	})
}

// createIndex takes ASC, DESC, CONCURRENTLY and the methods btree and hash alike, as none of
// them can change a result.
func (d definer) createIndex(node *pg.IndexStmt) (statement.Statement, error) {
	if err := parse.Only(node, "idxname", "relation", "access_method", "index_params", "unique", "concurrent", "if_not_exists"); err != nil {
		return nil, err
	}
	if node.AccessMethod != "btree" && node.AccessMethod != "hash" {
		return nil, sqlerr.Unsupported("the index method %s", node.AccessMethod)
	}
	var names []string
	for _, param := range node.IndexParams {
		if err := parse.Only(param.GetIndexElem(), "name", "ordering", "nulls_ordering"); err != nil {
			return nil, err
		}
		names = append(names, param.GetIndexElem().Name)
	}
	planned, err := d.alter(node.Relation, false, func(table *draft) error {
		return table.addIndex(&catalogpb.Index{Name: node.Idxname, Unique: node.Unique}, names)
	})
	if node.IfNotExists && sqlerr.CodeOf(err) == sqlerr.DuplicateObject {
		return &statement.Nothing{}, nil
	}
	return planned, err
}

func (d definer) dropIndexes(node *pg.DropStmt) (statement.Statement, error) {
	var table *draft
	for _, object := range node.Objects {
		name := droppedName(object)
		schemas, err := d.Searched(name)
		if err != nil && (!node.MissingOk || !isMissing(err)) {
			return nil, err
		}
		owners, ids, names := d.indexesIn(schemas)
		at, err := d.findObject("index", name.Relname, names, node.MissingOk)
		switch {
		case err != nil:
			return nil, err
		case at < 0:
			continue
		case table == nil:
			table = d.revise(owners[at])
		case table.old != owners[at]:
			return nil, sqlerr.Unsupported("dropping the indexes of several tables in one statement")
		}
		if err := table.dropIndex(ids[at]); err != nil {
			return nil, err
		}
	}
	if table == nil {
		return &statement.Nothing{}, nil
	}
	return table.altered()
}

// indexesIn lists the indexes of some schemas, but for those that an earlier one hides.
func (d definer) indexesIn(schemas []string) (owners []*catalogpb.Table, ids []uint32, names []string) {
	for _, schema := range schemas {
		hidden := slices.Clone(names)
		for _, table := range d.Catalog.Tables() {
			for _, index := range table.Indexes {
				if table.Schema == schema && !slices.Contains(hidden, index.Name) && d.Actor.Has(access.Any, table) {
					owners, ids, names = append(owners, table), append(ids, index.Id), append(names, index.Name)
				}
			}
		}
	}
	return owners, ids, names
}

// findObject returns the place of an index or a constraint among some names, or -1.
func (d definer) findObject(noun, name string, names []string, missingOK bool) (int, error) {
	switch places := d.Match(name, names); {
	case len(places) == 1:
		return places[0], nil
	case len(places) > 1:
		return -1, sqlerr.New(sqlerr.AmbiguousColumn, "the %s name %q is ambiguous", noun, name)
	case missingOK:
		return -1, nil
	}
	return -1, lookup.Suggest(sqlerr.New(sqlerr.UndefinedObject, "%s %q does not exist", noun, name), name, names)
}

func (d *draft) dropIndex(id uint32) error {
	def := d.def
	// Storage may have sorted the rows by the key, or not yet have settled which of them win.
	if key := def.Key(); key.GetId() == id && (key.Primary || def.Layout == catalogpb.Layout_LAYOUT_KEY || def.ReplaceOnConflict) {
		return sqlerr.New(sqlerr.DependentObjects, "cannot drop %q, the key by which %q is stored", key.Name, def.Name)
	}
	def.Indexes = slices.DeleteFunc(def.Indexes, func(index *catalogpb.Index) bool { return index.Id == id })
	return nil
}
