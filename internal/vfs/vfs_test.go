package vfs_test

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
	"freshet/internal/vfs/faultfs"
)

// onEach holds the real file system and its stand-in to the same behaviour.
func onEach(t *testing.T, test func(t *testing.T, disk vfs.FS, dir string)) {
	for name, disk := range map[string]vfs.FS{"os": vfs.OS, "faultfs": faultfs.New(1)} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "data", "log")
			require.NoError(t, disk.MkdirAll(dir))
			test(t, disk, dir)
		})
	}
}

func create(t *testing.T, disk vfs.FS, name, content string) vfs.File {
	file, err := disk.Create(name)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, file.Close()) })
	_, err = file.WriteAt([]byte(content), 0)
	require.NoError(t, err)
	return file
}

func contents(t *testing.T, file vfs.File) string {
	size, err := file.Size()
	require.NoError(t, err)
	buffer := make([]byte, size+1)
	n, err := file.ReadAt(buffer, 0)
	require.Equal(t, io.EOF, err)
	return string(buffer[:n])
}

func TestContents(t *testing.T) {
	onEach(t, func(t *testing.T, disk vfs.FS, dir string) {
		file := create(t, disk, dir+"/a", "abcd")
		require.NoError(t, file.Truncate(2))
		_, err := file.WriteAt([]byte("z"), 3)
		require.NoError(t, err)
		require.NoError(t, errors.Join(file.Allocate(6), file.Allocate(1), file.Allocate(0), file.Sync()))
		require.Equal(t, "ab\x00z\x00\x00", contents(t, file))

		reading, err := disk.Open(dir + "/a")
		require.NoError(t, err)
		_, err = reading.WriteAt([]byte("x"), 0)
		require.ErrorIs(t, err, syscall.EBADF)
		create(t, disk, dir+"/a", "")
		require.Empty(t, contents(t, reading))
		require.NoError(t, reading.Close())
		_, err = reading.ReadAt(make([]byte, 1), 0)
		require.ErrorIs(t, err, fs.ErrClosed)
	})
}

func TestNames(t *testing.T) {
	onEach(t, func(t *testing.T, disk vfs.FS, dir string) {
		create(t, disk, dir+"/c", "new")
		replaced, removed := create(t, disk, dir+"/b", "old"), create(t, disk, dir+"/d", "gone")
		require.NoError(t, errors.Join(disk.MkdirAll(dir+"/a"), disk.Rename(dir+"/c", dir+"/b"), disk.Remove(dir+"/d"), disk.SyncDir(dir)))
		names, err := disk.List(dir)
		require.NoError(t, err)
		require.Equal(t, []string{"a", "b"}, names)
		renamed, err := disk.OpenWrite(dir + "/b")
		require.NoError(t, err)
		defer renamed.Close()
		require.Equal(t, []string{"new", "old", "gone"}, []string{contents(t, renamed), contents(t, replaced), contents(t, removed)})

		_, openErr := disk.OpenWrite(dir + "/c")
		_, createErr := disk.Create(dir + "/c/x")
		_, listErr := disk.List(dir + "/c")
		for _, err := range []error{openErr, createErr, listErr, disk.Remove(dir + "/c"), disk.Rename(dir+"/c", dir+"/e"), disk.SyncDir(dir + "/c")} {
			require.ErrorIs(t, err, fs.ErrNotExist)
		}
		require.ErrorIs(t, disk.MkdirAll(dir+"/b/x"), syscall.ENOTDIR)
		require.ErrorIs(t, disk.Remove(dir), syscall.ENOTEMPTY)
		require.NoError(t, disk.Remove(dir+"/a"))
	})
}

func TestLock(t *testing.T) {
	onEach(t, func(t *testing.T, disk vfs.FS, dir string) {
		for range 2 {
			lock, err := disk.Lock(dir + "/LOCK")
			require.NoError(t, err)
			_, err = disk.Lock(dir + "/LOCK")
			require.Equal(t, sqlerr.InUse, sqlerr.CodeOf(err))
			require.NoError(t, lock.Close())
		}
	})
}

func TestFailureNamesWhoMustAct(t *testing.T) {
	require.NoError(t, vfs.Failure(nil))
	for cause, code := range map[error]sqlerr.Code{
		&fs.PathError{Op: "write", Path: "a", Err: syscall.ENOSPC}: sqlerr.DiskFull,
		syscall.EDQUOT:  sqlerr.DiskFull,
		syscall.EIO:     sqlerr.IO,
		vfs.Locked("a"): sqlerr.InUse,
	} {
		require.Equal(t, code, sqlerr.CodeOf(vfs.Failure(cause)))
		require.ErrorIs(t, vfs.Failure(cause), cause)
	}
}
