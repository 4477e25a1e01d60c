package tslsm

import (
	"cmp"
	"maps"
	"slices"

	"freshet/proto/catalogpb"
)

// Catalog is the tables and objects as of one commit. Neither it nor its records ever change, so two
// definitions are the same exactly when they are the same pointer.
type Catalog struct {
	version uint64
	byID    map[uint64]entry
	byName  map[tableName]*catalogpb.Table
	sorted  []*catalogpb.Table
	shelves []*catalogpb.Table
	objects objects
}

type entry struct {
	def   *catalogpb.Table
	table *table
}

type tableName struct{ schema, name string }

func newCatalog(version uint64, entries map[uint64]entry) *Catalog {
	c := &Catalog{version: version, byID: entries, byName: make(map[tableName]*catalogpb.Table, len(entries))}
	for _, e := range entries {
		c.byName[tableName{e.def.Schema, e.def.Name}] = e.def
		if e.def.ShelfOf == 0 {
			c.sorted = append(c.sorted, e.def)
		} else {
			c.shelves = append(c.shelves, e.def)
		}
	}
	slices.SortFunc(c.sorted, func(a, b *catalogpb.Table) int {
		return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name))
	})
	slices.SortFunc(c.shelves, func(a, b *catalogpb.Table) int { return cmp.Compare(a.Id, b.Id) })
	return c
}

// after returns the catalog that a commit's changes leave.
func (c *Catalog) after(changes []*change) *Catalog {
	if !slices.ContainsFunc(changes, (*change).defines) {
		return c
	}
	entries := make(map[uint64]entry, len(c.byID)+1)
	maps.Copy(entries, c.byID)
	for _, change := range changes {
		if change.drop {
			delete(entries, change.table.id)
		} else if change.def != nil {
			entries[change.table.id] = entry{change.def, change.table}
		}
	}
	next := newCatalog(c.version+1, entries)
	next.objects = c.objects
	return next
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
	return slices.DeleteFunc(slices.Clone(c.shelves), func(def *catalogpb.Table) bool { return def.ShelfOf != id })
}

// Table returns the table with an id, or nil.
func (c *Catalog) Table(id uint64) *catalogpb.Table { return c.byID[id].def }

// Find returns the table with exactly this name, or nil.
func (c *Catalog) Find(schema, name string) *catalogpb.Table {
	return c.byName[tableName{schema, name}]
}

func (c *Catalog) live() []*table {
	tables := make([]*table, len(c.byID))
	for i, def := range slices.Concat(c.sorted, c.shelves) {
		tables[i] = c.byID[def.Id].table
	}
	return tables
}
