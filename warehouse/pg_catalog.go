package warehouse

import (
	"freshet/exec/function"
	"freshet/tslsm"
	"freshet/warehouse/pgcatalog"
	"freshet/warehouse/settings"
)

// pgCatalog returns pg_catalog as a session with some settings sees it.
func (w *Warehouse) pgCatalog(tables *tslsm.Catalog, s settings.Values, session *Session) *pgcatalog.View {
	return w.pgCatalogs.View(catalog{tables}, tables.Version(), s.Login.User, s.Path, catalogSession{session})
}

// Catalog implements function.Server. As in PostgreSQL, the catalog's functions see the newest
// catalog, whatever the statement's snapshot.
func (s server) Catalog() function.Catalog {
	return s.w.pgCatalog(s.w.store.Catalog(), s.current(), s.Session)
}

// catalogSession is a session as pgcatalog.Session.
type catalogSession struct{ *Session }

func (s catalogSession) EstimateRows(table uint64) int64 { return s.w.estimateRows(table) }

func (s catalogSession) StoredBytes(table uint64) (int64, error) {
	info, err := s.w.store.Describe(s.w.life, table)
	return storedBytes(info), err
}
