package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/spf13/cobra"
)

// stopLimit is how long a server may take to stop. Cutting it short loses nothing that was acknowledged.
const stopLimit = 4 * time.Second

type logOptions struct {
	format string
	level  slog.Level
}

func (o *logOptions) addFlags(command *cobra.Command) {
	choiceFlag(command, &o.format, "log-format", "text", "how the log on standard error is written", "text", "json")
	command.Flags().TextVar(&o.level, "log-level", slog.LevelInfo, "the least `level` that is logged: debug, info, warn or error")
}

func (o logOptions) install(out io.Writer) error {
	options := &slog.HandlerOptions{Level: o.level}
	switch o.format {
	case "text":
		slog.SetDefault(slog.New(slog.NewTextHandler(out, options)))
	case "json":
		slog.SetDefault(slog.New(slog.NewJSONHandler(out, options)))
	default:
		return fmt.Errorf("--log-format %q is neither text nor json", o.format)
	}
	return nil
}

// runProcess is run for a server that has the process to itself, which must end when this returns.
func (s *server) runProcess(ctx context.Context) error {
	slog.Info("serving", "version", version(), "flight", s.flightURL(), "http", s.httpURL(), "pg", s.pgURL())
	stopped := make(chan error, 1)
	go func() { stopped <- s.run(ctx) }()
	select {
	case err := <-stopped:
		return err
	case <-ctx.Done():
		slog.Info("stopping", "cause", context.Cause(ctx))
	}
	select {
	case err := <-stopped:
		return err
	case <-time.After(stopLimit):
		slog.Warn("stopped with work unfinished, which the next start takes up", "limit", stopLimit)
		return nil
	}
}
