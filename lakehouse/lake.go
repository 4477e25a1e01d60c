// Package lakehouse keeps an Iceberg v2 copy of each table, in Parquet, and serves the copies to
// other engines through a read-only REST catalog. docs/lake.md describes what they see.
//
// Rows reach it only through the scan contract. Even compaction reads them from the source, and
// takes from the old files no more than the list of their _seq.
//
// A Lake is safe for concurrent use, but the caller must not change one table from two
// goroutines at once.
package lakehouse

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"freshet/internal/memory"
	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
	"freshet/proto/catalogpb"
)

// Options says where a lake lives.
type Options struct {
	FS vfs.FS
	// Dir is an absolute path, since Iceberg names every file by one.
	Dir string
	// Owner identifies the store whose tables these are. Whatever else is in Dir is left alone.
	Owner string
	// Namespace is listed by the catalog even while it has no table.
	Namespace string
	Budget    *memory.Budget
}

// Lake is the Iceberg tables of one store.
type Lake struct {
	options Options
	// mark ends the name of everything in Dir that belongs to this owner.
	mark string
	lock io.Closer

	mu       sync.Mutex
	versions map[uint64]*version
}

// LocalDir returns the absolute path that a folder name or a file: URL stands for.
func LocalDir(location string) (string, error) {
	if scheme, _, found := strings.Cut(location, "://"); found && scheme != "file" {
		return "", sqlerr.Unsupported("a lake at a %s:// address", scheme).WithHint("name a local folder")
	}
	if strings.HasPrefix(location, "file:") {
		parsed, err := url.Parse(location)
		if err != nil || parsed.Path == "" || parsed.Host != "" && parsed.Host != "localhost" || strings.ContainsAny(location, "?#") {
			return "", sqlerr.New(sqlerr.InvalidParameterValue, "%q is not the URL of a local folder", location).
				WithHint("write file:///absolute/path, or just the path")
		}
		location = parsed.Path
	}
	return filepath.Abs(location)
}

// Open reads the owner's tables in a folder, which it creates if need be.
func Open(options Options) (*Lake, error) {
	l := &Lake{options: options, mark: fmt.Sprintf("%08x", uint32(xxh3.HashString(options.Owner))), versions: map[uint64]*version{}}
	err := options.FS.MkdirAll(options.Dir)
	if err == nil {
		l.lock, err = options.FS.Lock(filepath.Join(options.Dir, "LOCK-"+l.mark))
	}
	if err != nil {
		return nil, vfs.Failure(err)
	}
	if err := l.load(); err != nil {
		l.Close()
		return nil, vfs.Failure(err)
	}
	return l, nil
}

func (l *Lake) load() error {
	names, err := l.options.FS.List(l.options.Dir)
	if err != nil {
		return err
	}
	ours := regexp.MustCompile(`-(\d+)-` + l.mark + `$`)
	for _, name := range names {
		match := ours.FindStringSubmatch(name)
		if match == nil {
			continue
		}
		id, err := strconv.ParseUint(match[1], 10, 64)
		if err != nil {
			continue
		}
		home := folder{l.options.FS, filepath.Join(l.options.Dir, name)}
		v, err := loadVersion(home)
		switch {
		case errors.Is(err, errNoTable):
			err = home.destroy()
		case err == nil:
			l.versions[id] = v
		default:
			return sqlerr.New(sqlerr.Corrupt, "the Iceberg table in %s cannot be read: %w", home.path, err).
				WithHint("remove that folder, and the table will be exported again")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Close lets another process open the lake.
func (l *Lake) Close() error { return l.lock.Close() }

var unsafeInPath = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// newFolder starts with the table's first name only for people's sake: the id identifies it.
func (l *Lake) newFolder(def *catalogpb.Table) folder {
	name := fmt.Sprintf("%.64s-%d-%s", unsafeInPath.ReplaceAllString(def.Name, "_"), def.Id, l.mark)
	return folder{l.options.FS, filepath.Join(l.options.Dir, name)}
}

// current returns nil if the lake has no such table.
func (l *Lake) current(id uint64) *version {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.versions[id]
}

func (l *Lake) setCurrent(id uint64, v *version) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.versions[id] = v
}

// Tables lists the ids of the tables that the lake holds.
func (l *Lake) Tables() []uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Sorted(maps.Keys(l.versions))
}

// Exported returns the commit as of which the lake holds a table.
func (l *Lake) Exported(id uint64) (seq uint64, ok bool) {
	if v := l.current(id); v != nil {
		return v.seq, true
	}
	return 0, false
}

// Drop removes a table and its files, if the lake has it.
func (l *Lake) Drop(id uint64) error {
	v := l.current(id)
	if v == nil {
		return nil
	}
	if err := v.home.destroy(); err != nil {
		return vfs.Failure(err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.versions, id)
	return nil
}

// File is a Parquet file of rows.
type File struct {
	// Name is relative to the lake's folder.
	Name string
	// Rows leaves out deleted rows, and Bytes includes the file that lists them.
	Rows, Bytes int64
}

// Files lists the data files of a table's current snapshot.
func (l *Lake) Files(id uint64) (files []File) {
	v := l.current(id)
	if v == nil {
		return nil
	}
	for _, f := range v.files {
		name := strings.TrimPrefix(f.FilePath(), l.options.Dir+string(filepath.Separator))
		file := File{Name: name, Rows: f.liveRows(), Bytes: f.FileSizeBytes()}
		if f.deletes != nil {
			file.Bytes += f.deletes.FileSizeBytes()
		}
		files = append(files, file)
	}
	return files
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
