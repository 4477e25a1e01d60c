package outside

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"

	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
	"freshet/lakehouse/filestore"
	"freshet/lakehouse/tablefiles"
	"freshet/proto/catalogpb"
)

// Table is an Iceberg table as it stood when it was opened.
type Table struct {
	table.Metadata
	files files
	// label names it in messages.
	label string
}

// Open reads the newest metadata of an attached table.
func (r *Reach) Open(ctx context.Context, at *catalogpb.Attachment) (*Table, error) {
	t := &Table{files: files{Reach: r}, label: describe(at.Location, at.Table)}
	var err error
	if at.Location != "" {
		err = t.loadFromFiles(ctx, at.Location)
	} else {
		err = t.loadFromCatalog(ctx, at)
	}
	if err != nil {
		return nil, vfs.Failure(err)
	}
	return t, nil
}

func (t *Table) loadFromCatalog(ctx context.Context, at *catalogpb.Attachment) error {
	client, release, err := t.files.client(at.Catalog, at.Warehouse, at.Login)
	if err != nil {
		return err
	}
	defer release()
	return client.Do(ctx, func(ctx context.Context, c *rest.Catalog) error {
		loaded, err := c.LoadTable(ctx, at.Table)
		if errors.Is(err, catalog.ErrNoSuchTable) {
			return sqlerr.New(sqlerr.UndefinedTable, "the catalog at %s has no table %s", client.URL(), t.label)
		}
		if err == nil {
			t.Metadata = loaded.Metadata()
		}
		return err
	})
}

func isMetadataFile(name string) bool {
	return strings.HasSuffix(strings.TrimSuffix(name, ".gz"), ".metadata.json")
}

func (t *Table) loadFromFiles(ctx context.Context, location string) error {
	if !strings.Contains(location, ":") && !strings.HasPrefix(location, "/") && len(t.files.Folders) > 0 {
		location = string(t.files.Folders[0]) + "/" + location
	}
	path, err := filestore.ParseLocation(location)
	if err != nil {
		return err
	}
	if !isMetadataFile(path) {
		if path, err = t.newestVersion(ctx, path); err != nil {
			return err
		}
	}
	t.Metadata, _, err = tablefiles.ReadMetadata(ctx, t.files, path)
	if errors.Is(err, fs.ErrNotExist) {
		return sqlerr.New(sqlerr.UndefinedTable, "there is no Iceberg metadata file %s", path)
	}
	if at := strings.LastIndex(path, "/metadata/"); err == nil && at >= 0 {
		t.files.from, t.files.to = plain(t.Location()), path[:at]
	}
	return err
}

// newestVersion makes no guess among the files of a catalog, which keeps those of failed commits too.
func (t *Table) newestVersion(ctx context.Context, folder string) (string, error) {
	store, dir, err := t.files.resolve(folder + "/metadata")
	if err != nil {
		return "", err
	}
	names, err := store.List(ctx, dir)
	switch newest := tablefiles.NewestVersion(names); {
	case err != nil:
		return "", err
	case newest != "":
		return dir + "/" + newest, nil
	case slices.ContainsFunc(names, isMetadataFile):
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "the table in %s belongs to a catalog, which alone knows its current version", folder).
			WithHint("attach it with the options catalog and table, or give one of its metadata files as the location")
	}
	return "", sqlerr.New(sqlerr.UndefinedTable, "there is no Iceberg table in %s", folder).WithHint("a table's folder holds metadata/v1.metadata.json or a later version")
}

// Rows counts deleted rows too, and is 0 if the writer kept no count.
func (t *Table) Rows() int64 {
	snapshot := t.CurrentSnapshot()
	if snapshot == nil || snapshot.Summary == nil {
		return 0
	}
	rows, _ := strconv.ParseInt(snapshot.Summary.Properties["total-records"], 10, 64)
	return rows
}
