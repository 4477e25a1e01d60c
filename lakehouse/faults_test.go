package lakehouse

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/iceberg-go/table"

	"freshet/internal/sqlerr"
	"freshet/lakehouse/filestore"
)

// failure is how a call to a remote service goes wrong.
type failure int

const (
	// refused has no effect.
	refused failure = iota
	// unanswered takes effect, and reports an error.
	unanswered
	// overtaken reports an error, and takes effect after a few more calls.
	overtaken
)

// network counts the calls to a store and a catalog, and fails one.
type network struct {
	mu            sync.Mutex
	calls, failAt int
	how           failure
	late          func() error
}

const overtakenBy = 6

var errNetwork = sqlerr.New(sqlerr.IO, "the network failed")

func (n *network) call(effect func() error) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.calls++; n.late != nil && n.calls == n.failAt+overtakenBy {
		_ = n.late()
	}
	switch {
	case n.calls != n.failAt:
		return effect()
	case n.how == refused:
	case n.how == unanswered:
		_ = effect()
	case n.how == overtaken:
		n.late = effect
	}
	return errNetwork
}

// objectStore behaves as S3 does.
type objectStore struct {
	*network
	objects map[string][]byte
}

func newObjectStore() *objectStore { return &objectStore{new(network), map[string][]byte{}} }

func (*objectStore) Remote() bool                   { return true }
func (*objectStore) MakeDir(string) error           { return nil }
func (*objectStore) SyncDir(string) error           { return nil }
func (*objectStore) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

func (s *objectStore) Open(ctx context.Context, path string) (filestore.File, error) {
	contents, err := s.ReadAll(ctx, path)
	return struct {
		io.ReaderAt
		io.Closer
	}{bytes.NewReader(contents), io.NopCloser(nil)}, err
}

func (s *objectStore) ReadAll(_ context.Context, path string) (contents []byte, err error) {
	err = s.call(func() error {
		if contents = s.objects[path]; contents == nil {
			return &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
		}
		return nil
	})
	return contents, err
}

func (s *objectStore) List(_ context.Context, dir string) ([]string, error) {
	names := map[string]bool{}
	if err := s.call(func() error {
		for path := range s.objects {
			if rest, ok := strings.CutPrefix(path, dir+"/"); ok {
				names[strings.Split(rest, "/")[0]] = true
			}
		}
		return nil
	}); err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(names)), nil
}

func (s *objectStore) Write(ctx context.Context, path string, fill func(io.Writer) error) (int64, error) {
	var contents bytes.Buffer
	if err := fill(&contents); err != nil {
		return 0, err
	}
	return int64(contents.Len()), s.Replace(ctx, path, contents.Bytes())
}

func (s *objectStore) Replace(_ context.Context, path string, contents []byte) error {
	return s.call(func() error {
		s.objects[path] = contents
		return nil
	})
}

func (s *objectStore) Create(_ context.Context, path string, contents []byte) error {
	return s.call(func() error {
		if s.objects[path] != nil {
			return fs.ErrExist
		}
		s.objects[path] = contents
		return nil
	})
}

func (s *objectStore) Remove(_ context.Context, path string) error {
	return s.call(func() error {
		delete(s.objects, path)
		return nil
	})
}

func (s *objectStore) RemoveAll(_ context.Context, path string) error {
	return s.call(func() error {
		maps.DeleteFunc(s.objects, func(name string, _ []byte) bool { return strings.HasPrefix(name+"/", path+"/") })
		return nil
	})
}

// modelCatalog is a REST catalog that applies commits with iceberg-go. Its one namespace is always there.
type modelCatalog struct {
	url    string
	tables map[string]table.Metadata
}

func newModelCatalog(t *testing.T, n *network) *modelCatalog {
	c, mux := &modelCatalog{tables: map[string]table.Metadata{}}, http.NewServeMux()
	const tablePath = " /v1/namespaces/public/tables/{table}"
	for pattern, answer := range map[string]func(name string, body []byte) (any, int){
		"GET /v1/config":             func(string, []byte) (any, int) { return object{}, http.StatusOK },
		"GET /v1/namespaces/public":  func(string, []byte) (any, int) { return object{}, http.StatusOK },
		"HEAD /v1/namespaces/public": func(string, []byte) (any, int) { return nil, http.StatusNoContent },
		"GET" + tablePath:            c.load,
		"POST" + tablePath:           c.commit,
		"DELETE" + tablePath:         c.drop,
		"POST /v1/tables/rename":     c.rename,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			request, _ := io.ReadAll(r.Body)
			answered := make(chan func(), 1)
			if n.call(func() error {
				body, status := answer(r.PathValue("table"), request)
				answered <- func() {
					w.WriteHeader(status)
					_ = json.NewEncoder(w).Encode(body)
				}
				return nil
			}) != nil {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			(<-answered)()
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	c.url = server.URL
	return c
}

func refusal(status int, message string) (any, int) {
	return object{"error": restError{Message: message, Code: status}}, status
}

func (c *modelCatalog) load(name string, _ []byte) (any, int) {
	if c.tables[name] == nil {
		return refusal(http.StatusNotFound, "no such table")
	}
	return object{"metadata-location": "/catalog/" + name, "metadata": c.tables[name]}, http.StatusOK
}

func (c *modelCatalog) drop(name string, _ []byte) (any, int) {
	delete(c.tables, name)
	return nil, http.StatusNoContent
}

func (c *modelCatalog) rename(_ string, body []byte) (any, int) {
	var names struct{ Source, Destination struct{ Name string } }
	if json.Unmarshal(body, &names) != nil || c.tables[names.Source.Name] == nil || c.tables[names.Destination.Name] != nil {
		return refusal(http.StatusConflict, "cannot rename")
	}
	c.tables[names.Destination.Name] = c.tables[names.Source.Name]
	return c.drop(names.Source.Name, nil)
}

func (c *modelCatalog) commit(name string, body []byte) (any, int) {
	var commit struct {
		Requirements table.Requirements
		Updates      table.Updates
	}
	if err := json.Unmarshal(body, &commit); err != nil {
		return refusal(http.StatusBadRequest, err.Error())
	}
	for _, requirement := range commit.Requirements {
		if err := requirement.Validate(c.tables[name]); err != nil {
			return refusal(http.StatusConflict, err.Error())
		}
	}
	builder, err := table.NewMetadataBuilder(formatVersion)
	if c.tables[name] != nil {
		builder, err = table.MetadataBuilderFromBase(c.tables[name], "")
	}
	for i := 0; i < len(commit.Updates) && err == nil; i++ {
		err = commit.Updates[i].Apply(builder)
	}
	var next table.Metadata
	if err == nil {
		next, err = builder.Build()
	}
	if err != nil {
		return refusal(http.StatusBadRequest, err.Error())
	}
	c.tables[name] = next
	return c.load(name, nil)
}
