package function

import (
	"slices"

	"freshet/internal/array"
	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
)

// Class is a kind of thing that has an OID.
type Class uint8

// The classes.
const (
	Relations Class = iota
	Types
	Routines
	Schemas
	Roles
	Databases
)

// Definition is a way to write something out as SQL.
type Definition uint8

// The definitions.
const (
	OfView Definition = iota
	OfIndex
	OfConstraint
	OfArguments
	OfIdentityArguments
	OfResult
	OfFunction
)

// Catalog is pg_catalog as one session sees it: what its user may not know of is not there. A
// method's last bool is false for an OID that nothing has. It must not keep a name past the call.
type Catalog interface {
	// Find returns the OID of a name that is written as in SQL, or of the digits of one.
	Find(class Class, name string) (int64, error)
	// Name is the inverse of Find, with a schema only where the search path needs one.
	Name(class Class, oid int64) (string, bool)
	// IsVisible reports whether Name has no schema.
	IsVisible(class Class, oid int64) (visible, ok bool)
	// SearchPath lists the schemas of search_path that exist, with or without the implicit pg_catalog.
	SearchPath(implicit bool) []string
	// Owner returns the name of a user who owns something.
	Owner(oid int64) (string, bool)
	TypeName(oid int64, modifier int32) (string, bool)
	// Define writes something out. pretty leaves out the schemas and brackets that are not needed.
	Define(what Definition, oid int64, pretty bool) (string, bool)
	// IndexColumn returns the name of an index's column, counted from 1, or "".
	IndexColumn(oid, column int64) (string, bool)
	// SerialSequence returns the qualified name of the sequence that a column owns, or "".
	SerialSequence(table int64, column string) (string, error)
	// Bytes returns the stored size of a relation or a database.
	Bytes(class Class, oid int64) (int64, bool, error)
	// Holds reports whether a user, or with 0 the session's, has one of a list of privileges.
	Holds(user int64, class Class, oid int64, privileges string) (held, ok bool, err error)
}

var catalogFunctions = slices.Concat(
	oidAlias(types.RegClass, Relations, "relation"), oidAlias(types.RegType, Types, "type"), oidAlias(types.RegProc, Routines, "function"),
	oidAlias(types.RegNamespace, Schemas, "schema"), oidAlias(types.RegRole, Roles, "user"),
	sessionFacts, describers, privilegeTests, sizes, absentObjects,
)

var sessionFacts = []*Function{
	onCatalog("current_database", "The name of the one database.", takes().gives(text, catalogText(func(c Catalog, _ kernel.Row) (string, bool, error) {
		name, ok := c.Name(Databases, DatabaseOID)
		return name, ok, nil
	}))),
	onCatalog("current_schema", "The first schema of search_path that exists.", takes().gives(text, catalogText(func(c Catalog, _ kernel.Row) (string, bool, error) {
		path := append(c.SearchPath(false), "")
		return path[0], len(path) > 1, nil
	}))),
	onCatalog("current_schemas", "The schemas of search_path that exist, and with true pg_catalog too.", takes(boolean).gives(textArray, withCatalog(func(c Catalog) kernel.Func {
		return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
			return appendTexts(dst, c.SearchPath(kernel.Get[bool](r, 0))), nil
		})
	}))),
	visibility("pg_table_is_visible", Relations, "relation"), visibility("pg_type_is_visible", Types, "type"), visibility("pg_function_is_visible", Routines, "function"),
}

// DatabaseOID is the OID of the one database.
const DatabaseOID = 5

func appendTexts(dst []byte, texts []string) []byte {
	for _, value := range texts {
		dst = array.AppendBytes(dst, value)
	}
	return dst
}

// oidAlias returns the functions behind a type such as regclass.
func oidAlias(alias types.Alias, class Class, noun string) []*Function {
	name := alias.String()
	find := func(mayLack bool) overload {
		return takes(text).gives(bigint, catalogValue(func(c Catalog, r kernel.Row) (int64, bool, error) {
			oid, err := c.Find(class, r.Text(0))
			if mayLack && slices.Contains(undefinedCodes, sqlerr.CodeOf(err)) {
				return 0, false, nil
			}
			return oid, true, err
		}))
	}
	lenient := onCatalog("to_"+name, "The "+noun+" of a name, or NULL if there is none.", find(true))
	lenient.alias = alias
	return []*Function{
		lenient,
		onCatalog(name+"in", "The OID of a "+noun+", as a cast from text to "+name+" finds it.", find(false)),
		onCatalog(name+"out", "The name of a "+noun+", as a cast from "+name+" to text gives it.", takes(bigint).gives(text, catalogText(func(c Catalog, r kernel.Row) (string, bool, error) {
			spelt, ok := c.Name(class, r.Int(0))
			if !ok {
				spelt = spellOID(r.Int(0))
			}
			return spelt, true, nil
		}))),
	}
}

var undefinedCodes = []sqlerr.Code{sqlerr.UndefinedTable, sqlerr.UndefinedObject, sqlerr.UndefinedFunction, sqlerr.UndefinedSchema}

func visibility(name string, class Class, noun string) *Function {
	return onCatalog(name, "Whether a "+noun+" is found by its bare name.", takes(bigint).gives(boolean, catalogValue(func(c Catalog, r kernel.Row) (bool, bool, error) {
		visible, ok := c.IsVisible(class, r.Int(0))
		return visible, ok, nil
	})))
}

func onCatalog(name, description string, overloads ...overload) *Function {
	return &Function{Name: name, Description: description, readsCatalog: true, overloads: overloads}
}

func withCatalog(build func(Catalog) kernel.Func) builder {
	return withServer(func(s Server) kernel.Func { return build(s.Catalog()) })
}

// catalogValue and catalogText make the kernel of a question whose answer may be NULL.
func catalogValue[T types.Fixed](ask func(Catalog, kernel.Row) (T, bool, error)) builder {
	return withCatalog(func(c Catalog) kernel.Func {
		return kernel.EachNullable(func(r kernel.Row) (T, bool, error) { return ask(c, r) })
	})
}

func catalogText(ask func(Catalog, kernel.Row) (string, bool, error)) builder {
	return withCatalog(func(c Catalog) kernel.Func {
		return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
			answer, known, err := ask(c, r)
			if !known {
				return nil, err
			}
			return append(dst, answer...), err
		})
	})
}

// reference stands in a signature for an object, given by its name or by its OID.
const reference = anything

// byNameOrOID returns o with each choice of text or BIGINT for its references.
func (o overload) byNameOrOID() []overload {
	at := slices.Index(o.params, reference)
	if at < 0 {
		return []overload{o}
	}
	named, numbered := o, o
	named.params, numbered.params = slices.Clone(o.params), slices.Clone(o.params)
	named.params[at], numbered.params[at] = text, bigint
	return append(named.byNameOrOID(), numbered.byNameOrOID()...)
}

// oidOf reads a reference. As in PostgreSQL, a name that has no schema is given exactly, and not as in SQL.
func oidOf(c Catalog, class Class, r kernel.Row, arg int) (int64, error) {
	switch {
	case r.Args[arg].Type.IsInteger():
		return r.Int(arg), nil
	case class == Schemas || class == Roles || class == Databases:
		return c.Find(class, QuoteName(r.Text(arg)))
	}
	return c.Find(class, r.Text(arg))
}
