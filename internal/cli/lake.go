package cli

import (
	"os"

	"github.com/spf13/pflag"

	"freshet/lakehouse/filestore"
	"freshet/warehouse"
)

// addLakeFlags takes secrets from the environment alone, since other users can list a command line.
func addLakeFlags(flags *pflag.FlagSet, config *warehouse.Config) {
	lake := &config.Lake
	flags.StringVar(&config.LakeURL, "lake", "", "the folder, or file: or s3:// `URL`, for Iceberg tables (default: lake in the data folder)")
	flags.StringVar(&lake.Prefix, "lake-prefix", "", "a `word` that starts each Iceberg namespace, for servers that share a catalog")
	flags.StringVar(&lake.Catalog.URL, "lake-catalog", "", "the `URL` of an outside Iceberg REST catalog in which to list the tables")
	flags.StringVar(&lake.Catalog.Warehouse, "lake-warehouse", "", "the `name` of the warehouse to ask that catalog for")
	lake.Catalog.Token, lake.Catalog.Credential = os.Getenv("FRESHET_LAKE_CATALOG_TOKEN"), os.Getenv("FRESHET_LAKE_CATALOG_CREDENTIAL")
	lake.S3 = filestore.S3ConfigFromEnvironment()
}
