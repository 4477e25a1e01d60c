package warehouse

import (
	"slices"

	"freshet/internal/access"
	"freshet/planner/lookup"
	"freshet/proto/catalogpb"
	"freshet/warehouse/system"
)

// Tables lists what the session's user has some right on: the tables and streams, then the system
// tables and the views, which have the id 0. The records must not be changed.
func (s *Session) Tables() []*catalogpb.Table {
	actor, c, _ := s.actor()
	return system.Visible(actor, system.WithViews(c.Tables(), c))
}

// Schemas lists, in order, the schemas that the session's user has some right on.
func (s *Session) Schemas() []string {
	actor, c, _ := s.actor()
	schemas := slices.Sorted(slices.Values(lookup.Schemas(c)))
	return slices.DeleteFunc(schemas, func(name string) bool { return !actor.Has(access.Any, access.Schema(c, name)) })
}

// mayRead reports whether the session's user may read all of a table.
func (s *Session) mayRead(id uint64) bool {
	actor, c, err := s.actor()
	def := c.stored.Table(id)
	return err == nil && def != nil && actor.Has(access.Select, def)
}
