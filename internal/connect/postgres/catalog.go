package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"freshet/internal/connect/database"
	"freshet/internal/pgtypes"
	"freshet/internal/types"
)

// tableQuery also finds the index by which the log names a row. A deferrable one cannot, since two
// rows may share a key in the middle of a statement.
const tableQuery = `
SELECT c.oid, c.oid::regclass, c.relkind, c.relreplident, current_setting('wal_level'), current_setting('server_version_num'),
       (SELECT array_to_string((i.indkey::int2[])[0:i.indnkeyatts - 1], ' ') FROM pg_index i
        WHERE i.indrelid = c.oid AND i.indisvalid AND i.indimmediate
          AND CASE c.relreplident WHEN 'i' THEN i.indisreplident ELSE i.indisprimary END),
       c.relpersistence, EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid)
FROM pg_class c WHERE c.oid = to_regclass($1)`

// columnQuery gives a domain's base type beside the column's own. Its last value changes with what the
// log says nothing of: the column's row of the catalog, which ALTER COLUMN ... USING writes anew even
// for the same type, and the labels of an enum.
const columnQuery = `
SELECT a.attnum, a.attname, format_type(a.atttypid, a.atttypmod), a.attnotnull, a.attgenerated, a.atttypid, a.atttypmod,
       CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.oid END, CASE t.typtype WHEN 'd' THEN t.typtypmod ELSE a.atttypmod END,
       concat(a.xmin, (SELECT array_agg(e.enumlabel ORDER BY e.oid) FROM pg_enum e WHERE e.enumtypid IN (t.oid, t.typelem, t.typbasetype)))
FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`

// publishesGenerated is the first release whose log can hold stored generated columns.
const publishesGenerated = 180000

// loggedColumn is what the log says of a column before it sends a table's rows.
type loggedColumn struct {
	name     string
	typeOID  uint32
	modifier int32
}

// Describe refuses any table whose own UPDATEs and DELETEs would fail once it is published.
func (u *upstream) Describe(ctx context.Context) (*database.Table, error) {
	name := product.Name(u.place.Schema, u.place.Table)
	found, err := u.Query(ctx, tableQuery, name)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, database.Unfit("the upstream table %s does not exist", name)
	}
	oid, kind, identity, level, key := found[0][0], found[0][2], found[0][3], found[0][4], strings.Fields(found[0][6])
	name, u.version = found[0][1], number(found[0][5])
	switch {
	case level != "logical":
		return nil, database.Unfit("the database has wal_level = %s, and a source needs logical", level)
	case kind != "r":
		return nil, database.Unfit("%s is not a plain table: views and partitioned tables are not supported, though a partition is", name)
	case found[0][8] == "t":
		return nil, database.Unfit("other tables inherit from %s, as the chunks of a hypertable do, which is not supported: its log lacks their rows", name)
	case found[0][7] != "p":
		return nil, database.Unfit("%s is unlogged, so the log has none of its changes", name)
	case identity == "n" || len(key) == 0:
		return nil, database.Unfit("the upstream table %s needs a primary key that is not deferrable, or a REPLICA IDENTITY index, and a replica identity other than NOTHING", name)
	}
	columns, err := u.Query(ctx, columnQuery, oid)
	if err != nil {
		return nil, err
	}
	table := &database.Table{Name: name}
	var logged []loggedColumn
	var numbers, versions []string
	for _, c := range columns {
		if generated := c[4]; generated == "v" || generated == "s" && u.version < publishesGenerated {
			if slices.Contains(key, c[0]) || generated == "v" && identity == "f" {
				return nil, database.Unfit("the replica identity of %s holds the generated column %q, which the log leaves out", name, c[1])
			}
			continue
		}
		numbers, versions = append(numbers, c[0]), append(versions, c[9])
		column := database.Column{Name: c[1], Declared: c[2], NotNull: c[3] == "t"}
		column.Type, column.AnyScale = typeOf(uint32(number(c[7])), number(c[8]))
		table.Columns = append(table.Columns, column)
		logged = append(logged, loggedColumn{c[1], uint32(number(c[5])), int32(number(c[6]))})
	}
	for _, column := range key {
		table.Key = append(table.Key, slices.Index(numbers, column))
	}
	// A table or a column that is dropped and made again has a new number.
	table.Identity, u.logged = fmt.Sprint(oid, numbers, versions), logged
	return table, nil
}

// number reads an integer that the catalog has spelt.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// typeOf gives text for any type that Freshet lacks.
func typeOf(oid uint32, modifier int) (t types.Type, anyScale bool) {
	known := pgtypes.Find(oid)
	if known == nil {
		return types.Text, false
	}
	t = known.Values
	if isDecimal := t.Kind == types.KindDecimal || t.Elem == types.KindDecimal; !isDecimal || modifier < 0 {
		return t, isDecimal
	}
	// A negative scale reads as a large one.
	precision, scale := (modifier-4)>>16, (modifier-4)&0xffff
	if precision > types.MaxDecimalDigits || scale > precision {
		return types.Text, false
	}
	t.Precision, t.Scale = uint8(precision), uint8(scale)
	return t, false
}
