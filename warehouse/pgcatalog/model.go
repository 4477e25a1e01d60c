package pgcatalog

import (
	"fmt"
	"hash/crc32"
	"slices"

	"freshet/internal/access"
	"freshet/planner/lookup"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// model is all that one user may know of, which is what information_schema shows them.
type model struct {
	catalog lookup.Catalog
	user    string
	roles   []*role
	// owners has the name of each owner of something here, though it may not be among roles.
	owners      map[int64]string
	schemas     []*schema
	relations   []*relation
	attributes  []*attribute
	constraints []*constraint
	routines    []*routine

	schemaNamed   map[string]*schema
	relationNamed map[qualifiedName]*relation
	// byOID has the schemas, relations, constraints and routines.
	byOID map[int64]any
	// hashed has the OID that each key was given.
	hashed map[string]int64
	taken  map[int64]bool
}

type qualifiedName struct {
	schema *schema
	name   string
}

type role struct {
	oid  int64
	name string
	user *catalogpb.User
}

// owned is what the things that rights are kept on have in common.
type owned struct {
	oid, owner int64
	name       string
	record     access.Securable
	// acl is nil until something has been granted.
	acl []string
}

type schema struct{ owned }

// The values of relkind.
const (
	tableKind        = "r"
	indexKind        = "i"
	sequenceKind     = "S"
	viewKind         = "v"
	materializedKind = "m"
	foreignKind      = "f"
)

type relation struct {
	owned
	schema *schema
	kind   string
	// def is nil for a sequence and an index.
	def     *catalogpb.Table
	columns []*attribute
	// query is that of a view or a materialized view.
	query string
	// index and table are set for an index, whose record is its table's.
	index *catalogpb.Index
	table *relation
	// sequence is set for a sequence, and feeds if a column owns it.
	sequence *catalogpb.Sequence
	feeds    *attribute
}

type attribute struct {
	relation *relation
	// number counts from 1. As in information_schema, a dropped column leaves no gap.
	number int16
	def    *catalogpb.Column
	// defaultOID is 0 if the column has no row in pg_attrdef.
	defaultOID int64
	sequence   *relation
}

// constraint is a key, which has an index, or a check.
type constraint struct {
	oid          int64
	name         string
	table, index *relation
	check        *catalogpb.Check
	columns      []int16
}

// The OIDs that do not come from a hash. A table's follows from its id, so it survives a rename.
const (
	// serverOID stands for the admins, who own what was made before there were users.
	serverOID     = 10
	catalogOID    = 11
	publicOID     = 2200
	firstTableOID = 1 << 14
	// Hashes stay below 2^31, since some drivers read an OID as a signed integer.
	firstHashedOID = 1 << 30
)

var schemaOIDs = map[string]int64{statement.CatalogSchema: catalogOID, statement.DefaultSchema: publicOID}

// oidOf gives an OID to something that has no id. It is the same after a restart or a change to
// something else, unless two keys hash alike and the one that is listed first comes or goes.
func (m *model) oidOf(key string) int64 {
	oid, known := m.hashed[key]
	for hash := int64(crc32.ChecksumIEEE([]byte(key))); !known; hash++ {
		if oid = firstHashedOID + hash%firstHashedOID; !m.taken[oid] {
			m.hashed[key], m.taken[oid], known = oid, true, true
		}
	}
	return oid
}

// builder fills a model.
type builder struct {
	*model
	actor *access.Actor
	// sequences has them by their keys in the catalog.
	sequences map[string]*relation
}

func newModel(catalog lookup.Catalog, user string) *model {
	b := builder{actor: access.NewActor(catalog, user), sequences: map[string]*relation{}, model: &model{
		catalog: catalog, user: user, owners: map[int64]string{serverOID: statement.Catalog}, schemaNamed: map[string]*schema{},
		relationNamed: map[qualifiedName]*relation{}, byOID: map[int64]any{}, hashed: map[string]int64{}, taken: map[int64]bool{},
	}}
	for _, name := range append(lookup.Schemas(catalog), statement.CatalogSchema) {
		b.addSchema(access.Schema(catalog, name))
	}
	if user == "" {
		b.roles = []*role{{serverOID, statement.Catalog, &catalogpb.User{Admin: true, MayLogIn: true}}}
	}
	for _, t := range tables {
		b.addRelation(t.oid, t.kind, t.def, t.def)
	}
	for _, r := range typeRoutines {
		r.schema = b.schemaNamed[statement.CatalogSchema]
		b.routines, b.byOID[r.oid] = append(b.routines, &r), &r
	}
	for _, object := range catalog.Objects() {
		b.addObject(object)
	}
	for _, def := range catalog.Tables() {
		if b.actor.Has(access.Any, def) {
			b.addTable(def)
		}
	}
	return b.model
}

func (b builder) roleOID(name string) int64 {
	if name == "" {
		return serverOID
	}
	oid := b.oidOf(catalogpb.UserKind.Key("", name))
	b.owners[oid] = name
	return oid
}

func (b builder) own(oid int64, name string, record access.Securable) owned {
	return owned{oid: oid, owner: b.roleOID(record.GetAcl().GetOwner()), name: name, record: record, acl: spellGrants(b.actor, record)}
}

func (b builder) addSchema(record *catalogpb.Object) {
	if !b.actor.Has(access.Any, record) {
		return
	}
	oid, fixed := schemaOIDs[record.Schema]
	if !fixed {
		oid = b.oidOf(record.Key())
	}
	s := &schema{b.own(oid, record.Schema, record)}
	b.schemas, b.schemaNamed[s.name], b.byOID[oid] = append(b.schemas, s), s, s
}

func (b builder) addObject(object *catalogpb.Object) {
	if user := object.GetUser(); user != nil && (b.actor.IsAdmin() || object.Name == b.user) {
		b.roles = append(b.roles, &role{b.roleOID(object.Name), object.Name, user})
	}
	if object.Schema == "" || !b.actor.Has(access.Any, object) {
		return
	}
	switch object.Kind() {
	case catalogpb.ViewKind:
		b.addRelation(b.oidOf(object.Key()), viewKind, object, object.AsTable()).query = object.GetView().Sql
	case catalogpb.ForeignKind:
		b.addRelation(b.oidOf(object.Key()), foreignKind, object, object.AsTable())
	case catalogpb.SequenceKind:
		r := b.addRelation(b.oidOf(object.Key()), sequenceKind, object, nil)
		r.sequence, b.sequences[object.Key()] = object.GetSequence(), r
	case catalogpb.FunctionKind:
		r := &routine{b.own(b.oidOf(object.Key()), object.Name, object), b.schemaNamed[object.Schema], object.GetFunction()}
		b.routines, b.byOID[r.oid] = append(b.routines, r), r
	}
}

func (b builder) addRelation(oid int64, kind string, record access.Securable, def *catalogpb.Table) *relation {
	r := b.list(&relation{owned: b.own(oid, record.GetName(), record), schema: b.schemaNamed[record.GetSchema()], kind: kind, def: def})
	if def != nil {
		for _, column := range def.Declared() {
			b.addAttribute(r, column)
		}
	}
	return r
}

func (b builder) list(r *relation) *relation {
	b.relations, b.byOID[r.oid] = append(b.relations, r), r
	// An index may share its name with a table here, and the name then means the table.
	if name := (qualifiedName{r.schema, r.name}); r.kind != indexKind || b.relationNamed[name] == nil {
		b.relationNamed[name] = r
	}
	return r
}

func (b builder) addAttribute(r *relation, def *catalogpb.Column) {
	a := &attribute{relation: r, number: int16(len(r.columns) + 1), def: def}
	r.columns, b.attributes = append(r.columns, a), append(b.attributes, a)
}

func (b builder) addTable(def *catalogpb.Table) {
	if def.Id == 0 {
		b.addRelation(b.oidOf(catalogpb.ViewKind.Key(def.Schema, def.Name)), viewKind, def, def)
		return
	}
	table := b.addRelation(firstTableOID+int64(def.Id), tableKind, def, def)
	if def.Derivation.GetMaterialized() {
		table.kind, table.query = materializedKind, def.Derivation.View.Sql
	}
	for _, a := range table.columns {
		if a.def.DefaultSql != "" && !a.def.AlwaysGenerated {
			a.defaultOID = b.oidOf(fmt.Sprint("default ", def.Id, a.def.Id))
		}
		if a.sequence = b.sequences[a.def.OwnedSequence]; a.sequence != nil {
			a.sequence.feeds = a
		}
	}
	for _, index := range def.Indexes {
		b.addIndex(table, index)
	}
	for _, check := range def.Checks {
		b.addConstraint(&constraint{name: check.Name, table: table, check: check, columns: table.numbers(check.Columns)})
	}
}

func (b builder) addIndex(table *relation, index *catalogpb.Index) {
	oid := b.oidOf(fmt.Sprint("index ", table.def.Id, index.Id))
	r := b.list(&relation{owned: owned{oid: oid, owner: table.owner, name: index.Name, record: table.record}, schema: table.schema, kind: indexKind, index: index, table: table})
	for _, id := range index.Columns {
		column := table.def.Column(id)
		b.addAttribute(r, &catalogpb.Column{Name: column.Name, Type: column.Type})
	}
	if index.Unique {
		b.addConstraint(&constraint{name: index.Name, table: table, index: r, columns: table.numbers(index.Columns)})
	}
}

func (b builder) addConstraint(c *constraint) {
	c.oid = b.oidOf(fmt.Sprint("constraint ", c.table.def.Id, " ", c.name))
	b.constraints, b.byOID[c.oid] = append(b.constraints, c), c
}

// numbers turns the ids of a table's columns into their attnums.
func (r *relation) numbers(ids []uint32) (numbers []int16) {
	for _, id := range ids {
		numbers = append(numbers, int16(r.def.Position(id)+1))
	}
	return numbers
}

func (m *model) relationsOf(kind string) []*relation {
	return where(m.relations, func(r *relation) bool { return r.kind == kind })
}

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(one T) bool { return !keep(one) })
}
