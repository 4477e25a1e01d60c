package lakehouse

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
)

// Handler serves the reading half of the Iceberg REST catalog, under /v1.
func (l *Lake) Handler() http.Handler {
	mux := http.NewServeMux()
	var endpoints []string
	for _, route := range []struct {
		path   string
		answer func(*http.Request) (any, *restError)
	}{
		{"/namespaces", l.listNamespaces},
		{"/namespaces/{namespace}", l.loadNamespace},
		{"/namespaces/{namespace}/tables", l.listTables},
		{"/namespaces/{namespace}/tables/{table}", l.loadTable},
	} {
		endpoints = append(endpoints, "GET /v1/{prefix}"+route.path)
		mux.Handle("GET /v1"+route.path, restHandler(route.answer))
	}
	mux.Handle("GET /v1/config", restHandler(func(*http.Request) (any, *restError) {
		return object{"defaults": object{}, "overrides": object{}, "endpoints": endpoints}, nil
	}))
	mux.Handle("/", restHandler(func(r *http.Request) (any, *restError) {
		if r.Method == http.MethodGet || r.Method == http.MethodHead {
			return nil, notFound("NotFoundException", "the catalog has nothing at %q", r.URL.Path)
		}
		return nil, &restError{"the catalog is read-only; write to Freshet with SQL", "ForbiddenException", http.StatusForbidden}
	}))
	return mux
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

type restHandler func(*http.Request) (any, *restError)

func (h restHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	body, failure := h(r)
	switch {
	case failure != nil:
		w.WriteHeader(failure.Code)
		body = object{"error": failure}
	case r.Method == http.MethodHead:
		w.WriteHeader(http.StatusNoContent)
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
	all := map[string]map[string]*version{l.options.Namespace: {}}
	for _, v := range l.versions {
		if all[v.namespace] == nil {
			all[v.namespace] = map[string]*version{}
		}
		if rival := all[v.namespace][v.name]; rival == nil || rival.seq < v.seq {
			all[v.namespace][v.name] = v
		}
	}
	return all
}

func (l *Lake) namespace(name string) (map[string]*version, *restError) {
	if tables, ok := l.namespaces()[name]; ok {
		return tables, nil
	}
	return nil, notFound("NoSuchNamespaceException", "namespace %q does not exist", name)
}

func (l *Lake) listNamespaces(r *http.Request) (any, *restError) {
	names := [][]string{}
	if parent := r.URL.Query().Get("parent"); parent != "" {
		_, failure := l.namespace(parent)
		return object{"namespaces": names}, failure
	}
	for _, name := range slices.Sorted(maps.Keys(l.namespaces())) {
		names = append(names, []string{name})
	}
	return object{"namespaces": names}, nil
}

func (l *Lake) loadNamespace(r *http.Request) (any, *restError) {
	name := r.PathValue("namespace")
	_, failure := l.namespace(name)
	return object{"namespace": []string{name}, "properties": object{}}, failure
}

func (l *Lake) listTables(r *http.Request) (any, *restError) {
	namespace := r.PathValue("namespace")
	tables, failure := l.namespace(namespace)
	identifiers := []object{}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		identifiers = append(identifiers, object{"namespace": []string{namespace}, "name": name})
	}
	return object{"identifiers": identifiers}, failure
}

// loadTable blames the table even when the namespace is missing: Spark asks for t.files first as
// a table in the namespace t, and tries t's metadata table only after this very answer.
func (l *Lake) loadTable(r *http.Request) (any, *restError) {
	namespace, name := r.PathValue("namespace"), r.PathValue("table")
	v := l.namespaces()[namespace][name]
	if v == nil {
		return nil, notFound("NoSuchTableException", "table %q does not exist in namespace %q, or has not been exported yet", name, namespace)
	}
	return object{"metadata-location": v.home.versionPath(v.number), "metadata": json.RawMessage(v.text), "config": object{}}, nil
}
