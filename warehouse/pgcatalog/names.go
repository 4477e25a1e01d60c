package pgcatalog

import (
	"slices"
	"strconv"
	"strings"

	"freshet/exec/function"
	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/planner/lookup"
	"freshet/planner/parse"
	"freshet/planner/statement"
)

func (v *View) search(path []string) {
	actor := access.NewActor(v.catalog, v.user)
	for _, name := range path {
		if s := v.schemaNamed[name]; s != nil && actor.Has(access.Usage, s.record) && !slices.Contains(v.path, s) {
			v.path = append(v.path, s)
		}
	}
	if v.searched = v.path; !slices.Contains(path, statement.CatalogSchema) {
		v.searched = append([]*schema{v.schemaNamed[statement.CatalogSchema]}, v.path...)
	}
}

// SearchPath implements function.Catalog.
func (v *View) SearchPath(implicit bool) (names []string) {
	for _, s := range choose(implicit, v.searched, v.path) {
		names = append(names, s.name)
	}
	return names
}

// Owner implements function.Catalog.
func (v *View) Owner(oid int64) (string, bool) {
	name, ok := v.owners[oid]
	return name, ok
}

// Find implements function.Catalog.
func (v *View) Find(class function.Class, text string) (int64, error) {
	if oid, err := strconv.ParseUint(text, 10, 32); err == nil {
		return int64(oid), nil
	}
	switch class {
	case function.Types:
		return findType(text)
	case function.Relations:
		return v.findRelation(text)
	case function.Routines:
		return v.findRoutine(text)
	}
	name := strings.Join(lookup.SplitNames(text), ".")
	switch role := slices.IndexFunc(v.roles, func(r *role) bool { return r.name == name }); {
	case class == function.Schemas && v.schemaNamed[name] != nil:
		return v.schemaNamed[name].oid, nil
	case class == function.Schemas:
		return 0, sqlerr.New(sqlerr.UndefinedSchema, "schema %q does not exist", name)
	case class == function.Roles && role >= 0:
		return v.roles[role].oid, nil
	case class == function.Roles:
		return 0, sqlerr.New(sqlerr.UndefinedObject, "user %q does not exist", name)
	case name != statement.Catalog:
		return 0, sqlerr.New(sqlerr.UndefinedObject, "database %q does not exist", name).WithHint("the one database is %q", statement.Catalog)
	}
	return function.DatabaseOID, nil
}

// split returns the last part of a qualified name, and the schemas in which it may lie.
func (v *View) split(text string) (string, []*schema) {
	name := lookup.Qualified(lookup.SplitNames(text), parse.NoLocation)
	switch {
	case name.Catalogname != "" && name.Catalogname != statement.Catalog:
		return name.Relname, nil
	case name.Schemaname != "":
		return name.Relname, []*schema{v.schemaNamed[name.Schemaname]}
	}
	return name.Relname, v.searched
}

func (v *View) firstRelation(name string, schemas []*schema) *relation {
	for _, s := range schemas {
		if r := v.relationNamed[qualifiedName{s, name}]; r != nil {
			return r
		}
	}
	return nil
}

// findRelation matches as a query does: exactly, or else, with no quotes, whatever the case.
func (v *View) findRelation(text string) (int64, error) {
	name, schemas := v.split(text)
	if r := v.firstRelation(name, schemas); r != nil {
		return r.oid, nil
	}
	alike := where(v.relations, func(r *relation) bool { return strings.EqualFold(r.name, name) && slices.Contains(schemas, r.schema) })
	if len(alike) == 1 && !strings.HasSuffix(text, `"`) {
		return alike[0].oid, nil
	}
	return 0, sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", text)
}

// findRoutine takes a name, and the types of the parameters in brackets where that is not enough.
func (v *View) findRoutine(text string) (int64, error) {
	written, list, hasTypes := strings.Cut(text, "(")
	var wanted []int64
	for _, name := range strings.FieldsFunc(strings.TrimSuffix(list, ")"), func(c rune) bool { return c == ',' }) {
		oid, err := findType(name)
		if err != nil {
			return 0, err
		}
		wanted = append(wanted, oid)
	}
	name, schemas := v.split(written)
	found := where(v.routines, func(r *routine) bool {
		return r.name == name && slices.Contains(schemas, r.schema) && (!hasTypes || slices.Equal(typesOf(r.function.GetParameters()), wanted))
	})
	switch len(found) {
	case 0:
		return 0, sqlerr.New(sqlerr.UndefinedFunction, "function %q does not exist", text)
	case 1:
		return found[0].oid, nil
	}
	return 0, sqlerr.New(sqlerr.AmbiguousFunction, "several functions are called %q", text)
}

// withOID returns the thing of one kind that has an OID, or nil.
func withOID[T any](v *View, oid int64) *T {
	found, _ := v.byOID[oid].(*T)
	return found
}

// IsVisible implements function.Catalog.
func (v *View) IsVisible(class function.Class, oid int64) (visible, ok bool) {
	if r := withOID[relation](v, oid); r != nil && class == function.Relations {
		return v.isVisible(r), true
	}
	if r := withOID[routine](v, oid); r != nil && class == function.Routines {
		return slices.Contains(v.searched, r.schema), true
	}
	return true, class == function.Types && typeWithOID[oid] != nil
}

func (v *View) isVisible(r *relation) bool {
	first := v.firstRelation(r.name, v.searched)
	return first != nil && first.schema == r.schema
}

// Name implements function.Catalog.
func (v *View) Name(class function.Class, oid int64) (string, bool) {
	switch class {
	case function.Types:
		return v.TypeName(oid, -1)
	case function.Roles:
		name, ok := v.Owner(oid)
		return function.QuoteName(name), ok
	case function.Databases:
		return statement.Catalog, oid == function.DatabaseOID
	}
	switch found := v.byOID[oid].(type) {
	case *schema:
		return function.QuoteName(found.name), class == function.Schemas
	case *relation:
		return v.nameOf(found), class == function.Relations
	case *routine:
		return qualified(found.schema, found.name, slices.Contains(v.searched, found.schema)), class == function.Routines
	}
	return "", false
}

func (v *View) nameOf(r *relation) string { return qualified(r.schema, r.name, v.isVisible(r)) }

func qualified(s *schema, name string, bare bool) string {
	return choose(bare, "", function.QuoteName(s.name)+".") + function.QuoteName(name)
}
