package cli

import (
	"github.com/spf13/pflag"

	"freshet/warehouse"
	"freshet/warehouse/repair"
)

// folderOptions says where the files lie, for a command that works on them with no server.
type folderOptions struct {
	config warehouse.Config
	budget string
}

func folderFlags(flags *pflag.FlagSet, dataUsage string) *folderOptions {
	o := new(folderOptions)
	flags.StringVar(&o.config.Dir, "data", "freshet-data", dataUsage)
	flags.StringVar(&o.budget, "memory", "4GiB", "the server's memory budget, as a `size`")
	addLakeLocationFlag(flags, &o.config)
	return o
}

func (o *folderOptions) site() (_ repair.Site, err error) {
	if o.config.Memory, err = parseMemory(o.budget); err != nil {
		return repair.Site{}, err
	}
	return o.config.Site()
}
