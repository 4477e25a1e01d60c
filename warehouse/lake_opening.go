package warehouse

import (
	"context"
	"log/slog"

	"freshet/internal/sqlerr"
)

// lakeOpening is the first reading of the lake, which waits for a store that is down at the start,
// or that lacks the evicted rows.
type lakeOpening struct {
	// turn is held, by sending to it, for an attempt. done is closed by the one that succeeds.
	turn, done chan struct{}
	// startSeq is the commit at which the data folder was found.
	startSeq uint64
	// failure is under tiering.mu.
	failure error
}

// newTiering must come before the store's upkeep starts, which would otherwise be free to forget
// changes that the lake has yet to see.
func newTiering(w *Warehouse) (*tiering, error) {
	snapshot := w.store.Snapshot()
	defer snapshot.Release()
	t := &tiering{w: w, holder: w.store.NewHolder(), tables: map[uint64]*tableTiers{}}
	t.lake = lakeOpening{turn: make(chan struct{}, 1), done: make(chan struct{}), startSeq: snapshot.Seq()}
	err := t.openLake(w.life)
	// With no table to serve, a mistaken address is likelier than an outage.
	isDown := sqlerr.CodeOf(err) == sqlerr.ConnectionFailure && len(snapshot.Catalog().Tables()) > 0
	// If evicted rows are lost for good, it takes a running server to drop their table.
	if !isDown && sqlerr.CodeOf(err) != sqlerr.NotReady {
		return t, err
	}
	slog.Warn("starting without the lake, which will be tried again", "error", err)
	t.holder.Inherit()
	return t, nil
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
	if newest := lake.NewestLoaded(); newest > t.lake.startSeq {
		return sqlerr.New(sqlerr.Corrupt, "the lake has commit %d, but the data folder ends at commit %d", newest, t.lake.startSeq).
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
	return nil
}
