package restclient

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/stretchr/testify/require"
)

// failureOf asks a catalog for a table, which it refuses with the request's Authorization header.
func failureOf(t *testing.T, config Config, settings string) error {
	mux := http.NewServeMux()
	mux.HandleFunc("/v1/config", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, settings) })
	mux.HandleFunc("/v1/oauth/tokens", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.FormValue("client_id") != "known" {
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = fmt.Fprintf(w, `{"error": "invalid_client", "error_description": "bad %s"}`, r.FormValue("client_secret"))
			return
		}
		_, _ = io.WriteString(w, `{"access_token": "issued-token", "token_type": "bearer", "expires_in": 60}`)
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		_, _ = fmt.Fprintf(w, `{"error": {"message": "bad %s", "code": 403}}`, r.Header.Get("Authorization"))
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	// A client that went looking for a cloud's keys would come to the same server.
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", server.URL)
	config.URL = server.URL
	client, err := New(config)
	require.NoError(t, err)
	defer client.Close()
	return client.Do(t.Context(), func(ctx context.Context, c *rest.Catalog) error {
		_, err := c.LoadTable(ctx, []string{"a", "b"})
		return err
	})
}

func TestNoErrorHoldsASecret(t *testing.T) {
	require.ErrorContains(t, failureOf(t, Config{Token: "the-token"}, "{}"), "bad Bearer ***")
	require.ErrorContains(t, failureOf(t, Config{Credential: "known:the-secret"}, "{}"), "bad Bearer ***")
	require.ErrorContains(t, failureOf(t, Config{Credential: "unknown:the-secret"}, "{}"), "bad ***")
	_, err := New(Config{URL: "http://name:password@127.0.0.1"})
	require.NotContains(t, err.Error(), "password")
}

func TestACatalogCannotAskForCloudKeys(t *testing.T) {
	require.ErrorContains(t, failureOf(t, Config{}, `{"overrides": {"rest.sigv4-enabled": "true"}}`), "SigV4")
}
