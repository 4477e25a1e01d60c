// Package warehouse runs statements. It joins the four engines, which know nothing of each
// other: the planner turns text into a plan, exec runs it on a snapshot of the store, writes
// become the store's commits, and the lakehouse follows behind.
//
// A door opens a Session for each client, by LogIn. Each call of Session.Execute is an execution,
// which query.go, subscription.go, write.go or maintain.go carries out. Rows that come without SQL
// go through a Load, a Writer or a Bundle, and all rows through intake.go. The link_*.go files serve
// sources and sinks, and system_*.go describe running work.
//
// Every type here is safe for concurrent use, except Load, Writer, Bundle, Destination and Outflow,
// which belong to one goroutine.
package warehouse

import (
	"container/list"
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"freshet/exec"
	"freshet/exec/spill"
	"freshet/internal/access"
	"freshet/internal/memory"
	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
	"freshet/lakehouse"
	"freshet/lakehouse/filestore"
	"freshet/lakehouse/outside"
	"freshet/lakehouse/parquetscan"
	"freshet/planner/statement"
	"freshet/tslsm"
	"freshet/warehouse/follow"
	"freshet/warehouse/monitor"
	"freshet/warehouse/pgcatalog"
	"freshet/warehouse/tiering"
	"freshet/warehouse/views"
)

// The names that clients see.
const (
	CatalogName   = statement.Catalog
	DefaultSchema = statement.DefaultSchema
	SystemSchema  = statement.SystemSchema
)

// DefaultMemory is the memory budget when Config names none.
const DefaultMemory = 4 << 30

// Config says where a warehouse lives and what it may use.
type Config struct {
	// Dir holds all the data. It is created if it is missing.
	Dir string
	// FS holds Dir and a local lake. It is the operating system's if nil.
	FS vfs.FS
	// Memory is the budget in bytes; 0 means DefaultMemory.
	Memory int64
	// LakeURL is a local folder, or a file: or s3:// URL, for the Iceberg tables. It defaults to "lake" in Dir.
	LakeURL string
	Lake    LakeConfig
	// FilesDir, unless empty, is the one local folder whose files SQL may name.
	FilesDir string
	// MaxConnections holds for each port. It and MaxSubscriptions have their defaults if 0.
	MaxConnections, MaxSubscriptions int64
	// SlowAfter, unless 0, is the length from which a statement is logged.
	SlowAfter time.Duration
	Tuning    Tuning
}

// Tuning changes how work is done and never its result. Tests use it; zero means the default.
type Tuning struct {
	MemtableBytes int64
	ChunkRows     int
	BatchRows     int
	SpillBytes    int64
	DisableRules  bool
	// LowDiskBytes is the free space below which rows are evicted early.
	LowDiskBytes uint64
	// NothingHot takes every table to have hot = '0'.
	NothingHot bool
}

// Warehouse is an open data folder.
type Warehouse struct {
	fs            vfs.FS
	dir           string
	tuning        Tuning
	budget        *memory.Budget
	store         *tslsm.Store
	lake          *lakehouse.Lake
	parquet       *parquetscan.Cache
	reach         *outside.Reach
	spill         *spill.Folder
	activity      activity
	logins        *access.Gate
	sessions      atomic.Int32
	plans         planCache
	rules         ruleCache
	samples       sampleCache
	pgCatalogs    pgcatalog.Cache
	tiers         *tiering.Keeper
	subscriptions *follow.Site
	views         *views.Keeper
	connectors    Connectors
	copying       *semaphore.Weighted
	quotas        Quotas
	growth        monitor.Growth
	started       time.Time
	slowAfter     time.Duration
	lakeIsLocal   bool

	// life ends, with errShutdown as its cause, when Close begins.
	life context.Context
	end  context.CancelCauseFunc
	// gate orders additions to running against the end of life, and guards calls.
	gate sync.Mutex
	// calls has the context.CancelCauseFunc of each call of work. That costs a fraction of what watching life would.
	calls   list.List
	running sync.WaitGroup
	close   func() error
}

var errShutdown = sqlerr.New(sqlerr.Shutdown, "the server is shutting down")

// Open recovers the warehouse in a folder, or creates one, and starts its background work.
func Open(config Config) (*Warehouse, error) {
	site, err := config.Site()
	if err == nil {
		err = site.CheckFinished()
	}
	if err != nil {
		return nil, err
	}
	storeOptions, lakeOptions, budget := site.Store, site.Lake, site.Store.Budget
	config.FS = storeOptions.FS
	reach, err := reachOf(config, lakeOptions)
	if err != nil {
		return nil, err
	}
	storeOptions.ChangeRetention, storeOptions.MemtableBytes, storeOptions.ChunkRows = changeRetentionMicros, config.Tuning.MemtableBytes, config.Tuning.ChunkRows
	store, err := tslsm.Open(storeOptions)
	if err != nil {
		return nil, err
	}
	lakeOptions.Owner, lakeOptions.Needed = store.ID(), store.LakeFiles
	lake, err := lakehouse.New(lakeOptions)
	if err != nil {
		store.Close()
		return nil, err
	}
	w := &Warehouse{fs: config.FS, dir: config.Dir, parquet: lakeOptions.Cache, reach: reach, tuning: config.Tuning, budget: budget, store: store, lake: lake}
	w.activity.byID, w.logins = map[int64]activeStatement{}, access.NewGate(store.ID())
	w.quotas, w.started, w.slowAfter, w.lakeIsLocal = newQuotas(config), time.Now(), config.SlowAfter, !filestore.IsS3(lakeOptions.Dir)
	w.life, w.end = context.WithCancelCause(context.Background())
	w.close, w.copying = sync.OnceValue(w.shutDown), semaphore.NewWeighted(copyingParts)
	if w.spill, err = spill.OpenFolder(config.FS, filepath.Join(config.Dir, "spill")); err == nil {
		w.tiers, err = tiering.Open(w.life, tiering.Options{
			Store: store, Lake: lake, FS: w.fs, Dir: w.dir, Work: w.work, Expire: w.expire,
			LowDiskBytes: w.tuning.LowDiskBytes, NothingHot: w.tuning.NothingHot,
		})
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	env := exec.Env{BatchRows: w.tuning.BatchRows, Spill: w.spill, SpillBytes: w.tuning.SpillBytes}
	w.views = views.Open(w.life, views.Options{Store: store, Budget: budget, Env: env})
	w.subscriptions = &follow.Site{Store: store, Results: w.views, Budget: budget}
	w.keepSinkCursors()
	store.StartUpkeep()
	w.running.Go(w.tiers.Run)
	w.running.Go(w.watchVitals)
	return w, nil
}

// Close ends running statements and subscriptions with an error, waits for them, and closes the
// store. Later calls do nothing more.
func (w *Warehouse) Close() error { return w.close() }

func (w *Warehouse) shutDown() error {
	w.gate.Lock()
	w.end(errShutdown)
	for call := w.calls.Front(); call != nil; call = call.Next() {
		call.Value.(context.CancelCauseFunc)(errShutdown)
	}
	w.gate.Unlock()
	w.running.Wait()
	if w.views != nil {
		w.views.Wait()
	}
	defer w.parquet.Close()
	return errors.Join(w.lake.Close(), w.store.Close())
}

// work runs one call of a client: it ends early at shutdown, which waits for it, and a panic
// fails it alone.
func (w *Warehouse) work(ctx context.Context, do func(context.Context) error) error {
	return w.cancellableWork(ctx, func(ctx context.Context, _ context.CancelCauseFunc) error { return do(ctx) })
}

// cancellableWork is work for a call that has other reasons to end early too.
func (w *Warehouse) cancellableWork(ctx context.Context, do func(context.Context, context.CancelCauseFunc) error) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	w.gate.Lock()
	if w.life.Err() != nil {
		w.gate.Unlock()
		return errShutdown
	}
	w.running.Add(1)
	call := w.calls.PushBack(cancel)
	w.gate.Unlock()
	defer func() {
		w.gate.Lock()
		defer w.gate.Unlock()
		w.calls.Remove(call)
		w.running.Done()
	}()
	defer sqlerr.Recover(&err)
	return withCause(ctx, do(ctx, cancel))
}

// CatalogHandler serves the read-only Iceberg REST catalog under /v1.
func (w *Warehouse) CatalogHandler() http.Handler { return w.lake.Handler(w.mayRead) }

// Budget is what a door charges for the requests that it holds.
func (w *Warehouse) Budget() *memory.Budget { return w.budget }
