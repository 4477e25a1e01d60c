package cli

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"syscall"

	"github.com/spf13/pflag"
)

// adminPasswordVariable has no flag, since other users of a machine can read a command line.
const adminPasswordVariable = "FRESHET_ADMIN_PASSWORD"

// tlsOptions says how connections are encrypted, on every port.
type tlsOptions struct {
	certFile, keyFile string
	upstream          bool
}

func (o *tlsOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.certFile, "tls-cert", "", "the PEM `file` of the certificate chain; every port then speaks TLS")
	flags.StringVar(&o.keyFile, "tls-key", "", "the PEM `file` of the certificate's private key")
	flags.BoolVar(&o.upstream, "tls-upstream", false, "a proxy in front ends TLS, so any address may be served without it")
}

// load returns nil if the server itself speaks no TLS.
func (o tlsOptions) load() (*tls.Config, error) {
	switch {
	case o.certFile == "" && o.keyFile == "":
		return nil, nil
	case o.keyFile == "":
		return nil, errors.New("--tls-cert needs --tls-key")
	case o.certFile == "":
		return nil, errors.New("--tls-key needs --tls-cert")
	}
	certificate, err := tls.LoadX509KeyPair(o.certFile, o.keyFile)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, nil
}

// port is an address to listen on, and the flag that gave it.
type port struct{ flag, address string }

// isLoopback goes by the spelling alone. Any other name could be made to resolve to loopback by
// whoever owns it.
func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// exposure names what lets other machines reach the server, or returns "".
func (o tlsOptions) exposure(ports ...port) (string, error) {
	for _, p := range ports {
		host, _, err := net.SplitHostPort(p.address)
		if err != nil {
			return "", fmt.Errorf("%s: %w; write it as 127.0.0.1:PORT", p.flag, err)
		}
		if !isLoopback(host) {
			return fmt.Sprintf("%s %s is not a loopback address", p.flag, p.address), nil
		}
	}
	if o.upstream {
		return "--tls-upstream puts the server behind a proxy", nil
	}
	return "", nil
}

// checkExposed says what a server that other machines can reach is missing.
func (o tlsOptions) checkExposed(exposure string, hasUsers bool) error {
	var missing []string
	if !hasUsers {
		missing = append(missing, "a user (set "+adminPasswordVariable+")")
	}
	if o.certFile == "" && !o.upstream {
		missing = append(missing, "TLS (give --tls-cert with --tls-key, or --tls-upstream if a proxy ends TLS)")
	}
	if missing == nil {
		return nil
	}
	return fmt.Errorf("%s, so it needs %s", exposure, strings.Join(missing, " and "))
}

func (p port) listen() (net.Listener, error) {
	listener, err := net.Listen("tcp", p.address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s %s: the address is already in use; stop what listens there, or give another port", p.flag, p.address)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", p.flag, err)
	}
	return listener, nil
}
