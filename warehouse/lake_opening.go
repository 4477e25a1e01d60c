package warehouse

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
	// failure is under tiering.mu.
	failure error
}

// newTiering must come before the store's upkeep starts, which would otherwise be free to forget
// changes that the lake has yet to see.
func newTiering(w *Warehouse) (*tiering, error) {
	snapshot := w.store.Snapshot()
	defer snapshot.Release()
	t := &tiering{w: w, holder: w.store.NewHolder(), tables: map[uint64]*tableTiers{}}
	t.lake = lakeOpening{turn: make(chan struct{}, 1), done: make(chan struct{}), lastSeq: snapshot.Seq()}
	names, err := w.fs.List(w.dir)
	if err != nil {
		return t, vfs.Failure(err)
	}
	for _, name := range names {
		number, isMark := strings.CutPrefix(name, lakeUnseen)
		if seq, err := strconv.ParseUint(number, 10, 64); isMark && err == nil {
			t.lake.lastSeq = min(t.lake.lastSeq, seq)
		}
	}
	err = t.openLake(w.life)
	// With no table to serve, a mistaken address is likelier than an outage.
	isDown := sqlerr.CodeOf(err) == sqlerr.ConnectionFailure && len(snapshot.Catalog().Tables()) > 0
	// If evicted rows are lost for good, it takes a running server to drop their table.
	if !isDown && sqlerr.CodeOf(err) != sqlerr.NotReady {
		return t, err
	}
	slog.Warn("starting without the lake, which will be tried again", "error", err)
	t.holder.Inherit()
	return t, vfs.Failure(t.markLakeUnseen())
}

// An empty file of this name and a commit says that the data folder has run from there on without
// its lake. Were it an older copy, its later commits would otherwise hide that the lake is newer.
const lakeUnseen = "LAKE-UNSEEN-"

func (t *tiering) unseenPath() string {
	return filepath.Join(t.w.dir, lakeUnseen+strconv.FormatUint(t.lake.lastSeq, 10))
}

func (t *tiering) markLakeUnseen() error {
	file, err := t.w.fs.Create(t.unseenPath())
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), t.w.fs.SyncDir(t.w.dir))
}

// markLakeSeen must be durable before the next export.
func (t *tiering) markLakeSeen() error {
	if err := t.w.fs.Remove(t.unseenPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return t.w.fs.SyncDir(t.w.dir)
}

// openLake returns nil once the lake has been read and found to fit the store.
func (t *tiering) openLake(ctx context.Context) error {
	select {
	case <-t.lake.done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case t.lake.turn <- struct{}{}:
	}
	err := t.matchLake(ctx)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lake.failure = err; err == nil {
		// The turn is never given back, so no other attempt follows.
		close(t.lake.done)
	} else {
		<-t.lake.turn
	}
	return err
}

func (t *tiering) matchLake(ctx context.Context) error {
	lake, store := t.w.lake, t.w.store
	if err := lake.Load(ctx); err != nil {
		return err
	}
	if newest := lake.NewestLoaded(); newest > t.lake.lastSeq {
		return sqlerr.New(sqlerr.Corrupt, "the lake has commit %d, but the data folder exported none after commit %d", newest, t.lake.lastSeq).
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
		t.holder.Hold(def.Id, lake.Positions(def.Id)...)
	}
	return vfs.Failure(t.markLakeSeen())
}
