package flightsql

import (
	"slices"
	"time"

	"freshet/internal/convert"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/warehouse"
)

// resultTypesHeader sets result_types for a client that can send headers but runs no SET.
const resultTypesHeader = "freshet-result-types"

// simpleType is the nearest type that Grafana's Flight SQL sources read. They take every timestamp
// for nanoseconds, and leave the columns of most other types empty.
func simpleType(t types.Type) types.Type {
	switch {
	case t.IsTimestamp():
		t.Precision = 9
	case t == types.Date:
		t = simpleType(types.Timestamp)
	case t.Kind == types.KindDecimal:
		t = types.Float64
	case t != types.Bool && !t.IsNumber() && t.Kind != types.KindText:
		t = types.Text
	}
	return t
}

// sentFields returns the fields as the session wants them sent.
func sentFields(session *warehouse.Session, fields []types.Field) []types.Field {
	if !session.WantsSimpleTypes() {
		return fields
	}
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].Type = simpleType(fields[i].Type)
	}
	return fields
}

// castTo returns an emit that takes rows in their own types.
func castTo(fields []types.Field, zone *time.Location, emit func(*vector.Batch) error) func(*vector.Batch) error {
	cast := vector.NewBatchOf(fields)
	return func(rows *vector.Batch) error {
		for i, column := range cast.Cols {
			column.Reset(column.Type)
			if err := convert.Cast(column, rows.Cols[i], nil, zone); err != nil {
				return err
			}
		}
		cast.Len = rows.Len
		return emit(cast)
	}
}
