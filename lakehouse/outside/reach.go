// Package outside reads Iceberg tables that this server does not write: those that are attached,
// and the lake copies of another data folder.
//
// A Reach says where they may lie, and opens a Table, which is one snapshot. Both are safe for
// concurrent use.
package outside

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"freshet/internal/memory"
	"freshet/internal/sqlerr"
	"freshet/lakehouse/filestore"
	"freshet/lakehouse/parquetscan"
	"freshet/lakehouse/restclient"
)

// Reach is what the server may read.
type Reach struct {
	// Folders are the only local places, whatever a table's metadata names.
	Folders []filestore.Confined
	S3      filestore.Reader
	// Catalog, unless nil, has the tables whose attachment names no catalog.
	Catalog *restclient.Client
	// Tokens are bearer tokens for other catalogs, by the name of the login in lower case.
	Tokens map[string]string
	Cache  *parquetscan.Cache
	Budget *memory.Budget
}

// files reads a table's files by the paths that its metadata has.
type files struct {
	*Reach
	// A table that was written at from has since been moved or copied to to.
	from, to string
}

// plain spells a path in the one way that the stores take. Iceberg escapes nothing in a URI.
func plain(path string) string {
	for _, scheme := range []string{"s3a://", "s3n://"} {
		if rest, ok := strings.CutPrefix(path, scheme); ok {
			return "s3://" + rest
		}
	}
	if rest, ok := strings.CutPrefix(path, "file:"); ok {
		return filepath.Clean(rest)
	}
	return strings.TrimRight(path, "/")
}

func (f files) resolve(path string) (filestore.Reader, string, error) {
	path = plain(path)
	if rest, ok := strings.CutPrefix(path, f.from+"/"); ok && f.from != "" {
		path = f.to + "/" + rest
	}
	if filestore.IsS3(path) {
		return f.S3, path, nil
	}
	if scheme, _, isURL := strings.Cut(path, "://"); isURL {
		return nil, "", sqlerr.Unsupported("an Iceberg file at a %s:// address", scheme)
	}
	at := slices.IndexFunc(f.Folders, func(folder filestore.Confined) bool { return folder.Holds(path) })
	if at < 0 {
		return nil, "", sqlerr.New(sqlerr.PermissionDenied, "SQL may not read %s, which is not under --files", path).
			WithHint("start the server with --files and a folder that holds it")
	}
	return f.Folders[at], path, nil
}

func (f files) ReadAll(ctx context.Context, path string) ([]byte, error) {
	store, path, err := f.resolve(path)
	if err != nil {
		return nil, err
	}
	return store.ReadAll(ctx, path)
}

func (r *Reach) client(catalog, warehouse, login string) (_ *restclient.Client, release func(), err error) {
	if catalog == "" {
		if r.Catalog == nil {
			return nil, nil, sqlerr.New(sqlerr.InvalidParameterValue, "the option table needs the option catalog, since the server has no --lake-catalog")
		}
		return r.Catalog, func() {}, nil
	}
	token, known := r.Tokens[strings.ToLower(login)]
	if login != "" && !known {
		return nil, nil, sqlerr.New(sqlerr.InvalidParameterValue, "the server has no token for the login %q", login).
			WithHint("start it with FRESHET_CATALOG_TOKEN_%s set", strings.ToUpper(login))
	}
	client, err := restclient.New(restclient.Config{URL: catalog, Warehouse: warehouse, Token: token})
	return client, func() { client.Close() }, err
}

func describe(location string, name []string) string {
	return cmp.Or(location, strings.Join(name, "."))
}
