package lakehouse

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"

	"freshet/internal/sqlerr"
)

// An outside catalog follows the table's own folder, which stays the record of what is committed.
// Each attempt loads the catalog's entry and sends only what it lacks, so one that was taken but
// reported as failed is not made twice.

// list brings the outside catalog, if there is one, up to a table's current version.
func (l *Lake) list(ctx context.Context, t *lakeTable) error {
	if t.listed == t.current {
		return nil
	}
	return l.inCatalog(ctx, func(ctx context.Context, c outsideCatalog) error {
		if err := c.follow(ctx, t.current); err != nil {
			return err
		}
		l.locked(func() { t.listed = t.current })
		return nil
	})
}

// unlist takes a table out of the outside catalog, under whichever name it has there.
func (l *Lake) unlist(ctx context.Context, t *lakeTable) error {
	if t.current == nil {
		return nil
	}
	return l.inCatalog(ctx, func(ctx context.Context, c outsideCatalog) error {
		name, _, err := c.find(ctx, t.current)
		if name == nil {
			return err
		}
		return c.DropTable(ctx, name)
	})
}

func (l *Lake) inCatalog(ctx context.Context, do func(context.Context, outsideCatalog) error) error {
	if l.options.Catalog == nil {
		return nil
	}
	select {
	case l.listing <- struct{}{}:
		defer func() { <-l.listing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return l.options.Catalog.Do(ctx, func(ctx context.Context, c *rest.Catalog) error { return do(ctx, outsideCatalog{c, l}) })
}

// formerNames is where the outside catalog may have the table after a commit that names it so.
func (l *Lake) formerNames(t *lakeTable, now tableName) []tableName {
	names := []tableName{}
	if l.options.Catalog == nil || t.current == nil {
		return names
	}
	if t.listed != t.current {
		names = append(names, t.current.formerNames...)
	}
	return slices.DeleteFunc(append(names, nameOf(t.current.def)), func(name tableName) bool { return name == now })
}

type outsideCatalog struct {
	*rest.Catalog
	lake *Lake
}

func (c outsideCatalog) identifier(name tableName) table.Identifier {
	return table.Identifier{c.lake.namespace(name[0]), name[1]}
}

// load returns nil for a name that is free.
func (c outsideCatalog) load(ctx context.Context, name table.Identifier) (table.Metadata, error) {
	loaded, err := c.LoadTable(ctx, name)
	switch {
	case errors.Is(err, catalog.ErrNoSuchTable) || errors.Is(err, catalog.ErrNoSuchNamespace):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return loaded.Metadata(), nil
}

// find returns a table's entry, or nils.
func (c outsideCatalog) find(ctx context.Context, v *version) (table.Identifier, table.Metadata, error) {
	for _, name := range append([]tableName{nameOf(v.def)}, v.formerNames...) {
		entry, err := c.load(ctx, c.identifier(name))
		if err != nil {
			return nil, nil, err
		}
		if entry != nil && entry.TableUUID() == v.metadata.TableUUID() {
			return c.identifier(name), entry, nil
		}
	}
	return nil, nil, nil
}

func (c outsideCatalog) follow(ctx context.Context, v *version) error {
	wanted := c.identifier(nameOf(v.def))
	name, entry, err := c.find(ctx, v)
	if err != nil {
		return err
	}
	if !slices.Equal(name, wanted) {
		if c.lake.namespaces()[wanted[0]][wanted[1]] != v {
			// Another table has taken the name, and this one is listed again once its renaming is exported.
			if name == nil {
				return nil
			}
			return c.DropTable(ctx, name)
		}
		if err := c.vacate(ctx, wanted); err != nil {
			return err
		}
		if name != nil {
			if _, err := c.RenameTable(ctx, name, wanted); err != nil {
				return err
			}
		}
	}
	requirements, updates := creation(v.metadata)
	if entry != nil {
		if hasOtherWriter(entry, v.metadata) {
			return sqlerr.New(sqlerr.InUse, "another engine has written to %s.%s in the catalog at %s", wanted[0], wanted[1], c.lake.options.Catalog.URL()).
				WithHint("drop it from that catalog without purging it, and it will be listed again as Freshet has it")
		}
		if requirements, updates = difference(entry, v.metadata); len(updates) == 0 {
			return nil
		}
	}
	_, _, err = c.CommitTable(ctx, wanted, requirements, updates)
	return err
}

// vacate readies a name. Only an entry of this lake, which must be out of date, gives way.
func (c outsideCatalog) vacate(ctx context.Context, name table.Identifier) error {
	occupant, err := c.load(ctx, name)
	if err != nil {
		return err
	}
	if occupant != nil {
		if _, ours := c.lake.tableOfFolder(occupant.Location()); !ours {
			return sqlerr.New(sqlerr.DuplicateTable, "the catalog at %s has a table %s.%s that is not this server's", c.lake.options.Catalog.URL(), name[0], name[1]).
				WithHint("drop it from that catalog without purging it, or give each server its own --lake-prefix")
		}
		return c.DropTable(ctx, name)
	}
	// A login may have the right to use a namespace and not the right to create one.
	if exists, err := c.CheckNamespaceExists(ctx, name[:1]); exists || err != nil {
		return err
	}
	if err := c.CreateNamespace(ctx, name[:1], nil); !errors.Is(err, catalog.ErrNamespaceAlreadyExists) {
		return err
	}
	return nil
}

func hasOtherWriter(entry, ours table.Metadata) bool {
	for _, schema := range entry.Schemas() {
		if !slices.ContainsFunc(ours.Schemas(), func(s *iceberg.Schema) bool { return s.ID == schema.ID && s.Equals(schema) }) {
			return true
		}
	}
	return slices.ContainsFunc(entry.Snapshots(), func(s table.Snapshot) bool { return !isOurs(&s) })
}

// creation makes a table by a commit. The call that creates one would renumber its fields.
func creation(ours table.Metadata) ([]table.Requirement, []table.Update) {
	updates := []table.Update{table.NewAssignUUIDUpdate(ours.TableUUID()), table.NewUpgradeFormatVersionUpdate(formatVersion)}
	updates = append(updates, schemasAfter(-1, ours)...)
	for i, spec := range ours.PartitionSpecs() {
		updates = append(updates, table.NewAddPartitionSpecUpdate(&spec, i == 0))
	}
	order := ours.SortOrder()
	updates = append(updates,
		table.NewSetDefaultSpecUpdate(ours.DefaultPartitionSpec()),
		table.NewAddSortOrderUpdate(&order), table.NewSetDefaultSortOrderUpdate(lastAdded),
		table.NewSetLocationUpdate(ours.Location()), table.NewSetPropertiesUpdate(ours.Properties()))
	return []table.Requirement{table.AssertCreate()}, append(updates, snapshotsAfter(0, ours)...)
}

func difference(entry, ours table.Metadata) ([]table.Requirement, []table.Update) {
	var updates []table.Update
	if last := len(entry.Schemas()) - 1; last < len(ours.Schemas())-1 || entry.CurrentSchema().ID != ours.CurrentSchema().ID {
		updates = schemasAfter(last, ours)
	}
	changed := maps.Clone(ours.Properties())
	maps.DeleteFunc(changed, func(key, value string) bool { return entry.Properties()[key] == value })
	if len(changed) > 0 {
		updates = append(updates, table.NewSetPropertiesUpdate(changed))
	}
	var head *int64
	if snapshot := entry.CurrentSnapshot(); snapshot != nil {
		head = &snapshot.SnapshotID
	}
	if head == nil || *head != ours.CurrentSnapshot().SnapshotID {
		updates = append(updates, snapshotsAfter(entry.LastSequenceNumber(), ours)...)
	}
	for _, snapshot := range entry.Snapshots() {
		if ours.SnapshotByID(snapshot.SnapshotID) == nil {
			// Older catalogs take only one in each update.
			updates = append(updates, table.NewRemoveSnapshotsUpdate([]int64{snapshot.SnapshotID}, false))
		}
	}
	return []table.Requirement{table.AssertTableUUID(ours.TableUUID()), table.AssertRefSnapshotID(table.MainBranch, head)}, updates
}

// schemasAfter relies on the catalog numbering schemas as the builder does, in the order given.
func schemasAfter(id int, ours table.Metadata) (updates []table.Update) {
	for _, schema := range ours.Schemas() {
		if schema.ID > id {
			updates = append(updates, table.NewAddSchemaUpdate(schema))
		}
	}
	return append(updates, table.NewSetCurrentSchemaUpdate(ours.CurrentSchema().ID))
}

func snapshotsAfter(sequence int64, ours table.Metadata) (updates []table.Update) {
	for _, snapshot := range ours.Snapshots() {
		if snapshot.SequenceNumber > sequence {
			updates = append(updates, table.NewAddSnapshotUpdate(&snapshot))
		}
	}
	return append(updates, table.NewSetSnapshotRefUpdate(table.MainBranch, ours.CurrentSnapshot().SnapshotID, table.BranchRef, 0, 0, 0))
}
