package influx

import (
	"freshet/internal/types"
	"freshet/warehouse"
)

// timeField is the column of a new stream that takes the lines' timestamps.
var (
	timeType  = types.TimestampTZNano
	timeField = types.Field{Name: "time", Type: timeType}
)

// table is where the lines of one measurement go, as it was when a pass first met it.
type table struct {
	*warehouse.Destination
	// time names the column of the timestamps.
	time string
	// types has the columns that there are, and those that earlier chunks found wanting.
	types map[string]types.Type
	// wanted lists the latter. The tags are marked as keys.
	wanted []types.Field
	// lacking says that the table must be made, or grow, before it can take its rows.
	lacking bool
	// group is nil unless the present chunk has met the measurement.
	group *group
}

func newTable(destination *warehouse.Destination) *table {
	def := destination.Table
	t := &table{Destination: destination, time: timeField.Name, types: map[string]types.Type{}}
	for _, column := range def.Declared() {
		if t.types[column.Name] = column.ValueType(); column.Id == def.TimeColumn {
			t.time = column.Name
		}
	}
	return t
}

// noteWants records what the table lacks for some rows.
func (t *table) noteWants(g *group) {
	want := func(field types.Field) { t.wanted, t.types[field.Name] = append(t.wanted, field), field.Type }
	if _, exists := t.types[t.time]; !exists {
		want(timeField)
	}
	for _, c := range g.columns {
		if c.isNew {
			want(types.Field{Name: c.name, Type: c.stored, Key: c.isTag})
		}
	}
	t.lacking = len(t.wanted) > 0
}
