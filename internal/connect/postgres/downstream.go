package postgres

import (
	"context"
	"strconv"
	"strings"

	"freshet/internal/connect"
	"freshet/internal/connect/database"
	"freshet/internal/convert"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// downstream sends values as parameters of no type, which the database reads as their columns' types.
type downstream struct{ connection }

func dialDownstream(ctx context.Context, place database.Place) (database.Downstream, error) {
	conn, err := dial(ctx, place.Address, nil)
	return downstream{conn}, err
}

func (d downstream) Exec(ctx context.Context, s *database.Statement) (int64, error) {
	tag, err := d.ExecParams(ctx, string(s.SQL), s.Params, nil, nil, nil).Close()
	return tag.RowsAffected(), err
}

func (d downstream) Exists(ctx context.Context, schema, table string) (bool, error) {
	found, err := d.Query(ctx, "SELECT 1 WHERE to_regclass($1) IS NOT NULL", product.Name(schema, table))
	return len(found) > 0, err
}

// CheckTarget has nothing to add: ON CONFLICT itself refuses a table that lacks the key.
func (downstream) CheckTarget(context.Context, string, string, connect.Table) error { return nil }

// ColumnType has no nanoseconds to offer.
func (downstream) ColumnType(field types.Field) string {
	return strings.Replace(strings.Replace(field.Type.String(), "timestamp(9)", "timestamp", 1), "timestamptz(9)", "timestamptz", 1)
}

func (downstream) TableOptions() string { return "" }

func (downstream) AppendValue(s *database.Statement, values *vector.Vector, row int) {
	text := convert.AppendText([]byte{}, values, row, nil)
	s.Params, s.Bytes = append(s.Params, text), s.Bytes+len(text)
	s.SQL = strconv.AppendInt(append(s.SQL, '$'), int64(len(s.Params)), 10)
}

func (d downstream) AppendSame(s *database.Statement, column string, values *vector.Vector, row int) {
	// The type json has no equality.
	if s.Write(column); values.Type.IsJSON() {
		s.Write("::jsonb")
	} else if values.Type.Elem == types.KindJSON {
		s.Write("::jsonb[]")
	}
	s.Write(" = ")
	d.AppendValue(s, values, row)
}

func (downstream) OnConflict(key, columns []string) string {
	clause := " ON CONFLICT (" + strings.Join(key, ", ") + ") DO "
	if len(columns) == 0 {
		return clause + "NOTHING"
	}
	return clause + "UPDATE SET (" + strings.Join(columns, ", ") + ") = ROW(excluded." + strings.Join(columns, ", excluded.") + ")"
}

func (downstream) DeleteOne(table string) (before, after string) {
	return "DELETE FROM " + table + " WHERE (tableoid, ctid) = (SELECT tableoid, ctid FROM " + table + " WHERE ", " LIMIT 1)"
}
