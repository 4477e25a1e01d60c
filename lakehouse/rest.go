package lakehouse

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
)

// Handler serves the reading half of the Iceberg REST catalog, under /v1. To a request that may
// not read a table, the table does not exist.
func (l *Lake) Handler(mayRead func(r *http.Request, table uint64) bool) http.Handler {
	mux := http.NewServeMux()
	c := restCatalog{l, mayRead}
	var endpoints []string
	for _, route := range []struct {
		method, path string
		answer       restHandler
	}{
		{"GET", "/namespaces", c.listNamespaces},
		{"GET", "/namespaces/{namespace}", c.loadNamespace},
		{"HEAD", "/namespaces/{namespace}", c.loadNamespace},
		{"GET", "/namespaces/{namespace}/tables", c.listTables},
		{"GET", "/namespaces/{namespace}/tables/{table}", c.loadTable},
		{"HEAD", "/namespaces/{namespace}/tables/{table}", c.loadTable},
	} {
		endpoints = append(endpoints, route.method+" /v1/{prefix}"+route.path)
		mux.Handle(route.method+" /v1"+route.path, c.onceLoaded(route.answer))
	}
	mux.Handle("GET /v1/config", restHandler(func(http.Header, *http.Request) (any, *restError) {
		defaults := map[string]string{}
		maps.Copy(defaults, l.options.ReaderProperties)
		return object{"defaults": defaults, "overrides": object{}, "endpoints": endpoints}, nil
	}))
	// A reader may report on its scan without asking whether that is wanted.
	mux.HandleFunc("POST /v1/namespaces/{namespace}/tables/{table}/metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusNoContent)
	})
	for pattern, write := range refusedWrites {
		mux.Handle(pattern, restHandler(func(http.Header, *http.Request) (any, *restError) {
			return nil, &restError{"Freshet's catalog is read-only, and refuses " + write + "; write to Freshet with SQL", "ForbiddenException", http.StatusForbidden}
		}))
	}
	mux.Handle("/", restHandler(func(_ http.Header, r *http.Request) (any, *restError) {
		if r.Method == http.MethodGet || r.Method == http.MethodHead {
			return nil, notFound("NotFoundException", "the catalog has nothing at %q", r.URL.Path)
		}
		return nil, &restError{fmt.Sprintf("Freshet's catalog does not support %s %q", r.Method, r.URL.Path), "UnsupportedOperationException", http.StatusNotAcceptable}
	}))
	return mux
}

var refusedWrites = map[string]string{
	"POST /v1/namespaces":                              "creating a namespace",
	"DELETE /v1/namespaces/{namespace}":                "dropping a namespace",
	"POST /v1/namespaces/{namespace}/properties":       "setting a namespace's properties",
	"POST /v1/namespaces/{namespace}/tables":           "creating a table",
	"POST /v1/namespaces/{namespace}/register":         "registering a table",
	"POST /v1/namespaces/{namespace}/tables/{table}":   "a commit to a table",
	"DELETE /v1/namespaces/{namespace}/tables/{table}": "dropping a table",
	"POST /v1/tables/rename":                           "renaming a table",
	"POST /v1/transactions/commit":                     "a commit to several tables",
	"POST /v1/namespaces/{namespace}/views":            "creating a view",
	"POST /v1/namespaces/{namespace}/views/{view}":     "replacing a view",
	"DELETE /v1/namespaces/{namespace}/views/{view}":   "dropping a view",
	"POST /v1/views/rename":                            "renaming a view",
}

type object = map[string]any

type restError struct {
	Message string `json:"message"`
	Type    string `json:"type"`
	Code    int    `json:"code"`
}

func notFound(kind, format string, args ...any) *restError {
	return &restError{fmt.Sprintf(format, args...), kind, http.StatusNotFound}
}

func badRequest(format string, args ...any) *restError {
	return &restError{fmt.Sprintf(format, args...), "BadRequestException", http.StatusBadRequest}
}

// restHandler returns a body, or nil if the client has it already.
type restHandler func(answer http.Header, r *http.Request) (any, *restError)

func (h restHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	body, failure := h(w.Header(), r)
	switch {
	case failure != nil:
		w.WriteHeader(failure.Code)
		body = object{"error": failure}
	case r.Method == http.MethodHead:
		w.WriteHeader(http.StatusNoContent)
		return
	case body == nil:
		w.WriteHeader(http.StatusNotModified)
		return
	}
	// Only a client that has gone can make this fail.
	_ = json.NewEncoder(w).Encode(body)
}

// namespaces returns the tables by namespace and name. Until a renamed table is exported again
// another may have taken its old name, which then belongs to the later export.
func (l *Lake) namespaces() map[string]map[string]*version {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := map[string]map[string]*version{l.namespace(l.options.Schema): {}}
	for _, t := range l.tables {
		v := t.current
		if v == nil {
			continue
		}
		namespace := l.namespace(v.def.Schema)
		if all[namespace] == nil {
			all[namespace] = map[string]*version{}
		}
		if rival := all[namespace][v.def.Name]; rival == nil || rival.seq < v.seq {
			all[namespace][v.def.Name] = v
		}
	}
	return all
}

type restCatalog struct {
	lake    *Lake
	mayRead func(*http.Request, uint64) bool
}

// onceLoaded keeps a lake that has not been read from passing for an empty one.
func (c restCatalog) onceLoaded(answer restHandler) restHandler {
	return func(header http.Header, r *http.Request) (any, *restError) {
		if !c.lake.isLoaded() {
			return nil, &restError{"the lake has not been opened since the server started; last_error in system.tables says why", "ServiceUnavailableException", http.StatusServiceUnavailable}
		}
		return answer(header, r)
	}
}

func (c restCatalog) visible(r *http.Request) map[string]map[string]*version {
	all := c.lake.namespaces()
	for name, tables := range all {
		maps.DeleteFunc(tables, func(_ string, v *version) bool { return !c.mayRead(r, v.def.Id) })
		if len(tables) == 0 && name != c.lake.namespace(c.lake.options.Schema) {
			delete(all, name)
		}
	}
	return all
}

func (c restCatalog) namespace(r *http.Request, name string) (map[string]*version, *restError) {
	if tables, ok := c.visible(r)[name]; ok {
		return tables, nil
	}
	return nil, notFound("NoSuchNamespaceException", "namespace %q does not exist", name)
}

// page lists names under a key, all at once unless the request has a pageToken. A token is the
// last name given, so that a change between pages repeats and skips nothing else.
func page[T any](r *http.Request, key string, all map[string]T, describe func(name string) any) (any, *restError) {
	names, query := slices.Sorted(maps.Keys(all)), r.URL.Query()
	names = slices.DeleteFunc(names, func(name string) bool { return name <= query.Get("pageToken") })
	var next any
	if query.Has("pageToken") && query.Has("pageSize") {
		size, err := strconv.Atoi(query.Get("pageSize"))
		if err != nil || size < 1 {
			return nil, badRequest("pageSize %q is not a positive number", query.Get("pageSize"))
		}
		if len(names) > size {
			names, next = names[:size], names[size-1]
		}
	}
	listed := []any{}
	for _, name := range names {
		listed = append(listed, describe(name))
	}
	return object{key: listed, "next-page-token": next}, nil
}

func (c restCatalog) listNamespaces(_ http.Header, r *http.Request) (any, *restError) {
	all := c.visible(r)
	if parent := r.URL.Query().Get("parent"); parent != "" {
		if _, failure := c.namespace(r, parent); failure != nil {
			return nil, failure
		}
		all = nil
	}
	return page(r, "namespaces", all, func(name string) any { return []string{name} })
}

func (c restCatalog) loadNamespace(_ http.Header, r *http.Request) (any, *restError) {
	name := r.PathValue("namespace")
	_, failure := c.namespace(r, name)
	return object{"namespace": []string{name}, "properties": object{}}, failure
}

func (c restCatalog) listTables(_ http.Header, r *http.Request) (any, *restError) {
	namespace := r.PathValue("namespace")
	tables, failure := c.namespace(r, namespace)
	if failure != nil {
		return nil, failure
	}
	return page(r, "identifiers", tables, func(name string) any { return object{"namespace": []string{namespace}, "name": name} })
}

// loadTable blames the table even when the namespace is missing: Spark asks for t.files first as
// a table in the namespace t, and tries t's metadata table only after this very answer.
func (c restCatalog) loadTable(answer http.Header, r *http.Request) (any, *restError) {
	namespace, name := r.PathValue("namespace"), r.PathValue("table")
	v := c.lake.namespaces()[namespace][name]
	if v == nil || !c.mayRead(r, v.def.Id) {
		return nil, notFound("NoSuchTableException", "table %q does not exist in namespace %q, or has not been exported yet", name, namespace)
	}
	text := v.text
	switch snapshots := r.URL.Query().Get("snapshots"); snapshots {
	case "", "all":
	case "refs":
		text = v.withoutHistory()
	default:
		return nil, badRequest("snapshots is %q, and must be all or refs", snapshots)
	}
	tag := fmt.Sprintf(`"%016x"`, xxh3.Hash(text))
	answer.Set("ETag", tag)
	if strings.Contains(r.Header.Get("If-None-Match"), tag) {
		return nil, nil
	}
	return object{"metadata-location": v.home.versionPath(v.number), "metadata": json.RawMessage(text), "config": object{}}, nil
}

// withoutHistory returns the metadata with only the snapshot that the one branch names. Neither
// step can fail on what the same library has encoded before.
func (v *version) withoutHistory() []byte {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(v.text, &fields)
	fields["snapshots"], _ = json.Marshal([]any{v.metadata.CurrentSnapshot()})
	text, _ := json.Marshal(fields)
	return text
}
