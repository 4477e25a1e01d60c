package lakehouse

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRESTCatalog(t *testing.T) {
	h := newHarness(t, 1, readings())
	ask := func(method, path string, status int, body string) {
		t.Helper()
		answer := httptest.NewRecorder()
		h.lake.Handler(func(*http.Request, uint64) bool { return true }).ServeHTTP(answer, httptest.NewRequest(method, "/v1"+path, nil))
		require.Equal(t, status, answer.Code, path)
		require.Contains(t, answer.Body.String(), body)
	}
	ask("GET", "/config", http.StatusOK, `"GET /v1/{prefix}/namespaces/{namespace}/tables/{table}"`)
	ask("GET", "/namespaces?pageToken=", http.StatusOK, `{"namespaces":[["public"]]}`)
	ask("GET", "/namespaces?parent=public", http.StatusOK, `{"namespaces":[]}`)
	ask("GET", "/namespaces/public/tables", http.StatusOK, `{"identifiers":[]}`)
	ask("GET", "/namespaces/other", http.StatusNotFound, "NoSuchNamespaceException")

	h.model.Def.Name = "a/b c"
	h.export()
	ask("GET", "/namespaces/public/tables", http.StatusOK, `{"name":"a/b c","namespace":["public"]}`)
	ask("GET", "/namespaces/public/tables/a%2Fb%20c?snapshots=all", http.StatusOK, `"format-version":2`)
	ask("HEAD", "/namespaces/public/tables/a%2Fb%20c", http.StatusNoContent, "")
	ask("GET", "/namespaces/public%1Fa/tables/files", http.StatusNotFound, "NoSuchTableException")
	ask("DELETE", "/namespaces/public/tables/a%2Fb%20c", http.StatusForbidden, "read-only")

	require.NoError(t, h.lake.Drop(h.Context(), 1))
	ask("GET", "/namespaces/public/tables/a%2Fb%20c", http.StatusNotFound, "NoSuchTableException")
}
