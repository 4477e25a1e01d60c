package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"freshet/flightsql"
	"freshet/internal/memory"
	"freshet/warehouse"
)

const (
	defaultFlightAddress = "127.0.0.1:8815"
	minMemory            = 32 << 20
)

type serverOptions struct {
	warehouse    warehouse.Config
	flight, http string
}

func serveCommand() *cobra.Command {
	var options serverOptions
	var budget string
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if options.warehouse.Memory, err = parseMemory(budget); err != nil {
				return err
			}
			memory.PaceCollector(options.warehouse.Memory)
			ctx, stop := untilInterrupted(command.Context())
			defer stop()
			s, err := openServer(options)
			if err != nil {
				return err
			}
			fmt.Fprintf(command.OutOrStdout(), "Freshet is ready: Flight SQL on %s, Iceberg REST catalog on %s, data in %s\n",
				s.flightURL(), s.httpURL(), options.warehouse.Dir)
			return s.run(ctx)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.warehouse.Dir, "data", "freshet-data", "the `folder` that holds the data; created if missing")
	flags.StringVar(&options.flight, "listen", defaultFlightAddress, "the `address` for Flight SQL; port 0 picks a free one")
	flags.StringVar(&options.http, "http", "127.0.0.1:8181", "the `address` for the Iceberg REST catalog and /healthz")
	flags.StringVar(&budget, "memory", "4GiB", "the memory budget, as a `size`")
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

// server is a warehouse and the sockets of its doors.
type server struct {
	warehouse    *warehouse.Warehouse
	flight, http net.Listener
}

// openServer takes the ports first, so that a mistake there creates no folder.
func openServer(options serverOptions) (s *server, err error) {
	s = new(server)
	if s.flight, err = listenOnLoopback("--listen", options.flight); err != nil {
		return nil, err
	}
	if s.http, err = listenOnLoopback("--http", options.http); err != nil {
		return nil, errors.Join(err, s.flight.Close())
	}
	if s.warehouse, err = warehouse.Open(options.warehouse); err != nil {
		return nil, errors.Join(err, s.flight.Close(), s.http.Close())
	}
	return s, nil
}

func (s *server) flightURL() string { return "grpc://" + s.flight.Addr().String() }
func (s *server) httpURL() string   { return "http://" + s.http.Addr().String() }

// run serves until ctx ends or a door fails, and then closes everything.
func (s *server) run(ctx context.Context) error {
	flightDoor := flightsql.NewServer(s.warehouse, version())
	httpDoor := &http.Server{Handler: httpHandler(s.warehouse.CatalogHandler()), ReadHeaderTimeout: 10 * time.Second}
	doors, ctx := errgroup.WithContext(ctx)
	doors.Go(func() error { return flightDoor.Serve(s.flight) })
	doors.Go(func() error {
		if err := httpDoor.Serve(s.http); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	<-ctx.Done()
	// Each waits for the other: the warehouse ends subscriptions with a reason, and the door cuts
	// off those that are stuck sending to a client that has stopped reading.
	doors.Go(httpDoor.Close)
	doors.Go(s.warehouse.Close)
	flightDoor.Close()
	return doors.Wait()
}
