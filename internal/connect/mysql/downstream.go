package mysql

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"freshet/internal/connect"
	"freshet/internal/connect/database"
	"freshet/internal/convert"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// downstream writes text as hex literals, which no setting of the database can read as SQL.
type downstream struct{ *connection }

func dialDownstream(ctx context.Context, place database.Place) (database.Downstream, error) {
	conn, err := dial(ctx, place)
	return downstream{conn}, err
}

func (d downstream) Exec(_ context.Context, s *database.Statement) (int64, error) {
	result, err := d.conn.Execute(string(s.SQL))
	if err != nil {
		return 0, err
	}
	defer result.Close()
	return int64(result.AffectedRows), nil
}

func (d downstream) Exists(ctx context.Context, schema, table string) (bool, error) {
	found, err := d.about(ctx, schema, table, "1 FROM information_schema.TABLES", "")
	return len(found) > 0, err
}

// CheckTarget looks for transactions, and for the unique keys by any of which an upsert finds its row.
func (d downstream) CheckTarget(ctx context.Context, schema, table string, from connect.Table) error {
	name := product.Name(schema, table)
	engine, err := d.about(ctx, schema, table, "ENGINE FROM information_schema.TABLES", "")
	if err != nil {
		return err
	}
	if len(engine) == 0 || engine[0][0] != "InnoDB" {
		return fmt.Errorf("%s is not an InnoDB table, or does not exist", name)
	}
	parts, err := d.about(ctx, schema, table, "INDEX_NAME, COLUMN_NAME, SUB_PART FROM information_schema.STATISTICS", "AND NON_UNIQUE = 0")
	if err != nil || len(from.Key) == 0 {
		return err
	}
	type index struct{ keyParts, otherParts, unwrittenParts int }
	indexes := map[string]index{}
	for _, part := range parts {
		counts := indexes[part[0]]
		switch at := slices.IndexFunc(from.Fields, func(field types.Field) bool { return strings.EqualFold(field.Name, part[1]) }); {
		case at < 0:
			counts.unwrittenParts++
		case from.Fields[at].Key && part[2] == "":
			counts.keyParts++
		default:
			counts.otherParts++
		}
		indexes[part[0]] = counts
	}
	keyed := false
	for indexName, counts := range indexes {
		if counts.keyParts < len(from.Key) && counts.unwrittenParts == 0 {
			return fmt.Errorf("by its unique index %q, an upsert into %s could overwrite the row of another key", indexName, name)
		}
		keyed = keyed || counts == index{keyParts: len(from.Key)}
	}
	if !keyed {
		return fmt.Errorf("%s needs a primary or unique key on just the key columns of %q", name, from.Name)
	}
	return nil
}

var columnTypes = map[types.Kind]string{
	types.KindBool: "BOOLEAN", types.KindInt16: "SMALLINT", types.KindInt32: "INT", types.KindInt64: "BIGINT",
	types.KindFloat32: "FLOAT", types.KindFloat64: "DOUBLE", types.KindDate: "DATE", types.KindTime: "TIME(6)",
	types.KindTimestamp: "DATETIME(6)", types.KindTimestampTZ: "DATETIME(6)", types.KindUUID: "CHAR(36)",
}

// ColumnType bounds a key's text, since an index holds at most 3,072 bytes.
func (downstream) ColumnType(field types.Field) string {
	switch t := field.Type; {
	case columnTypes[t.Kind] != "":
		return columnTypes[t.Kind]
	case t.Kind == types.KindDecimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case t.Kind == types.KindBytes && field.Key:
		return "VARBINARY(255)"
	case t.Kind == types.KindBytes:
		return "LONGBLOB"
	case field.Key:
		return "VARCHAR(255)"
	}
	return "LONGTEXT"
}

// TableOptions keeps keys apart that differ only in case or in trailing spaces.
func (d downstream) TableOptions() string {
	if d.isMariaDB() {
		return " ENGINE = InnoDB, COLLATE = utf8mb4_nopad_bin"
	}
	return " ENGINE = InnoDB, COLLATE = utf8mb4_0900_bin"
}

func (downstream) AppendValue(s *database.Statement, values *vector.Vector, row int) {
	switch t := values.Type; {
	case t == types.Bool && vector.Values[bool](values)[row]:
		s.Write("1")
	case t == types.Bool:
		s.Write("0")
	case t == types.Float32:
		// A FLOAT is compared as the double that it widens to.
		appendQuoted(s, appendFloat(nil, float64(vector.Values[float32](values)[row])))
	case t.IsNumber() && !t.IsFloat():
		s.SQL = convert.AppendText(s.SQL, values, row, nil)
	case t.IsFloat() || t.IsTimestamp() || t == types.Date || t == types.Time:
		appendQuoted(s, bytes.TrimSuffix(convert.AppendText(nil, values, row, nil), utcOffset(t)))
	case t == types.Bytes:
		appendHex(s, "_binary", values.Bytes(row))
	case t.IsArray():
		appendHex(s, "_utf8mb4", convert.AppendJSON(nil, values, row, nil))
	default:
		appendHex(s, "_utf8mb4", convert.AppendText(nil, values, row, nil))
	}
}

// utcOffset is what ends a type's spelling, and MariaDB does not read. The session is in UTC.
func utcOffset(t types.Type) []byte {
	if t.Kind == types.KindTimestampTZ {
		return []byte("+00")
	}
	return nil
}

// appendQuoted is for spellings that never hold a quote or a backslash.
func appendQuoted(s *database.Statement, text []byte) { s.Write("'", string(text), "'") }

func appendHex(s *database.Statement, charset string, value []byte) {
	s.Write(charset, " X'")
	s.SQL = append(hex.AppendEncode(s.SQL, value), '\'')
}

// AppendSame compares text by its bytes, whatever the column's collation.
func (d downstream) AppendSame(s *database.Statement, column string, values *vector.Vector, row int) {
	if values.Type.Kind == types.KindText || values.Type.IsJSON() || values.Type.IsArray() {
		column = "CAST(CONVERT(" + column + " USING utf8mb4) AS BINARY)"
	}
	s.Write(column, " = ")
	d.AppendValue(s, values, row)
}

func (downstream) OnConflict(key, columns []string) string {
	if len(columns) == 0 {
		columns = key[:1]
	}
	assignments := make([]string, len(columns))
	for i, column := range columns {
		assignments[i] = column + " = VALUES(" + column + ")"
	}
	return " ON DUPLICATE KEY UPDATE " + strings.Join(assignments, ", ")
}

func (downstream) DeleteOne(table string) (before, after string) {
	return "DELETE FROM " + table + " WHERE ", " LIMIT 1"
}
