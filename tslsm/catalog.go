package tslsm

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"strings"

	"freshet/proto/catalogpb"
)

// Catalog is the tables and objects as of one commit. Neither it nor its records ever change, so two
// definitions are the same exactly when they are the same pointer.
type Catalog struct {
	version uint64
	byID    map[uint64]entry
	// sorted and shelves are in the order of their names.
	sorted, shelves []*catalogpb.Table
	objects         objects
}

type entry struct {
	def   *catalogpb.Table
	table *table
}

// after returns the catalog that a commit's changes leave. It copies the tables in bulk, and looks
// only at those that change.
func (c *Catalog) after(changes []*change) *Catalog {
	changes = slices.DeleteFunc(slices.Clone(changes), func(change *change) bool { return !change.defines() })
	if len(changes) == 0 {
		return c
	}
	next := &Catalog{version: c.version + 1, byID: maps.Clone(c.byID), sorted: slices.Clone(c.sorted), shelves: slices.Clone(c.shelves), objects: c.objects}
	// One table may take the name that another gives up.
	for _, change := range changes {
		next.remove(change.table.id)
	}
	for _, change := range changes {
		if !change.drop {
			next.add(entry{change.def, change.table})
		}
	}
	return next
}

// add and remove are for a catalog that nobody has seen yet.
func (c *Catalog) add(e entry) {
	list := c.listOf(e.def)
	at, _ := placeOf(*list, e.def.Schema, e.def.Name)
	c.byID[e.def.Id], *list = e, slices.Insert(*list, at, e.def)
}

func (c *Catalog) remove(id uint64) {
	if def := c.Table(id); def != nil {
		list := c.listOf(def)
		at := slices.Index(*list, def)
		*list = slices.Delete(*list, at, at+1)
		delete(c.byID, id)
	}
}

func (c *Catalog) listOf(def *catalogpb.Table) *[]*catalogpb.Table {
	if def.ShelfOf != 0 {
		return &c.shelves
	}
	return &c.sorted
}

func placeOf(sorted []*catalogpb.Table, schema, name string) (at int, found bool) {
	return sort.Find(len(sorted), func(i int) int {
		return cmp.Or(strings.Compare(schema, sorted[i].Schema), strings.Compare(name, sorted[i].Name))
	})
}

// Catalog returns the newest durable catalog.
func (s *Store) Catalog() *Catalog {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.catalog
}

// Version grows with each change, for as long as the store is open.
func (c *Catalog) Version() uint64 { return c.version }

// Tables lists the tables by schema and name, shelves aside.
func (c *Catalog) Tables() []*catalogpb.Table { return slices.Clip(c.sorted) }

// Shelves lists the tables that hold another's working state.
func (c *Catalog) Shelves(id uint64) []*catalogpb.Table {
	shelves := slices.DeleteFunc(slices.Clone(c.shelves), func(def *catalogpb.Table) bool { return def.ShelfOf != id })
	slices.SortFunc(shelves, func(a, b *catalogpb.Table) int { return cmp.Compare(a.Id, b.Id) })
	return shelves
}

// Table returns the table with an id, or nil.
func (c *Catalog) Table(id uint64) *catalogpb.Table { return c.byID[id].def }

// Find returns the table with exactly this name, or nil.
func (c *Catalog) Find(schema, name string) *catalogpb.Table {
	for _, list := range [...][]*catalogpb.Table{c.sorted, c.shelves} {
		if at, found := placeOf(list, schema, name); found {
			return list[at]
		}
	}
	return nil
}

func (c *Catalog) live() []*table {
	tables := make([]*table, len(c.byID))
	for i, def := range slices.Concat(c.sorted, c.shelves) {
		tables[i] = c.byID[def.Id].table
	}
	return tables
}
