package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"freshet/internal/connect"
)

// local is a pattern under --files. Every name is resolved within that folder, so no link leads out of it.
type local struct {
	root, pattern string
	// settle is how long a file must have been left alone.
	settle time.Duration
	// first has when each version that is not yet loaded was first seen, for files whose clock is ahead.
	first map[string]time.Time
}

var errBadPattern = connect.Invalid("the option path is not a valid pattern")

func newLocal(link connect.Link) (*local, error) {
	for _, option := range []string{"endpoint", "region", "access_key_id", "secret_access_key"} {
		if _, given := link.Options[option]; given {
			return nil, connect.Invalid("the option %s goes with a path that starts with s3://", option)
		}
	}
	pattern, err := link.Locate(link.Options["path"])
	if err != nil {
		return nil, err
	}
	l := &local{root: link.Files, pattern: filepath.ToSlash(pattern), first: map[string]time.Time{}}
	if !doublestar.ValidatePattern(l.pattern) {
		return nil, errBadPattern
	}
	if info, err := l.stat(l.pattern); err == nil && info.IsDir() {
		return nil, connect.Invalid("the option path names a folder").WithHint("name its files, as in '%s'", filepath.Join(pattern, "*.csv"))
	}
	l.settle, err = link.Duration("settle")
	return l, err
}

func versionOf(info fs.FileInfo) string {
	return fmt.Sprintf("%d bytes, %s", info.Size(), info.ModTime().UTC().Format(time.RFC3339Nano))
}

func (l *local) stat(name string) (fs.FileInfo, error) {
	root, err := os.OpenRoot(l.root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.Stat(name)
}

func (l *local) list(ctx context.Context) (files []file, err error) {
	root, err := os.OpenRoot(l.root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	err = doublestar.GlobWalk(root.FS(), l.pattern, func(name string, entry fs.DirEntry) error {
		switch info, err := root.Stat(name); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil && entry.Type()&fs.ModeSymlink != 0:
			files = append(files, file{name: name, version: "link", refusal: fmt.Errorf("the link cannot be followed within --files: %w", errors.Unwrap(err))})
		case err != nil:
			return err
		case info.Mode().IsRegular() && info.Size() > 0 && !isTemporary(name, l.pattern):
			files = append(files, file{name: name, version: versionOf(info), size: info.Size()})
		}
		return context.Cause(ctx)
	}, doublestar.WithFailOnIOErrors(), doublestar.WithNoFollow(), doublestar.WithFilesOnly())
	return files, err
}

func (l *local) open(_ context.Context, f file) (*os.File, error) {
	root, err := os.OpenRoot(l.root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// If a pipe has taken the file's place, a plain open would wait for ever.
	opened, err := root.OpenFile(f.name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errUnfinished
	} else if err != nil {
		return nil, err
	}
	if info, err := opened.Stat(); err != nil || versionOf(info) != f.version || !l.hasSettled(f, info) || isOpenForWriting(opened) {
		opened.Close()
		return nil, errUnfinished
	}
	return opened, nil
}

func (l *local) hasSettled(f file, info fs.FileInfo) bool {
	if age := time.Since(info.ModTime()); age >= 0 {
		return age >= l.settle
	}
	key := f.name + "\x00" + f.version
	if l.first[key].IsZero() {
		l.first[key] = time.Now()
	}
	return time.Since(l.first[key]) >= l.settle
}

func (l *local) verify(f file) error {
	if info, err := l.stat(f.name); err != nil || versionOf(info) != f.version {
		return errUnfinished
	}
	return nil
}
