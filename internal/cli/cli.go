// Package cli holds the commands of the freshet binary, each in the file of its name.
//
// serve and demo open a server (server.go), which owns the warehouse and its doors. sql, import,
// export and backup are Flight clients like any other (client.go). check and restore work on folders
// that no server has open. A command's state belongs to its own goroutine.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/grpc/status"
)

// Run runs the command that args name, and returns the exit status.
func Run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:               "freshet",
		Short:             "A streaming warehouse: Arrow in; SQL, live changes and Iceberg tables out",
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error { return readEnvironment(command.Flags()) },
	}
	root.AddCommand(serveCommand(), sqlCommand(), importCommand(), exportCommand(), backupCommand(), restoreCommand(), checkCommand(), demoCommand(), versionCommand())
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
	})
	for _, command := range root.Commands() {
		command.Args = withUsage(command.Args)
	}
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	if err := root.Execute(); err != nil {
		report(stderr, err)
		return 1
	}
	return 0
}

// withUsage answers the wrong number of arguments with the right ones.
func withUsage(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if check(command, args) != nil {
			return fmt.Errorf("the usage is `%s`; see `%s --help`", command.UseLine(), command.CommandPath())
		}
		return nil
	}
}

// choiceFlag adds a flag whose values the help lists and a shell completes.
func choiceFlag(command *cobra.Command, value *string, name, initial, usage string, choices ...string) {
	command.Flags().StringVar(value, name, initial, usage+", as one `word` of "+strings.Join(choices, ", "))
	// It fails only for a flag that is missing.
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

// readEnvironment gives each flag that is not on the command line the value of FRESHET_<FLAG>.
func readEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "FRESHET_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(name); value != "" && !flag.Changed && err == nil {
			if err = flags.Set(flag.Name, value); err != nil {
				err = fmt.Errorf("%s: %w", name, err)
			}
		}
	})
	return err
}

// report leaves out the codes that gRPC puts before a server's message.
func report(stderr io.Writer, err error) {
	fmt.Fprintln(stderr, "error:", printable(status.Convert(err).Message()))
	if failure, ok := errors.AsType[*scriptError](err); ok {
		for _, line := range failure.place {
			fmt.Fprintln(stderr, line)
		}
	}
}

// unlessInterrupted hides the errors that Ctrl-C causes.
func unlessInterrupted(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

// untilInterrupted ends at Ctrl-C or SIGTERM. A second signal ends the process.
func untilInterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
