package influx

import (
	"fmt"
	"sync"

	"freshet/internal/types"
	"freshet/internal/vector"
)

// column gathers the values of one key in a chunk.
type column struct {
	name string
	// key is the name as a line spelt it.
	key []byte
	// stored is the type of the table's column, which is still to be made if isNew.
	stored types.Type
	isNew  bool
	// A tag has a value for each series, and a field one for each row. NULLs at the end are left out.
	isTag  bool
	values vector.Vector
	// line is the last one that named the key.
	line int
}

// columns keeps the memory of values from one request to the next.
var columns = sync.Pool{New: func() any { return new(column) }}

func newColumn(name string, stored types.Type, isNew, isTag bool) *column {
	c := columns.Get().(*column)
	*c = column{name: name, stored: stored, isNew: isNew, isTag: isTag, values: c.values}
	// The warehouse converts these to the stored type. A decimal is read from its digits, and so stays exact.
	switch {
	case isTag:
		c.values.Reset(types.Text)
	case stored.IsFloat():
		c.values.Reset(types.Float64)
	case stored.IsInteger():
		c.values.Reset(types.Int64)
	case stored == types.Bool:
		c.values.Reset(types.Bool)
	default:
		c.values.Reset(types.Text)
	}
	return c
}

func (c *column) release() {
	c.key = nil
	columns.Put(c)
}

// fit readies a field for the column. A number may go to a column of another type of number, but
// no fraction is rounded to an integer, and no integer to a float.
func (c *column) fit(f *field) error {
	written, fits := f.kind, false
	switch {
	case c.stored.IsFloat():
		fits = f.kind == floatKind || f.becomeFloat()
	case c.stored.IsInteger():
		fits = f.kind == integerKind || f.becomeInteger()
	case c.stored.IsNumber():
		fits = f.kind == integerKind || f.kind == unsignedKind || f.kind == floatKind && (c.stored.Scale > 0 || f.becomeInteger())
	case c.stored == types.Bool:
		fits = f.kind == boolKind
	default:
		fits = f.kind == stringKind
	}
	if !fits {
		return fmt.Errorf("field type conflict: %q is %s, %.40q, but its column is of type %s", c.name, kinds[written].name, f.text, c.stored)
	}
	return nil
}

// padTo gives the column n values.
func (c *column) padTo(n int) {
	if n > c.values.Len {
		c.values.AppendNulls(n - c.values.Len)
	}
}

// put stores a field that fits.
func (c *column) put(row int, f *field, scratch *[]byte) {
	switch c.padTo(row); c.values.Type.Kind {
	case types.KindText:
		c.values.AppendBytes(unescape(f.text, stringEscapes, scratch))
	case types.KindBool:
		vector.Append(&c.values, f.bits == 1)
	default:
		c.values.AppendWord(f.bits)
	}
}
