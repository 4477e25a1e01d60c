package backup

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"freshet/internal/memory"
	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
	"freshet/lakehouse"
	"freshet/lakehouse/filestore"
	"freshet/tslsm"
	"freshet/warehouse/repair"
)

// The names inside a backup's folder.
const (
	indexName = "BACKUP"
	filesDir  = "files"
)

const indexVersion = 1

// index is the contents of indexName, as JSON.
type index struct {
	Version int       `json:"version"`
	Taken   time.Time `json:"taken"`
	// Store is a digest of the store's id.
	Store string `json:"store"`
	// Files has each by its name in a data folder.
	Files map[string]entry `json:"files"`
	// Checksum is the digest of the index as it is with this field empty.
	Checksum string `json:"checksum"`
}

type entry struct {
	Size   int64  `json:"size"`
	Digest string `json:"sha256"`
}

var isDigest = regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString

func digestOf(contents []byte) string {
	sum := sha256.Sum256(contents)
	return hex.EncodeToString(sum[:])
}

func (x index) encode() []byte {
	text, _ := json.MarshalIndent(x, "", " ") // Each of its types can be encoded.
	return text
}

func (x index) checksum() string {
	x.Checksum = ""
	return digestOf(x.encode())
}

// Folder is a backup. As a vfs.Reader it has the files under their names in a data folder.
type Folder struct {
	fs  vfs.FS
	dir string
	index
}

// IsFolder reports whether a folder has a backup's index.
func IsFolder(files vfs.FS, dir string) bool {
	names, _ := files.List(dir) // Whoever opens the folder next finds out what is wrong with it.
	return slices.Contains(names, indexName)
}

// Open reads a backup's index.
func Open(ctx context.Context, files vfs.FS, dir string) (*Folder, error) {
	f, path := &Folder{fs: files, dir: dir}, filepath.Join(dir, indexName)
	text, err := filestore.Local(files).ReadAll(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%s holds no finished backup: it has no file %s", dir, indexName)
	} else if err != nil {
		return nil, vfs.Failure(err)
	}
	// A field of another shape leaves the others decoded, and so the version to be judged first.
	err = json.Unmarshal(text, &f.index)
	switch {
	case f.Version > indexVersion:
		return nil, sqlerr.OtherFormat(path, f.Version, indexVersion)
	case err != nil || f.Checksum != f.checksum():
		return nil, sqlerr.Damaged(path, 0, "the checksum does not match")
	}
	for name, file := range f.Files {
		if !isPlain(name) || !isDigest(file.Digest) {
			return nil, sqlerr.Damaged(path, 0, "%q is no file of a data folder", name)
		}
	}
	return f, nil
}

// isPlain holds for a name that stays within any folder that it is joined to.
func isPlain(name string) bool { return filepath.IsLocal(name) && filepath.Clean(name) == name }

func (f *Folder) pathOf(file entry) string { return filepath.Join(f.dir, filesDir, file.Digest) }

// Open implements vfs.Reader.
func (f *Folder) Open(name string) (vfs.File, error) {
	file, ok := f.Files[name]
	if !ok {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return f.fs.Open(f.pathOf(file))
}

// List implements vfs.Reader.
func (f *Folder) List(dir string) (names []string, err error) {
	prefix := strings.TrimPrefix(dir+"/", "./")
	for name := range f.Files {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			first, _, _ := strings.Cut(rest, "/")
			names = append(names, first)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// site is the backup as a data folder that nothing can change.
func (f *Folder) site(budget *memory.Budget) repair.Site {
	files := vfs.Untouched(f)
	return repair.NewSite(files, ".", lakehouse.Options{Store: filestore.Local(files), Dir: lakeDir}, budget)
}

func (f *Folder) storeID(budget *memory.Budget) (string, error) {
	store, err := tslsm.Inspect(f.site(budget).Store)
	if err != nil {
		return "", err
	}
	defer store.Close()
	return store.ID(), nil
}

// Summary describes a backup.
type Summary struct {
	Taken time.Time
	Files int
	// Reused is the part of Bytes that an earlier backup had already.
	Bytes, Reused int64
}

func (f *Folder) summary() Summary {
	s := Summary{Taken: f.Taken, Files: len(f.Files)}
	for _, file := range f.Files {
		s.Bytes += file.Size
	}
	return s
}

// Check compares every file with its digest. They were all decoded when the backup was taken.
func (f *Folder) Check(ctx context.Context) (repair.Report, error) {
	report := repair.Report{Files: len(f.Files)}
	for _, name := range slices.Sorted(maps.Keys(f.Files)) {
		if err := f.verify(ctx, name); vfs.IsDamage(err) {
			report.Findings = append(report.Findings, repair.Finding{Subject: "the copy of " + name, Cause: err})
		} else if err != nil {
			return report, vfs.Failure(err)
		}
	}
	return report, nil
}

func (f *Folder) verify(ctx context.Context, name string) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	hash := sha256.New()
	var hashing vfs.Sink = func(_ string, _ int64, fill func(io.Writer) error) error { return fill(hash) }
	if err := hashing.AddFile(name, f, name); err != nil {
		return err
	}
	if file := f.Files[name]; hex.EncodeToString(hash.Sum(nil)) != file.Digest {
		return sqlerr.New(sqlerr.Corrupt, "%s no longer has the SHA-256 that it is named by", f.pathOf(file))
	}
	return nil
}
