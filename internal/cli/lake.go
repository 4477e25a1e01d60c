package cli

import (
	"os"
	"strings"

	"github.com/spf13/pflag"

	"freshet/lakehouse/filestore"
	"freshet/warehouse"
)

// addLakeFlags takes secrets from the environment alone, since other users can list a command line.
func addLakeFlags(flags *pflag.FlagSet, config *warehouse.Config) {
	lake := &config.Lake
	addLakeLocationFlag(flags, config)
	flags.StringVar(&lake.Prefix, "lake-prefix", "", "a `word` that starts each Iceberg namespace, for servers that share a catalog")
	flags.StringVar(&lake.Catalog.URL, "lake-catalog", "", "the `URL` of an outside Iceberg REST catalog in which to list the tables")
	flags.StringVar(&lake.Catalog.Warehouse, "lake-warehouse", "", "the `name` of the warehouse to ask that catalog for")
	flags.StringVar(&config.FilesDir, "files", "", "the one `folder` whose files SQL may read (default: none)")
	lake.Catalog.Token, lake.Catalog.Credential = os.Getenv("FRESHET_LAKE_CATALOG_TOKEN"), os.Getenv("FRESHET_LAKE_CATALOG_CREDENTIAL")
	lake.CatalogTokens = map[string]string{}
	for _, variable := range os.Environ() {
		if rest, ok := strings.CutPrefix(variable, "FRESHET_CATALOG_TOKEN_"); ok {
			login, token, _ := strings.Cut(rest, "=")
			lake.CatalogTokens[strings.ToLower(login)] = token
		}
	}
}

func addLakeLocationFlag(flags *pflag.FlagSet, config *warehouse.Config) {
	flags.StringVar(&config.LakeURL, "lake", "", "the folder, or file: or s3:// `URL`, for Iceberg tables (default: lake in the data folder)")
	config.Lake.S3 = filestore.S3ConfigFromEnvironment()
}
