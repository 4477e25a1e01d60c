package faultfs

import (
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/vfs"
)

// sectors spells a file's contents with a letter for each sector.
func sectors(letters string) []byte {
	var content []byte
	for _, letter := range []byte(letters) {
		content = append(content, slices.Repeat([]byte{letter}, sectorSize)...)
	}
	return content
}

// describe lists the root directory as name=sectors, with a dot for a sector of zeros.
func describe(t *testing.T, f *FS) string {
	names, err := f.List("/")
	require.NoError(t, err)
	for i, name := range names {
		file, err := f.Open("/" + name)
		require.NoError(t, err)
		content, err := io.ReadAll(io.NewSectionReader(file, 0, 1<<20))
		require.NoError(t, errors.Join(err, file.Close()))
		names[i] += "="
		for sector := range slices.Chunk(content, sectorSize) {
			names[i] += string(max(sector[0], '.'))
		}
	}
	return strings.Join(names, " ")
}

func write(t *testing.T, file vfs.File, letters string) {
	_, err := file.WriteAt(sectors(letters), 0)
	require.NoError(t, err)
}

func durableFile(t *testing.T, f *FS, name, letters string) vfs.File {
	file, err := f.Create(name)
	require.NoError(t, err)
	write(t, file, letters)
	require.NoError(t, errors.Join(file.Sync(), f.SyncDir("/")))
	return file
}

func TestWhatSurvivesALossOfPower(t *testing.T) {
	for name, c := range map[string]struct {
		do       func(f *FS, file vfs.File)
		outcomes []string
	}{
		"nothing unsynced": {func(*FS, vfs.File) {}, []string{"a=xx"}},
		"overwrite":        {func(_ *FS, file vfs.File) { write(t, file, "yy") }, []string{"a=xx", "a=xy", "a=yx", "a=yy"}},
		"growth":           {func(_ *FS, file vfs.File) { write(t, file, "xxyy") }, []string{"a=xx", "a=xx.y", "a=xxy", "a=xxyy"}},
		"truncation":       {func(_ *FS, file vfs.File) { require.NoError(t, file.Truncate(0)) }, []string{"a=", "a=xx"}},
		"removal":          {func(f *FS, _ vfs.File) { require.NoError(t, f.Remove("/a")) }, []string{"", "a=xx"}},
		"replacement": {func(f *FS, _ vfs.File) {
			durableFile(t, f, "/b", "y")
			require.NoError(t, f.Rename("/b", "/a"))
		}, []string{"a=xx b=y", "a=y"}},
		"synced file with an unsynced name": {func(f *FS, _ vfs.File) {
			file, err := f.Create("/b")
			require.NoError(t, err)
			write(t, file, "y")
			require.NoError(t, file.Sync())
		}, []string{"a=xx", "a=xx b=y"}},
		"sync that failed and then succeeded": {func(f *FS, file vfs.File) {
			write(t, file, "y")
			f.FailAt(f.Calls() + 1)
			require.ErrorIs(t, file.Sync(), ErrInjected)
			require.NoError(t, file.Sync())
			require.Equal(t, "a=yx", describe(t, f))
		}, []string{"a=xx", "a=yx"}},
	} {
		seen := map[string]bool{}
		for seed := range uint64(200) {
			f := New(seed)
			c.do(f, durableFile(t, f, "/a", "xx"))
			seen[describe(t, f.Restart())] = true
		}
		require.Equal(t, c.outcomes, slices.Sorted(maps.Keys(seen)), name)
	}
}

func TestFaultsStrikeTheNumberedCall(t *testing.T) {
	f := New(1)
	f.FailAt(2)
	f.PowerOffAt(4)
	for i, want := range []error{nil, ErrInjected, nil, ErrPowerOff, ErrPowerOff} {
		require.ErrorIs(t, f.SyncDir("/"), want)
		require.Equal(t, i+1, f.Calls())
	}
	require.NoError(t, f.Restart().SyncDir("/"))
}

func TestSpaceIsFreedWhenARemovedFileIsClosed(t *testing.T) {
	f := New(1)
	f.SetCapacity(3 * sectorSize)
	old, growing := durableFile(t, f, "/a", "xx"), durableFile(t, f, "/b", "y")
	require.NoError(t, f.Remove("/a"))
	require.ErrorIs(t, growing.Allocate(sectorSize+1), syscall.ENOSPC)
	_, err := growing.WriteAt(sectors("zz"), 0)
	require.ErrorIs(t, err, syscall.ENOSPC)
	write(t, growing, "z")

	require.NoError(t, old.Close())
	write(t, growing, "zzz")
	require.Equal(t, 1, f.OpenFiles())
	require.EqualValues(t, 7*sectorSize, f.BytesWritten())
}

func TestCorruptionIsDurable(t *testing.T) {
	f := New(1)
	durableFile(t, f, "/a", "xx")
	require.NoError(t, f.Corrupt("/a", sectorSize))
	require.Error(t, f.Corrupt("/a", 2*sectorSize))
	require.Equal(t, "a=xy", describe(t, f))
	require.Equal(t, "a=xy", describe(t, f.Restart()))
}
