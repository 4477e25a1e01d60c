package catalogpb

import (
	"fmt"
	"slices"
	"strings"
)

// ObjectKind is the SQL word for a kind of Object.
type ObjectKind string

// The kinds of object.
const (
	SchemaKind   ObjectKind = "schema"
	ViewKind     ObjectKind = "view"
	ForeignKind  ObjectKind = "foreign table"
	SequenceKind ObjectKind = "sequence"
	FunctionKind ObjectKind = "function"
	UserKind     ObjectKind = "user"
	TokenKind    ObjectKind = "token"
)

// Key returns the key of an object that is not a function. A schema's own name is empty.
func (k ObjectKind) Key(schema, name string) string { return fmt.Sprintf("%s %q.%q", k, schema, name) }

// Kind says what the object is.
func (o *Object) Kind() ObjectKind {
	switch o.Definition.(type) {
	case *Object_View:
		return ViewKind
	case *Object_ForeignTable:
		return ForeignKind
	case *Object_Sequence:
		return SequenceKind
	case *Object_Function:
		return FunctionKind
	case *Object_User:
		return UserKind
	case *Object_Token:
		return TokenKind
	case *Object_Link:
		return o.GetLink().kind()
	}
	return SchemaKind
}

// Key tells the object from every other. Functions of one name differ in their parameters' types.
func (o *Object) Key() string { return o.Kind().Key(o.Schema, o.Name) + o.signature() }

// Label names the object in a message.
func (o *Object) Label() string {
	if o.Kind() == SchemaKind {
		return fmt.Sprintf("schema %q", o.Schema)
	}
	return fmt.Sprintf("%s %q%s", o.Kind(), o.Name, o.signature())
}

func (o *Object) signature() string {
	if o.GetFunction() == nil {
		return ""
	}
	var spelt []string
	for _, parameter := range o.GetFunction().Parameters {
		spelt = append(spelt, parameter.ValueType().String())
	}
	return "(" + strings.Join(spelt, ", ") + ")"
}

// Reads reports whether the object is a view that names a table, or a link of that table.
func (o *Object) Reads(table uint64) bool {
	if link := o.GetLink(); link != nil {
		return link.Table == table
	}
	return slices.ContainsFunc(o.GetView().GetReadings(), func(r *Reading) bool { return r.Table == table })
}

// ReadsColumn reports whether the object is a view that needs a table's column.
func (o *Object) ReadsColumn(table uint64, column uint32) bool {
	return slices.ContainsFunc(o.GetView().GetReadings(), func(r *Reading) bool {
		_, needed := r.Columns[column]
		return r.Table == table && needed
	})
}

// HasRows reports whether a query can read the object as it does a table.
func (o *Object) HasRows() bool { return o.GetView() != nil || o.GetForeignTable() != nil }

// AsTable describes an object that has rows. The record has no id, and a view's has no time column.
func (o *Object) AsTable() *Table {
	if foreign := o.GetForeignTable(); foreign != nil {
		def := unstored(o.Schema, o.Name, slices.Clip(foreign.Columns))
		def.Attachment, def.Acl = foreign.Attachment, o.Acl
		return def
	}
	return &Table{Schema: o.Schema, Name: o.Name, Columns: o.GetView().GetColumns(), Acl: o.Acl}
}
