package consume

import (
	"slices"
	"time"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/internal/access"
	"freshet/internal/convert"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/planner/bind"
	"freshet/planner/logical"
	"freshet/planner/lookup"
	"freshet/planner/parse"
)

// read leaves out the best-effort filter, which the relations above apply again.
func (r *reader) read(rel *pb.ReadRel) relation {
	declared := r.schema(rel.BaseSchema)
	out := failed()
	switch source := rel.ReadType.(type) {
	case *pb.ReadRel_NamedTable_:
		r.refuseEnhancement(source.NamedTable.AdvancedExtension)
		out = r.table(source.NamedTable.Names, declared)
	case *pb.ReadRel_VirtualTable_:
		out = r.values(source.VirtualTable, declared)
	default:
		r.ok(plan.Refuse(rel, "read_type", "source"))
	}
	out = r.where(out, rel.Filter)
	if mask := rel.Projection.GetSelect(); mask != nil {
		positions := make([]int32, len(mask.StructItems))
		for i, item := range mask.StructItems {
			if positions[i] = item.Field; item.Child != nil {
				r.refuse("a nested Substrait projection mask")
			}
		}
		out.fields = picked(r, out.fields, positions...)
	}
	return out
}

func (r *reader) schema(named *pb.NamedStruct) []*logical.Column {
	names, kinds := named.GetNames(), named.GetStruct().GetTypes()
	if !r.fits(len(kinds), "fields") {
		return nil
	}
	columns := make([]*logical.Column, len(kinds))
	for i, kind := range kinds {
		columns[i] = &logical.Column{Type: r.typeOf(kind)}
	}
	if named == nil || len(names) != len(kinds) {
		r.malformed("a read needs a base schema with a name for each type")
		return nil
	}
	for i, name := range names {
		columns[i].Name = name
	}
	return columns
}

// table finds the declared columns by name, so that a plan outlives the adding of others.
func (r *reader) table(names []string, declared []*logical.Column) relation {
	if len(names) == 0 || len(names) > 3 {
		r.malformed("a table's name has %d parts", len(names))
		return failed()
	}
	found, err := r.resolver.Relation(lookup.Qualified(names, parse.NoLocation), "table", "view", "foreign table")
	if !r.ok(err) || !r.ok(r.resolver.Actor.Require(access.Select, found.Record())) {
		return failed()
	}
	name := names[len(names)-1]
	out, stored := r.stored(found)
	values := make([]*logical.Expr, len(declared))
	for i, wanted := range declared {
		places := r.resolver.Match(wanted.Name, stored)
		if len(places) != 1 {
			r.ok(lookup.Suggest(sqlerr.New(sqlerr.UndefinedColumn, "column %q of %q does not exist", wanted.Name, name), wanted.Name, stored))
			return failed()
		}
		values[i] = r.asDeclared(name, out.fields[places[0]], wanted)
	}
	out.fields = r.columnsFor(&out, values)
	return out
}

// stored returns the rows of a table or a view, and their columns' names.
func (r *reader) stored(found lookup.Relation) (out relation, names []string) {
	if found.Table != nil {
		out = whole(logical.NewScan(found.Table, found.Table.Name))
		for _, column := range out.fields {
			names = append(names, column.Name)
		}
		return out, names
	}
	// One binder reads all of the plan's views, so that they share its limits.
	source, err := parse.Parse("TABLE " + lookup.Spell(".", found.Object.Schema, found.Object.Name))
	if !r.ok(err) {
		return failed(), nil
	}
	if r.views == nil {
		r.views = bind.New(source, r.resolver.Catalog, nil, time.UTC)
		r.views.Actor = r.resolver.Actor
	}
	rows, err := r.views.Query(source.Node.GetSelectStmt())
	if !r.ok(err) {
		return failed(), nil
	}
	if r.views.Effects.Counts {
		r.refuse("moving a sequence in a Substrait plan")
	}
	return relation{rows.Root, rows.Output}, rows.Names
}

// asDeclared reads a stored column whose type the plan may have widened, or spelt more loosely.
func (r *reader) asDeclared(table string, stored, declared *logical.Column) *logical.Expr {
	switch {
	case stored.Type.Kind == declared.Type.Kind && !stored.Type.IsArray():
		return logical.Ref(stored)
	case !convert.Allowed(stored.Type, declared.Type, convert.Implicit):
		return r.fail(sqlerr.New(sqlerr.DatatypeMismatch, "the plan takes column %q of %q for %s, but it is %s",
			declared.Name, table, declared.Type, stored.Type))
	}
	return logical.Cast(logical.Ref(stored), declared.Type)
}

func (r *reader) values(table *pb.ReadRel_VirtualTable, declared []*logical.Column) relation {
	node := &logical.Values{Output: declared}
	for _, column := range declared {
		column.Type = r.settle(logical.Null(column.Type)).Type
	}
	add := func(row []*logical.Expr) {
		if node.Rows++; len(row) != len(declared) {
			r.malformed("a row of a virtual table has %d values for %d fields", len(row), len(declared))
			return
		}
		for i, cell := range row {
			node.Cells = append(node.Cells, r.cast(cell, declared[i].Type))
		}
	}
	for _, row := range table.Expressions {
		add(r.exprs(row.Fields, scope{}))
	}
	for _, row := range table.Values { //nolint:staticcheck // Older producers write rows so.
		cells := make([]*logical.Expr, len(row.Fields))
		for i, literal := range row.Fields {
			cells[i] = r.literal(literal)
		}
		add(cells)
	}
	return relation{node, slices.Clone(declared)}
}
