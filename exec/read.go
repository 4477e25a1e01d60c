package exec

import (
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/expr"
	"freshet/exec/op"
	"freshet/internal/plan"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/proto/planpb"
)

// read builds a ReadRel as up to three operators: its rows, the conditions that a scan cannot
// apply, and its projection.
func (b *builder) read(rel *pb.ReadRel) (out relation, err error) {
	if b.standIn != nil && rel.GetNamedTable() != nil {
		return b.standIn(rel)
	}
	baseTypes, err := baseTypesOf(rel)
	if err != nil {
		return relation{}, err
	}
	conditions, err := b.conditions(rel.GetFilter(), baseTypes)
	if err != nil {
		return relation{}, err
	}
	switch source := rel.GetReadType().(type) {
	case *pb.ReadRel_NamedTable_:
		out, conditions, err = b.table(rel, baseTypes, conditions)
	case *pb.ReadRel_VirtualTable_:
		out, err = b.values(source.VirtualTable, baseTypes)
	default:
		err = plan.Refuse(rel, "read_type", "read of a")
	}
	if err != nil {
		return relation{}, err
	}
	out = b.keepWhere(out, conditions)
	if rel.GetProjection() == nil {
		return out, nil
	}
	return b.choose(out, nil, maskOf(rel))
}

func baseTypesOf(rel *pb.ReadRel) (baseTypes []types.Type, err error) {
	baseTypes = make([]types.Type, len(rel.GetBaseSchema().GetStruct().GetTypes()))
	for i, t := range rel.GetBaseSchema().GetStruct().GetTypes() {
		if baseTypes[i], err = plan.ParseType(t); err != nil {
			return nil, err
		}
	}
	return baseTypes, nil
}

// maskOf lists the columns of a read's projection.
func maskOf(rel *pb.ReadRel) []int32 {
	items := rel.GetProjection().GetSelect().GetStructItems()
	mask := make([]int32, len(items))
	for i, item := range items {
		mask[i] = item.GetField()
	}
	return mask
}

// table returns the scan of a named table, and the conditions that it leaves to be applied.
func (b *builder) table(rel *pb.ReadRel, baseTypes []types.Type, conditions []*expr.Expr) (relation, []*expr.Expr, error) {
	names := rel.GetNamedTable().GetNames()
	if len(names) != 2 {
		return relation{}, nil, plan.Malformed("the table %q is not named by a schema and a name", names)
	}
	source, err := b.env.Source(names[0], names[1])
	if err != nil {
		return relation{}, nil, err
	}
	request := scan.Request{Columns: make([]uint32, 0, len(baseTypes))}
	for _, column := range source.Table().Columns {
		request.Columns = append(request.Columns, column.Id)
	}
	request.Columns = append(request.Columns, catalogpb.SeqColumn)
	if len(request.Columns) != len(baseTypes) {
		return relation{}, nil, changedTable(names[1])
	}
	if request.Index, err = chosenIndex(rel); err != nil {
		return relation{}, nil, err
	}
	var rest []*expr.Expr
	for _, condition := range conditions {
		if column, predicate, ok := condition.Predicate(); ok {
			request.Filters = append(request.Filters, scan.Filter{Column: request.Columns[column], Predicate: predicate})
		} else {
			rest = append(rest, condition)
		}
	}
	if b.flow != nil {
		source = b.flow.Table(source.Table())
	}
	var blocks *blockCounts
	var count func(scan.Counters)
	if b.measuring {
		blocks = new(blockCounts)
		count = blocks.add
	}
	out := b.measured(op.NewRead(source, request, count), "Scan "+names[1])
	if !slices.Equal(out.Types(), baseTypes) {
		return relation{}, nil, changedTable(names[1])
	}
	if b.measuring {
		out.profile.blocks = blocks
	}
	return out, rest, nil
}

func changedTable(name string) error {
	return sqlerr.New(sqlerr.ConcurrentChange, "the columns of %q are not those that the statement was planned for", name)
}

func chosenIndex(rel *pb.ReadRel) (uint32, error) {
	for _, optimization := range rel.GetAdvancedExtension().GetOptimization() {
		if choice := new(planpb.IndexChoice); optimization.MessageIs(choice) {
			if err := optimization.UnmarshalTo(choice); err != nil {
				return 0, plan.Malformed("unreadable index choice: %v", err)
			}
			return choice.GetIndexId(), nil
		}
	}
	return 0, nil
}

func (b *builder) values(table *pb.ReadRel_VirtualTable, columnTypes []types.Type) (relation, error) {
	rows := vector.NewBatch(columnTypes)
	for _, row := range table.GetExpressions() {
		if len(row.GetFields()) != len(columnTypes) {
			return relation{}, plan.Malformed("a row of %d values among rows of %d", len(row.GetFields()), len(columnTypes))
		}
		for i, e := range row.GetFields() {
			value, err := b.scalar(e)
			if err != nil {
				return relation{}, err
			}
			if value.Type != columnTypes[i] {
				return relation{}, plan.Malformed("a value of type %s in a column of type %s", value.Type, columnTypes[i])
			}
			rows.Cols[i].AppendRange(value, 0, 1)
		}
		rows.Len++
	}
	values := op.NewValues(rows)
	if b.flow != nil {
		values = b.flow.Unchanging(values)
	}
	return b.measured(values, "Values"), nil
}
