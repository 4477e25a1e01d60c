package wal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
	"freshet/internal/vfs/faultfs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const dir = "/data/log"

type record struct {
	start   Position
	payload string
}

func (r record) end() Position { return r.start + Position(recordHeaderSize+len(r.payload)) }

func (r record) String() string { return fmt.Sprintf("[%d, %d)", r.start, r.end()) }

func payload(seed uint64, size int) string {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed)
	b := make([]byte, size)
	_, _ = rand.NewChaCha8(key).Read(b)
	return string(b)
}

func tryOpen(fs vfs.FS, from Position) (l *Log, replayed []record, err error) {
	l, err = Open(fs, dir, from, func(start Position, b []byte) error {
		replayed = append(replayed, record{start, string(b)})
		return nil
	})
	return l, replayed, err
}

func open(t *testing.T, fs vfs.FS, from Position) (*Log, []record) {
	t.Helper()
	l, replayed, err := tryOpen(fs, from)
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return l, replayed
}

func reread(t *testing.T, fs vfs.FS, from Position) []record {
	t.Helper()
	l, replayed := open(t, fs, from)
	require.NoError(t, l.Close())
	return replayed
}

// commit logs a record of each size, each in a group of its own.
func commit(t *testing.T, l *Log, sizes ...int) (records []record) {
	t.Helper()
	for _, size := range sizes {
		r := record{l.End(), payload(l.End(), size)}
		start, end, err := l.Append([]byte(r.payload[:size/3]), nil, []byte(r.payload[size/3:]))
		require.NoError(t, err)
		require.Equal(t, []Position{r.start, r.end()}, []Position{start, end})
		require.NoError(t, l.Wait(end))
		records = append(records, r)
	}
	return records
}

func requireRecords(t *testing.T, want, have []record) {
	t.Helper()
	require.True(t, slices.Equal(want, have), "want the records %v, have %v", want, have)
}

func filesEnding(t *testing.T, fs vfs.FS, suffix string) (paths []string) {
	names, err := fs.List(dir)
	require.NoError(t, err)
	for _, name := range names {
		if strings.HasSuffix(name, suffix) {
			paths = append(paths, dir+"/"+name)
		}
	}
	return paths
}

// hookedFS runs a function before each sync of a file that it created.
type hookedFS struct {
	vfs.FS
	beforeSync func()
}

type hookedFile struct {
	vfs.File
	beforeSync func()
}

func (h hookedFS) Create(name string) (vfs.File, error) {
	file, err := h.FS.Create(name)
	return hookedFile{file, h.beforeSync}, err
}

func (h hookedFile) Sync() error {
	h.beforeSync()
	return h.File.Sync()
}

func TestReplayStartsAtAnyRecord(t *testing.T) {
	fs := faultfs.New(1)
	l, _ := open(t, fs, 0)
	records := commit(t, l, 0, 10, 40_000, 40_000, 300_000, 1, 0)
	require.NoError(t, l.Close())
	require.Zero(t, fs.OpenFiles())
	for i, r := range records {
		requireRecords(t, records[i:], reread(t, fs, r.start))
	}
	l, replayed := open(t, fs, l.End())
	require.Empty(t, replayed)
	require.Equal(t, records[len(records)-1].end(), l.Durable())
}

func TestRecordsThatFillASegmentToTheByte(t *testing.T) {
	const fits = minSegmentSize - segmentHeaderSize - 3*recordHeaderSize
	for size := fits - 2; size <= fits+2; size++ {
		fs := faultfs.New(1)
		l, _ := open(t, fs, 0)
		records := commit(t, l, 0, size)
		require.NoError(t, l.Close())
		require.Equal(t, size > fits, len(filesEnding(t, fs, segmentSuffix)) == 2)
		requireRecords(t, records, reread(t, fs.Restart(), 0))
	}
}

func TestConcurrentWritersOnDisk(t *testing.T) {
	const writers, each = 8, 50
	dir := t.TempDir()
	l, err := Open(vfs.OS, dir, 0, nil)
	require.NoError(t, err)
	var logged sync.Map
	var firstKept atomic.Uint64
	var group errgroup.Group
	for w := range writers {
		group.Go(func() error {
			for i := range each {
				p := payload(uint64(w*each+i), 100*i)
				start, end, err := l.Append([]byte(p))
				if err = errors.Join(err, l.Wait(end)); err != nil {
					return err
				}
				logged.Store(start, p)
				if w == 0 && i < each/2 {
					firstKept.Store(start)
					if err := l.Cut(start); err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	require.NoError(t, l.Close())

	next := firstKept.Load()
	reopened, err := Open(vfs.OS, dir, next, func(start Position, b []byte) error {
		want, _ := logged.Load(start)
		require.Equal(t, record{next, want.(string)}, record{start, string(b)})
		next += Position(recordHeaderSize + len(b))
		return nil
	})
	require.NoError(t, err)
	require.Equal(t, l.End(), next)
	require.NoError(t, reopened.Close())
}

func TestRecordsThatGatherDuringASyncShareTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var syncs atomic.Int64
		release := make(chan struct{})
		l, _ := open(t, hookedFS{faultfs.New(1), func() { syncs.Add(1); <-release }}, 0)
		for range 100 {
			_, _, err := l.Append([]byte("row"))
			require.NoError(t, err)
			synctest.Wait()
		}
		require.Zero(t, l.Durable())
		close(release)
		require.NoError(t, l.Wait(l.End()))
		require.EqualValues(t, 2, syncs.Load())
	})
}

func TestCutRecyclesSegments(t *testing.T) {
	fs := faultfs.New(1)
	l, _ := open(t, fs, 0)
	records := commit(t, l, slices.Repeat([]int{1000}, 200)...)
	segments, size := filesEnding(t, fs, segmentSuffix), l.Bytes()
	require.Equal(t, fs.BytesUsed(), size)

	records = records[150:]
	require.NoError(t, l.Cut(records[0].start))
	require.Equal(t, segments[2:], filesEnding(t, fs, segmentSuffix))
	require.Len(t, filesEnding(t, fs, spareSuffix), 2)
	require.Equal(t, size-2*minSegmentSize, l.Bytes())

	// The new segment is left with the old one's whole records after its own.
	for len(filesEnding(t, fs, spareSuffix)) == 2 {
		records = append(records, commit(t, l, 1000)...)
	}
	requireRecords(t, records, reread(t, fs.Restart(), records[0].start))
}

func TestCutKeepsFewSpares(t *testing.T) {
	fs := faultfs.New(1)
	for range 2 * maxSpares {
		l, _ := open(t, fs, 0)
		commit(t, l, 1)
		require.NoError(t, l.Close())
	}
	l, _ := open(t, fs, 0)
	require.NoError(t, l.Cut(l.End()))
	require.Len(t, filesEnding(t, fs, segmentSuffix), 1)
	require.Len(t, filesEnding(t, fs, spareSuffix), maxSpares)
}

func TestFullDiskRefusesRecordsUntilThereIsRoom(t *testing.T) {
	fs := faultfs.New(1)
	l, _ := open(t, fs, 0)
	records := commit(t, l, 50_000)
	fs.SetCapacity(fs.BytesUsed())
	_, _, err := l.Append(make([]byte, 50_000))
	require.Equal(t, sqlerr.DiskFull, sqlerr.CodeOf(err))
	require.NoError(t, l.Err())
	records = append(records, commit(t, l, 100)...)

	fs = fs.Restart()
	l, replayed := open(t, fs, 0)
	requireRecords(t, records, replayed)
	_, _, err = l.Append(nil)
	require.Equal(t, sqlerr.DiskFull, sqlerr.CodeOf(err))
	fs.SetCapacity(fs.BytesUsed() + 200)
	records = append(records, commit(t, l, 100)...)
	fs.SetCapacity(1 << 30)
	records = append(records, commit(t, l, 50_000)...)
	requireRecords(t, records, reread(t, fs.Restart(), 0))
}

func TestWritesStopAfterAFailedSync(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fs := faultfs.New(1)
		l, _ := open(t, fs, 0)
		durable := commit(t, l, 10)[0].end()
		fs.FailAt(fs.Calls() + 2)
		_, end, err := l.Append([]byte("in doubt"))
		require.NoError(t, err)
		err = l.Wait(end)
		require.ErrorIs(t, err, faultfs.ErrInjected)
		require.ErrorContains(t, err, "sync")
		require.Equal(t, sqlerr.IO, sqlerr.CodeOf(err))

		calls := fs.Calls()
		_, _, appendErr := l.Append([]byte("refused"))
		require.Equal(t, []error{err, err, err, err}, []error{appendErr, l.Cut(durable), l.Err(), l.Close()})
		require.Equal(t, calls, fs.Calls())
		require.Equal(t, durable, l.Durable())
		require.NoError(t, l.Wait(durable))
	})
}

func TestRefusals(t *testing.T) {
	fs := faultfs.New(1)
	l, _ := open(t, fs, 0)
	_, _, err := l.Append(slices.Repeat([][]byte{bytes.Repeat([]byte{1}, 1<<20)}, 1025)...)
	require.Equal(t, sqlerr.LimitExceeded, sqlerr.CodeOf(err))
	require.Equal(t, sqlerr.Internal, sqlerr.CodeOf(l.Wait(1)))
	commit(t, l, 1)
	require.NoError(t, l.Close())
	_, _, err = l.Append(nil)
	require.Equal(t, sqlerr.Shutdown, sqlerr.CodeOf(err))

	refusal := sqlerr.New(sqlerr.OutOfMemory, "no room to replay")
	_, err = Open(fs, dir, 0, func(Position, []byte) error { return refusal })
	require.ErrorIs(t, err, refusal)
	require.Zero(t, fs.OpenFiles())
}

func BenchmarkCommit(b *testing.B) {
	for _, size := range []int{200, 200_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			l, err := Open(vfs.OS, b.TempDir(), 0, nil)
			require.NoError(b, err)
			defer l.Close()
			b.SetBytes(int64(size))
			for record := make([]byte, size); b.Loop(); {
				start, end, err := l.Append(record)
				require.NoError(b, errors.Join(err, l.Wait(end), l.Cut(start)))
			}
		})
	}
}
