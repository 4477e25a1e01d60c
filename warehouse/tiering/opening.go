package tiering

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"path/filepath"
	"strconv"
	"strings"

	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
)

// lakeOpening is the first reading of the lake, which waits for a store that is down at the start,
// or that lacks the evicted rows.
type lakeOpening struct {
	// turn is held, by sending to it, for an attempt. done is closed by the one that succeeds.
	turn, done chan struct{}
	// lastSeq is the commit at which the data folder stood when it last could have exported.
	lastSeq uint64
	// failure is under Keeper.mu.
	failure error
}

// Open returns a keeper that works until life ends. It must come before the store's upkeep starts,
// which would otherwise be free to forget changes that the lake has yet to see.
func Open(life context.Context, options Options) (*Keeper, error) {
	snapshot := options.Store.Snapshot()
	defer snapshot.Release()
	k := &Keeper{Options: options, life: life, holder: options.Store.NewHolder(), tables: map[uint64]*tableTiers{}}
	k.opening = lakeOpening{turn: make(chan struct{}, 1), done: make(chan struct{}), lastSeq: snapshot.Seq()}
	names, err := k.FS.List(k.Dir)
	if err != nil {
		return k, vfs.Failure(err)
	}
	for _, name := range names {
		number, isMark := strings.CutPrefix(name, lakeUnseen)
		if seq, err := strconv.ParseUint(number, 10, 64); isMark && err == nil {
			k.opening.lastSeq = min(k.opening.lastSeq, seq)
		}
	}
	err = k.OpenLake(life)
	// With no table to serve, a mistaken address is likelier than an outage.
	isDown := sqlerr.CodeOf(err) == sqlerr.ConnectionFailure && len(snapshot.Catalog().Tables()) > 0
	// If evicted rows are lost for good, it takes a running server to drop their table.
	if !isDown && sqlerr.CodeOf(err) != sqlerr.NotReady {
		return k, err
	}
	slog.Warn("starting without the lake, which will be tried again", "error", err)
	k.holder.Inherit()
	return k, vfs.Failure(k.markLakeUnseen())
}

// An empty file of this name and a commit says that the data folder has run from there on without
// its lake. Were it an older copy, its later commits would otherwise hide that the lake is newer.
const lakeUnseen = "LAKE-UNSEEN-"

func (k *Keeper) unseenPath() string {
	return filepath.Join(k.Dir, lakeUnseen+strconv.FormatUint(k.opening.lastSeq, 10))
}

func (k *Keeper) markLakeUnseen() error {
	file, err := k.FS.Create(k.unseenPath())
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), k.FS.SyncDir(k.Dir))
}

// markLakeSeen must be durable before the next export.
func (k *Keeper) markLakeSeen() error {
	if err := k.FS.Remove(k.unseenPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return k.FS.SyncDir(k.Dir)
}

// OpenLake returns nil once the lake has been read and found to fit the store.
func (k *Keeper) OpenLake(ctx context.Context) error {
	select {
	case <-k.opening.done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case k.opening.turn <- struct{}{}:
	}
	err := k.matchLake(ctx)
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.opening.failure = err; err == nil {
		// The turn is never given back, so no other attempt follows.
		close(k.opening.done)
	} else {
		<-k.opening.turn
	}
	return err
}

func (k *Keeper) matchLake(ctx context.Context) error {
	lake, store := k.Lake, k.Store
	if err := lake.Load(ctx); err != nil {
		return err
	}
	if newest := lake.NewestLoaded(); newest > k.opening.lastSeq {
		return sqlerr.New(sqlerr.Corrupt, "the lake has commit %d, but the data folder exported none after commit %d", newest, k.opening.lastSeq).
			WithHint("if the data folder is an older copy, give it the copy of the lake that was made with it, or rebuild its tables in a new one")
	}
	var behind []uint64
	for _, id := range lake.Tables() {
		exported, _ := lake.Exported(id)
		if store.Catalog().Table(id) != nil && !store.Remembers(id, exported) {
			behind = append(behind, id)
		}
	}
	// A lake that missed exports, having been swapped for another or restored, is made again.
	for _, id := range behind {
		if err := lake.Drop(ctx, id); err != nil {
			return err
		}
	}
	for _, def := range store.Catalog().Tables() {
		k.holder.Hold(def.Id, lake.Positions(def.Id)...)
	}
	return vfs.Failure(k.markLakeSeen())
}
