package datum

import (
	"freshet/internal/message"
	"freshet/internal/types"
)

// Columns finds the column that a field of a message will be stored in.
type Columns struct {
	Fields []types.Field
	byName map[string]int
}

// NewColumns indexes a table's columns.
func NewColumns(fields []types.Field) Columns {
	c := Columns{Fields: fields, byName: map[string]int{}}
	for i, field := range fields {
		c.byName[field.Name] = i
	}
	return c
}

// Find matches a name exactly, or else by case.
func (c Columns) Find(name string) (types.Field, bool) {
	at, found := c.byName[name]
	if !found {
		if at = message.FindField(c.Fields, name); at < 0 {
			return types.Field{}, false
		}
	}
	return c.Fields[at], true
}
