package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"freshet/internal/vfs"
	"freshet/warehouse/backup"
)

func restoreCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "restore DIR",
		Short: "Make a new data folder from a backup",
		Long: "Make a new data folder from a backup. Its Iceberg tables go to folders of their own in --lake, so the original's are\n" +
			"never touched. Its sources and sinks are paused.",
		Args: cobra.ExactArgs(1),
	}
	folder := folderFlags(command.Flags(), "the new `folder` for the data")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, stop := untilInterrupted(command.Context())
		defer stop()
		site, err := folder.site()
		if err != nil {
			return err
		}
		from, err := backup.Open(ctx, vfs.OS, args[0])
		if err != nil {
			return err
		}
		restored, err := from.Restore(ctx, site)
		if err != nil {
			return unlessInterrupted(ctx, err)
		}
		out := command.OutOrStdout()
		fmt.Fprintf(out, "Restored the backup of %s, %s, to %s, with its lake in %s\n",
			restored.Taken.Format(time.DateTime+" MST"), describeBackup(restored.Summary), site.Store.Dir, site.Lake.Dir)
		for _, link := range restored.Paused {
			fmt.Fprintf(out, "The %s is paused; resume it once the original has stopped\n", printable(link))
		}
		return nil
	}
	return command
}
