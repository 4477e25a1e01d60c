package backup

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"time"

	"freshet/internal/memory"
	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
	"freshet/lakehouse/filestore"
	"freshet/warehouse/repair"
)

const (
	lockName = "LOCK"
	// arrivingName, in filesDir, is the file that has no digest yet.
	arrivingName = "arriving"
)

// Fetch starts a Send. Its reader ends with io.EOF only if that has succeeded.
type Fetch func(has []string) (io.Reader, error)

// Take stores a backup in a folder that is new, empty, or has an earlier one of the same store.
// That one stays whole until the new one is, and has been checked.
func Take(ctx context.Context, files vfs.FS, dir string, budget *memory.Budget, fetch Fetch) (Summary, error) {
	lock, err := claim(files, dir)
	if err != nil {
		return Summary{}, vfs.Failure(err)
	}
	defer lock.Close()
	earlier := &Folder{fs: files, dir: dir}
	if IsFolder(files, dir) {
		if earlier, err = Open(ctx, files, dir); err != nil {
			return Summary{}, err
		}
	}
	t := &taking{Folder: &Folder{files, dir, index{Version: indexVersion, Files: map[string]entry{}}}, earlier: earlier, budget: budget}
	if err = t.receive(ctx, fetch); err == nil {
		err = t.check(ctx)
	}
	if err != nil {
		_ = earlier.sweep() // What is left is swept up by the next backup.
		return Summary{}, vfs.Failure(err)
	}
	// After a failure from here on either index may be in force, so the files of both stay.
	if err := t.publish(ctx); err != nil {
		return Summary{}, vfs.Failure(err)
	}
	summary := t.summary()
	for name := range t.reused {
		summary.Reused += t.Files[name].Size
	}
	return summary, vfs.Failure(t.sweep())
}

// claim locks a folder that has nothing in it but a backup's own files.
func claim(files vfs.FS, dir string) (io.Closer, error) {
	names, err := vfs.Untouched(files).List(dir)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if !slices.Contains([]string{indexName, indexName + ".tmp", filesDir, lockName, "lost+found"}, name) && !slices.Contains(names, indexName) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%s is neither empty nor a backup: it has %q", dir, name).WithHint("name a new folder")
		}
	}
	if err := files.MkdirAll(filepath.Join(dir, filesDir)); err != nil {
		return nil, err
	}
	lock, err := files.Lock(filepath.Join(dir, lockName))
	if sqlerr.CodeOf(err) == sqlerr.InUse {
		return nil, sqlerr.New(sqlerr.InUse, "another backup into %s is under way", dir)
	}
	return lock, err
}

// taking is a backup that has no index on disk yet.
type taking struct {
	*Folder
	earlier *Folder
	budget  *memory.Budget
	reused  map[string]bool
}

func (t *taking) receive(ctx context.Context, fetch Fetch) error {
	has := slices.DeleteFunc(slices.Sorted(maps.Keys(t.earlier.Files)), func(name string) bool {
		return !isReusable(name) || t.earlier.verify(ctx, name) != nil
	})
	t.Taken, t.reused = time.Now().UTC().Truncate(time.Second), map[string]bool{}
	stream, err := fetch(has)
	if err != nil {
		return err
	}
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The sender's verdict comes after the archive's end.
			_, err = io.Copy(io.Discard, stream)
			return err
		} else if err != nil {
			return err
		}
		name := header.Name
		_, offered := slices.BinarySearch(has, name)
		switch {
		case header.Typeflag == tar.TypeLink && offered:
			t.Files[name], t.reused[name] = t.earlier.Files[name], true
		case header.Typeflag != tar.TypeReg || !isPlain(name):
			return sqlerr.New(sqlerr.ProtocolViolation, "the server has sent %q, which is no file of a data folder", name)
		default:
			if t.Files[name], err = t.store(archive); err != nil {
				return err
			}
		}
	}
}

func (t *taking) store(contents io.Reader) (file entry, err error) {
	arriving, hash := filepath.Join(t.dir, filesDir, arrivingName), sha256.New()
	if file.Size, err = vfs.WriteFile(t.fs, arriving, func(out io.Writer) error {
		_, err := io.Copy(io.MultiWriter(out, hash), contents)
		return err
	}); err != nil {
		return file, err
	}
	file.Digest = hex.EncodeToString(hash.Sum(nil))
	return file, t.fs.Rename(arriving, t.pathOf(file))
}

// check keeps a good backup from giving way to one of a damaged store, or of a new and empty one.
func (t *taking) check(ctx context.Context) error {
	id, err := t.storeID(t.budget)
	if err != nil {
		return err
	}
	if t.Store = digestOf([]byte(id)); t.earlier.Store != "" && t.earlier.Store != t.Store {
		return sqlerr.New(sqlerr.InvalidParameterValue, "%s has the backup of another data folder", t.dir).WithHint("name a new folder")
	}
	site := t.site(t.budget)
	defer site.Lake.Cache.Close()
	report, err := repair.Check(ctx, site, func(lakeFile string) bool { return t.reused[path.Join(lakeDir, lakeFile)] })
	if err != nil || len(report.Findings) == 0 {
		return err
	}
	return sqlerr.New(sqlerr.Corrupt, "no backup was made, since the server has damage in %s: %v", report.Findings[0].Subject, report.Findings[0].Cause).
		WithHint("stop the server and run `freshet check`")
}

func (t *taking) publish(ctx context.Context) error {
	if err := t.fs.SyncDir(filepath.Join(t.dir, filesDir)); err != nil {
		return err
	}
	t.Checksum = t.checksum()
	if err := filestore.Local(t.fs).Replace(ctx, filepath.Join(t.dir, indexName), t.encode()); err != nil {
		return err
	}
	return t.fs.SyncDir(t.dir)
}

// sweep removes the files of other backups, finished or not.
func (f *Folder) sweep() error {
	named := map[string]bool{}
	for _, file := range f.Files {
		named[file.Digest] = true
	}
	names, err := f.fs.List(filepath.Join(f.dir, filesDir))
	for _, name := range names {
		if name == arrivingName || isDigest(name) && !named[name] {
			err = errors.Join(err, f.fs.Remove(filepath.Join(f.dir, filesDir, name)))
		}
	}
	return err
}
