package database

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"freshet/internal/connect"
	"freshet/internal/sqlerr"
)

// ConnectTimeout bounds dialling and logging in.
const ConnectTimeout = 8 * time.Second

// Address is all that a connection is made from. None of it comes from the server's environment
// or home folder, which hold the server's own credentials and not those of whoever wrote the URL.
type Address struct {
	Host                     string
	Port                     uint16
	User, Password, Database string
	// TLS is nil for none.
	TLS *tls.Config
}

func invalidURL(format string, args ...any) *sqlerr.Error {
	return connect.Invalid("the option url "+format, args...)
}

// address never quotes the URL: in one that does not parse, any part may be the password.
func (p *Product) address(link connect.Link) (Address, error) {
	malformed := invalidURL("must look like %s://user:password@host:%d/database", p.Schemes[0], p.Port).
		WithHint("write @, /, ?, # and %% in a password as %%40, %%2F, %%3F, %%23 and %%25")
	parsed, err := url.Parse(link.Options["url"])
	if err != nil || !slices.Contains(p.Schemes, parsed.Scheme) || parsed.User.Username() == "" || parsed.Hostname() == "" ||
		parsed.Fragment != "" || strings.Contains(parsed.EscapedPath()+parsed.RawQuery, "@") {
		return Address{}, malformed
	}
	port, err := strconv.ParseUint(cmp.Or(parsed.Port(), strconv.Itoa(int(p.Port))), 10, 16)
	if err != nil || port == 0 {
		return Address{}, malformed
	}
	params, err := url.ParseQuery(parsed.RawQuery)
	if err != nil {
		return Address{}, malformed
	}
	a := Address{Host: parsed.Hostname(), Port: uint16(port), User: parsed.User.Username(), Database: strings.TrimPrefix(parsed.Path, "/")}
	a.Password, _ = parsed.User.Password()
	a.TLS, err = tlsOf(link, a.Host, params)
	return a, err
}

var tlsParams = []string{"sslmode", "sslrootcert", "sslcert", "sslkey"}

func tlsOf(link connect.Link, host string, params url.Values) (*tls.Config, error) {
	files := map[string][]byte{}
	for name := range params {
		var err error
		if !slices.Contains(tlsParams, name) {
			err = invalidURL("has no parameter %.40q", name).WithHint("its parameters are %s", strings.Join(tlsParams, ", "))
		} else if name != "sslmode" {
			files[name], err = link.ReadFile(params.Get(name))
		}
		if err != nil {
			return nil, err
		}
	}
	config := &tls.Config{ServerName: host}
	switch mode := params.Get("sslmode"); {
	case len(files) == 0 && (mode == "disable" || mode == "" && (host == "localhost" || net.ParseIP(host).IsLoopback())):
		return nil, nil
	case mode == "require" && files["sslrootcert"] == nil:
		config.InsecureSkipVerify = true
	case mode != "" && mode != "require" && mode != "verify-full":
		return nil, invalidURL("cannot have sslmode=%.20s here", mode).WithHint("use verify-full or require, or disable with no certificate")
	}
	if pem, given := files["sslrootcert"]; given {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, invalidURL("has an sslrootcert that holds no PEM certificate")
		}
	}
	if params.Has("sslcert") || params.Has("sslkey") {
		certificate, err := tls.X509KeyPair(files["sslcert"], files["sslkey"])
		if err != nil {
			return nil, invalidURL("needs an sslcert and an sslkey that make a pair: %v", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}
