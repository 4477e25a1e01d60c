package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"

	"golang.org/x/sync/errgroup"

	"freshet/flightsql"
	"freshet/internal/connect"
	"freshet/internal/pgwire"
	"freshet/warehouse"
)

type serverOptions struct {
	warehouse        warehouse.Config
	flight, http, pg string
	tls              tlsOptions
	// adminPassword is empty unless the user admin is to be made.
	adminPassword string
}

// server is a warehouse and the sockets of its doors.
type server struct {
	warehouse        *warehouse.Warehouse
	links            *connect.Runner
	flight, http, pg net.Listener
	// tls is nil if the ports speak no TLS.
	tls *tls.Config
}

// openServer takes loopback ports first, so that a mistake there creates no folder. It takes others
// last, once it knows that the data has a user.
func openServer(options serverOptions) (_ *server, err error) {
	s := new(server)
	defer func() {
		if err != nil {
			s.abandon()
		}
	}()
	flight, http, pg := port{"--listen", options.flight}, port{"--http", options.http}, port{"--pg", options.pg}
	exposure, err := options.tls.exposure(flight, http, pg)
	if err != nil {
		return nil, err
	}
	if s.tls, err = options.tls.load(); err != nil {
		return nil, err
	}
	if exposure == "" {
		err = s.listen(flight, http, pg)
	} else if _, missing := os.Stat(options.warehouse.Dir); missing != nil {
		err = options.tls.checkExposed(exposure, options.adminPassword != "")
	}
	if err != nil {
		return nil, err
	}
	if s.warehouse, err = warehouse.Open(options.warehouse); err != nil {
		return nil, err
	}
	if exposure != "" {
		if err := options.tls.checkExposed(exposure, options.adminPassword != "" || s.warehouse.HasUsers()); err != nil {
			return nil, err
		}
		if err := s.listen(flight, http, pg); err != nil {
			return nil, err
		}
	}
	if options.adminPassword != "" {
		if err := s.warehouse.SetAdminPassword(context.Background(), options.adminPassword); err != nil {
			return nil, fmt.Errorf("%s: %w", adminPasswordVariable, err)
		}
	}
	if s.links, err = connect.Start(s.warehouse, options.warehouse.FilesDir, connectors...); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *server) listen(flight, http, pg port) (err error) {
	if s.flight, err = flight.listen(); err != nil {
		return err
	}
	if s.pg, err = pg.listen(); err != nil {
		return err
	}
	if s.http, err = http.listen(); err == nil && s.tls != nil {
		s.http = tls.NewListener(s.http, s.tls)
	}
	return err
}

// abandon closes what a failed start has opened.
func (s *server) abandon() {
	for _, listener := range []net.Listener{s.flight, s.http, s.pg} {
		if listener != nil {
			listener.Close()
		}
	}
	if s.warehouse != nil {
		s.warehouse.Close()
	}
}

func (s *server) flightURL() string { return s.url("grpc", "grpc+tls", s.flight) }

func (s *server) httpURL() string { return s.url("http", "https", s.http) }

func (s *server) pgURL() string { return "postgresql://" + s.pg.Addr().String() }

func (s *server) url(plain, secure string, listener net.Listener) string {
	if s.tls != nil {
		return secure + "://" + listener.Addr().String()
	}
	return plain + "://" + listener.Addr().String()
}

// run serves until ctx ends or a door fails, and then closes everything.
func (s *server) run(ctx context.Context) error {
	flightDoor := flightsql.NewServer(s.warehouse, version(), s.tls)
	httpDoor := newHTTPServer(httpHandler(s.warehouse), s.warehouse.Quotas().HTTP)
	doors, ctx := errgroup.WithContext(ctx)
	doors.Go(func() error { return flightDoor.Serve(s.flight) })
	doors.Go(func() error {
		if err := httpDoor.Serve(s.http); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	doors.Go(func() error {
		pgwire.NewServer(s.warehouse, s.tls).Serve(ctx, s.pg)
		return nil
	})
	<-ctx.Done()
	// Each waits for the other: the warehouse ends subscriptions with a reason, and the door cuts
	// off those that are stuck sending to a client that has stopped reading.
	doors.Go(httpDoor.Close)
	doors.Go(func() error {
		s.links.Close()
		return s.warehouse.Close()
	})
	flightDoor.Close()
	return doors.Wait()
}
