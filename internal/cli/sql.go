package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"freshet/planner"
)

// console runs statements and shows their results.
type console struct {
	client
	format printFormat
	// out gets rows and nothing else; notes gets the counts.
	out, notes io.Writer
}

func sqlCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "sql",
		Short: "Run SQL from -c or standard input, or open a shell",
		Args:  cobra.NoArgs,
	}
	flags := command.Flags()
	server := serverFlag(flags)
	script := flags.StringP("command", "c", "", "the `SQL` to run; several statements are separated by semicolons")
	formatName := flags.String("format", "table", "how to print rows: table, csv or json")
	verbatim := flags.Bool("verbatim", false, "in CSV, do not guard text that a spreadsheet would run as a formula")
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		c := console{out: command.OutOrStdout(), notes: command.ErrOrStderr()}
		if c.format, err = formatNamed(*formatName, *verbatim); err != nil {
			return err
		}
		if c.client, err = connect(command.Context(), *server); err != nil {
			return err
		}
		defer c.Close()
		if flags.Changed("command") {
			return c.runScript(command.Context(), *script)
		}
		if file, ok := command.InOrStdin().(*os.File); ok && term.IsTerminal(int(file.Fd())) {
			return c.shell(command.Context())
		}
		text, err := io.ReadAll(transform.NewReader(command.InOrStdin(), unicode.BOMOverride(transform.Nop)))
		if err != nil {
			return err
		}
		return c.runScript(command.Context(), string(text))
	}
	return command
}

// runScript stops at the first statement that fails, or at Ctrl-C.
func (c console) runScript(ctx context.Context, script string) error {
	if !utf8.ValidString(script) {
		return errors.New("the SQL is not valid UTF-8")
	}
	statements, err := planner.Split(script)
	if err != nil {
		return err
	}
	ctx, stop := untilInterrupted(ctx)
	defer stop()
	for _, statement := range statements {
		if err := c.run(ctx, strings.TrimSpace(statement)); ctx.Err() != nil {
			return errors.New("interrupted")
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (c console) run(ctx context.Context, sql string) error {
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
