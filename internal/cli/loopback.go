package cli

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// isLoopback goes by the spelling alone. Any other name could be made to resolve to loopback by
// whoever owns it.
func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// listenOnLoopback refuses every other address, because the server asks nobody to log in.
func listenOnLoopback(flag, address string) (net.Listener, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; write it as 127.0.0.1:PORT", flag, err)
	}
	if !isLoopback(host) {
		return nil, fmt.Errorf("%s %s is not a loopback address: any other needs a user and TLS, which are not supported; "+
			"listen on 127.0.0.1 and forward the port", flag, address)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return listener, nil
}

// httpHandler keeps out web pages, which a browser lets reach loopback: directly, with their own
// Origin, or through their own host name pointed at it.
func httpHandler(catalog http.Handler) http.Handler {
	routes := http.NewServeMux()
	routes.Handle("/v1/", catalog)
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch origin := r.Header.Get("Origin"); {
		case !isLoopback((&url.URL{Host: r.Host}).Hostname()):
			http.Error(w, "the Host header must name localhost or a loopback address", http.StatusForbidden)
		case origin != "" && origin != "http://"+r.Host:
			http.Error(w, "requests from a foreign Origin are refused", http.StatusForbidden)
		default:
			routes.ServeHTTP(w, r)
		}
	})
}
