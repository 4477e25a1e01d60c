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
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"freshet/internal/memory"
	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
	"freshet/lakehouse/filestore"
	"freshet/lakehouse/parquetscan"
	"freshet/lakehouse/restclient"
	"freshet/proto/catalogpb"
)

// Options says where a lake lives.
type Options struct {
	Store filestore.Store
	// Dir is an absolute path, since Iceberg names every file by one.
	Dir string
	// Owner identifies the store whose tables these are. Whatever else is in Dir is left alone.
	Owner string
	// Schema is listed by the catalog even while it has no table.
	Schema string
	// Prefix, unless empty, starts the name of each namespace.
	Prefix string
	// Catalog, unless nil, is an outside catalog that is told of each commit.
	Catalog *restclient.Client
	// ReaderProperties are the defaults that the built-in catalog gives its clients.
	ReaderProperties map[string]string
	// Needed, unless nil, returns the files that the owner reads, named as by File.Name. Nothing
	// removes them, even when no snapshot has them.
	Needed func() map[string]bool
	Budget *memory.Budget
	Cache  *parquetscan.Cache
}

// Lake is the Iceberg tables of one store.
type Lake struct {
	options Options
	// mark ends the name of everything in Dir that belongs to this owner.
	mark string
	lock io.Closer
	now  func() time.Time
	// listing is held to change the outside catalog, where two tables may want one name.
	listing chan struct{}

	mu sync.Mutex
	// tables is nil until Load has succeeded.
	tables map[uint64]*lakeTable
	// imaged is the files, named as by File.Name, that stay for an Image.
	imaged map[string]bool
}

// lakeTable is a folder and the table in it. Only the goroutine that is changing the table writes
// its fields, and it holds Lake.mu to write those that others read.
type lakeTable struct {
	home folder
	// current is durable. It is nil before the first commit, and after the table's removal.
	current *version
	// doubtful is a commit that failed, and yet may have been made. It is made before any other.
	doubtful *version
	// listed is the version that the outside catalog is known to have.
	listed *version

	// loadedSeq is the commit of the version that Load found, even if that had been moved.
	loadedSeq uint64

	garbage garbage
	// held is the files that the last removal had to leave.
	held []string
}

var validPrefix = regexp.MustCompile(`^[a-z0-9_]{0,64}$`)

// New takes the owner's place in a folder, which it creates if need be. Nothing may be changed
// before Load has succeeded.
func New(options Options) (*Lake, error) {
	if !validPrefix.MatchString(options.Prefix) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the lake prefix %q is not up to 64 lower-case letters, digits and underscores", options.Prefix)
	}
	l := &Lake{
		options: options, mark: markOf(options.Owner),
		now: time.Now, listing: make(chan struct{}, 1),
	}
	err := options.Store.MakeDir(options.Dir)
	if err == nil {
		l.lock, err = options.Store.Lock(options.Dir + "/LOCK-" + l.mark)
	}
	if err != nil {
		return nil, vfs.Failure(err)
	}
	return l, nil
}

func markOf(owner string) string { return fmt.Sprintf("%08x", uint32(xxh3.HashString(owner))) }

// Close lets another process open the lake.
func (l *Lake) Close() error {
	if l.options.Catalog != nil {
		l.options.Catalog.Close()
	}
	return l.lock.Close()
}

var (
	unsafeInPath = regexp.MustCompile(`[^A-Za-z0-9_]+`)
	folderName   = regexp.MustCompile(`-(\d+)-([0-9a-f]{8})$`)
)

func (l *Lake) folder(name string) folder { return folder{l.options.Store, l.options.Dir + "/" + name} }

func (l *Lake) tableOfFolder(path string) (id uint64, ours bool) {
	match := folderName.FindStringSubmatch(path)
	if match == nil || match[2] != l.mark {
		return 0, false
	}
	id, err := strconv.ParseUint(match[1], 10, 64)
	return id, err == nil
}

// tableFor finds a table's folder, or names one. That starts with the table's first name only for
// people's sake: the id identifies it.
func (l *Lake) tableFor(def *catalogpb.Table) *lakeTable {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tables[def.Id] == nil {
		name := fmt.Sprintf("%.64s-%d-%s", unsafeInPath.ReplaceAllString(def.Name, "_"), def.Id, l.mark)
		l.tables[def.Id] = &lakeTable{home: l.folder(name)}
	}
	return l.tables[def.Id]
}

// table returns nil if the table has no folder.
func (l *Lake) table(id uint64) *lakeTable {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.tables[id]
}

func (l *Lake) locked(do func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	do()
}

// current returns nil if the lake has no such table.
func (l *Lake) current(id uint64) *version {
	l.mu.Lock()
	defer l.mu.Unlock()
	if t := l.tables[id]; t != nil {
		return t.current
	}
	return nil
}

// namespace is Iceberg's name for a schema.
func (l *Lake) namespace(schema string) string {
	if l.options.Prefix == "" {
		return schema
	}
	return l.options.Prefix + "_" + schema
}

func (l *Lake) relative(path string) string { return strings.TrimPrefix(path, l.options.Dir+"/") }
