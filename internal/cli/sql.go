package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"freshet/planner/parse"
)

// runner runs statements and shows their results.
type runner struct {
	client
	format printFormat
	// out gets rows and nothing else; notes gets the counts.
	out, notes io.Writer
	timing     bool
}

func sqlCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "sql",
		Short: "Run SQL from -c, a file or a pipe, or open a shell",
		Example: `  freshet sql -c "SELECT count(*) FROM readings"
  freshet sql --format csv -f report.sql > report.csv`,
		Args: cobra.NoArgs,
	}
	var formatName string
	flags := command.Flags()
	server := connectFlags(flags)
	script := flags.StringP("command", "c", "", "the `SQL` to run; several statements are separated by semicolons")
	path := flags.StringP("file", "f", "", "the `file` of SQL to run")
	choiceFlag(command, &formatName, "format", "table", "how rows are printed", "table", "csv", "json")
	verbatim := verbatimFlag(flags)
	timing := flags.Bool("timing", false, "say how long each statement took, as the shell does")
	command.MarkFlagsMutuallyExclusive("command", "file")
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		c := runner{out: command.OutOrStdout(), notes: command.ErrOrStderr(), timing: *timing}
		if c.format, err = formatNamed(formatName, c.out, csvOptions{verbatim: *verbatim, notes: c.notes}); err != nil {
			return err
		}
		if c.client, err = server.connect(command.Context()); err != nil {
			return err
		}
		defer c.Close()
		in := command.InOrStdin()
		switch {
		case flags.Changed("command"):
			return c.runScript(command.Context(), *script)
		case flags.Changed("file"):
			file, err := os.Open(*path)
			if err != nil {
				return err
			}
			defer file.Close()
			in = file
		case isTerminal(in):
			c.timing = c.timing || !flags.Changed("timing")
			return c.shell(command.Context())
		}
		text, err := io.ReadAll(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
		if err != nil {
			return err
		}
		return c.runScript(command.Context(), string(text))
	}
	return command
}

// runScript stops at the first statement that fails, or at Ctrl-C.
func (c runner) runScript(ctx context.Context, script string) error {
	if !utf8.ValidString(script) {
		return errors.New("the SQL is not valid UTF-8")
	}
	statements, err := parse.Split(script)
	if err != nil {
		return placed(err, script, 0)
	}
	ctx, stop := untilInterrupted(ctx)
	defer stop()
	start := 0
	for _, statement := range statements {
		start += strings.Index(script[start:], statement)
		began := time.Now()
		if err := c.run(ctx, statement); err != nil {
			return unlessInterrupted(ctx, placed(err, script, start))
		}
		if c.timing {
			fmt.Fprintf(c.notes, "Took %v.\n", time.Since(began).Round(100*time.Microsecond))
		}
		start += len(statement)
	}
	return nil
}

func (c runner) run(ctx context.Context, sql string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows, err := c.query(ctx, sql)
	switch {
	case err != nil:
		return err
	case len(rows.fields) > 0:
		return printRows(c.out, rows, c.format)
	case rows.affected > 0:
		_, err = fmt.Fprintf(c.notes, "OK, %s\n", countOf(rows.affected, "row"))
	default:
		_, err = fmt.Fprintln(c.notes, "OK")
	}
	return err
}
