package warehouse

import (
	"cmp"
	"path/filepath"

	"freshet/internal/vfs"
	"freshet/lakehouse"
	"freshet/lakehouse/filestore"
	"freshet/lakehouse/restclient"
)

// LakeConfig says how the Iceberg tables are named and reached.
type LakeConfig struct {
	// Prefix, unless empty, makes the namespace of a schema <prefix>_<schema>.
	Prefix string
	// S3 reaches the lake, if it is there, and attached tables.
	S3 filestore.S3Config
	// Catalog, if it has a URL, lists the tables too.
	Catalog restclient.Config
	// CatalogTokens are for the catalogs of attached tables, by the name of the login in lower case.
	CatalogTokens map[string]string
}

// lakeOptions checks what it can without touching a disk or the network.
func lakeOptions(config Config) (options lakehouse.Options, err error) {
	options = lakehouse.Options{Store: filestore.Local(vfs.Shared(config.FS)), Schema: DefaultSchema, Prefix: config.Lake.Prefix}
	if options.Dir, err = filestore.ParseLocation(cmp.Or(config.LakeURL, filepath.Join(config.Dir, "lake"))); err != nil {
		return options, err
	}
	if s3 := config.Lake.S3; filestore.IsS3(options.Dir) {
		if err := s3.Check(); err != nil {
			return options, err
		}
		options.Store, options.ReaderProperties = filestore.S3(s3), s3.ReaderProperties()
	}
	if config.Lake.Catalog.URL != "" {
		options.Catalog, err = restclient.New(config.Lake.Catalog)
	}
	return options, err
}
