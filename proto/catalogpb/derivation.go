package catalogpb

import (
	"fmt"
	"slices"
)

// The SQL words for the kinds of table.
const (
	TableKind        = "table"
	StreamKind       = "stream"
	MaterializedKind = "materialized view"
)

// Noun is the word for a kind of table. A derived stream is a stream.
func (t *Table) Noun() string {
	switch {
	case t.Derivation.GetMaterialized():
		return MaterializedKind
	case t.Stream:
		return StreamKind
	}
	return TableKind
}

// Label names the table in a message.
func (t *Table) Label() string { return fmt.Sprintf("%s %q", t.Noun(), t.Name) }

// AsView describes the query whose result the table stores as a plain view.
func (t *Table) AsView() *Object {
	return &Object{Schema: t.Schema, Name: t.Name, Definition: &Object_View{View: t.Derivation.View}, Needs: t.Derivation.Needs, Acl: t.Acl}
}

// Input returns a table as it was when the query was planned, or nil if the query does not read it.
func (d *Derivation) Input(id uint64) *Table {
	if at := slices.IndexFunc(d.GetInputs(), func(input *Table) bool { return input.Id == id }); at >= 0 {
		return d.Inputs[at]
	}
	return nil
}
