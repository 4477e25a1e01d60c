package consume

import (
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"
	"github.com/substrait-io/substrait-protobuf/go/substraitpb/extensions"

	"freshet/internal/plan"
	"freshet/internal/types"
	"freshet/planner/logical"
)

// relation is rows, and the columns of them that the plan knows by position.
type relation struct {
	node   logical.Node
	fields []*logical.Column
}

func whole(node logical.Node) relation { return relation{node, node.Columns()} }

// failed is the relation to carry on with after an error.
func failed() relation { return whole(new(logical.Values)) }

func (in relation) plan() *logical.Plan {
	return &logical.Plan{Root: in.node, Output: slices.Clone(in.fields), Names: make([]string, len(in.fields))}
}

func (r *reader) rel(rel *pb.Rel) relation {
	if !r.countRelation() {
		return failed()
	}
	switch rel := rel.GetRelType().(type) {
	case *pb.Rel_Read:
		return emitted(r, rel.Read, r.read)
	case *pb.Rel_Filter:
		return emitted(r, rel.Filter, r.filter)
	case *pb.Rel_Project:
		return emitted(r, rel.Project, r.project)
	case *pb.Rel_Aggregate:
		return emitted(r, rel.Aggregate, r.aggregate)
	case *pb.Rel_Window:
		return emitted(r, rel.Window, r.window)
	case *pb.Rel_Sort:
		return emitted(r, rel.Sort, r.sort)
	case *pb.Rel_Fetch:
		return emitted(r, rel.Fetch, r.fetch)
	case *pb.Rel_Cross:
		return emitted(r, rel.Cross, r.cross)
	case *pb.Rel_Join:
		return emitted(r, rel.Join, r.join)
	case *pb.Rel_Set:
		return emitted(r, rel.Set, r.set)
	case *pb.Rel_Reference:
		return r.reference(rel.Reference.GetSubtreeOrdinal())
	case *pb.Rel_ExtensionLeaf:
		return emitted(r, rel.ExtensionLeaf, func(leaf *pb.ExtensionLeafRel) relation { return r.extension(leaf.Detail) })
	case *pb.Rel_ExtensionSingle:
		return emitted(r, rel.ExtensionSingle, func(single *pb.ExtensionSingleRel) relation { return r.extension(single.Detail, single.Input) })
	case *pb.Rel_ExtensionMulti:
		return emitted(r, rel.ExtensionMulti, func(multi *pb.ExtensionMultiRel) relation { return r.extension(multi.Detail, multi.Inputs...) })
	}
	r.ok(plan.Refuse(rel, "rel_type", "relation"))
	return failed()
}

// emitted reads a relation, then applies the parts that every kind has.
func emitted[Rel interface{ GetCommon() *pb.RelCommon }](r *reader, rel Rel, read func(Rel) relation) relation {
	r.refuseEnhancement(rel.GetCommon().GetAdvancedExtension())
	if extended, ok := any(rel).(interface {
		GetAdvancedExtension() *extensions.AdvancedExtension
	}); ok {
		r.refuseEnhancement(extended.GetAdvancedExtension())
	}
	out := read(rel)
	if emit := rel.GetCommon().GetEmit(); emit != nil {
		out.fields = picked(r, out.fields, emit.OutputMapping...)
	}
	if !r.fits(len(out.fields), "fields") {
		return failed()
	}
	return out
}

// refuseEnhancement passes over optimizations, which cannot change a result.
func (r *reader) refuseEnhancement(extension *extensions.AdvancedExtension) {
	if enhancement := extension.GetEnhancement(); enhancement != nil {
		r.refuse("the Substrait enhancement %q", enhancement.TypeUrl)
	}
}

// picked returns the fields at some positions.
func picked[T int | int32 | uint32](r *reader, fields []*logical.Column, positions ...T) []*logical.Column {
	columns := make([]*logical.Column, len(positions))
	for i, at := range positions {
		if at < 0 || int(at) >= len(fields) {
			columns[i] = &logical.Column{Type: r.malformed("field %d is out of range, as its input has %d", at, len(fields)).Type}
		} else {
			columns[i] = fields[at]
		}
	}
	return columns
}

// computed returns a column for each expression, adding to compute those that its input lacks.
func (r *reader) computed(compute *logical.Compute, exprs []*logical.Expr) []*logical.Column {
	columns := make([]*logical.Column, len(exprs))
	for i, e := range exprs {
		if columns[i] = compute.Column(r.settle(e)); r.isFixed(e) {
			r.fixed[columns[i]] = true
		}
	}
	return columns
}

// isFixed reports whether e has one value throughout an execution, though it may be in a column.
func (r *reader) isFixed(e *logical.Expr) bool { return e.IsFixed() || r.fixed[e.Column] }

// columnsFor is computed, on top of a relation.
func (r *reader) columnsFor(in *relation, exprs []*logical.Expr) []*logical.Column {
	var compute logical.Compute
	columns := r.computed(&compute, exprs)
	in.node = compute.Over(in.node)
	return columns
}

// where filters a relation, unless the condition is nil.
func (r *reader) where(in relation, condition *pb.Expression) relation {
	if condition != nil {
		in.node = logical.Where(in.node, r.condition(condition, scope{fields: in.fields}).Conjuncts(nil))
	}
	return in
}

func (r *reader) filter(rel *pb.FilterRel) relation {
	if rel.Condition == nil {
		r.malformed("a filter has no condition")
	}
	return r.where(r.rel(rel.Input), rel.Condition)
}

func (r *reader) project(rel *pb.ProjectRel) relation {
	in := r.rel(rel.Input)
	if r.fits(len(rel.Expressions), "expressions") {
		values := r.exprs(rel.Expressions, scope{fields: in.fields, windowed: &in})
		added := r.columnsFor(&in, values)
		in.fields = slices.Concat(in.fields, added)
	}
	return in
}

func (r *reader) sort(rel *pb.SortRel) relation {
	in := r.rel(rel.Input)
	if keys, values := r.sortFields(rel.Sorts, scope{fields: in.fields}); len(keys) > 0 {
		keys = sortedBy(keys, r.columnsFor(&in, values))
		in.node = &logical.Sort{Unary: logical.Unary{Input: in.node}, Keys: keys}
	}
	return in
}

var sortDirections = map[pb.SortField_SortDirection]logical.SortKey{
	pb.SortField_SORT_DIRECTION_ASC_NULLS_FIRST:  {NullsFirst: true},
	pb.SortField_SORT_DIRECTION_ASC_NULLS_LAST:   {},
	pb.SortField_SORT_DIRECTION_DESC_NULLS_FIRST: {Descending: true, NullsFirst: true},
	pb.SortField_SORT_DIRECTION_DESC_NULLS_LAST:  {Descending: true},
	pb.SortField_SORT_DIRECTION_CLUSTERED:        {},
}

// sortFields returns keys that lack their columns, and the values for those.
func (r *reader) sortFields(sorts []*pb.SortField, in scope) (keys []logical.SortKey, values []*logical.Expr) {
	if !r.fits(len(sorts), "sort fields") {
		return nil, nil
	}
	for _, sort := range sorts {
		key, known := sortDirections[sort.GetDirection()]
		if !known {
			r.refuse("a Substrait sort field without a direction")
		}
		keys, values = append(keys, key), append(values, r.expr(sort.Expr, in))
	}
	return keys, values
}

func sortedBy(keys []logical.SortKey, columns []*logical.Column) []logical.SortKey {
	for i, column := range columns {
		keys[i].Column = column
	}
	return keys
}

//nolint:staticcheck // Ibis writes the deprecated counts.
func (r *reader) fetch(rel *pb.FetchRel) relation {
	in := r.rel(rel.Input)
	limit := &logical.Limit{Unary: logical.Unary{Input: in.node}, Offset: logical.Int64(rel.GetOffset())}
	if offset := rel.GetOffsetExpr(); offset != nil {
		limit.Offset = r.rowCount(r.expr(offset, scope{}))
	}
	if offset, ok := limit.Offset.Int64(); ok && offset == 0 {
		limit.Offset = nil
	}
	if count := rel.GetCountExpr(); count != nil {
		limit.Count = r.rowCount(r.expr(count, scope{}))
	} else if rel.CountMode != nil && rel.GetCount() != -1 {
		limit.Count = logical.Int64(rel.GetCount())
	}
	in.node = limit
	return in
}

func (r *reader) rowCount(e *logical.Expr) *logical.Expr {
	if !e.IsFixed() || !e.Type.IsInteger() && !e.IsNull() {
		return r.malformed("a count of rows is not an integer that is the same for every row")
	}
	return r.cast(e, types.Int64)
}
