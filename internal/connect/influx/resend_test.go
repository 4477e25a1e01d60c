package influx

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/vector"
	"freshet/internal/vfs"
	"freshet/warehouse"
)

// slowDisk runs a hook, once, before the log's next sync.
type slowDisk struct {
	vfs.FS
	hook atomic.Pointer[func()]
}

type slowFile struct {
	vfs.File
	disk *slowDisk
}

func (d *slowDisk) Create(name string) (vfs.File, error) {
	file, err := d.FS.Create(name)
	return slowFile{file, d}, err
}

func (d *slowDisk) OpenWrite(name string) (vfs.File, error) {
	file, err := d.FS.OpenWrite(name)
	return slowFile{file, d}, err
}

func (f slowFile) Sync() error {
	if hook := f.disk.hook.Swap(nil); hook != nil {
		(*hook)()
	}
	return f.File.Sync()
}

func TestLinesThatAreSentAgainAfterATimeoutAreStoredOnce(t *testing.T) {
	disk := &slowDisk{FS: vfs.OS}
	w, err := warehouse.Open(warehouse.Config{Dir: t.TempDir(), FS: disk})
	require.NoError(t, err)
	defer w.Close()
	mux, served := http.NewServeMux(), make(chan context.Context, 100)
	Route(mux, w, "test")
	server := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		served <- r.Context()
		mux.ServeHTTP(answer, r)
	}))
	defer server.Close()

	post := func(ctx context.Context, lines string) string {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, server.URL+"/write", strings.NewReader(lines))
		require.NoError(t, err)
		answer, err := server.Client().Do(request)
		if err != nil {
			return "no answer"
		}
		defer answer.Body.Close()
		<-served
		text, err := io.ReadAll(answer.Body)
		require.NoError(t, err)
		return string(text)
	}
	timeOut := func(lines string) {
		ctx, giveUp := context.WithCancel(t.Context())
		defer giveUp()
		noticed := make(chan struct{})
		disk.hook.Store(new(func() {
			giveUp()
			<-(<-served).Done()
			close(noticed)
		}))
		require.Equal(t, "no answer", post(ctx, lines))
		<-noticed
	}
	expect := func(want ...int64) {
		t.Helper()
		result, err := w.NewSession().ExecuteScript(t.Context(), "SELECT v FROM m ORDER BY v")
		require.NoError(t, err)
		var got []int64
		require.NoError(t, result.Stream(t.Context(), func(rows *vector.Batch) error {
			got = append(got, vector.Values[int64](rows.Cols[0].Clone())...)
			return nil
		}))
		require.Equal(t, want, got)
	}

	require.Empty(t, post(t.Context(), "m v=0i 0"))
	timeOut("m v=1i 1\nm v=true 1")
	timeOut("m v=1i 1\nm v=true 1\nm v=2i 2\n")
	require.Regexp(t, `line 2: .*line 5: .*dropped=2`, post(t.Context(), "m v=1i 1\nm v=true 1\nm v=2i 2\nm v=3i 3\nm\n"))
	expect(0, 1, 2, 3)

	timeOut("m v=4i 4")
	require.Empty(t, post(t.Context(), "m v=4i 4"))
	expect(0, 1, 2, 3, 4)
	require.Empty(t, post(t.Context(), "m v=4i 4"))
	expect(0, 1, 2, 3, 4, 4)

	timeOut("m v=5i")
	require.Empty(t, post(t.Context(), "m v=5i"))
	expect(0, 1, 2, 3, 4, 4, 5, 5)
}
