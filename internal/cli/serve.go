package cli

import (
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"freshet/internal/memory"
	"freshet/warehouse"
)

const (
	defaultFlightAddress = "127.0.0.1:8815"
	minMemory            = 32 << 20
)

func serveCommand() *cobra.Command {
	var options serverOptions
	var budget string
	var logs logOptions
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Long: "Run the server. With no users it is open, and listens only on loopback. " + adminPasswordVariable + " creates the user admin;\n" +
			"from then on every port needs a login. Any other address needs a user, and TLS.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if options.warehouse.Memory, err = parseMemory(budget); err != nil {
				return err
			}
			if options.warehouse.MaxConnections < 1 || options.warehouse.MaxSubscriptions < 1 {
				return errors.New("--max-connections and --max-subscriptions must be at least 1")
			}
			if options.warehouse.SlowAfter < 0 {
				return errors.New("--slow-query must not be negative")
			}
			if err := logs.install(command.ErrOrStderr()); err != nil {
				return err
			}
			memory.PaceCollector(options.warehouse.Memory)
			ctx, stop := untilInterrupted(command.Context())
			defer stop()
			options.adminPassword = os.Getenv(adminPasswordVariable)
			s, err := openServer(options)
			if err != nil {
				return err
			}
			fmt.Fprintf(command.OutOrStdout(), "Freshet is ready: Flight SQL on %s, console and Iceberg REST catalog on %s, PostgreSQL protocol on %s, data in %s\n",
				s.flightURL(), s.httpURL(), s.pgURL(), options.warehouse.Dir)
			return s.runProcess(ctx)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.warehouse.Dir, "data", "freshet-data", "the `folder` that holds the data; created if missing")
	flags.StringVar(&options.flight, "listen", defaultFlightAddress, "the `address` for Flight SQL; port 0 picks a free one")
	flags.StringVar(&options.http, "http", "127.0.0.1:8181", "the `address` for the console, the Iceberg REST catalog, InfluxDB line protocol, /metrics and /healthz")
	flags.StringVar(&options.pg, "pg", "127.0.0.1:5433", "the `address` for the PostgreSQL protocol")
	flags.StringVar(&budget, "memory", "4GiB", "the memory budget, as a `size`")
	flags.Int64Var(&options.warehouse.MaxConnections, "max-connections", warehouse.DefaultConnections, "the most connections to each port, as a `number`")
	flags.Int64Var(&options.warehouse.MaxSubscriptions, "max-subscriptions", warehouse.DefaultSubscriptions, "the most push queries at once, as a `number`")
	flags.DurationVar(&options.warehouse.SlowAfter, "slow-query", 5*time.Second, "log each statement that takes this `duration` or longer; 0 logs none")
	options.tls.addFlags(flags)
	logs.addFlags(command)
	addLakeFlags(flags, &options.warehouse)
	return command
}

func parseMemory(text string) (int64, error) {
	size, err := humanize.ParseBytes(text)
	if err != nil || size < minMemory || size > math.MaxInt64/2 {
		return 0, fmt.Errorf("--memory %q is not a size of at least %s, such as 4GiB", text, humanize.IBytes(minMemory))
	}
	return int64(size), nil
}
