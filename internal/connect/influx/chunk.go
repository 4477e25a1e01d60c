package influx

import (
	"bytes"
	"errors"
	"fmt"
	"unsafe"

	"freshet/internal/message"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/warehouse"
)

// maxChunkCells bounds rows times columns, which sparse lines make far larger than their text.
const maxChunkCells = 1 << 20

var errChunkFull = errors.New("the chunk is full")

// chunk is some lines of a request, as columns.
type chunk struct {
	// find returns the table of a measurement.
	find func(name []byte) (*table, error)

	groups []*group
	// series is keyed by text in the body, so a line that repeats a series costs one lookup for all its tags.
	series map[string]seriesPlace
	cells  int

	tags    []tag
	scratch []byte
}

type seriesPlace struct {
	group *group
	code  uint32
}

// group is the rows of one measurement in a chunk.
type group struct {
	table   *table
	columns []*column
	byName  map[string]*column
	// newColumns counts those that the table lacks.
	newColumns int
	// tags and fields are the columns of the last line's keys, which the next line mostly repeats.
	tags, fields []*column

	// Each row has a time, the code of its series, and the number of its line.
	times  []int64
	codes  []uint32
	lines  []int
	series int
	cells  int
}

// add takes a line whole or not at all.
func (c *chunk) add(s *scanner) error {
	place, known := c.series[string(s.series)]
	if !known {
		g, err := c.groupOf(s)
		if err != nil {
			return err
		}
		place = seriesPlace{g, uint32(g.series)}
	}
	g := place.group
	before := len(g.columns)
	err := c.match(g, &s.point, known)
	cells := (len(g.times) + 1) * (len(g.columns) + 1)
	if err == nil && c.cells+cells-g.cells > maxChunkCells {
		err = errChunkFull
	}
	if err != nil {
		g.forgetColumnsFrom(before)
		return err
	}
	if !known {
		for i, t := range c.tags {
			g.tags[i].padTo(g.series)
			g.tags[i].values.AppendBytes(unescape(t.value, keyEscapes, &c.scratch))
		}
		g.series++
		c.series[unsafe.String(&s.series[0], len(s.series))] = place
	}
	for i := range s.fields {
		g.fields[i].put(len(g.times), &s.fields[i], &c.scratch)
	}
	g.times, g.codes, g.lines = append(g.times, s.time), append(g.codes, place.code), append(g.lines, s.line)
	c.cells, g.cells = c.cells+cells-g.cells, cells
	return nil
}

// groupOf reads a series that is new to the chunk, and leaves its tags in c.tags.
func (c *chunk) groupOf(s *scanner) (*group, error) {
	name, tags, err := splitSeries(s.series, c.tags[:0])
	if c.tags = tags; err == nil {
		err = checkText(s.series)
	}
	if err != nil {
		return nil, s.malformed(err)
	}
	t, err := c.find(unescape(name, measurementEscapes, &c.scratch))
	if err != nil {
		return nil, err
	}
	if t.group == nil {
		t.group = &group{table: t, byName: map[string]*column{}}
		c.groups = append(c.groups, t.group)
	}
	return t.group, nil
}

// match finds the columns of a line's keys, and checks its fields against them.
func (c *chunk) match(g *group, p *point, knownSeries bool) error {
	for i := 0; !knownSeries && i < len(c.tags); i++ {
		if _, err := g.column(&g.tags, i, c.tags[i].key, stringKind, p.line); err != nil {
			return err
		}
	}
	for i := range p.fields {
		f := &p.fields[i]
		column, err := g.column(&g.fields, i, f.key, f.kind, p.line)
		if err == nil {
			err = column.fit(f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// column finds the column of a line's ith tag or field, and notes it in recent: g.tags or g.fields.
func (g *group) column(recent *[]*column, i int, key []byte, k kind, line int) (c *column, err error) {
	if i == len(*recent) {
		*recent = append(*recent, nil)
	}
	if c = (*recent)[i]; c == nil || !bytes.Equal(c.key, key) {
		if c, err = g.named(key, k, recent == &g.tags); err != nil {
			return nil, err
		}
		c.key, (*recent)[i] = key, c
	}
	if c.line == line {
		return nil, fmt.Errorf("the key %q is given twice", c.name)
	}
	c.line = line
	return c, nil
}

func (g *group) named(key []byte, k kind, isTag bool) (*column, error) {
	name := unescape(key, keyEscapes, new([]byte))
	c := g.byName[string(name)]
	if c == nil {
		return g.addColumn(string(name), k, isTag)
	}
	if c.isTag != isTag {
		return nil, fmt.Errorf("%q is both a tag and a field in this request", name)
	}
	return c, nil
}

func (g *group) addColumn(name string, k kind, isTag bool) (*column, error) {
	stored, exists := g.table.types[name]
	switch {
	case name == g.table.time:
		return nil, fmt.Errorf("%q is the column of the line's timestamp, and cannot be a tag or a field", name)
	case exists:
	case len(g.table.types)+g.newColumns >= warehouse.MaxColumns:
		return nil, fmt.Errorf("there is no room for the column %.60q: a table may have at most %d", name, warehouse.MaxColumns)
	default:
		if err := g.table.CheckNewColumn(name); err != nil {
			return nil, err
		}
		stored = kinds[k].column
		g.newColumns++
	}
	c := newColumn(name, stored, !exists, isTag)
	g.columns, g.byName[name] = append(g.columns, c), c
	return c, nil
}

// forgetColumnsFrom keeps a line that is refused from deciding a column's type.
func (g *group) forgetColumnsFrom(n int) {
	if n == len(g.columns) {
		return
	}
	for _, c := range g.columns[n:] {
		if delete(g.byName, c.name); c.isNew {
			g.newColumns--
		}
		c.release()
	}
	g.columns, g.tags, g.fields = g.columns[:n], g.tags[:0], g.fields[:0]
}

// batch returns the rows, whose tags are dictionaries that share their codes.
func (g *group) batch() *message.Rows {
	rows := &message.Rows{Batch: vector.Batch{Len: len(g.times)}}
	add := func(name string, values *vector.Vector) {
		rows.Fields, rows.Cols = append(rows.Fields, types.Field{Name: name, Type: values.Type}), append(rows.Cols, values)
		rows.Absent = append(rows.Absent, absences(values))
	}
	add(g.table.time, vector.Of(timeType, g.times...))
	for _, c := range g.columns {
		if c.isTag {
			c.padTo(g.series)
			add(c.name, &vector.Vector{Type: types.Text, Len: rows.Len, Dict: &c.values, Codes: g.codes})
		} else {
			c.padTo(rows.Len)
			add(c.name, &c.values)
		}
	}
	return rows
}

// absences flags the rows that take their column's default. Line protocol has no other NULL.
func absences(values *vector.Vector) []bool {
	switch {
	case !values.MayHaveNulls():
		return nil
	case values.Dict == nil:
		return values.Nulls
	}
	flags := make([]bool, values.Len)
	vector.Gather(flags, values.Dict.Nulls, values.Codes)
	return flags
}

func (c *chunk) reset() {
	for _, g := range c.groups {
		g.forgetColumnsFrom(0)
		g.table.group = nil
	}
	clear(c.series)
	c.groups, c.cells = nil, 0
}
