package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"google.golang.org/grpc/status"

	"freshet/flightsql"
	"freshet/internal/memory"
	"freshet/internal/vfs"
	"freshet/warehouse/backup"
)

// backupMemory bounds the pages of Parquet that checking a backup keeps.
const backupMemory = 1 << 30

func backupCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "backup DIR",
		Short: "Copy a running server's data, lake included, to a folder",
		Long: "Copy a running server's data, lake included, to a folder on this machine. It is for admins, and stops no writer.\n" +
			"An earlier backup in the folder is replaced once the new one is whole and has been checked.",
		Args: cobra.ExactArgs(1),
	}
	connection := connectFlags(command.Flags())
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, stop := untilInterrupted(command.Context())
		defer stop()
		c, err := connection.connect(ctx)
		if err != nil {
			return unlessInterrupted(ctx, err)
		}
		defer c.Close()
		fetch := func(has []string) (io.Reader, error) { return c.fetchBackup(ctx, has) }
		taken, err := backup.Take(ctx, vfs.OS, args[0], memory.NewBudget(backupMemory), fetch)
		if err != nil {
			return unlessInterrupted(ctx, err)
		}
		fmt.Fprintf(command.OutOrStdout(), "Backed up %s to %s", describeBackup(taken), args[0])
		if taken.Reused > 0 {
			fmt.Fprintf(command.OutOrStdout(), ", which had %s of it already", humanize.IBytes(uint64(taken.Reused)))
		}
		fmt.Fprintln(command.OutOrStdout())
		return nil
	}
	return command
}

func describeBackup(s backup.Summary) string {
	return fmt.Sprintf("%s in %s", humanize.IBytes(uint64(s.Bytes)), english.Plural(s.Files, "file", ""))
}

func (c client) fetchBackup(ctx context.Context, has []string) (io.Reader, error) {
	stream, err := c.Client.Client.DoAction(ctx, &flight.Action{Type: flightsql.BackupAction, Body: []byte(strings.Join(has, "\n"))})
	return &resultBodies{stream: stream}, err
}

// resultBodies joins the bodies of an action's results.
type resultBodies struct {
	stream flight.FlightService_DoActionClient
	unread []byte
}

func (r *resultBodies) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		result, err := r.stream.Recv()
		if errors.Is(err, io.EOF) {
			return 0, io.EOF
		} else if err != nil {
			return 0, errors.New(status.Convert(err).Message())
		}
		r.unread = result.Body
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
