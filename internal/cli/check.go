package cli

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"freshet/internal/vfs"
	"freshet/warehouse/backup"
	"freshet/warehouse/repair"
)

func checkCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "check",
		Short: "Verify every file of a data folder and its lake, or of a backup",
		Long: "Verify every file of a data folder and its lake while no server runs on them, or of a backup. It changes nothing,\n" +
			"and says of each damaged file what discarding it would lose.",
		Args: cobra.NoArgs,
	}
	folder := folderFlags(command.Flags(), "the data `folder`, or a backup")
	discard := command.Flags().Bool("discard", false, "set the damaged files aside, and carry on without what they held")
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx, stop := untilInterrupted(command.Context())
		defer stop()
		site, err := folder.site()
		if err != nil {
			return err
		}
		if *discard && !backup.IsFolder(vfs.OS, site.Store.Dir) {
			return unlessInterrupted(ctx, discardDamage(ctx, command.OutOrStdout(), site))
		}
		return unlessInterrupted(ctx, check(ctx, command.OutOrStdout(), site))
	}
	return command
}

func check(ctx context.Context, out io.Writer, site repair.Site) error {
	report, err := examine(ctx, site)
	if printFindings(out, site, report, "discarding it loses"); err != nil {
		return err
	}
	if len(report.Findings) == 0 {
		printWhole(out, report)
		return nil
	}
	advice := "restore a backup, or carry on without them by `freshet check --discard`"
	if slices.ContainsFunc(report.Findings, func(f repair.Finding) bool { return f.Loss == "" }) {
		advice = "discarding cannot mend that"
	}
	return fmt.Errorf("found %s among %s; %s", english.Plural(len(report.Findings), "fault", ""), english.Plural(report.Files, "file", ""), advice)
}

func examine(ctx context.Context, site repair.Site) (repair.Report, error) {
	if !backup.IsFolder(vfs.OS, site.Store.Dir) {
		return repair.Check(ctx, site, repair.TrustNothing)
	}
	folder, err := backup.Open(ctx, vfs.OS, site.Store.Dir)
	if err != nil {
		return repair.Report{}, err
	}
	return folder.Check(ctx)
}

func discardDamage(ctx context.Context, out io.Writer, site repair.Site) error {
	outcome, err := repair.Discard(ctx, site)
	if err != nil {
		printFindings(out, site, outcome.Report, "discarding it loses")
		return err
	}
	if printFindings(out, site, outcome.Report, "lost:"); outcome.Aside == "" {
		printWhole(out, outcome.Report)
		return nil
	}
	for _, view := range outcome.Recomputed {
		fmt.Fprintf(out, "The %s is computed again at the next start\n", printable(view))
	}
	for _, view := range outcome.Kept {
		fmt.Fprintf(out, "The %s keeps the rows that it has, since it cannot be computed again\n", printable(view))
	}
	fmt.Fprintf(out, "What was damaged is set aside in %s. Start the server, and run CHECKPOINT to bring the lake up to date\n", outcome.Aside)
	return nil
}

func printFindings(out io.Writer, site repair.Site, report repair.Report, losing string) {
	if report.LakeMissing {
		fmt.Fprintf(out, "There is no lake in %s; pass the server's --lake to have it checked\n", site.Lake.Dir)
	}
	for _, finding := range report.Findings {
		fmt.Fprintf(out, "Damage in %s: %s\n", printable(finding.Subject), printable(finding.Cause.Error()))
		if finding.Loss != "" {
			fmt.Fprintf(out, "  %s %s\n", losing, printable(finding.Loss))
		}
	}
}

func printWhole(out io.Writer, report repair.Report) {
	fmt.Fprintf(out, "No damage in %s\n", english.Plural(report.Files, "file", ""))
}
