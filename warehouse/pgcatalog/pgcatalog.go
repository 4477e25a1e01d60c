// Package pgcatalog shows Freshet's catalog as PostgreSQL's pg_catalog, for the tools that learn
// about a database by querying it.
//
// A Cache makes a model of what one user may know of, and gives each thing an OID. A View is that
// model under a session's search path: the tables are scans of it, and the catalog's functions ask
// it. Rights are applied once, when the model is made, so no table or function can show more.
//
// A model never changes. Everything here is safe for concurrent use.
package pgcatalog

import (
	"sync"

	"freshet/planner/lookup"
)

// Session is what a View needs besides the catalog.
type Session interface {
	// EstimateRows and StoredBytes describe a stored table as it is now.
	EstimateRows(table uint64) int64
	StoredBytes(table uint64) (int64, error)
	// Settings returns each setting as SHOW does.
	Settings() map[string]string
}

// View is pg_catalog for one statement. It is a function.Catalog.
type View struct {
	*model
	session Session
	// path has the schemas of search_path that the user may use, and searched has pg_catalog too.
	path, searched []*schema
}

// maxModels bounds the users whose models are kept.
const maxModels = 16

// Cache keeps models of the newest catalog, since a tool asks many questions between two changes.
type Cache struct {
	mu      sync.Mutex
	version uint64
	byUser  map[string]func() *model
}

// View returns what a user, or "" for the client of a server with none, sees of a version of the catalog.
func (c *Cache) View(catalog lookup.Catalog, version uint64, user string, path []string, session Session) *View {
	v := &View{model: c.modelOf(catalog, version, user)(), session: session}
	v.search(path)
	return v
}

func (c *Cache) modelOf(catalog lookup.Catalog, version uint64, user string) func() *model {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byUser == nil || c.version != version || len(c.byUser) > maxModels {
		c.version, c.byUser = version, map[string]func() *model{}
	}
	if c.byUser[user] == nil {
		c.byUser[user] = sync.OnceValue(func() *model { return newModel(catalog, user) })
	}
	return c.byUser[user]
}
