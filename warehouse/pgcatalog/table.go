package pgcatalog

import (
	"context"
	"slices"
	"time"

	"freshet/internal/access"
	"freshet/internal/array"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// table is one of pg_catalog's. A scan computes only the columns that it reads.
type table struct {
	oid  int64
	kind string
	def  *catalogpb.Table
	// rows returns a slice, and its length.
	rows    func(*View) (any, int)
	columns []column
}

type column struct {
	name  string
	t     types.Type
	alias types.Alias
	// values takes what the table's rows returned.
	values func(v *View, rows any, count int) *vector.Vector
}

var tables, tableNamed = listTables(relationTables, keyTables, typeTables, routineTables, serverTables, listings, emptyTables)

// firstListingOID starts those of the tables that have no fixed OID in PostgreSQL, which are its views.
const firstListingOID = 12000

func listTables(groups ...[]*table) ([]*table, map[string]*table) {
	all, named := slices.Concat(groups...), map[string]*table{}
	for i, t := range all {
		if named[t.def.Name] = t; t.oid == 0 {
			t.oid, t.kind = firstListingOID+int64(i), viewKind
		}
	}
	return all, named
}

// Table returns the definition of one of pg_catalog's tables, or nil.
func Table(name string) *catalogpb.Table {
	if t := tableNamed[name]; t != nil {
		return t.def
	}
	return nil
}

func newTable[R any](name string, oid int64, rows func(*View) []R, groups ...[]column) *table {
	t := &table{oid: oid, kind: tableKind, columns: slices.Concat(groups...), rows: func(v *View) (any, int) {
		all := rows(v)
		return all, len(all)
	}}
	var fields []types.Field
	for _, c := range t.columns {
		fields = append(fields, types.Field{Name: c.name, Type: c.t})
	}
	t.def = catalogpb.Unstored(statement.CatalogSchema, name, fields...)
	t.def.Acl = access.OpenTo(access.Select)
	for i, c := range t.columns {
		t.def.Columns[i].Alias = uint32(c.alias)
	}
	return t
}

// fixedRows is the rows of a table that no catalog changes.
func fixedRows[R any](rows ...R) func(*View) []R { return func(*View) []R { return rows } }

// The Go types of the values that have an alias.
type (
	regproc    int64
	int2vector []int16
	oidvector  []int64
)

// cell lists the Go types of values. An OID is an int64, and a nil array of the three plain kinds is NULL.
type cell interface {
	bool | int16 | int32 | int64 | float32 | string | time.Time | []int16 | []int64 | []string | regproc | int2vector | oidvector
}

func columnOf[T cell](name string) column {
	c := column{name: name}
	switch any(*new(T)).(type) {
	case bool:
		c.t = types.Bool
	case int16:
		c.t = types.Int16
	case int32:
		c.t = types.Int32
	case int64:
		c.t = types.Int64
	case float32:
		c.t = types.Float32
	case string:
		c.t = types.Text
	case time.Time:
		c.t = types.TimestampTZ
	case []int16:
		c.t = types.ArrayOf(types.Int16)
	case []int64:
		c.t = types.ArrayOf(types.Int64)
	case []string:
		c.t = types.ArrayOf(types.Text)
	case regproc:
		c.t, c.alias = types.Int64, types.RegProc
	case int2vector:
		c.t, c.alias = types.ArrayOf(types.Int16), types.Vector
	case oidvector:
		c.t, c.alias = types.ArrayOf(types.Int64), types.Vector
	}
	return c
}

func appendCell[T cell](to *vector.Vector, value T) {
	switch value := any(value).(type) {
	case bool:
		vector.Append(to, value)
	case int16:
		vector.Append(to, value)
	case int32:
		vector.Append(to, value)
	case int64:
		vector.Append(to, value)
	case float32:
		vector.Append(to, value)
	case string:
		to.AppendBytes([]byte(value))
	case time.Time:
		vector.Append(to, value.UnixMicro())
	case []int16:
		appendArray(to, vector.Of(types.Int16, value...), value == nil)
	case []int64:
		appendArray(to, vector.Of(types.Int64, value...), value == nil)
	case []string:
		appendArray(to, vector.OfStrings(types.Text, value...), value == nil)
	case regproc:
		vector.Append(to, int64(value))
	case int2vector:
		appendArray(to, vector.Of(types.Int16, value...), false)
	case oidvector:
		appendArray(to, vector.Of(types.Int64, value...), false)
	}
}

func appendArray(to, elements *vector.Vector, isNull bool) {
	if isNull {
		to.AppendNulls(1)
	} else {
		to.AppendBytes(array.Pack(nil, elements, 0, elements.Len))
	}
}

// computed is a column whose values may depend on the session, and are NULL where get says false.
func computed[R any, T cell](name string, get func(*View, R) (T, bool)) []column {
	c := columnOf[T](name)
	c.values = func(v *View, rows any, _ int) *vector.Vector {
		values := vector.New(c.t)
		for _, row := range rows.([]R) {
			if value, known := get(v, row); known {
				appendCell(values, value)
			} else {
				values.AppendNulls(1)
			}
		}
		return values
	}
	return []column{c}
}

// field is a column that follows from its row alone.
func field[R any, T cell](name string, get func(R) T) []column {
	return computed(name, func(_ *View, row R) (T, bool) { return get(row), true })
}

// always is columns that have one value in every row.
func always[T cell](value T, names ...string) []column {
	return constants[T](names, func(to *vector.Vector) { appendCell(to, value) })
}

// null is columns that are NULL in every row.
func null[T cell](names ...string) []column {
	return constants[T](names, func(to *vector.Vector) { to.AppendNulls(1) })
}

func constants[T cell](names []string, fill func(*vector.Vector)) (columns []column) {
	for _, name := range names {
		c := columnOf[T](name)
		c.values = func(_ *View, _ any, count int) *vector.Vector {
			value := vector.New(c.t)
			fill(value)
			return new(value.Repeat(0, count))
		}
		columns = append(columns, c)
	}
	return columns
}

// noOID is the OID of nothing.
const noOID int64 = 0

// Source returns the rows of a table that Table has.
func (v *View) Source(name string) scan.Source {
	s := &source{view: v, table: tableNamed[name]}
	s.rows, s.count = s.table.rows(v)
	return s
}

// Rows is Source with every column computed.
func (v *View) Rows(name string) *vector.Batch {
	rows, count := tableNamed[name].rows(v)
	batch := &vector.Batch{Len: count}
	for _, c := range tableNamed[name].columns {
		batch.Cols = append(batch.Cols, c.values(v, rows, count).Clone())
	}
	return batch
}

type source struct {
	view  *View
	table *table
	rows  any
	count int
}

func (s *source) Table() *catalogpb.Table { return s.table.def }
func (s *source) Estimate() scan.Estimate {
	return scan.Estimate{Rows: int64(s.count), Times: scan.AllTime}
}

func (s *source) Scan(_ context.Context, request scan.Request) (scan.Scan, error) {
	return scan.OfBatches(request, []*vector.Batch{{Len: s.count}}, func(rows *vector.Batch, id uint32) *vector.Vector {
		if s.table.def.Column(id).Hidden {
			return s.table.def.UnstoredColumn(rows, id)
		}
		return s.table.columns[id-1].values(s.view, s.rows, s.count)
	}), nil
}
