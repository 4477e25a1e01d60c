package define

import (
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"freshet/internal/sqlerr"
	"freshet/planner/lookup"
	"freshet/proto/catalogpb"
)

// checkDerivations refuses a change of a table that its own query, or the stored plan of a query
// that reads it, would not survive.
func (d *draft) checkDerivations() error {
	uniques := func(def *catalogpb.Table) (ids []uint32) {
		for _, index := range def.Indexes {
			if index.Unique {
				ids = append(ids, index.Id)
			}
		}
		return ids
	}
	sameRules := func(a, b *catalogpb.Column) bool {
		return a.Id == b.Id && a.NotNull == b.NotNull && a.DefaultSql == b.DefaultSql
	}
	if own := d.def.Derivation; own != nil && own.Revision == d.old.Derivation.Revision &&
		(!slices.EqualFunc(d.old.Columns, d.def.Columns, sameRules) || !slices.Equal(uniques(d.old), uniques(d.def)) || len(d.def.Checks) > 0) {
		return sqlerr.New(sqlerr.WrongObjectType, "the columns and constraints of %s come from its query", d.old.Label()).
			WithHint("ALTER MATERIALIZED VIEW v ADD COLUMN c AS aggregate adds a column")
	}
	for _, reader := range d.Catalog.Tables() {
		planned := reader.Derivation.Input(d.old.Id)
		if planned == nil || slices.Contains(d.out.DropTables, reader) {
			continue
		}
		lostKey := slices.ContainsFunc(uniques(planned), func(id uint32) bool { return !slices.Contains(uniques(d.def), id) })
		lostRule := slices.ContainsFunc(d.def.Columns, func(c *catalogpb.Column) bool {
			return !c.NotNull && planned.Column(c.Id).GetNotNull() && readsColumn(reader, d.old.Id, c.Id)
		})
		if lostKey || lostRule {
			return sqlerr.New(sqlerr.DependentObjects, "cannot drop a key or a NOT NULL of %s, because %s depends on it", d.old.Label(), reader.Label())
		}
		// A ranking keeps expired rows, whose keys new rows may take.
		if planned.RetentionMicros == nil && d.def.RetentionMicros != nil && planned.Key() != nil && reader.Key() != nil && ranks(reader.Derivation) {
			return sqlerr.New(sqlerr.DependentObjects, "cannot give %s a retention, because %s ranks its rows and counts on their keys", d.old.Label(), reader.Label()).
				WithHint("drop that, set the retention, and create it again")
		}
	}
	return nil
}

// ranks reports whether a stored plan has a window function or a LIMIT.
func ranks(derivation *catalogpb.Derivation) (found bool) {
	plan := new(pb.Plan)
	if proto.Unmarshal(derivation.Plan, plan) != nil {
		return true
	}
	_ = protorange.Range(plan.ProtoReflect(), func(at protopath.Values) error {
		if message, ok := at.Index(-1).Value.Interface().(protoreflect.Message); ok {
			rel, _ := message.Interface().(*pb.Rel)
			found = found || rel.GetWindow() != nil || rel.GetFetch() != nil
		}
		return nil
	})
	return found
}

// readsColumn reports whether a stored result's query names a table's column, or may through a view or a function.
func readsColumn(reader *catalogpb.Table, table uint64, column uint32) bool {
	view := reader.AsView()
	input := reader.Derivation.Input(table)
	return view.ReadsColumn(table, column) || input != nil && !view.Reads(table) && input.Column(column) != nil
}

// neededByDerived names something that is dropped and that a stored result needs, or returns "".
func (r *removal) neededByDerived(reader *catalogpb.Table) string {
	if reader.Derivation == nil || slices.Contains(r.out.DropTables, reader) {
		return ""
	}
	for _, table := range r.out.DropTables {
		if reader.Derivation.Input(table.Id) != nil {
			return table.Label()
		}
	}
	for _, column := range r.columns {
		if readsColumn(reader, r.altered.def.Id, column.Id) {
			return "column " + lookup.Quote(column.Name)
		}
	}
	return r.neededBy(reader.AsView())
}

// checkReplaceable refuses a new text for a view or a function that a stored result was planned with.
func (d definer) checkReplaceable(object *catalogpb.Object) error {
	seen := map[string]bool{}
	var reaches func(key string) bool
	reaches = func(key string) bool {
		known := seen[key]
		seen[key] = true
		return key == object.Key() || !known && slices.ContainsFunc(d.Catalog.Object(key).GetNeeds(), reaches)
	}
	for _, table := range d.Catalog.Tables() {
		if slices.ContainsFunc(table.Derivation.GetNeeds(), reaches) {
			return sqlerr.New(sqlerr.DependentObjects, "cannot replace %s, because %s depends on it", object.Label(), table.Label())
		}
	}
	return nil
}
