package cli

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	flightsqlspec "github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/spf13/pflag"
	"golang.org/x/term"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"freshet/internal/arrowconv"
)

// passwordVariable has no flag, since other users of a machine can read a command line.
const passwordVariable = "FRESHET_PASSWORD"

// connectOptions says how a command reaches a server and logs in.
type connectOptions struct{ server, user, token, authorityFile string }

func connectFlags(flags *pflag.FlagSet) *connectOptions {
	o := new(connectOptions)
	flags.StringVar(&o.server, "server", "grpc://"+defaultFlightAddress, "the server's Flight SQL `URL`; grpc+tls:// for TLS")
	flags.StringVar(&o.user, "user", "", "the `name` to log in with; the password is "+passwordVariable+", or is asked for")
	flags.StringVar(&o.token, "token", "", "a `token` to log in with; FRESHET_TOKEN keeps it off the command line")
	flags.StringVar(&o.authorityFile, "tls-ca", "", "the PEM `file` of the authorities to trust, in place of the system's")
	return o
}

// bearer is the authorization header of every call, once there is one.
type bearer struct{ header map[string]string }

func (b *bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return b.header, nil
}

func (*bearer) RequireTransportSecurity() bool { return false }

// connect returns once the server has answered, and has taken the login.
func (o connectOptions) connect(ctx context.Context) (client, error) {
	server, err := url.Parse(o.server)
	if err != nil || !slices.Contains([]string{"grpc", "grpc+tcp", "grpc+tls"}, server.Scheme) || server.Port() == "" || server.User != nil {
		return client{}, errors.New("--server must have the form grpc://HOST:PORT or grpc+tls://HOST:PORT")
	}
	transport, err := o.transport(server)
	if err != nil {
		return client{}, err
	}
	login := new(bearer)
	connection, err := flightsqlspec.NewClientCtx(ctx, server.Host, nil, nil,
		grpc.WithTransportCredentials(transport), grpc.WithPerRPCCredentials(login),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(arrowconv.MaxBatchBytes)),
		// A connection that idled out would come back with a new session.
		grpc.WithIdleTimeout(0))
	if err != nil {
		return client{}, err
	}
	c := client{connection}
	if login.header, err = o.logIn(ctx, c); err == nil {
		_, err = c.GetCatalogs(ctx)
	}
	if err != nil {
		c.Close()
	}
	return c, o.explain(err)
}

func (o connectOptions) transport(server *url.URL) (credentials.TransportCredentials, error) {
	switch secure := server.Scheme == "grpc+tls"; {
	case !secure && o.authorityFile != "":
		return nil, fmt.Errorf("--tls-ca needs TLS: --server grpc+tls://%s", server.Host)
	case !secure && o.user+o.token != "" && !isLoopback(server.Hostname()):
		return nil, fmt.Errorf("a login is sent to another machine only over TLS: --server grpc+tls://%s", server.Host)
	case !secure:
		return insecure.NewCredentials(), nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if o.authorityFile != "" {
		pem, err := os.ReadFile(o.authorityFile)
		if err != nil {
			return nil, fmt.Errorf("--tls-ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--tls-ca: %s holds no PEM certificate", o.authorityFile)
		}
	}
	return credentials.NewTLS(config), nil
}

func (o connectOptions) logIn(ctx context.Context, c client) (header map[string]string, err error) {
	const name = "authorization"
	switch {
	case o.user != "" && o.token != "":
		return nil, errors.New("give --user or --token, not both")
	case o.token != "":
		return map[string]string{name: "Bearer " + strings.TrimSpace(o.token)}, nil
	case o.user == "":
		return nil, nil
	}
	password := os.Getenv(passwordVariable)
	if password == "" {
		if password, err = askPassword(ctx); err != nil {
			return nil, err
		}
	}
	if ctx, err = c.Client.Client.AuthenticateBasicToken(ctx, o.user, password); err != nil {
		return nil, err
	}
	sent, _ := metadata.FromOutgoingContext(ctx)
	return map[string]string{name: sent.Get(name)[0]}, nil
}

// askPassword uses the terminal itself, since standard input may be a script or a file to import.
func askPassword(ctx context.Context) (string, error) {
	terminal, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return "", errors.New("--user needs a password: set " + passwordVariable + ", as there is no terminal to ask on")
	}
	defer terminal.Close()
	// In raw mode Ctrl-C is a key, so the echo is always turned on again.
	before, err := term.MakeRaw(int(terminal.Fd()))
	if err != nil {
		return "", err
	}
	restore := func() { _ = term.Restore(int(terminal.Fd()), before) }
	defer restore()
	defer context.AfterFunc(ctx, restore)()
	password, err := term.NewTerminal(terminal, "").ReadPassword("Password: ")
	if err != nil {
		return "", errors.New("no password was given")
	}
	return password, nil
}

// explain says what to do about a failure to connect.
func (o connectOptions) explain(err error) error {
	message := status.Convert(err).Message()
	_, handshake, failedTLS := strings.Cut(message, "authentication handshake failed: ")
	switch code := status.Code(err); {
	case code == codes.Unauthenticated && o.user+o.token == "":
		return fmt.Errorf("%s; pass --user or --token", message)
	case code != codes.Unavailable:
		return err
	case failedTLS:
		return fmt.Errorf("TLS with %s failed: %s; check the URL and --tls-ca", o.server, strings.TrimSuffix(handshake, `"`))
	case strings.Contains(message, "Error while dialing"), strings.Contains(message, "name resolver"):
		return fmt.Errorf("no server answers at %s; start one with `freshet serve`, or pass --server", o.server)
	}
	return fmt.Errorf("%s does not answer as a Flight SQL server; check the port, and whether it needs grpc+tls:// (%s)", o.server, message)
}
