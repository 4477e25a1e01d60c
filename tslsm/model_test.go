package tslsm

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"google.golang.org/protobuf/proto"

	"freshet/exec/exectest"
	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// model is a table as a plain list in write order. Its methods return a changed copy.
type model struct {
	def  *catalogpb.Table
	rows []exectest.Row
	// expired lists the ids that expiry has taken, and truncations counts those.
	expired     []int64
	truncations int
	offset      int64
}

func (m model) value(row exectest.Row, id uint32) any { return row[m.def.Position(id)] }

// keyOf returns "" for a key with a NULL.
func (m model) keyOf(row exectest.Row, index *catalogpb.Index) string {
	var values []any
	for _, id := range index.Columns {
		if m.value(row, id) == nil {
			return ""
		}
		values = append(values, m.value(row, id))
	}
	return exectest.Key(values...)
}

func (m model) hasDuplicate() bool {
	for _, index := range uniqueIndexes(m.def) {
		seen := map[string]bool{}
		for _, row := range m.rows {
			key := m.keyOf(row, index)
			if key != "" && seen[key] {
				return true
			}
			seen[key] = true
		}
	}
	return false
}

func (m model) with(rows []exectest.Row) model {
	m.rows = slices.Concat(m.rows, rows)
	if !replaces(m.def) {
		return m
	}
	holders := map[string]int{}
	for at, row := range m.rows {
		key := m.keyOf(row, m.def.Key())
		holder, taken := holders[key]
		switch {
		case key == "" || !taken:
		case m.def.VersionColumn != 0 && lower(m.value(row, m.def.VersionColumn), m.value(m.rows[holder], m.def.VersionColumn)):
			m.rows[at] = nil
			continue
		default:
			m.rows[holder] = nil
		}
		holders[key] = at
	}
	m.rows = slices.DeleteFunc(m.rows, func(row exectest.Row) bool { return row == nil })
	return m
}

func lower(a, b any) bool { return b != nil && (a == nil || exectest.Compare(a, b) < 0) }

func (m model) passes(row exectest.Row, filters []scan.Filter) bool {
	return !slices.ContainsFunc(filters, func(f scan.Filter) bool {
		value := m.value(row, f.Column)
		if f.Op == compare.IsNull || f.Op == compare.IsNotNull || value == nil {
			return (value == nil) != (f.Op == compare.IsNull)
		}
		for i := range f.Operands.Len {
			order := exectest.Compare(value, exectest.Value(f.Operands, i))
			if [...]bool{order == 0, order != 0, order < 0, order <= 0, order > 0, order >= 0, order == 0}[f.Op] {
				return false
			}
		}
		return true
	})
}

func (m model) where(filters []scan.Filter, passing bool) []exectest.Row {
	return slices.DeleteFunc(slices.Clone(m.rows), func(row exectest.Row) bool { return m.passes(row, filters) != passing })
}

func (m model) redefined(def *catalogpb.Table) model {
	rows := make([]exectest.Row, len(m.rows))
	for i, row := range m.rows {
		for _, c := range def.Columns {
			if m.def.Position(c.Id) >= 0 {
				rows[i] = append(rows[i], m.value(row, c.Id))
			} else {
				rows[i] = append(rows[i], exectest.Value(c.FillValue(), 0))
			}
		}
	}
	m.def, m.rows = def, rows
	return m
}

// generator makes rows, filters and definitions that often collide.
type generator struct {
	*rand.Rand
	tags, keys int
	// clock moves on by about stride with each row.
	clock, stride int64
	lastID        int64
}

func newGenerator(rng *rand.Rand) *generator {
	return &generator{
		Rand: rng, tags: pick(rng, 1, 2, 5, 300), keys: pick(rng, 20, 5000, 1<<40),
		clock: pick(rng, -3*day, 19000*day), stride: pick(rng, 1, second/10, 5*second, hour),
	}
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func (g *generator) def() *catalogpb.Table {
	key := pick(g.Rand, nil, nil, []uint32{tagColumn, tsColumn}, []uint32{keyColumn, tsColumn}, []uint32{keyColumn}, []uint32{tagColumn, keyColumn})
	def := newDef(key...)
	if key != nil {
		if !slices.Contains(key, tsColumn) {
			def.Layout = catalogpb.Layout_LAYOUT_KEY
		}
		def.ReplaceOnConflict = g.IntN(3) > 0
		def.VersionColumn = pick(g.Rand, 0, valueColumn)
	}
	if g.IntN(5) == 0 {
		def.SeriesColumns = nil
	}
	return def
}

func (g *generator) value(c *catalogpb.Column) any {
	switch {
	case c.Id == tsColumn && g.IntN(20) == 0:
		return g.clock - g.stride*g.Int64N(pick[int64](g.Rand, 3, 1000, 100000))
	case c.Id == tsColumn && g.IntN(2000) == 0:
		return 90000 * day
	case c.Id == tsColumn:
		return g.clock
	case c.Id == tagColumn:
		return fmt.Sprint("tag", g.IntN(g.tags))
	case c.Id == keyColumn:
		return int64(g.IntN(g.keys))
	case c.Id == idColumn:
		return g.Int64N(g.lastID + 1)
	case c.ValueType() == types.Text:
		return fmt.Sprint("note", g.IntN(50))
	}
	return g.Int64N(100)
}

func (g *generator) rows(def *catalogpb.Table, n int) []exectest.Row {
	rows := make([]exectest.Row, n)
	for i := range rows {
		g.clock, g.lastID = g.clock+g.stride*g.Int64N(3), g.lastID+1
		for _, c := range def.Columns {
			value := g.value(c)
			if c.Id == idColumn {
				value = g.lastID
			} else if g.IntN(200) == 0 {
				value = nil
			}
			rows[i] = append(rows[i], value)
		}
	}
	return rows
}

func (g *generator) filter(m model) scan.Filter {
	c, op := pick(g.Rand, m.def.Columns...), compare.Op(g.IntN(int(compare.IsNotNull)+1))
	if len(m.def.Indexes) > 0 && g.IntN(2) == 0 {
		c, op = m.def.Column(pick(g.Rand, pick(g.Rand, m.def.Indexes...).Columns...)), pick(g.Rand, op, compare.Equal, compare.In)
	}
	if op >= compare.IsNull {
		return scan.Where(c.Id, op, nil)
	}
	var operands []any
	for len(operands) == 0 || op == compare.In && g.IntN(4) > 0 {
		value := g.value(c)
		if len(m.rows) > 0 && g.IntN(4) > 0 {
			value = m.value(pick(g.Rand, m.rows...), c.Id)
		}
		if value != nil {
			operands = append(operands, value)
		}
	}
	return scan.Where(c.Id, op, exectest.Vector(c.ValueType(), operands...))
}

func (g *generator) filters(m model, n int) (filters []scan.Filter) {
	for range n {
		filters = append(filters, g.filter(m))
	}
	return filters
}

// altered adds or drops a column or an index, or changes what a conflict does.
func (g *generator) altered(old *catalogpb.Table) *catalogpb.Table {
	def := proto.CloneOf(old)
	def.LastId++
	last := def.Columns[len(def.Columns)-1]
	indexed := slices.ContainsFunc(def.Indexes, func(x *catalogpb.Index) bool { return slices.Contains(x.Columns, last.Id) })
	switch choice := g.IntN(6); {
	case choice == 0 && last.Id > idColumn && !indexed:
		def.Columns = def.Columns[:len(def.Columns)-1]
	case choice == 1 && len(def.Indexes) > 1:
		def.Indexes = def.Indexes[:len(def.Indexes)-1]
	case choice == 2 && len(uniqueIndexes(def)) == 1:
		def.ReplaceOnConflict, def.VersionColumn = g.IntN(2) == 0, pick(g.Rand, 0, valueColumn, tsColumn)
	case choice <= 3:
		added := column(def.LastId, fmt.Sprint("c", def.LastId), pick(g.Rand, types.Text, types.Int64))
		if g.IntN(2) == 0 {
			added.Fill = vector.Cast[byte]([]int64{0x2e2e2e2e})
		}
		def.Columns = append(def.Columns, added)
	default:
		columns := slices.Compact([]uint32{pick(g.Rand, def.Columns...).Id, pick(g.Rand, def.Columns...).Id})
		unique := !def.ReplaceOnConflict && g.IntN(3) == 0
		def.Indexes = append(def.Indexes, &catalogpb.Index{Id: def.LastId, Name: fmt.Sprint("x", def.LastId), Columns: columns, Unique: unique})
	}
	return def
}
