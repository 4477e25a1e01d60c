package pgwire_test

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"freshet/internal/pgwire"
	"freshet/internal/vfs"
	"freshet/warehouse"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// hookedFS calls a hook, once that is set, before each sync of a file.
type hookedFS struct {
	vfs.FS
	hook atomic.Pointer[func() error]
}

type hookedFile struct {
	vfs.File
	fs *hookedFS
}

func (fs *hookedFS) Create(name string) (vfs.File, error) {
	file, err := fs.FS.Create(name)
	return hookedFile{file, fs}, err
}

func (f hookedFile) Sync() error {
	if hook := f.fs.hook.Load(); hook != nil {
		if err := (*hook)(); err != nil {
			return err
		}
	}
	return f.File.Sync()
}

func connect(t *testing.T) (*pgconn.PgConn, *hookedFS) {
	fs := &hookedFS{FS: vfs.OS}
	w, err := warehouse.Open(warehouse.Config{Dir: t.TempDir(), FS: fs})
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		pgwire.NewServer(w, nil).Serve(t.Context(), listener)
	}()
	conn, err := pgconn.Connect(t.Context(), "postgresql://freshet@"+listener.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() {
		<-stopped
		conn.Close(context.Background())
		w.Close()
	})
	require.NoError(t, conn.Exec(t.Context(), "CREATE STREAM s (v INT); DECLARE c CURSOR FOR TABLE s EMIT CHANGES").Close())
	return conn, fs
}

func inserts(count int) *pgconn.Batch {
	batch := new(pgconn.Batch)
	for range count {
		batch.ExecParams("INSERT INTO s VALUES (1)", nil, nil, nil, nil)
	}
	return batch
}

// The disk is made slow, so that many writes fit into one sync on any machine.
func TestPipelinedWritesShareSyncs(t *testing.T) {
	conn, fs := connect(t)
	var syncs atomic.Int32
	fs.hook.Store(new(func() error {
		syncs.Add(1)
		time.Sleep(20 * time.Millisecond)
		return t.Context().Err()
	}))
	results, err := conn.ExecBatch(t.Context(), inserts(500)).ReadAll()
	require.NoError(t, err)
	require.Len(t, results, 500)
	require.Positive(t, syncs.Load())
	require.Less(t, syncs.Load(), int32(250))
}

func TestNoWriteIsAcknowledgedBeforeItsSync(t *testing.T) {
	conn, fs := connect(t)
	fs.hook.Store(new(func() error { return errors.New("the disk has failed") }))
	results, err := conn.ExecBatch(t.Context(), inserts(3)).ReadAll()
	require.ErrorContains(t, err, "the disk has failed")
	for _, result := range results {
		require.False(t, result.CommandTag.Insert())
	}
}
