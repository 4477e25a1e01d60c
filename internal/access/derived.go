package access

import (
	"slices"

	"freshet/internal/sqlerr"
	"freshet/proto/catalogpb"
)

// checkSources fails if the owner of a stored result may no longer read what its query reads. Such
// a result is a subscription that never ends, and would otherwise outlive a REVOKE.
func (a *Actor) checkSources(stored *catalogpb.Table) error {
	if a.sound[stored] {
		return nil
	}
	owner, reached := a.AsOwnerOf(stored), map[Securable]bool{}
	err := owner.checkReadings(stored.Derivation.View, reached)
	// A table that no view names was read in a function, with the rights of the result's owner.
	for _, input := range stored.Derivation.Inputs {
		if table := a.table(input.Id); err == nil && table != nil && !reached[table] {
			err = owner.check(Select, table)
		}
	}
	if err != nil {
		return sqlerr.New(sqlerr.PermissionDenied, "%s cannot be read while its owner cannot read its sources: %w", stored.Label(), err)
	}
	a.sound[stored] = true
	return nil
}

func (a *Actor) checkReadings(view *catalogpb.View, reached map[Securable]bool) error {
	for _, reading := range view.Readings {
		var read Securable
		inner := a.catalog.Object(catalogpb.ViewKind.Key(reading.Schema, reading.Name))
		if table := a.table(reading.Table); table != nil {
			read, inner = table, nil
		} else if read = inner; inner == nil {
			continue
		}
		if err := a.check(Select, read); err != nil {
			return err
		}
		known := reached[read]
		if reached[read] = true; inner != nil && !known {
			if err := a.AsOwnerOf(inner).checkReadings(inner.GetView(), reached); err != nil {
				return err
			}
		}
	}
	return nil
}

// table returns nil for the id 0, which stands for anything that is not stored.
func (a *Actor) table(id uint64) *catalogpb.Table {
	tables := a.catalog.Tables()
	if at := slices.IndexFunc(tables, func(table *catalogpb.Table) bool { return table.Id == id }); at >= 0 && id != 0 {
		return tables[at]
	}
	return nil
}
