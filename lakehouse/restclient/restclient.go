// Package restclient calls an outside Iceberg REST catalog.
package restclient

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/aws/aws-sdk-go-v2/aws"

	"freshet/internal/sqlerr"
)

// callTimeout bounds one Do, which may be several requests.
const callTimeout = 30 * time.Second

// Config says how to reach a catalog.
type Config struct {
	URL string
	// Warehouse picks one of the catalog's warehouses, if it has several.
	Warehouse string
	// Token is a bearer token, and Credential an OAuth2 client as id:secret.
	Token, Credential string
}

// Client connects at its first call, so that it can be made while the catalog is down. It is safe
// for concurrent use.
type Client struct {
	config    Config
	transport *http.Transport

	mu      sync.Mutex
	catalog *rest.Catalog
}

// New checks the configuration.
func New(config Config) (*Client, error) {
	parsed, err := url.Parse(config.URL)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" || strings.ContainsAny(config.URL, "@?#") {
		// The text is not quoted, since it may hold a password.
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "a catalog's address must be http://host/path or https://host/path, with no login or query")
	}
	return &Client{config: config, transport: http.DefaultTransport.(*http.Transport).Clone()}, nil
}

// URL is the catalog's address.
func (c *Client) URL() string { return c.config.URL }

// Close drops the idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Do runs calls on the catalog. An error that is not yet one for users becomes one.
func (c *Client) Do(ctx context.Context, calls func(context.Context, *rest.Catalog) error) error {
	limited, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	catalog, err := c.connect(limited)
	if err == nil {
		err = calls(limited, catalog)
	}
	if _, coded := errors.AsType[*sqlerr.Error](err); coded || err == nil {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if _, unreached := errors.AsType[*url.Error](err); unreached {
		return sqlerr.New(sqlerr.ConnectionFailure, "the catalog at %s cannot be reached: %s", c.config.URL, c.withoutSecrets(err))
	}
	return sqlerr.New(sqlerr.IO, "the catalog at %s answered: %s", c.config.URL, c.withoutSecrets(err))
}

func (c *Client) connect(ctx context.Context) (*rest.Catalog, error) {
	c.mu.Lock()
	catalog := c.catalog
	c.mu.Unlock()
	if catalog != nil {
		return catalog, nil
	}
	// A catalog can turn on request signing. With no configuration of its own the library would
	// then search the machine, and its cloud's metadata service, for keys.
	noKeys := aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{}, sqlerr.Unsupported("a catalog that wants SigV4 signatures")
	})
	catalog, err := rest.NewCatalog(ctx, "outside", c.config.URL,
		rest.WithWarehouseLocation(c.config.Warehouse), rest.WithOAuthToken(c.config.Token), rest.WithCredential(c.config.Credential),
		rest.WithCustomTransport(c.transport), rest.WithAwsConfig(aws.Config{Credentials: noKeys}))
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.catalog = catalog
	return catalog, nil
}

var bearerToken = regexp.MustCompile(`(?i)bearer \S+`)

// withoutSecrets guards against a catalog that quotes what it refused.
func (c *Client) withoutSecrets(err error) string {
	text := bearerToken.ReplaceAllString(err.Error(), "Bearer ***")
	secret := c.config.Credential[strings.Index(c.config.Credential, ":")+1:]
	for _, hidden := range []string{c.config.Token, secret, url.QueryEscape(secret)} {
		if hidden != "" {
			text = strings.ReplaceAll(text, hidden, "***")
		}
	}
	return text
}
