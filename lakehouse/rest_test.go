package lakehouse

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
)

const hiddenTable = 9

func (h *harness) ask(method, path string, status int, body string, header ...string) *httptest.ResponseRecorder {
	h.Helper()
	answer, request := httptest.NewRecorder(), httptest.NewRequest(method, "/v1"+path, nil)
	if len(header) > 0 {
		request.Header.Set(header[0], header[1])
	}
	h.lake.Handler(func(_ *http.Request, id uint64) bool { return id != hiddenTable }).ServeHTTP(answer, request)
	require.Equal(h, status, answer.Code, path)
	require.Contains(h, answer.Body.String(), body)
	return answer
}

func (h *harness) exportAs(id uint64, schema, name string) {
	h.model.Def = proto.CloneOf(h.model.Def)
	h.model.Def.Id, h.model.Def.Schema, h.model.Def.Name = id, schema, name
	h.appendReadings(1, 1)
	h.export()
}

func TestRESTCatalog(t *testing.T) {
	h := newHarness(t, 1, readings())
	h.ask("GET", "/config?warehouse=any", http.StatusOK, `"HEAD /v1/{prefix}/namespaces/{namespace}/tables/{table}"`)
	h.ask("GET", "/namespaces?pageToken=", http.StatusOK, `"namespaces":[["public"]]`)
	h.ask("GET", "/namespaces?parent=public", http.StatusOK, `"namespaces":[]`)
	h.ask("GET", "/namespaces?parent=other", http.StatusNotFound, "NoSuchNamespaceException")
	h.ask("GET", "/namespaces/public/tables", http.StatusOK, `"identifiers":[]`)
	h.ask("HEAD", "/namespaces/public", http.StatusNoContent, "")
	h.ask("GET", "/namespaces/other", http.StatusNotFound, "NoSuchNamespaceException")

	h.exportAs(1, "public", "a/b c")
	h.ask("GET", "/namespaces/public/tables", http.StatusOK, `{"name":"a/b c","namespace":["public"]}`)
	h.ask("GET", "/namespaces/public/tables/a%2Fb%20c?snapshots=all", http.StatusOK, `"format-version":2`)
	h.ask("HEAD", "/namespaces/public/tables/a%2Fb%20c", http.StatusNoContent, "")
	h.ask("GET", "/namespaces/public%1Fa/tables/files", http.StatusNotFound, "NoSuchTableException")
	h.ask("POST", "/namespaces/public/tables/a%2Fb%20c/metrics", http.StatusNoContent, "")
	h.ask("POST", "/namespaces/public/tables/a%2Fb%20c/plan", http.StatusNotAcceptable, "UnsupportedOperationException")
	for pattern, write := range refusedWrites {
		method, path, _ := strings.Cut(strings.NewReplacer("{", "", "}", "").Replace(pattern), " /v1")
		h.ask(method, path, http.StatusForbidden, "read-only, and refuses "+write)
	}

	require.NoError(t, h.lake.Drop(h.Context(), 1))
	h.ask("GET", "/namespaces/public/tables/a%2Fb%20c", http.StatusNotFound, "NoSuchTableException")
}

func TestRESTPagesPrefixesAndHiddenTables(t *testing.T) {
	h := newHarness(t, 1, readings())
	h.lake.options.Prefix = "east"
	for i, name := range []string{"a", "b", "c"} {
		h.exportAs(uint64(i+1), "public", name)
	}
	h.exportAs(hiddenTable, "private", "d")
	h.ask("GET", "/namespaces", http.StatusOK, `"namespaces":[["east_public"]]`)
	h.ask("GET", "/namespaces/east_private/tables/d", http.StatusNotFound, "NoSuchTableException")
	const tables = "/namespaces/east_public/tables"
	h.ask("GET", tables+"?pageToken=&pageSize=2", http.StatusOK, `"next-page-token":"b"`)
	h.ask("GET", tables+"?pageToken=b&pageSize=2", http.StatusOK, `{"identifiers":[{"name":"c","namespace":["east_public"]}],"next-page-token":null}`)
	h.ask("GET", tables+"?pageSize=1", http.StatusOK, `"next-page-token":null`)
	h.ask("GET", tables+"?pageToken=&pageSize=0", http.StatusBadRequest, "pageSize")
}

func TestRESTLoadsOnlyWhatIsAskedFor(t *testing.T) {
	h := newHarness(t, 1, readings())
	const path = "/namespaces/public/tables/t"
	h.exportAs(1, "public", "t")
	tag := h.ask("GET", path, http.StatusOK, "").Header().Get("ETag")
	require.Zero(t, h.ask("GET", path, http.StatusNotModified, "", "If-None-Match", tag).Body.Len())
	h.exportAs(1, "public", "t")
	h.ask("GET", path, http.StatusOK, "v2.metadata.json", "If-None-Match", tag)
	h.ask("GET", path+"?snapshots=some", http.StatusBadRequest, "all or refs")

	var loaded struct{ Metadata json.RawMessage }
	require.NoError(t, json.Unmarshal(h.ask("GET", path+"?snapshots=refs", http.StatusOK, "").Body.Bytes(), &loaded))
	metadata, err := table.ParseMetadataBytes(loaded.Metadata)
	require.NoError(t, err)
	require.Len(t, metadata.Snapshots(), 1)
	require.Equal(t, spell(h.expected()), spell(h.scanOf(metadata)))
}
