package define

import (
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/planner/bind"
	"freshet/planner/lookup"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// removal is what a statement drops, and finds what must go with it.
type removal struct {
	definer
	cascade bool
	out     *statement.Define
	// objects has the dropped objects by key.
	objects map[string]*catalogpb.Object
	// altered is the table that loses columns, if there is one.
	altered *draft
	columns []*catalogpb.Column
}

func (d definer) newRemoval(out *statement.Define, behavior pg.DropBehavior) *removal {
	return &removal{definer: d, out: out, cascade: behavior == pg.DropBehavior_DROP_CASCADE, objects: map[string]*catalogpb.Object{}}
}

func droppedName(node *pg.Node) *pg.RangeVar {
	return lookup.Qualified(parse.Names(node.GetList().GetItems()), parse.NoLocation)
}

func isMissing(err error) bool {
	code := sqlerr.CodeOf(err)
	return code == sqlerr.UndefinedTable || code == sqlerr.UndefinedSchema || code == sqlerr.UndefinedFunction
}

func (d definer) drop(node *pg.DropStmt) (statement.Statement, error) {
	if node.RemoveType == pg.ObjectType_OBJECT_INDEX {
		return d.dropIndexes(node)
	}
	r := d.newRemoval(new(statement.Define), node.Behavior)
	for _, name := range node.Objects {
		found, err := d.toDrop(node.RemoveType, name)
		if err == nil {
			err = d.Actor.Require(access.Drop, found.Record())
		}
		switch {
		case err != nil && (!node.MissingOk || !isMissing(err)):
			return nil, err
		case found.Table != nil:
			r.addTable(found.Table)
		case found.Object != nil:
			r.addObject(found.Object)
		}
	}
	if len(r.objects)+len(r.out.DropTables) == 0 {
		return &statement.Nothing{}, nil
	}
	return r.out, r.complete()
}

func (d definer) toDrop(kind pg.ObjectType, name *pg.Node) (found lookup.Relation, err error) {
	switch kind {
	case pg.ObjectType_OBJECT_TABLE:
		found.Table, err = d.WritableTable(droppedName(name))
	case pg.ObjectType_OBJECT_MATVIEW:
		found.Table, err = d.materialized(droppedName(name), false)
	case pg.ObjectType_OBJECT_VIEW:
		if table, _ := d.materialized(droppedName(name), true); table != nil {
			return found, sqlerr.New(sqlerr.WrongObjectType, "%q is a materialized view", table.Name).WithHint("use DROP MATERIALIZED VIEW")
		}
		found, err = d.Relation(droppedName(name), "view")
	case pg.ObjectType_OBJECT_FOREIGN_TABLE:
		found, err = d.Relation(droppedName(name), "foreign table")
	case pg.ObjectType_OBJECT_SEQUENCE:
		found, err = d.Relation(droppedName(name), "sequence")
	case pg.ObjectType_OBJECT_FUNCTION, pg.ObjectType_OBJECT_ROUTINE:
		found.Object, err = d.findFunction(name.GetObjectWithArgs())
	case pg.ObjectType_OBJECT_SCHEMA:
		found.Object, err = d.findSchema(name.GetString_().GetSval())
	default:
		err = sqlerr.Unsupported("%s", d.source.Command())
	}
	return found, err
}

func (r *removal) addTable(table *catalogpb.Table) {
	if !slices.Contains(r.out.DropTables, table) {
		r.out.DropTables = append(r.out.DropTables, table)
		for _, column := range table.Columns {
			r.addOwned(column)
		}
	}
}

// addColumn lets the statement cascade only if it says so for each column.
func (r *removal) addColumn(table *draft, column *catalogpb.Column, behavior pg.DropBehavior) {
	r.altered, r.columns, r.cascade = table, append(r.columns, column), r.cascade && behavior == pg.DropBehavior_DROP_CASCADE
	r.addOwned(column)
}

func (r *removal) addOwned(column *catalogpb.Column) {
	if sequence := r.Catalog.Object(column.OwnedSequence); sequence != nil {
		r.addObject(sequence)
	}
}

func (r *removal) addObject(object *catalogpb.Object) {
	if r.objects[object.Key()] == nil {
		r.objects[object.Key()], r.out.DropObjects = object, append(r.out.DropObjects, object)
	}
}

// complete adds all that depends on what is dropped, or without CASCADE refuses.
func (r *removal) complete() error {
	for _, table := range r.Catalog.Tables() {
		if len(r.objects) == 0 {
			break
		}
		if schema := r.objects[catalogpb.SchemaKind.Key(table.Schema, "")]; schema != nil {
			if !r.cascade {
				return inTheWay(schema.Label(), fmt.Sprintf("table %q", table.Name))
			}
			r.addTable(table)
		}
	}
	for before := -1; before != len(r.objects)+len(r.out.DropTables); {
		before = len(r.objects) + len(r.out.DropTables)
		for _, table := range r.Catalog.Tables() {
			if needed := r.neededByDerived(table); needed != "" {
				if !r.cascade {
					return inTheWay(needed, table.Label())
				}
				r.addTable(table)
			}
		}
		for _, object := range r.Catalog.Objects() {
			if needed := r.neededBy(object); needed != "" && r.objects[object.Key()] == nil {
				if !r.cascade {
					return inTheWay(needed, object.Label())
				}
				r.addObject(object)
			}
		}
	}
	if len(r.objects) == 0 {
		return nil
	}
	return each(r.Catalog.Tables(), r.dropDefaults)
}

func inTheWay(needed, dependent string) error {
	return sqlerr.New(sqlerr.DependentObjects, "cannot drop %s, because %s depends on it", needed, dependent).WithHint("add CASCADE to drop that too")
}

// neededBy names something that is dropped and that an object needs, or returns "".
func (r *removal) neededBy(object *catalogpb.Object) string {
	for _, key := range append(slices.Clip(object.Needs), catalogpb.SchemaKind.Key(object.Schema, "")) {
		if needed := r.objects[key]; needed != nil {
			return needed.Label()
		}
	}
	for _, table := range r.out.DropTables {
		if object.Reads(table.Id) {
			return fmt.Sprintf("table %q", table.Name)
		}
	}
	for _, column := range r.columns {
		if object.ReadsColumn(r.altered.def.Id, column.Id) {
			return fmt.Sprintf("column %q", column.Name)
		}
	}
	return ""
}

// dropDefaults frees a table that stays from the sequences that go.
func (r *removal) dropDefaults(table *catalogpb.Table) error {
	isDropped := func(key string) bool { return r.objects[key] != nil }
	touched := func(column *catalogpb.Column) bool {
		return isDropped(column.OwnedSequence) || slices.ContainsFunc(column.Needs, isDropped)
	}
	revised := r.altered
	switch {
	case revised != nil && revised.old == table:
	case slices.Contains(r.out.DropTables, table) || !slices.ContainsFunc(table.Columns, touched):
		return nil
	default:
		revised = r.revise(table)
		r.out.Alter = append(r.out.Alter, &statement.Alteration{Old: table, New: revised.def})
	}
	for _, column := range revised.def.Columns {
		if isDropped(column.OwnedSequence) {
			column.OwnedSequence = ""
		}
		if at := slices.IndexFunc(column.Needs, isDropped); at >= 0 {
			if !r.cascade {
				return inTheWay(r.objects[column.Needs[at]].Label(), fmt.Sprintf("the default of column %q of %q", column.Name, table.Name))
			}
			clearDefault(column)
		}
	}
	return nil
}

func clearDefault(column *catalogpb.Column) {
	column.DefaultSql, column.Needs, column.AlwaysGenerated = "", nil, false
}

// DropTable plans DROP TABLE without CASCADE.
func DropTable(catalog lookup.Catalog, table *catalogpb.Table) (*statement.Define, error) {
	r := definer{Binder: &bind.Binder{Resolver: lookup.Resolver{Catalog: catalog}}}.newRemoval(new(statement.Define), pg.DropBehavior_DROP_RESTRICT)
	r.addTable(table)
	return r.out, r.complete()
}
